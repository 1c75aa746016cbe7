//! The keys and offsets to drop, and which of them have matched a record.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::RangeInclusive;

use crate::Record;
use crate::log::recover::Span;

/// Each key and range has a flag that is set once it matches a record.
pub(super) struct Drops {
    keys: BTreeMap<Vec<u8>, bool>,
    /// Sorted, and not overlapping.
    offsets: Vec<(RangeInclusive<i64>, bool)>,
}

impl Drops {
    pub(super) fn new(keys: &[Vec<u8>], ranges: &[RangeInclusive<i64>]) -> Self {
        let mut sorted = ranges.to_vec();
        sorted.sort_by_key(|range| *range.start());
        let mut offsets: Vec<(RangeInclusive<i64>, bool)> = Vec::new();
        for range in sorted {
            match offsets.last_mut() {
                Some((last, _)) if range.start() <= last.end() => {
                    *last = *last.start()..=*range.end().max(last.end());
                }
                _ => offsets.push((range, false)),
            }
        }
        Self { keys: keys.iter().map(|key| (key.clone(), false)).collect(), offsets }
    }

    /// Returns whether a record in `span` may be dropped. If not, the batch need not be decoded.
    pub(super) fn may_match(&self, span: Span) -> bool {
        let next = self.offsets.get(self.first_reaching(span.first));
        !self.keys.is_empty() || next.is_some_and(|(range, _)| *range.start() <= span.last)
    }

    pub(super) fn matches(&mut self, record: &Record<'_>) -> bool {
        let index = self.first_reaching(record.offset());
        let range = self.offsets.get_mut(index).filter(|it| it.0.contains(&record.offset()));
        let key = record.key().and_then(|key| self.keys.get_mut(key));
        let mut is_match = false;
        for has_matched in key.into_iter().chain(range.map(|(_, has_matched)| has_matched)) {
            (*has_matched, is_match) = (true, true);
        }
        is_match
    }

    fn first_reaching(&self, offset: i64) -> usize {
        self.offsets.partition_point(|(range, _)| *range.end() < offset)
    }

    pub(super) fn unmatched_keys(&self) -> Vec<Vec<u8>> {
        self.keys.iter().filter(|it| !it.1).map(|(key, _)| key.clone()).collect()
    }

    pub(super) fn unmatched_offsets(&self) -> Vec<RangeInclusive<i64>> {
        self.offsets.iter().filter(|it| !it.1).map(|(range, _)| range.clone()).collect()
    }
}
