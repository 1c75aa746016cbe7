//! A partition whose earlier segments, or all of them, are in a bucket.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use std::path::PathBuf;

use super::listing::{Bucket, Listing, SnapshotFile};
use super::missing::Missing;
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind, LostOffsets};
use crate::log::files::PartitionMetadata;
use crate::log::files::name::{self, PartitionName};
use crate::log::segment::{PartitionContext, Remote, RemoteSegment, RemoteStore, Segment};

/// The objects of one partition in tiered storage, for
/// [`Partition::remote`](super::Partition::remote).
///
/// The `kafka-records-tiered` crate builds these for the bucket layouts that it knows. Build one
/// yourself to support another layout.
///
/// ```
/// use kafka_records::log::{Error, Partition, RemoteLog, RemoteSegment, RemoteStore};
/// use std::sync::Arc;
///
/// fn two_that_overlap(store: Arc<dyn RemoteStore>) -> Result<Partition, Error> {
///     let mut log = RemoteLog::new(store, "orders/0");
///     log.segments.push(RemoteSegment::new("orders/0/0-to-500", 0..400));
///     log.segments.push(RemoteSegment::new("orders/0/400-to-900", 400..900));
///     Partition::remote(log, None)
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RemoteLog {
    /// The store that contains the objects. If a broker's disk is joined to this log, the store
    /// must serve the disk's files too.
    pub store: Arc<dyn RemoteStore>,
    /// The directory that contains the objects.
    pub path: PathBuf,
    /// The topic and partition number.
    pub name: Option<PartitionName>,
    /// The topic id.
    pub metadata: Option<PartitionMetadata>,
    /// The segments, sorted by offset. Their offset ranges must not overlap.
    pub segments: Vec<RemoteSegment>,
    gaps: Vec<(Range<i64>, Fault)>,
}

impl RemoteLog {
    /// Creates a log with no name and no objects.
    pub fn new(store: Arc<dyn RemoteStore>, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { store, path, name: None, metadata: None, segments: Vec::new(), gaps: Vec::new() }
    }

    /// Adds offsets that cannot be read, with the fault that a reader reports for them. If their
    /// end is unknown, use `i64::MAX`.
    pub fn add_gap(&mut self, offsets: Range<i64>, fault: Fault) {
        self.gaps.push((offsets, fault));
    }

    /// Checks that the offsets rise, and makes a gap of every hole. A transaction's marker may lie
    /// in a hole, so a reader that did not know of it could return aborted records.
    fn add_undeclared_gaps(&mut self, disk_start: Option<i64>) -> Result<(), Error> {
        let refusal = |message| Err(Fault::new(FaultKind::Refused, &self.path, message).into());
        if !self.segments.is_sorted_by_key(|segment| segment.offsets.start) {
            return refusal(String::from("the remote segments are not sorted by offset"));
        }
        let segments = self.segments.iter().map(|segment| segment.offsets.clone());
        let mut ranges: Vec<_> = segments.chain(self.gaps.iter().map(|it| it.0.clone())).collect();
        ranges.sort_by_key(|offsets| offsets.start);
        for (index, offsets) in ranges.iter().enumerate() {
            let next = ranges.get(index + 1).map(|next| next.start);
            if let Some(start) = next.or(disk_start).filter(|&start| start < offsets.end) {
                return refusal(format!("offset {start} is in two segments or gaps"));
            }
            if let Some(next) = next.filter(|&next| next > offsets.end) {
                let message = "no remote segment contains these offsets";
                let fault = Fault::new(FaultKind::MissingRecords, &self.path, message);
                self.gaps.push((offsets.end..next, fault));
            }
        }
        self.gaps.sort_by_key(|(offsets, _)| offsets.start);
        Ok(())
    }

    pub(super) fn into_listing(mut self, disk: Option<&Listing>) -> Result<Listing, Error> {
        self.add_undeclared_gaps(disk.and_then(|disk| disk.segments.first()?.base_offset()))?;
        let Self { store, path, name, metadata, segments, gaps } = self;
        let context = Arc::new(PartitionContext { store: store.clone(), name, checkpoints: None });
        let mut listing = Listing::empty(&path, true, context.clone());
        let ends = segments.last().map(|it| it.offsets.end).into_iter();
        let end = ends.chain(gaps.last().map(|(offsets, _)| offsets.end)).max();
        let mut last_snapshot = None;
        for RemoteSegment { path, offsets, end_offset, max_timestamp, has_snapshot } in segments {
            let cut = Some(offsets.end).filter(|&cut| cut < end_offset.unwrap_or(i64::MAX));
            let snapshot = has_snapshot.then(|| store.side_file(&path, name::PRODUCER_SNAPSHOT));
            let before = core::mem::replace(&mut last_snapshot, snapshot.clone().zip(end_offset));
            let start_snapshot = before.filter(|it| it.1 >= offsets.start).map(|(path, _)| path);
            if let Some(path) = snapshot.filter(|_| end_offset == Some(offsets.end)) {
                listing.producer_snapshots.push(SnapshotFile::of_producers(path, offsets.end));
            }
            let mut segment = Segment::listed(&context, path, offsets.start);
            segment.set_remote(Remote {
                store: store.clone(),
                end: end_offset,
                cut,
                max_timestamp,
                is_served: has_snapshot,
                start_snapshot,
            });
            listing.segments.push(segment);
        }
        listing
            .missing
            .extend(gaps.into_iter().map(|(offsets, fault)| gap(&context, offsets, fault)));
        Ok(match disk {
            Some(disk) => Bucket::Before { objects: listing.into(), end }.join(disk.clone()),
            None => Listing { bucket: Some(Bucket::Alone(metadata)), ..listing },
        })
    }
}

impl Bucket {
    /// Returns the listing of `disk` with the remote objects inserted before its segments.
    pub(super) fn join(&self, mut disk: Listing) -> Listing {
        let Self::Before { objects, end } = self else { return disk };
        if let Some((end, first)) = end.zip(disk.segments.first().map(Segment::base)) {
            disk.missing.retain(|missing| missing.segment.base() > first);
            if end < first {
                let message = "the broker has deleted segments since the bucket was listed";
                let fault = Fault::new(FaultKind::Refused, &disk.path, message);
                disk.missing.insert(0, gap(&objects.context, end..first, fault));
            }
        }
        disk.segments.splice(..0, objects.segments.iter().cloned());
        disk.missing.splice(..0, objects.missing.iter().cloned());
        disk.producer_snapshots.extend_from_slice(&objects.producer_snapshots);
        disk.producer_snapshots.sort_by_key(SnapshotFile::end_offset);
        let (name, checkpoints) = (disk.context.name.clone(), disk.context.checkpoints.clone());
        let context =
            PartitionContext { store: objects.context.store.clone(), name, checkpoints }.into();
        Listing { context, bucket: Some(self.clone()), ..disk }
    }
}

fn gap(context: &Arc<PartitionContext>, offsets: Range<i64>, fault: Fault) -> Missing {
    let last = (offsets.end < i64::MAX).then(|| offsets.end.saturating_sub(1));
    Missing {
        segment: Segment::listed(context, fault.path().into(), offsets.start),
        end: offsets.end,
        trace: fault.path().into(),
        fault: fault.with_lost_offsets(LostOffsets::new(offsets.start, last)),
    }
}
