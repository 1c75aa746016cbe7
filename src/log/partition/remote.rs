//! A partition whose earlier segments, or all of them, are in a bucket.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use std::path::PathBuf;

use super::listing::{Bucket, Listing, SnapshotFile};
use super::missing::Missing;
use crate::log::fault::{Fault, FaultKind, LostOffsets};
use crate::log::files::PartitionMetadata;
use crate::log::files::name::{self, PartitionName};
use crate::log::segment::{Home, Remote, RemoteSegment, RemoteStore, Segment};

/// The objects of one partition in tiered storage, for
/// [`Partition::remote`](super::Partition::remote).
///
/// The `kafka-records-tiered` crate builds these for the bucket layouts that it knows. Build one
/// yourself to support another layout.
///
/// ```
/// use kafka_records::log::{Partition, RemoteLog, RemoteSegment, RemoteStore};
/// use std::sync::Arc;
///
/// fn two_that_overlap(store: Arc<dyn RemoteStore>) -> Partition {
///     let mut log = RemoteLog::new(store, "orders/0".into());
///     log.segments.push(RemoteSegment::new("orders/0/0-to-500".into(), 0..400));
///     log.segments.push(RemoteSegment::new("orders/0/400-to-900".into(), 400..900));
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
    /// The offset ranges that cannot be read, in order, each with the fault that a reader reports
    /// for it. A range whose end is unknown ends at `i64::MAX`.
    pub gaps: Vec<(Range<i64>, Fault)>,
}

impl RemoteLog {
    /// Creates a log with no name and no objects.
    pub fn new(store: Arc<dyn RemoteStore>, path: PathBuf) -> Self {
        Self { store, path, name: None, metadata: None, segments: Vec::new(), gaps: Vec::new() }
    }

    pub(super) fn into_listing(self, disk: Option<&Listing>) -> Listing {
        let Self { store, path, name, metadata, segments, gaps } = self;
        let home = Arc::new(Home { store: store.clone(), name, checkpoints: None });
        let mut listing = Listing::empty(&path, true, home.clone());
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
            let mut segment = Segment::listed(&home, path, offsets.start);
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
        listing.missing.extend(gaps.into_iter().map(|(offsets, fault)| gap(&home, offsets, fault)));
        match disk {
            Some(disk) => Bucket::Before { objects: listing.into(), end }.join(disk.clone()),
            None => Listing { bucket: Some(Bucket::Alone(metadata)), ..listing },
        }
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
                disk.missing.insert(0, gap(&objects.home, end..first, fault));
            }
        }
        disk.segments.splice(..0, objects.segments.iter().cloned());
        disk.missing.splice(..0, objects.missing.iter().cloned());
        disk.producer_snapshots.extend_from_slice(&objects.producer_snapshots);
        disk.producer_snapshots.sort_by_key(SnapshotFile::end_offset);
        let (name, checkpoints) = (disk.home.name.clone(), disk.home.checkpoints.clone());
        let home = Home { store: objects.home.store.clone(), name, checkpoints }.into();
        Listing { home, bucket: Some(self.clone()), ..disk }
    }
}

fn gap(home: &Arc<Home>, offsets: Range<i64>, fault: Fault) -> Missing {
    let last = (offsets.end < i64::MAX).then(|| offsets.end.saturating_sub(1));
    Missing {
        segment: Segment::listed(home, fault.path().into(), offsets.start),
        end: offsets.end,
        trace: fault.path().into(),
        fault: fault.losing(LostOffsets::new(offsets.start, last)),
    }
}
