//! Reads the original's batches in order, and fills its losses from the replicas.

use alloc::vec::Vec;
use core::ops::Range;

use super::intact::IntactBatches;
use super::replica::Replica;
use super::stage::refusal;
use crate::Decompressor;
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind, LostOffsets};
use crate::log::options::ReadOptions;
use crate::log::partition::{Cursor, Partition};
use crate::log::segment::{Entry, Segment};
use crate::log::verify::Contents;

pub(super) struct Source<'a> {
    pub(super) partition: &'a Partition,
    pub(super) replicas: &'a [Replica],
    pub(super) options: ReadOptions,
}

pub(super) enum Item<'a> {
    /// A batch and its segment, which may be a replica's.
    Batch(Entry<'a>, &'a Segment),
    Loss(Loss<'a>),
    /// A fault that loses no record.
    Harmless(Fault, &'a Segment),
}

/// Lost offsets that no replica has either.
pub(super) struct Loss<'a> {
    pub(super) fault: Fault,
    pub(super) lost: LostOffsets,
    /// The original's segment in which the fault is.
    pub(super) segment: &'a Segment,
    /// If they are only a gap in an undamaged replica, the offset from which that fills the loss.
    pub(super) filled_from: Option<i64>,
    /// Whether they may lie beyond the original's end, where its transaction index lists no aborts.
    pub(super) may_be_beyond_original: bool,
}

type Visit<'v> = dyn FnMut(Item<'_>) -> Result<(), Error> + 'v;

impl Source<'_> {
    pub(super) fn walk(&self, visit: &mut Visit<'_>) -> Result<(), Error> {
        let readers = || {
            self.replicas.iter().map(|it| IntactBatches::new(&it.partition, self.options)).collect()
        };
        let mut filler =
            Filler { replicas: self.replicas, probes: readers(), readers: readers(), next: 0 };
        // In a compacted log, filling a gap could restore a record whose tombstone is gone.
        let fills_gaps = self.replicas.first().is_some_and(|it| !it.is_original_compacted);
        let mut cursor = Cursor::new(self.partition.clone(), self.options);
        let mut decompressor = self.options.decompressor();
        loop {
            let error = match cursor.advance() {
                Ok(false) => return Ok(()),
                Ok(true) => {
                    let Some((entry, segment)) = cursor.entry()?.zip(cursor.segment()) else {
                        continue;
                    };
                    if let Some(fault) = broken_control_batch(&entry, &mut decompressor) {
                        filler.lose(&fault, fault.lost_offsets(), segment, visit)?;
                        continue;
                    }
                    if fills_gaps {
                        let gap =
                            filler.next.max(self.partition.base_offset())..first_offset(&entry);
                        filler.fill_gap(gap, segment, visit)?;
                    }
                    filler.next = entry.batch().next_offset();
                    visit(Item::Batch(entry, segment))?;
                    continue;
                }
                Err(error) => error,
            };
            let may_be_filled = error.kind() == FaultKind::Io && !self.replicas.is_empty();
            let Some(segment) = cursor.segment().filter(|_| error.is_damage() || may_be_filled)
            else {
                return Err(error);
            };
            let lost = cursor.offsets_to_skip(error.fault());
            filler.lose(error.fault(), lost, segment, &mut |item| match item {
                // Data behind an I/O error may be intact, so it is never treated as lost.
                Item::Loss(..) if may_be_filled => Err(error.fault().clone().into()),
                item => visit(item),
            })?;
            cursor.skip_unreadable();
        }
    }
}

/// Returns the fault of a control batch that cannot be decoded. Both passes check this, since they
/// must agree on the markers.
fn broken_control_batch(entry: &Entry<'_>, decompressor: &mut Decompressor) -> Option<Fault> {
    let decoded = entry.batch().is_control().then(|| Contents::of(entry, decompressor))?;
    decoded.err().filter(Error::is_damage).map(Error::into_fault)
}

/// Whether an earlier repair wrote this empty batch in place of lost records. The cleaner's empty
/// batches differ: they keep their timestamp.
fn is_end_mark(entry: &Entry<'_>) -> bool {
    let batch = entry.batch();
    (batch.record_count(), batch.max_timestamp()) == (Some(0), crate::NO_TIMESTAMP)
}

fn first_offset(entry: &Entry<'_>) -> i64 {
    let batch = entry.batch();
    let is_single = batch.codec() == crate::Codec::NONE;
    batch.base_offset().unwrap_or(if is_single { batch.last_offset() } else { entry.floor() })
}

/// Consecutive offsets that one replica has.
struct Run {
    replica: usize,
    offsets: Range<i64>,
    bytes: u64,
}

struct Filler<'a> {
    replicas: &'a [Replica],
    /// Two cursors for each replica: a probe finds out which batches it has, and a reader copies
    /// them.
    probes: Vec<IntactBatches>,
    readers: Vec<IntactBatches>,
    /// The offset after everything that was visited.
    next: i64,
}

impl Filler<'_> {
    fn lose(
        &mut self,
        fault: &Fault,
        lost: Option<LostOffsets>,
        segment: &Segment,
        visit: &mut Visit<'_>,
    ) -> Result<(), Error> {
        let Some(lost) = lost else { return visit(Item::Harmless(fault.clone(), segment)) };
        let Some(replica) = self.replicas.first() else {
            let (fault, filled_from, may_be_beyond_original) = (fault.clone(), None, false);
            let loss = Loss { fault, lost, segment, filled_from, may_be_beyond_original };
            return visit(Item::Loss(loss));
        };
        // At the end of a log, more may be lost than the indexes and snapshots show.
        let is_tail = lost.first() >= replica.original_end
            && lost.end().is_none_or(|end| end >= replica.original_lost_until);
        let from = lost.first().max(self.next);
        let runs = self.find(from..lost.end().filter(|_| !is_tail).unwrap_or(i64::MAX))?;
        let bytes: u64 = runs.iter().map(|run| run.bytes).sum();
        // If the sizes match, any gaps are from compaction, and the original had them too.
        let is_whole = bytes > 0 && self.probes.iter().any(|probe| probe.lost_until <= from);
        let is_same_size = !is_tail && is_whole && fault.size() == Some(bytes);
        let gaps_until = match &self.probes[..] {
            [probe] if is_whole && !probe.is_exhausted() => i64::MAX,
            [_] if is_whole => runs.last().map_or(0, |run| run.offsets.end),
            _ => 0,
        };
        let mut is_repaired = true;
        let mut remain = |first: i64, last: Option<i64>, visit: &mut Visit<'_>| {
            let open_ended = || Some(LostOffsets::open_ended(first, lost.known_end()));
            let rest = last.map_or_else(open_ended, |_| LostOffsets::new(first, last));
            let Some(rest) = rest.filter(|_| !is_same_size) else {
                return Ok(());
            };
            self.replicas.iter().try_for_each(|replica| refuse_if_diverged(replica, rest))?;
            is_repaired = false;
            let fault = fault
                .clone()
                .with_lost_offsets(Some(rest))
                .of_one_batch(fault.is_one_batch && rest == lost);
            visit(Item::Loss(Loss {
                fault,
                lost: rest,
                segment,
                filled_from: Some(from).filter(|_| first < gaps_until),
                may_be_beyond_original: rest.end() > lost.known_end(),
            }))
        };
        let mut at = from;
        for run in &runs {
            remain(at, Some(run.offsets.start - 1), visit)?;
            take(&mut self.readers, run, visit)?;
            at = run.offsets.end;
        }
        // A loss with no known end is filled only by a replica that has lost nothing at its own
        // end.
        let is_end_whole = self.probes.iter().any(|probe| probe.lost_until <= at)
            && bytes >= fault.size().unwrap_or(0).max(1)
            && lost.known_end() <= Some(at);
        if lost.last().is_some() || !is_end_whole {
            remain(at, lost.last(), visit)?;
        }
        self.next = at.max(lost.end().unwrap_or(at));
        if !is_repaired {
            return Ok(());
        }
        visit(Item::Harmless(
            fault.with_remark(format_args!("the copy has {lost} from a replica")),
            segment,
        ))
    }

    fn fill_gap(
        &mut self,
        gap: Range<i64>,
        segment: &Segment,
        visit: &mut Visit<'_>,
    ) -> Result<(), Error> {
        for run in self.find(gap)? {
            let range = LostOffsets::new(run.offsets.start, Some(run.offsets.end - 1));
            let Some(offsets) = range else { continue };
            let message = format_args!("a replica fills the gap at {offsets} in the copy");
            visit(Item::Harmless(
                Fault::new(FaultKind::OffsetGap, segment.path(), message),
                segment,
            ))?;
            take(&mut self.readers, &run, visit)?;
        }
        Ok(())
    }

    /// Returns the runs of `wanted` offsets that the replicas have.
    fn find(&mut self, mut wanted: Range<i64>) -> Result<Vec<Run>, Error> {
        let mut runs: Vec<Run> = Vec::new();
        while !wanted.is_empty() {
            let mut best: Option<Run> = None;
            for (replica, (probe, proof)) in self.probes.iter_mut().zip(self.replicas).enumerate() {
                probe.move_to(wanted.start)?;
                if let Some((entry, _, span)) = probe.batch()?
                    && span.is_valid()
                    && !is_end_mark(&entry)
                    && span.end() <= wanted.end.min(proof.shared_until.unwrap_or(i64::MAX))
                    && best.as_ref().is_none_or(|best| span.first < best.offsets.start)
                {
                    let bytes = entry.batch().size() as u64;
                    best = Some(Run { replica, offsets: span.first..span.end(), bytes });
                }
            }
            let Some(run) = best else { break };
            wanted.start = run.offsets.end;
            match runs.last_mut() {
                Some(last)
                    if (last.replica, last.offsets.end) == (run.replica, run.offsets.start) =>
                {
                    (last.offsets.end, last.bytes) = (run.offsets.end, last.bytes + run.bytes);
                }
                _ => runs.push(run),
            }
        }
        Ok(runs)
    }
}

fn take(readers: &mut [IntactBatches], run: &Run, visit: &mut Visit<'_>) -> Result<(), Error> {
    let (reader, mut at) = (&mut readers[run.replica], run.offsets.start);
    while at < run.offsets.end {
        reader.move_to(at)?;
        let Some((entry, segment, span)) = reader.batch()?.filter(|it| it.2.first == at) else {
            return Err(has_changed(reader.partition()));
        };
        visit(Item::Batch(entry, segment))?;
        at = span.end();
    }
    Ok(())
}

fn refuse_if_diverged(replica: &Replica, lost: LostOffsets) -> Result<(), Error> {
    let Some(end) = replica.shared_until.filter(|&end| lost.last().is_none_or(|last| last >= end))
    else {
        return Ok(());
    };
    let reason = format_args!(
        "this replica has diverged after offset {}, so it cannot supply {lost}",
        end - 1
    );
    Err(refusal(replica.partition.path(), reason))
}

pub(crate) fn has_changed(partition: &Partition) -> Error {
    let reason = "the files changed while they were being copied; stop the broker and try again";
    Fault::new(FaultKind::Io, partition.path(), reason).into()
}
