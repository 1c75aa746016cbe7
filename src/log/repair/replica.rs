//! Checks that another directory contains the same log.

use super::intact::IntactBatches;
use super::stage::refusal;
use crate::log::error::Error;
use crate::log::files::LeaderEpochs;
use crate::log::options::ReadOptions;
use crate::log::partition::Partition;
use crate::{Batch, Codec};

/// A replica, with the result of comparing it with the original.
pub(super) struct Replica {
    pub(super) partition: Partition,
    /// If the two have diverged, the offset after the last batch that they share.
    pub(super) shared_until: Option<i64>,
    /// The offset after the original's last intact batch.
    pub(super) original_end: i64,
    /// The offset after the original's last loss.
    pub(super) original_lost_until: i64,
    /// Whether the original was compacted, so that its gaps are not losses.
    pub(super) is_original_compacted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Match {
    Same,
    Different,
    /// Only the replica has the batch, and the original's checkpoint has another epoch there.
    OtherEpoch,
    /// The cleaner or an earlier repair may have rewritten either batch.
    Unknown,
}

impl Replica {
    pub(super) fn check(
        original: &Partition,
        epochs: Option<&LeaderEpochs>,
        partition: &Partition,
        options: ReadOptions,
    ) -> Result<Self, Error> {
        let refuse = |reason: core::fmt::Arguments<'_>| {
            Err(refusal(
                partition.path(),
                format_args!(
                    "this directory contains no replica of {}: {reason}",
                    original.path().display()
                ),
            ))
        };
        let ids = [original, partition].map(|it| it.metadata().ok().flatten());
        if let [Some(ours), Some(theirs)] = &ids
            && ours != theirs
        {
            return refuse(format_args!(
                "its topic id is {}, not {}",
                theirs.topic_id(),
                ours.topic_id()
            ));
        }
        let mut found = Comparison::default();
        let mut ours = IntactBatches::new(original, options);
        found.run(&mut ours, IntactBatches::new(partition, options), epochs)?;
        let is_named_alike = original.name().zip(partition.name()).is_none_or(|(ours, theirs)| {
            (ours.topic(), ours.partition()) == (theirs.topic(), theirs.partition())
        });
        match (found.shared_end, found.divergence) {
            (None, Some(offset)) => {
                return refuse(format_args!("the two differ at offset {offset}"));
            }
            (None, None) if !(is_named_alike && ids.iter().all(Option::is_some)) => {
                return refuse(format_args!(
                    "they have no batch in common, and do not share both a name and a topic id"
                ));
            }
            _ => {}
        }
        Ok(Self {
            partition: partition.clone(),
            shared_until: found.divergence.and(found.shared_end),
            original_end: found.original_end,
            original_lost_until: ours.lost_until,
            is_original_compacted: found.has_compacted_batch || original.context().was_compacted(),
        })
    }

    /// Returns the replica's leader epochs, if they are valid, as far as they apply to the
    /// original.
    pub(super) fn epochs(&self) -> Option<LeaderEpochs> {
        let mut epochs = self.partition.leader_epochs().ok()??;
        epochs.cut_from(self.shared_until.unwrap_or(self.original_end.max(1)));
        epochs.last().map(|_| epochs)
    }
}

#[derive(Default)]
struct Comparison {
    /// The offset after the last batch that both have, below the divergence.
    shared_end: Option<i64>,
    divergence: Option<i64>,
    has_differed: bool,
    original_end: i64,
    has_compacted_batch: bool,
}

impl Comparison {
    /// Adds the result for one batch. Logs that have diverged never agree again. So a later shared
    /// batch shows that an earlier epoch mismatch was corruption, in the batch or in the
    /// checkpoint.
    fn take(&mut self, batch_match: Match, first: i64, end: i64) {
        match batch_match {
            _ if self.has_differed => {}
            Match::Same => (self.shared_end, self.divergence) = (Some(end), None),
            Match::Different | Match::OtherEpoch => {
                self.divergence.get_or_insert(first);
                self.has_differed = batch_match == Match::Different;
            }
            Match::Unknown => {}
        }
    }

    fn run(
        &mut self,
        ours: &mut IntactBatches,
        mut theirs: IntactBatches,
        epochs: Option<&LeaderEpochs>,
    ) -> Result<(), Error> {
        let mut offset = 0;
        loop {
            let first = ours
                .move_to(offset)?
                .into_iter()
                .chain(theirs.move_to(offset)?)
                .map(|it| it.first)
                .min();
            let Some(first) = first else { return Ok(()) };
            let (own, other) = (ours.batch()?, theirs.batch()?);
            let end = own
                .iter()
                .chain(&other)
                .filter(|it| it.2.first == first)
                .map(|it| it.2.end())
                .max();
            offset = end.unwrap_or(first).max(first.saturating_add(1));
            let [own, other] =
                [own, other].map(|it| it.filter(|it| it.2.first < offset).map(|it| it.0.batch()));
            if let Some(own) = &own {
                self.original_end = self.original_end.max(own.next_offset());
                self.has_compacted_batch |= is_compacted(own);
            }
            let batch_match = match (own, other) {
                (Some(own), Some(other)) => batch_match(&own, &other),
                (None, Some(other))
                    if epochs.is_some_and(|it| contradicts(it, &other, ours.is_exhausted())) =>
                {
                    Match::OtherEpoch
                }
                _ => Match::Unknown,
            };
            self.take(batch_match, first, offset);
            if offset == i64::MAX {
                return Ok(());
            }
        }
    }
}

fn is_compacted(batch: &Batch<'_>) -> bool {
    batch.delete_horizon().is_some()
        || batch.record_count().is_some_and(|count| count <= batch.last_offset_delta())
}

/// Compares two overlapping batches.
///
/// A follower stores its leader's batches unchanged, so they must be equal. No checksum covers the
/// leader epoch, so a difference there alone is ignored. A marker that a repair has written may
/// differ from the marker that it replaces.
fn batch_match(ours: &Batch<'_>, theirs: &Batch<'_>) -> Match {
    let has_same_offsets =
        (ours.base_offset(), ours.last_offset()) == (theirs.base_offset(), theirs.last_offset());
    let is_wrapper = |batch: &Batch<'_>| batch.magic() < 2 && batch.codec() != Codec::NONE;
    let has_same_epoch = ours.partition_leader_epoch() == theirs.partition_leader_epoch();
    let is_in_same_place = has_same_offsets && has_same_epoch;
    let is_opaque =
        |batch: &Batch<'_>| is_wrapper(batch) || (is_in_same_place && is_compacted(batch));
    let are_markers = is_in_same_place && ours.is_control() && theirs.is_control();
    if has_same_offsets && ours.crc() == theirs.crc() {
        Match::Same
    } else if are_markers || is_opaque(ours) || is_opaque(theirs) {
        Match::Unknown
    } else {
        Match::Different
    }
}

/// Whether the original's checkpoint has another leader epoch at the batch's offset. Beyond the
/// original's end, a newer epoch only shows that the replica is ahead.
fn contradicts(epochs: &LeaderEpochs, batch: &Batch<'_>, is_beyond_end: bool) -> bool {
    let epoch = batch.partition_leader_epoch();
    let is_newer = epochs.last().is_some_and(|(last, _)| epoch > last);
    let expected = epochs.epoch_at(batch.last_offset());
    epoch >= 0 && expected.is_some_and(|expected| expected != epoch) && !(is_beyond_end && is_newer)
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;
    use crate::{BatchBuilder, BatchOptions, NewRecord};

    /// Builds a batch that spans offsets 10 to 12.
    fn batch(epoch: i32, offsets: &[i64], value: &[u8]) -> Vec<u8> {
        let options = BatchOptions::new().base_offset(10).last_offset_delta(2);
        let mut builder = BatchBuilder::new(Vec::new(), options.partition_leader_epoch(epoch));
        for &offset in offsets {
            builder.push(NewRecord::new(0).offset(offset).value(value)).unwrap();
        }
        builder.finish().unwrap().into()
    }

    #[test]
    fn batches_at_the_same_offsets_must_be_equal_unless_one_was_cleaned() {
        let ours = batch(1, &[10, 11, 12], b"a");
        for (theirs, expected) in [
            (batch(1, &[10, 11, 12], b"a"), Match::Same),
            (batch(9, &[10, 11, 12], b"a"), Match::Same),
            (batch(1, &[10, 11, 12], b"b"), Match::Different),
            (batch(1, &[11], b"a"), Match::Unknown),
            (batch(2, &[11], b"a"), Match::Different),
        ] {
            let [ours, theirs] = [&ours, &theirs].map(|bytes| Batch::parse(bytes).unwrap());
            assert_eq!(batch_match(&ours, &theirs), expected);
        }
    }

    #[test]
    fn a_later_batch_in_common_clears_an_epoch_but_not_a_batch_that_differs() {
        let divergence = |suspect, last| {
            let mut found = Comparison::default();
            (0..).zip([Match::Same, suspect, last]).for_each(|(at, it)| found.take(it, at, at + 1));
            found.divergence
        };
        assert_eq!(divergence(Match::OtherEpoch, Match::Same), None);
        assert_eq!(divergence(Match::OtherEpoch, Match::Unknown), Some(1));
        assert_eq!(divergence(Match::Different, Match::Same), Some(1));
    }

    #[test]
    fn only_beyond_the_end_may_a_replica_have_a_newer_leader() {
        let epochs = LeaderEpochs::parse(b"0\n2\n1 0\n3 5\n").unwrap();
        for (epoch, within, beyond) in
            [(3, false, false), (-1, false, false), (1, true, true), (4, true, false)]
        {
            let bytes = batch(epoch, &[10], b"a");
            let judged =
                [false, true].map(|it| contradicts(&epochs, &Batch::parse(&bytes).unwrap(), it));
            assert_eq!(judged, [within, beyond], "epoch {epoch}");
        }
    }
}
