//! Chooses one replica when several disks contain a partition.

use kafka_records::log::{Error, Fault, FaultKind, Partition};

use crate::lineage::Lineage;
use crate::plan::Plan;

/// A partition's directory on one disk.
#[derive(Debug)]
pub(crate) struct Replica {
    pub(crate) partition: Partition,
    pub(crate) lineage: Lineage,
    end: i64,
    high_watermark: Option<i64>,
}

impl Replica {
    /// Returns the replica with the newest leader epoch and, among those, the one that serves the
    /// most offsets. Adds the others to `unread_copies`.
    pub(crate) fn best(
        partitions: &[Partition],
        notes: &mut Vec<Fault>,
        unread_copies: &mut Vec<Partition>,
    ) -> Result<Option<Self>, Error> {
        let read = partitions.iter().rev().map(|partition| Self::read(partition, notes));
        let mut replicas = read.collect::<Result<Vec<_>, _>>()?;
        replicas.sort_by_key(|replica| {
            let served = replica.high_watermark.unwrap_or(i64::MAX).min(replica.end);
            let start = replica.first_offset().map(std::cmp::Reverse);
            (replica.lineage.last_epoch(), served, start)
        });
        let Some(best) = replicas.pop() else { return Ok(None) };
        for other in replicas {
            let message =
                format!("the replica {} is read in its place", best.partition.path().display());
            notes.push(Fault::new(FaultKind::Ignored, other.partition.path(), message));
            unread_copies.push(other.partition);
        }
        Ok(Some(best))
    }

    fn read(partition: &Partition, notes: &mut Vec<Fault>) -> Result<Self, Error> {
        let lineage = ignore_malformed(partition.leader_epochs(), notes)?.into();
        let high_watermark = ignore_malformed(partition.high_watermark(), notes)?;
        // If the last segment is not a Kafka log, the reader reports that after it has read the
        // other segments.
        let end = ignore_malformed(partition.end_offset().map(Some), &mut Vec::new())?;
        Ok(Self {
            partition: partition.clone(),
            lineage,
            end: end.unwrap_or(i64::MAX),
            high_watermark,
        })
    }

    /// Returns whether a bucket with this `newest` epoch and this `end` reaches further than the
    /// replica, or has seen a later election.
    pub(crate) fn is_behind(&self, newest: Option<i32>, end: i64) -> bool {
        let is_outdated = self.lineage.last_epoch().is_some_and(|own| Some(own) < newest);
        is_outdated || self.first_offset().is_none() || self.end < end
    }

    /// Returns the high watermark. Only offsets below it are uploaded, so the bucket's end may be a
    /// later high watermark than the checkpoint's.
    pub(crate) fn served_end(&self, bucket_end: Option<i64>, notes: &mut Vec<Fault>) -> i64 {
        let Some(checkpointed) = self.high_watermark else { return i64::MAX };
        let end = bucket_end.map_or(checkpointed, |end| end.max(checkpointed));
        if end < self.end {
            let message =
                format!("offsets from {end} on lie past the high watermark; they are left out");
            notes.push(Fault::new(FaultKind::Ignored, self.partition.path(), message));
        }
        end
    }

    /// Returns a note if the log starts before the bucket's first object. This is not damage,
    /// because retention may have deleted objects since the disk was copied.
    pub(crate) fn note_earlier_start(&self, plan: &Plan) -> Option<Fault> {
        let gap = plan.gaps.first().map(|gap| gap.offsets.start);
        let first = plan.objects.first().map(|it| it.offsets.start).into_iter().chain(gap).min()?;
        let start = self.lineage.first_offset().filter(|&start| start < first)?;
        let message = format!(
            "the first object starts at offset {first}, but the broker's disk says that the log starts at {start}"
        );
        Some(Fault::new(FaultKind::OffsetGap, &plan.dir, message))
    }

    /// Returns the base offset of the first segment.
    pub(crate) fn first_offset(&self) -> Option<i64> {
        first_offset(&self.partition)
    }
}

pub(crate) fn first_offset(partition: &Partition) -> Option<i64> {
    partition.segments().first()?.base_offset()
}

/// Turns a malformed checkpoint into a note, because the records can be read without it.
fn ignore_malformed<T>(
    read: Result<Option<T>, Error>,
    notes: &mut Vec<Fault>,
) -> Result<Option<T>, Error> {
    match read {
        Err(error) if error.kind() != FaultKind::Io => {
            let message = format!("{}; the log is read without this file", error.fault().message());
            notes.push(Fault::new(FaultKind::Ignored, error.path(), message));
            Ok(None)
        }
        read => read,
    }
}
