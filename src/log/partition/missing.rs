//! Detects missing segments from the files that they left behind.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;
use std::path::{Path, PathBuf};

use super::listing::Name;
use crate::log::fault::{Fault, FaultKind, LostOffsets};
use crate::log::files::name::{self, FileName, Stage};
use crate::log::options::ReadOptions;
use crate::log::segment::{PartitionContext, Segment};

/// A segment whose `.log` is gone, or is in a format that no broker loads.
#[derive(Clone, Debug)]
pub(super) struct Missing {
    pub(super) segment: Segment,
    /// The offset after the segment, as far as is known.
    pub(super) end: i64,
    /// A remaining file that shows that the segment existed.
    pub(super) trace: PathBuf,
    pub(super) fault: Fault,
}

#[derive(Default)]
struct Traces<'a> {
    indexes: Vec<&'a Name>,
    foreign: Option<(&'a Name, &'static str)>,
}

/// Returns the missing segments, sorted by offset, and notes about the files that are skipped.
///
/// A broker renames a `.log` before it removes the indexes. So an index with entries and no `.log`
/// at any stage shows a loss, unless its offsets are below the log start or inside a merged
/// segment.
pub(super) fn find(
    context: &Arc<PartitionContext>,
    dir: &Path,
    names: &[Name],
    segments: &[Segment],
    snapshot_offset: Option<i64>,
) -> (Vec<Missing>, Vec<Fault>) {
    let (traces, mut ignored) = gather(names, segments);
    let log_at = |base| Segment::listed(context, dir.join(name::file_name(base, name::LOG)), base);
    let log_start = || context.checkpointed_start().ok().flatten().unwrap_or(0);
    let (mut missing, mut ends) = (Vec::<Missing>::new(), BTreeMap::new());
    let staged: BTreeSet<_> = logs(names).map(|file| file.offset).collect();
    for (base, Traces { indexes, foreign }) in traces.into_iter().rev() {
        let (before, after) = segments.split_at(segments.partition_point(|it| it.base() < base));
        let next = after.first().into_iter().chain(missing.last().map(|it| &it.segment));
        let (next_base, mut segment) = (next.map(Segment::base).min(), log_at(base));
        segment.set_last(snapshot_offset.filter(|_| next_base.is_none()));
        if let Some((file, what)) = foreign {
            let fault =
                Fault::new(FaultKind::Foreign, &file.path(), format_args!("this is {what}"));
            let end = next_base.unwrap_or(i64::MAX);
            missing.push(Missing { segment, end, trace: file.path(), fault });
            continue;
        }
        let mut is_merged = |previous: &Segment| {
            let end = || previous.end_offset(ReadOptions::new()).unwrap_or(0);
            // The cleaner's output ends before the next segment. A misplaced disk page may end at
            // any offset.
            let end = *ends.entry(previous.base()).or_insert_with(end);
            end > base && after.first().is_some_and(|next| end <= next.base())
        };
        if !staged.contains(&base)
            && let Some(evidence) = segment.reached_offset_in_side_files(next_base)
            && let (first, end) = (base.max(log_start()), next_base.unwrap_or(evidence.end_offset))
            && first < end
            && !before.last().is_some_and(&mut is_merged)
        {
            let (name, last) = (evidence.name, evidence.end_offset - 1);
            let message =
                format_args!("the file is gone, but {name} shows that it reached offset {last}");
            let fault = loss(segment.path(), message, first, end);
            missing.push(Missing { segment, end, trace: indexes[0].path(), fault });
        } else {
            ignored.extend(indexes.iter().map(|index| index.ignored("the index has no log")));
        }
    }
    if segments.is_empty()
        && missing.is_empty()
        && staged.is_empty()
        && let Some(end) = snapshot_offset.filter(|&end| end > log_start())
    {
        let message = format_args!("there is no segment, but a producer snapshot has offset {end}");
        let fault = loss(dir, message, log_start(), end);
        missing.push(Missing { segment: log_at(log_start()), end, trace: dir.into(), fault });
    }
    missing.reverse();
    ignored.sort_by(|a, b| a.path().cmp(b.path()));
    (missing, ignored)
}

fn loss(path: &Path, message: core::fmt::Arguments<'_>, first: i64, end: i64) -> Fault {
    Fault::new(FaultKind::MissingRecords, path, message)
        .with_lost_offsets(LostOffsets::new(first, Some(end - 1)))
}

fn logs(names: &[Name]) -> impl Iterator<Item = FileName<'_>> {
    names
        .iter()
        .filter_map(|name| FileName::parse(&name.text))
        .filter(|it| it.extension == name::LOG)
}

/// Groups by offset the files that belong to no listed segment. Also returns notes about misnamed
/// files.
fn gather<'a>(names: &'a [Name], segments: &[Segment]) -> (BTreeMap<i64, Traces<'a>>, Vec<Fault>) {
    const INDEXES: [&str; 3] = [name::OFFSET_INDEX, name::TIME_INDEX, name::TRANSACTION_INDEX];
    let has_log = |base| segments.binary_search_by_key(&base, Segment::base).is_ok();
    let (mut traces, mut ignored) = (BTreeMap::<_, Traces<'_>>::new(), Vec::new());
    for name in names {
        if let Some(FileName { offset, extension, stage }) = FileName::parse(&name.text) {
            if stage == Stage::Live && INDEXES.contains(&extension) && !has_log(offset) {
                traces.entry(offset).or_default().indexes.push(name);
            }
        } else if let Some((base, what)) = name::parse_foreign_segment(&name.text)
            && !has_log(base)
        {
            traces.entry(base).or_default().foreign = Some((name, what));
        } else if name.text.contains(".log") && !name.text.starts_with('.') {
            ignored.push(
                name.ignored("it is not named as a segment is; give its own path to read it"),
            );
        }
    }
    (traces, ignored)
}
