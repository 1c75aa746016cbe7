//! Reads two replicas side by side.
//!
//! The side whose batch ends first always advances next, so each batch meets every batch that
//! overlaps it.

use core::ops::ControlFlow;

use super::cursor::{Facts, ReplicaCursor};
use super::outcome::{Comparison, Difference, DifferenceKind, Side};
use super::rules::difference;
use crate::log::error::Error;
use crate::log::fault::Fault;
use crate::log::options::ReadOptions;
use crate::log::partition::Partition;
use crate::log::segment::Entry;
use crate::log::verify::BrokerDir;
use crate::{Record, RecordStream};

impl Partition {
    /// Compares this replica with another, record by record. Segment and batch boundaries, codecs,
    /// and records that only one replica still has do not count as differences.
    ///
    /// Both replicas are read to the end. Memory use depends on the largest batch. Anything
    /// unreadable is passed to `report`, and the [verdict](Comparison::verdict) is then never
    /// `Same` or `Lagging`.
    ///
    /// ```
    /// use kafka_records::log::{Partition, ReadOptions, ReplicaVerdict, Side};
    ///
    /// # #[cfg(feature = "compression")] {
    /// # let scratch = tempfile::tempdir()?;
    /// # let (follower, options) = (scratch.path().join("events-0"), ReadOptions::new());
    /// let leader = Partition::open("testdata/broker/logs/events-0")?;
    /// leader.rewriter(options).cut_after(499).run(&follower, drop)?;
    ///
    /// let found = leader.compare(&Partition::open(&follower)?, options, |it| eprintln!("{it}"));
    /// assert_eq!(found.verdict(), ReplicaVerdict::Lagging);
    /// assert_eq!(found.replica_to_keep(), Some(Side::First));
    /// assert_eq!((found.shared_records, found.replicas[1].end_offset), (500, 500));
    /// # }
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn compare(
        &self,
        other: &Self,
        options: ReadOptions,
        mut report: impl FnMut(Fault),
    ) -> Comparison {
        compare([&self.without_limit(), &other.without_limit()], options.limits_only(), &mut report)
    }
}

/// Compares two replicas, within the offset range of `options`.
pub(super) fn compare(
    partitions: [&Partition; 2],
    options: ReadOptions,
    report: &mut dyn FnMut(Fault),
) -> Comparison {
    let [mut first, mut second] = partitions.map(|it| ReplicaCursor::new(it, options, report));
    let mut sweep = Sweep { report, shared_records: 0, difference: None, is_swapped: false };
    sweep.advance_both(&mut first, &mut second);
    while sweep.difference.is_none() {
        let ends = [&first, &second].map(|it| it.facts.current.map(|it| it.span.last));
        sweep.is_swapped = match ends {
            [None, None] => break,
            [Some(first), Some(second)] => second < first,
            [first, _] => first.is_none(),
        };
        match sweep.is_swapped {
            false => sweep.step(&mut first, &mut second),
            true => sweep.step(&mut second, &mut first),
        }
    }
    // Read both to the end, since their last epochs and end offsets decide which to keep.
    while first.facts.current.or(second.facts.current).is_some() {
        sweep.advance_both(&mut first, &mut second);
    }
    Comparison {
        replicas: [first, second].map(|side| side.facts.finish(sweep.report)),
        shared_records: sweep.shared_records,
        first_difference: sweep.difference,
        has_different_names: have_different_names(partitions),
    }
}

/// Only a broker's names count. Somebody's `replica-1` and `replica-2` may be one partition.
fn have_different_names(partitions: [&Partition; 2]) -> bool {
    let names = partitions.map(|it| it.name().map(|name| (name.topic(), name.partition())));
    names[0] != names[1] && partitions.iter().all(|it| BrokerDir::above(it.context()).is_some())
}

struct Sweep<'a> {
    report: &'a mut dyn FnMut(Fault),
    shared_records: u64,
    difference: Option<Difference>,
    /// Whether the side called `early` is the second replica.
    is_swapped: bool,
}

impl Sweep<'_> {
    fn advance_both(&mut self, first: &mut ReplicaCursor, second: &mut ReplicaCursor) {
        first.advance(None, self.report);
        second.advance(Some(first), self.report);
    }

    /// Processes the current batch of `early`. The batch of `late`, if it has one, does not end
    /// earlier.
    fn step(&mut self, early: &mut ReplicaCursor, late: &mut ReplicaCursor) {
        let Some(batch) = early.facts.current else { return };
        if early.entry().is_some_and(|entry| late.is_on(&entry)) {
            self.shared_records += batch.data_records;
            return self.advance_both(early, late);
        }
        if late.facts.current.is_some_and(|it| it.span.first <= batch.span.last) {
            if let Err(error) = self.compare_overlapping(early, late) {
                late.facts.fail(error, self.report);
            }
            return self.count_and_advance(late, &early.facts);
        }
        // Epochs only increase, so a batch cannot come after the start of a later epoch.
        if let Some(own) = batch.epoch
            && let Some((offset, later)) = late.facts.leader_after(own, batch.span)
        {
            return self.differ_in_epoch(offset, own, later);
        }
        let offset = batch.span.first;
        if let Ok(Some(entry)) = early.cursor.entry()
            && entry.batch().marker(&mut early.decompressor).is_ok_and(|it| it.is_some())
            && late.facts.lacks_marker(entry.batch().producer_id(), offset)
        {
            let kind = DifferenceKind::MissingMarker(if self.is_swapped {
                Side::First
            } else {
                Side::Second
            });
            self.difference = Some(Difference { offset, kind });
        }
        self.count_and_advance(early, &late.facts);
    }

    /// Compares the batch of `late` with each batch of `early` that overlaps it, decoding it only
    /// once. `early` advances past each of its batches that does not end later.
    fn compare_overlapping(
        &mut self,
        early: &mut ReplicaCursor,
        late: &mut ReplicaCursor,
    ) -> Result<(), Error> {
        let ReplicaCursor { cursor, decompressor, facts } = late;
        let (Some(entry), Some(batch)) = (cursor.entry()?, facts.current) else { return Ok(()) };
        let mut records = entry.batch().stream(decompressor).map_err(|it| entry.error(it))?;
        let mut record = next(&mut records, &entry)?;
        while let Some(own) = early.facts.current.filter(|it| it.span.first <= batch.span.last) {
            let Some(own_entry) = early.cursor.entry()? else { break };
            if let Some((ours, theirs)) = own.epoch.zip(batch.epoch).filter(|(a, b)| a != b) {
                self.differ_in_epoch(own.span.first.max(batch.span.first), ours, theirs);
                if own_entry.batch().crc() == entry.batch().crc() {
                    early.facts.suspect_epoch(&own_entry, theirs);
                    facts.suspect_epoch(&entry, ours);
                }
                break;
            }
            let own_records = own_entry.batch().stream(&mut early.decompressor);
            let (mut own_records, mut shared) = (own_records.map_err(|it| own_entry.error(it))?, 0);
            while let Some(ours) = next(&mut own_records, &own_entry)? {
                while record.is_some_and(|it| it.offset() < ours.offset()) {
                    record = next(&mut records, &entry)?;
                }
                let Some(theirs) = record.filter(|it| it.offset() == ours.offset()) else {
                    continue;
                };
                let kind = difference((&ours, &own_entry.batch()), (&theirs, &entry.batch()));
                if let Some(kind) = kind {
                    self.difference = Some(Difference { offset: ours.offset(), kind });
                    break;
                }
                shared += u64::from(!entry.batch().is_control());
                record = next(&mut records, &entry)?;
            }
            self.shared_records += shared;
            for current in early.facts.current.iter_mut().chain(&mut facts.current) {
                current.shared += shared;
            }
            if self.difference.is_some() || own.span.last > batch.span.last {
                break;
            }
            self.count_and_advance(early, facts);
        }
        Ok(())
    }

    fn differ_in_epoch(&mut self, offset: i64, early: i32, late: i32) {
        let epochs = if self.is_swapped { [late, early] } else { [early, late] };
        self.difference = Some(Difference { offset, kind: DifferenceKind::LeaderEpoch(epochs) });
    }

    /// Counts the batch's records that the other replica lacks, and advances `side`.
    fn count_and_advance(&mut self, side: &mut ReplicaCursor, other: &Facts) {
        let Some(batch) = side.facts.current.filter(|_| self.difference.is_none()) else { return };
        let offsets = other.offsets();
        let mut within = 0;
        if offsets.contains(&batch.span.first) && offsets.contains(&batch.span.last) {
            within = batch.data_records;
        } else if batch.data_records > 0
            && (batch.span.first < offsets.end && offsets.start <= batch.span.last)
            && let Ok(Some(entry)) = side.cursor.entry()
        {
            // The batch has just been decoded successfully, so this cannot fail.
            let _ = entry.stream_records(&mut side.decompressor, |record| {
                within += u64::from(offsets.contains(&record.offset()));
                ControlFlow::<()>::Continue(())
            });
        }
        side.facts.summary.unshared_records += within.saturating_sub(batch.shared);
        side.advance(None, self.report);
    }
}

fn next<'r>(
    records: &'r mut RecordStream<'_>,
    entry: &Entry<'_>,
) -> Result<Option<Record<'r>>, Error> {
    records.next_record().map_err(|error| entry.error(error))
}
