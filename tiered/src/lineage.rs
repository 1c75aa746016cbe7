//! Chooses among objects that overlap or disagree. This module does no I/O.

use std::cmp::Reverse;
use std::ops::Range;

use kafka_records::log::{Fault, FaultKind, LeaderEpochs};

use crate::plan::Gap;
use crate::store::Object;
use crate::upload::{Candidate, Unreadable};

/// The partition's leader epochs, each with the offset at which it began.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lineage(Vec<(i32, i64)>);

impl From<Option<LeaderEpochs>> for Lineage {
    fn from(epochs: Option<LeaderEpochs>) -> Self {
        Self(epochs.iter().flat_map(LeaderEpochs::iter).collect())
    }
}

impl FromIterator<(i32, i64)> for Lineage {
    fn from_iter<I: IntoIterator<Item = (i32, i64)>>(epochs: I) -> Self {
        Self(epochs.into_iter().collect())
    }
}

impl Lineage {
    pub(crate) fn last_epoch(&self) -> Option<i32> {
        self.0.last().map(|&(epoch, _)| epoch)
    }

    /// Returns the log start offset, since a broker drops the epochs before it.
    pub(crate) fn first_offset(&self) -> Option<i64> {
        self.0.first().map(|&(_, offset)| offset)
    }

    /// Returns the offset after the last record of these objects that belongs to this lineage.
    pub(crate) fn end_of(&self, candidates: &[Candidate]) -> Option<i64> {
        let shared = candidates.iter().map(|it| it.object.offsets.start..self.shared(it).1);
        shared.filter(|offsets| !offsets.is_empty()).map(|offsets| offsets.end).max()
    }

    /// Returns whether some of the object's records do not belong to this lineage.
    pub(crate) fn replaces(&self, candidate: &Candidate) -> bool {
        self.shared(candidate).1 < candidate.object.offsets.end
    }

    /// Returns the last epoch that the object shares with this lineage, and the offset where they
    /// diverge.
    ///
    /// A follower truncates by the same rule: two logs with the same epoch at an offset agree up to
    /// that offset.
    fn shared(&self, candidate: &Candidate) -> (Option<i32>, i64) {
        let Range { start, mut end } = candidate.object.offsets;
        if self.0.is_empty() || candidate.epochs.is_empty() {
            return (candidate.last_epoch(), end);
        }
        for &(epoch, from) in candidate.epochs.iter().rev() {
            let (older, newer) = self.0.split_at(self.0.partition_point(|it| it.0 <= epoch));
            // Epochs below the log start have been dropped, so nothing contradicts them.
            let is_in_lineage = older.last().is_none_or(|it| it.0 == epoch);
            let until = newer.first().map_or(end, |it| it.1.min(end));
            if is_in_lineage && until > from.max(start) {
                return (Some(epoch), until);
            }
            end = end.min(from);
        }
        (None, start)
    }
}

/// The objects to read, in offset order, and the unused ones.
#[derive(Debug, Default)]
pub(crate) struct Choice {
    pub(crate) objects: Vec<Object>,
    pub(crate) unread_copies: Vec<Object>,
}

/// Chooses objects to cover the offsets below `limit`, from the highest down. The object that
/// reaches furthest in the lineage is read from its start, and the next best is read up to that
/// point, so no read begins with a seek.
pub(crate) fn choose(
    candidates: Vec<Candidate>,
    lineage: &Lineage,
    mut limit: i64,
    notes: &mut Vec<Fault>,
) -> Choice {
    let mut ranked: Vec<_> =
        candidates.into_iter().map(|it| (lineage.shared(&it), it.object)).collect();
    // The sort is stable, so of two equal copies the one whose name comes first is read.
    ranked.sort_by_key(|(shared, object)| {
        (Reverse(*shared), object.end.is_none(), object.offsets.start)
    });
    let (mut choice, mut lowest_end) = (Choice::default(), i64::MAX);
    for ((_, shared_end), mut object) in ranked {
        let Range { start, end } = object.offsets;
        // Within one lineage, a lower epoch cannot reach further than a higher one.
        let replaced = shared_end.min(lowest_end).max(start);
        if replaced < end {
            let message = format!(
                "offsets {replaced} to {} were replaced after an unclean election; they are left out",
                end - 1
            );
            notes.push(Fault::new(FaultKind::Diverged, &object.path, message));
        }
        // An object with a damaged end may have reached the start of the next object.
        let end_is_unknown = object.end.is_none() && shared_end == end;
        object.offsets.end = if end_is_unknown { limit } else { shared_end.min(limit) }.max(start);
        if shared_end > start && !end_is_unknown {
            lowest_end = lowest_end.min(shared_end);
        }
        if object.offsets.is_empty() {
            choice.unread_copies.push(object);
        } else {
            limit = start;
            choice.objects.push(object);
        }
    }
    choice.objects.reverse();
    choice.unread_copies.reverse();
    choice
}

/// Returns the gaps below `limit` that no object covers, and the unreadable uploads that explain no
/// gap. Each gap carries the fault of the upload that should have covered it, or `hole` if there is
/// no such upload.
pub(crate) fn find_gaps(
    objects: &[Object],
    mut unreadable: Vec<Unreadable>,
    (limit, hole): (i64, &Fault),
) -> (Vec<Gap>, Vec<Unreadable>) {
    unreadable.sort_by_key(|upload| upload.start);
    let mut starts: Vec<_> = objects.iter().map(|it| it.offsets.start).collect();
    let ends = [i64::MIN].into_iter().chain(objects.iter().map(|it| it.offsets.end));
    let uncovered: Vec<_> = ends.zip(starts.iter().copied().chain([limit])).collect();
    starts.extend(unreadable.iter().map(|upload| upload.start));
    starts.sort_unstable();
    // An upload of unknown length may cover every missing offset up to the first object that starts
    // after both the upload and its last epoch.
    let reached =
        |it: &Unreadable| it.lineage.0.last().map_or(it.start, |last| last.1.max(it.start));
    let next_start = |start| starts.get(starts.partition_point(|&it| it <= start)).copied();
    let end_of = |it: &Unreadable| it.end.or(next_start(reached(it))).unwrap_or(i64::MAX);

    let (mut gaps, mut explains_gap, mut next) = (Vec::new(), vec![false; unreadable.len()], 0);
    let add_hole = |gaps: &mut Vec<Gap>, offsets: Range<i64>| {
        // A bucket records neither the start nor the end of the log.
        if !offsets.is_empty() && offsets.start > i64::MIN && offsets.end < i64::MAX {
            gaps.push(Gap::new(offsets, hole));
        }
    };
    for (mut from, until) in uncovered {
        while let Some(upload) = unreadable.get(next).filter(|upload| upload.start < until) {
            let offsets = from.max(upload.start)..end_of(upload).min(until);
            if !offsets.is_empty() {
                add_hole(&mut gaps, from..offsets.start);
                (from, explains_gap[next]) = (offsets.end, true);
                gaps.push(Gap::new(offsets, &upload.fault));
            }
            if end_of(upload) > until {
                break;
            }
            next += 1;
        }
        add_hole(&mut gaps, from..until);
    }
    let others = unreadable.into_iter().zip(explains_gap).filter(|(_, explains_gap)| !explains_gap);
    (gaps, others.map(|(upload, _)| upload).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    type Epochs<'a> = &'a [(i32, i64)];

    /// Returns the index of each chosen object, with the offsets that are read from it.
    fn read(lineage: Epochs<'_>, objects: &[(Range<i64>, Epochs<'_>)]) -> Vec<(usize, Range<i64>)> {
        let candidate =
            |(index, (offsets, epochs)): (usize, &(Range<i64>, Epochs<'_>))| Candidate {
                object: Object {
                    path: index.to_string().into(),
                    offsets: offsets.clone(),
                    end: Some(offsets.end),
                    size: index as u64,
                    max_timestamp: None,
                    has_snapshot: false,
                    packing: None,
                },
                epochs: epochs.to_vec(),
                has_lineage: false,
                stored_size: None,
            };
        let candidates = objects.iter().enumerate().map(candidate).collect();
        let choice = choose(candidates, &Lineage(lineage.into()), i64::MAX, &mut Vec::new());
        choice.objects.into_iter().map(|object| (object.size as usize, object.offsets)).collect()
    }

    #[test]
    fn a_later_epoch_that_an_election_undid_loses_to_an_earlier_one() {
        let (kept, undone, newest) = ([(1, 100)], [(1, 100), (2, 130)], [(3, 150)]);
        let objects = [(100..150, &kept[..]), (100..200, &undone), (150..260, &newest)];
        assert_eq!(read(&[(1, 0), (3, 150)], &objects), [(0, 100..150), (2, 150..260)]);
        // Without the surviving branch's copy, the offsets that both branches share are still
        // valid.
        assert_eq!(read(&[(1, 0), (3, 150)], &objects[1..]), [(0, 100..130), (1, 150..260)]);
    }

    #[test]
    fn objects_below_the_start_of_the_lineage_are_kept() {
        let objects =
            [(0..50, &[(0, 0)][..]), (50..120, &[(2, 50), (4, 90)]), (120..130, &[(4, 120)])];
        assert_eq!(read(&[(4, 125)], &objects[2..]), [(0, 120..130)]);
        assert_eq!(read(&[(4, 100)], &objects), [(0, 0..50), (1, 50..120), (2, 120..130)]);
    }

    #[test]
    fn an_object_that_covers_several_others_is_read_alone() {
        let objects = [(0..10, &[(0, 0)][..]), (10..20, &[(0, 10)]), (5..40, &[(0, 5), (1, 25)])];
        assert_eq!(read(&[(0, 0), (1, 25)], &objects), [(0, 0..5), (2, 5..40)]);
    }
}
