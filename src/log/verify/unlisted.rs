//! Abort markers that the transaction index lacks.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::Batch;
use crate::index::ProducerSnapshot;
use crate::log::files::{CheckpointKind, name};
use crate::log::options::ReadOptions;
use crate::log::segment::Segment;
use crate::log::store::side_file::SideFile;

/// The abort markers of a segment that have no index entry, and no earlier data in that segment.
///
/// Most are harmless: a marker can be written twice, end an empty transaction, or remain after the
/// cleaner removed its data. The others end a transaction that began in an earlier segment.
#[derive(Default)]
pub(super) struct UnmatchedAborts {
    first_by_producer: BTreeMap<i64, i64>,
}

impl UnmatchedAborts {
    pub(super) fn add(&mut self, marker: &Batch<'_>) {
        // The cleaner sets the horizon once the transaction's data is gone.
        if marker.delete_horizon().is_none() {
            self.first_by_producer.entry(marker.producer_id()).or_insert(marker.last_offset());
        }
    }

    /// Returns the offset of the first marker that needs an entry, according to the snapshot at the
    /// start of the segment.
    pub(super) fn first_unlisted(self, segment: &Segment, limits: ReadOptions) -> Option<i64> {
        self.first_by_producer.first_key_value()?;
        // Before Kafka 3.1 the cleaner set no horizon.
        let cleaned = segment.context.look_up(CheckpointKind::Cleaner).ok()?.flatten();
        if cleaned > segment.base_offset() {
            return None;
        }
        let path = segment.index_path(name::PRODUCER_SNAPSHOT)?;
        let snapshot = ProducerSnapshot::<Vec<u8>>::read_in(segment.store(), &path).ok()??;
        // Where remote objects overlap, the snapshot also lists transactions that began in this
        // segment.
        let is_earlier = |first| first < segment.base();
        let open =
            snapshot.entries().filter(|it| it.transaction_first_offset().is_some_and(is_earlier));
        let mut suspects: BTreeMap<_, _> =
            open.filter_map(|it| self.first_by_producer.get_key_value(&it.producer_id())).collect();
        // Only a producer's first marker ends that transaction. Reading the segment again in this
        // rare case avoids tracking the producers of every healthy segment.
        let mut reader = segment.reader(limits).ok()?;
        while !suspects.is_empty() {
            let batch = reader.next_batch().ok()??.batch();
            let offset = batch.last_offset();
            if batch.is_control() && suspects.remove(&batch.producer_id()) == Some(&offset) {
                return Some(offset);
            }
        }
        None
    }
}
