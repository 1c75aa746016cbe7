//! What the injuries left: which batches are still sound, where, and under which offsets.

use std::ops::RangeInclusive;

use super::excuses::Kept;
use crate::broker::{Batch, Broker, INDEXES, file_name};
use crate::injury::Disk;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Condition {
    /// Not in this log: removed by the broker, or another partition's.
    Absent,
    Untouched,
    /// Sound, but an injury reached the fields that no checksum covers. It may be kept or not.
    Touched,
    Lost,
}

/// A batch with a good length and checksum, somewhere in the files.
#[derive(Clone, Copy, Debug)]
pub(super) struct Found {
    pub(super) batch: usize,
    pub(super) base: i64,
    pub(super) position: usize,
    pub(super) end: usize,
    /// How far its stored offsets lie from its own.
    pub(super) shift: i64,
    pub(super) is_home: bool,
}

/// An entry of one of the three indexes.
#[derive(Clone, Copy, Debug)]
pub(super) struct IndexEntry {
    pub(super) offset: i64,
    /// Only the offset index has one.
    pub(super) position: Option<usize>,
    pub(super) is_abort: bool,
    /// Whether its file still ends in preallocated zeros.
    pub(super) is_open: bool,
    /// Whether a truncation left it behind, so that it is of no batch of this log.
    pub(super) is_stale: bool,
}

pub(super) struct Survey<'a> {
    pub(super) disk: &'a Disk,
    pub(super) truth: &'a Broker,
    /// In the order of the files.
    pub(super) found: Vec<Found>,
    /// By the number of the batch.
    pub(super) conditions: Vec<Condition>,
    pub(super) logs_are_whole: bool,
    pub(super) is_healthy: bool,
    /// The numbers of this partition's batches, by their last offsets.
    by_last: Vec<usize>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(disk: &'a Disk) -> Self {
        let truth = &disk.truth;
        let mut conditions = vec![Condition::Absent; truth.batches.len()];
        truth.log().for_each(|(number, _)| conditions[number] = Condition::Lost);
        let logs: Vec<_> = truth.segments.iter().map(|it| (it.base, disk.log(it.base))).collect();
        let mut found = Vec::new();
        for placed in &disk.placements {
            let (batch, base, position) = (placed.batch, placed.base, placed.position);
            let own = &truth.batches[batch];
            let end = position + own.bytes.len();
            let log = logs.iter().find(|it| it.0 == base).and_then(|it| it.1);
            let Some(bytes) = log.and_then(|log| log.get(position..end)) else { continue };
            let Some(shift) = own.shift_in(bytes) else { continue };
            found.push(Found { batch, base, position, end, shift, is_home: placed.is_home });
            if placed.is_home && shift == 0 {
                let in_front = position + 1..=position + 17;
                let has_seam = disk.seams.iter().any(|it| it.0 == base && in_front.contains(&it.1));
                let is_touched = has_seam || bytes != own.bytes;
                conditions[batch] =
                    if is_touched { Condition::Touched } else { Condition::Untouched };
            }
        }
        found.sort_by_key(|it| (it.base, it.position, !it.is_home));
        found.dedup_by_key(|it| (it.base, it.position));
        let mut by_last: Vec<_> = (0..disk.first_foreign).collect();
        by_last.sort_by_key(|&number| truth.batches[number].last);
        let (mut logs_are_whole, mut is_healthy) = (true, true);
        if !disk.injuries.is_empty() {
            is_healthy = disk.files.len() == truth.files().len();
            for (name, bytes) in truth.files() {
                let is_same = disk.files.get(&name) == Some(&bytes);
                is_healthy &= is_same;
                logs_are_whole &= is_same || !name.ends_with(".log");
            }
        }
        Self { disk, truth, found, conditions, logs_are_whole, is_healthy, by_last }
    }

    pub(super) fn batch(&self, number: usize) -> &'a Batch {
        &self.truth.batches[number]
    }

    /// The number of the batch that these bytes are, and how far they renumber it.
    pub(super) fn identify(&self, bytes: &[u8], last: i64) -> Option<(usize, i64)> {
        let matching = |&number: &usize| Some((number, self.batch(number).shift_in(bytes)?));
        let first = self.by_last.partition_point(|&number| self.batch(number).last < last);
        let mut same_end =
            self.by_last[first..].iter().take_while(|&&it| self.batch(it).last == last);
        same_end.find_map(matching).or_else(|| self.found.iter().find_map(|it| matching(&it.batch)))
    }

    /// The offsets that a batch on disk claims.
    pub(super) fn claimed(&self, found: &Found) -> RangeInclusive<i64> {
        let batch = self.batch(found.batch);
        batch.first.wrapping_add(found.shift)..=batch.last.wrapping_add(found.shift)
    }

    pub(super) fn is_untouched(&self, found: &Found) -> bool {
        found.is_home && self.conditions[found.batch] == Condition::Untouched
    }

    /// The base offsets of the segments that still have a `.log`.
    pub(super) fn names(&self) -> impl Iterator<Item = i64> {
        self.truth.segments.iter().map(|it| it.base).filter(|&base| self.disk.log(base).is_some())
    }

    pub(super) fn next_name(&self, base: i64) -> Option<i64> {
        self.names().find(|&name| name > base)
    }

    /// The base offset of the segment that an offset belongs in.
    pub(super) fn segment_of(&self, offset: i64) -> Option<i64> {
        self.truth.segments.iter().map(|it| it.base).rfind(|&base| base <= offset)
    }

    /// Where the chain of sound batches that begins at `position` ends.
    pub(super) fn chain_end(&self, base: i64, mut position: usize) -> usize {
        for found in self.found.iter().filter(|it| it.base == base) {
            position = if found.position == position { found.end } else { position };
        }
        position
    }

    /// Whether a file may end in this way at `position`: only the last may go on with zeros.
    pub(super) fn ends_well(&self, base: i64, position: usize) -> bool {
        let rest = &self.disk.log(base).unwrap_or_default()[position..];
        rest.is_empty() || (self.next_name(base).is_none() && rest.iter().all(|&byte| byte == 0))
    }

    pub(super) fn has_bad_bytes(&self) -> bool {
        !self.logs_are_whole && self.names().any(|it| !self.ends_well(it, self.chain_end(it, 0)))
    }

    /// The entries of a segment's indexes as they are on disk, those of an outdated one apart.
    pub(super) fn index_entries(&self, base: i64) -> Vec<IndexEntry> {
        let mut entries = Vec::new();
        for (extension, size) in INDEXES {
            let name = file_name(base, extension);
            let file = self.disk.files.get(&name).filter(|_| !self.disk.outdated.contains(&name));
            let slots = file.map_or(&[][..], Vec::as_slice).chunks_exact(size);
            let is_blank = |slot: &[u8]| slot.iter().all(|&byte| byte == 0);
            let is_open = slots.clone().next_back().is_some_and(is_blank);
            let own = self.truth.segments.iter().find(|it| it.base == base);
            let written = own.map_or(0, |it| match extension {
                "index" => it.offset_index.len() / size,
                "timeindex" => it.time_index.len() / size,
                _ => usize::MAX,
            });
            for (number, slot) in slots.take_while(|slot| !is_blank(slot)).enumerate() {
                let int = |at: usize| i32::from_be_bytes(*slot[at..].first_chunk().unwrap());
                let (offset, position) = match extension {
                    "index" => (base + i64::from(int(0)), Some(int(4) as usize)),
                    "timeindex" => (base + i64::from(int(8)), None),
                    _ => (i64::from_be_bytes(*slot[18..].first_chunk().unwrap()), None),
                };
                entries.push(IndexEntry {
                    offset,
                    position,
                    is_abort: extension == "txnindex",
                    is_open,
                    is_stale: number >= written,
                });
            }
        }
        entries
    }

    /// Whether a segment has a `.log` or an index entry.
    pub(super) fn has_trace(&self, base: i64) -> bool {
        self.disk.log(base).is_some() || !self.index_entries(base).is_empty()
    }

    /// A truncation leaves entries in an open index, but it also cuts the file before them.
    pub(super) fn may_be_truncated(&self, base: i64, entry: &IndexEntry) -> bool {
        let size = self.disk.log(base).map_or(0, <[u8]>::len);
        entry.is_open && entry.position.is_none_or(|position| position >= size)
    }

    /// The highest offset that a name, a kept batch or a closed index shows to be reached.
    pub(super) fn witnessed_end(&self, kept: &Kept) -> i64 {
        let is_kept = |it: &&Found| self.is_untouched(it) && kept.contains(&(it.batch, 0));
        let untouched = self.found.iter().filter(is_kept);
        let entries = self.names().flat_map(|base| self.index_entries(base));
        let lasts = untouched.map(|it| self.batch(it.batch).last);
        let lasts = lasts.chain(entries.filter(|it| !it.is_open).map(|it| it.offset));
        lasts.map(|last| last + 1).chain(self.names()).chain(self.snapshots()).max().unwrap_or(0)
    }

    /// Whether the files give an end to a loss that starts at `first`: by a later segment's name, or
    /// by the snapshot and the closed indexes that a clean stop leaves.
    pub(super) fn determines_end_after(&self, first: i64) -> bool {
        let Some(last) = self.truth.segments.last() else { return false };
        let is_closed = |extension, written: &[u8]| {
            self.disk.files.get(&file_name(last.base, extension)).is_some_and(|it| it == written)
        };
        let was_stopped = is_closed("index", &last.offset_index)
            && is_closed("timeindex", &last.time_index)
            && self.snapshots().any(|offset| offset == self.truth.end);
        self.names().any(|name| name > first) || (was_stopped && first < self.truth.end)
    }

    /// The offsets of the producer snapshots on disk.
    pub(super) fn snapshots(&self) -> impl Iterator<Item = i64> {
        let exists = |&offset: &i64| self.disk.files.contains_key(&file_name(offset, "snapshot"));
        self.truth.snapshots.keys().copied().filter(exists)
    }
}
