//! What a writer must know about a segment to append to it.

use alloc::vec::Vec;
use std::path::PathBuf;

use super::drafts::INDEXES;
use crate::Batch;
use crate::index::{
    Indexer, OffsetEntry, OffsetIndex, Slot, TimeEntry, TimeIndex, TransactionEntry,
    TransactionIndex,
};
use crate::log::error::{Error, unless_missing};
use crate::log::store::Store;
use crate::log::store::side_file::BINARY_LIMIT;

/// The size and the index entries of the batches that will be kept.
#[derive(Debug)]
pub(super) struct Outline {
    pub(super) base_offset: i64,
    pub(super) size: u64,
    /// How many of those bytes were flushed, and so must never be truncated.
    pub(super) flushed_size: u64,
    pub(super) indexer: Indexer,
    pub(super) offsets: Vec<OffsetEntry>,
    pub(super) times: Vec<TimeEntry>,
    pub(super) aborts: Vec<TransactionEntry>,
}

impl Outline {
    pub(super) fn new(base_offset: i64, index_interval: u64) -> Self {
        let indexer = Indexer::new(base_offset).interval(index_interval);
        let (offsets, times, aborts) = Default::default();
        Self { base_offset, size: 0, flushed_size: 0, indexer, offsets, times, aborts }
    }

    pub(super) fn add(&mut self, batch: &Batch<'_>, last_offset: i64) {
        self.size += batch.size() as u64;
        if let Ok((offset, time)) = self.indexer.append_up_to(&batch.header(), last_offset) {
            self.offsets.extend(offset);
            self.times.extend(time);
        }
    }

    /// Ends the indexes as a broker does when it has rebuilt them.
    pub(super) fn seal(&mut self) {
        self.times.extend(self.indexer.close());
        self.indexer.resume(self.times.last());
    }

    /// Replaces the computed entries with those below `end` in the segment's index files, if the
    /// files were closed and match the batches. A broker keeps them too, and they cannot always be
    /// rebuilt: the start of an aborted transaction may be in remote storage.
    ///
    /// Files with entries beyond `end` are accepted only during a truncation.
    pub(super) fn adopt_index_files(
        &mut self,
        store: &(dyn Store + 'static),
        path_of: impl Fn(&str) -> PathBuf,
        end: i64,
        is_truncating: bool,
    ) -> Result<(), Error> {
        let read = |extension| unless_missing(store.read_file(&path_of(extension), BINARY_LIMIT));
        let [offsets, times, aborts] = INDEXES.map(read);
        let (Some(offset_bytes), Some(time_bytes)) = (offsets?, times?) else { return Ok(()) };
        let abort_bytes = aborts?.unwrap_or_default();
        let offsets = OffsetIndex::new(self.base_offset, &offset_bytes);
        let times = TimeIndex::new(self.base_offset, &time_bytes);
        let aborts = TransactionIndex::new(&abort_bytes);
        let is_closed = offsets.entries().len() * OffsetEntry::SIZE == offset_bytes.len()
            && times.entries().len() * TimeEntry::SIZE == time_bytes.len();

        let is_within = |entry: &OffsetEntry| entry.offset() < end && entry.position() < self.size;
        let offsets: Vec<_> = offsets.entries().take_while(is_within).collect();
        let times: Vec<_> = times.entries().take_while(|it| it.offset() < end).collect();
        let aborts: Vec<_> = aborts.entries().take_while(|it| it.last_offset() < end).collect();
        let is_all = offsets.len() * OffsetEntry::SIZE == offset_bytes.len()
            && times.len() * TimeEntry::SIZE == time_bytes.len()
            && aborts.len() * TransactionEntry::SIZE == abort_bytes.len();
        let is_listed = |abort: &TransactionEntry| {
            aborts.binary_search_by_key(&abort.last_offset(), |it| it.last_offset()).is_ok_and(
                |at| {
                    aborts[at].producer_id() == abort.producer_id()
                        && aborts[at].first_offset() <= abort.first_offset()
                },
            )
        };
        if is_closed
            && (is_all || is_truncating)
            && times.last().is_none_or(|last| last.timestamp() <= self.indexer.max_timestamp())
            && self.aborts.iter().all(is_listed)
        {
            self.indexer.resume(times.last());
            (self.offsets, self.times, self.aborts) = (offsets, times, aborts);
        }
        Ok(())
    }
}
