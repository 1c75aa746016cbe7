//! Which `.log` files a starting broker keeps after an interrupted compaction or deletion.

use alloc::collections::BTreeMap;

use super::name::{FileName, Stage};

/// The finished `.swap` segments of a directory, and the lowest offset of a `.cleaned` file.
#[derive(Debug)]
pub(crate) struct Swaps {
    cleaning_from: Option<i64>,
    /// Maps each finished `.swap` segment's base offset to the offset after its last batch.
    ends: BTreeMap<i64, i64>,
}

impl Swaps {
    pub(crate) fn new<'a>(files: impl Iterator<Item = FileName<'a>>) -> Self {
        let cleaned = files.filter(|file| file.stage == Stage::Cleaned);
        Self { cleaning_from: cleaned.map(|file| file.offset).min(), ends: BTreeMap::new() }
    }

    /// The cleaner renames its output from the highest offset down, so a `.swap` is finished unless
    /// a `.cleaned` file lies at or below it.
    pub(crate) fn is_finished(&self, file: FileName<'_>) -> bool {
        file.stage == Stage::Swap && self.cleaning_from.is_none_or(|from| file.offset < from)
    }

    pub(crate) fn add(&mut self, base_offset: i64, end_offset: i64) {
        self.ends.insert(base_offset, end_offset);
    }

    /// Returns why a broker would not load this `.log` file, or `None` if it would.
    pub(crate) fn reason_to_ignore(&self, file: FileName<'_>) -> Option<&'static str> {
        let replaces = |(&base, &end): (&i64, &i64)| file.offset == base || file.offset < end;
        match file.stage {
            Stage::Live if self.ends.range(..=file.offset).next_back().is_some_and(replaces) => {
                Some("a finished `.swap` segment replaces it")
            }
            Stage::Live => None,
            Stage::Swap if self.is_finished(file) => None,
            Stage::Swap | Stage::Cleaned => Some("compaction has not finished it"),
            Stage::Deleted => Some("it is waiting to be removed"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str) -> FileName<'_> {
        FileName::parse(name).unwrap()
    }

    #[test]
    fn a_cleaned_file_keeps_the_swaps_from_its_offset_on_unfinished() {
        let swaps = Swaps::new([file("10.index.cleaned")].into_iter());
        let finished =
            ["0.log.swap", "10.log.swap", "20.log.swap"].map(|name| swaps.is_finished(file(name)));
        assert_eq!(finished, [true, false, false]);
    }

    #[test]
    fn a_swap_replaces_the_segments_that_it_covers_and_its_own_even_when_empty() {
        let mut swaps = Swaps::new([].into_iter());
        swaps.add(10, 30);
        swaps.add(50, 50);
        let names = ["0.log", "10.log", "29.log", "30.log", "50.log", "51.log"];
        let replaced = names.map(|name| swaps.reason_to_ignore(file(name)).is_some());
        assert_eq!(replaced, [false, true, true, false, true, false]);
    }
}
