//! The latest batch of each producer, which a broker uses to detect duplicates.

use alloc::collections::BTreeMap;

use crate::index::ProducerEntry;
use crate::{Batch, Marker};

/// The same state as in Kafka's `ProducerStateManager`, without the open transactions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Producers {
    entries: BTreeMap<i64, ProducerEntry>,
}

impl Producers {
    pub(crate) fn get(&self, producer_id: i64) -> Option<&ProducerEntry> {
        self.entries.get(&producer_id)
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &ProducerEntry> {
        self.entries.values()
    }

    pub(crate) fn set(&mut self, entry: ProducerEntry) {
        self.entries.insert(entry.producer_id, entry);
    }

    /// Keeps only the producers for which `is_kept` is true, to drop those that a broker has
    /// expired.
    pub(crate) fn retain(&mut self, is_kept: impl Fn(i64) -> bool) {
        self.entries.retain(|&producer_id, _| is_kept(producer_id));
    }

    pub(crate) fn entry(&mut self, producer_id: i64, epoch: i16) -> &mut ProducerEntry {
        let fresh = ProducerEntry::new(producer_id, epoch);
        let entry = self.entries.entry(producer_id).or_insert(fresh);
        // Sequence numbers start again in each epoch.
        if entry.producer_epoch != epoch {
            *entry = ProducerEntry { coordinator_epoch: entry.coordinator_epoch, ..fresh };
        }
        entry
    }

    pub(super) fn observe(&mut self, batch: &Batch<'_>, marker: Option<Marker>) {
        if batch.is_control() && marker.is_none() {
            return;
        }
        let entry = self.entry(batch.producer_id(), batch.producer_epoch());
        entry.timestamp = batch.max_timestamp();
        match marker {
            Some(marker) => entry.coordinator_epoch = marker.coordinator_epoch(),
            None => {
                (entry.last_sequence, entry.last_offset) =
                    (batch.last_sequence(), batch.last_offset());
                entry.offset_delta = batch.last_offset_delta();
            }
        }
    }
}
