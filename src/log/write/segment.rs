//! One segment and its indexes, while they are written.

use alloc::boxed::Box;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::drafts::{draft_path, final_path};
use super::outline::Outline;
use crate::Batch;
use crate::index::{Indexer, OffsetEntry, TimeEntry, TransactionEntry};
use crate::log::error::{Error, IoContext};
use crate::log::files::name;
use crate::log::store::{Store, WritableFile};

const LOG_BUFFER: usize = 256 << 10;
const INDEX_BUFFER: usize = 8 << 10;

/// Whether a reader or a broker can see the segment before it is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Placement {
    Staged,
    /// The indexes have temporary names until the segment is closed. A broker recovers a segment
    /// that has no `.index`, regardless of its recovery point and its clean shutdown file.
    InPlace,
}

#[derive(Debug)]
pub(super) struct ActiveSegment {
    pub(super) base_offset: i64,
    pub(super) size: u64,
    /// The modification time to set on the `.log`, instead of the current time.
    pub(super) modified: Option<SystemTime>,
    flushed_size: u64,
    dir: PathBuf,
    placement: Placement,
    log: Output,
    offsets: Output,
    times: Output,
    aborts: Option<Output>,
    indexer: Indexer,
}

impl Placement {
    fn create_index(
        self,
        store: &dyn Store,
        dir: &Path,
        base_offset: i64,
        extension: &str,
    ) -> Result<Output, Error> {
        let path = match self {
            Self::Staged => final_path(dir, base_offset, extension),
            Self::InPlace => draft_path(dir, base_offset, extension),
        };
        Ok(Output::new(store.create(&path).in_file(&path)?, path, INDEX_BUFFER))
    }
}

impl ActiveSegment {
    pub(super) fn create(
        store: &dyn Store,
        dir: &Path,
        empty: Outline,
        placement: Placement,
    ) -> Result<Self, Error> {
        let path = final_path(dir, empty.base_offset, name::LOG);
        let log = Output::new(store.create(&path).in_file(&path)?, path, LOG_BUFFER);
        Self::with_log(store, dir, log, empty, placement)
    }

    /// Reopens a segment that has no indexes for appending, truncated to the outline's size.
    pub(super) fn reopen(store: &dyn Store, dir: &Path, outline: Outline) -> Result<Self, Error> {
        let path = final_path(dir, outline.base_offset, name::LOG);
        let log = Output::new(
            store.truncate_and_open(&path, outline.size).in_file(&path)?,
            path,
            LOG_BUFFER,
        );
        Self::with_log(store, dir, log, outline, Placement::InPlace)
    }

    fn with_log(
        store: &dyn Store,
        dir: &Path,
        log: Output,
        outline: Outline,
        placement: Placement,
    ) -> Result<Self, Error> {
        let Outline { base_offset, size, flushed_size, indexer, offsets, times, aborts } = outline;
        let mut segment = Self {
            base_offset,
            size,
            modified: None,
            flushed_size,
            dir: dir.into(),
            placement,
            log,
            offsets: placement.create_index(store, dir, base_offset, name::OFFSET_INDEX)?,
            times: placement.create_index(store, dir, base_offset, name::TIME_INDEX)?,
            aborts: None,
            indexer,
        };
        offsets.into_iter().try_for_each(|entry| segment.index_offset(Some(entry)))?;
        times.into_iter().try_for_each(|entry| segment.index_time(Some(entry)))?;
        aborts.into_iter().try_for_each(|entry| segment.index_abort(store, entry))?;
        Ok(segment)
    }

    pub(super) fn append(&mut self, batch: &Batch<'_>, last_offset: i64) -> Result<(), Error> {
        self.log.write(batch.as_bytes())?;
        self.size += batch.size() as u64;
        // Only a legacy wrapper can span more offsets than an entry can express, and it ends its
        // segment.
        let Ok((offset, time)) = self.indexer.append_up_to(&batch.header(), last_offset) else {
            return Ok(());
        };
        self.index_offset(offset)?;
        self.index_time(time)
    }

    fn index_offset(&mut self, entry: Option<OffsetEntry>) -> Result<(), Error> {
        match entry.map(|entry| entry.to_bytes(self.base_offset)) {
            Some(Ok(bytes)) => self.offsets.write(&bytes),
            _ => Ok(()),
        }
    }

    fn index_time(&mut self, entry: Option<TimeEntry>) -> Result<(), Error> {
        match entry.map(|entry| entry.to_bytes(self.base_offset)) {
            Some(Ok(bytes)) => self.times.write(&bytes),
            _ => Ok(()),
        }
    }

    /// Adds an entry to the `.txnindex`, which a segment without aborts does not have.
    pub(super) fn index_abort(
        &mut self,
        store: &dyn Store,
        entry: TransactionEntry,
    ) -> Result<(), Error> {
        let Self { placement, dir, base_offset, .. } = self;
        let aborts = match &mut self.aborts {
            Some(aborts) => aborts,
            none => none.insert(placement.create_index(
                store,
                dir,
                *base_offset,
                name::TRANSACTION_INDEX,
            )?),
        };
        aborts.write(&entry.to_bytes())
    }

    /// Makes the batches durable.
    pub(super) fn sync_log(&mut self, store: &dyn Store) -> Result<(), Error> {
        self.log.flush()?;
        if let Err(error) = self.log.sync(self.modified) {
            // After a failed sync the kernel may keep the bytes readable but never write them.
            // Truncate them, so that the next writer does not append after a hole. Report the first
            // error.
            let _ = store.truncate_and_open(&self.log.path, self.flushed_size);
            return Err(error);
        }
        self.flushed_size = self.size;
        Ok(())
    }

    /// Flushes the buffered index entries to their files.
    pub(super) fn flush_indexes(&mut self) -> Result<(), Error> {
        self.indexes().try_for_each(Output::flush)
    }

    fn indexes(&mut self) -> impl Iterator<Item = &mut Output> {
        [&mut self.offsets, &mut self.times].into_iter().chain(&mut self.aborts)
    }

    /// Completes and syncs the files.
    pub(super) fn close(mut self, store: &dyn Store) -> Result<(), Error> {
        self.sync_log(store)?;
        let closing = self.indexer.close();
        self.index_time(closing)?;
        self.flush_indexes()?;
        self.indexes().try_for_each(|index| index.sync(None))?;
        if self.placement == Placement::Staged {
            return Ok(());
        }
        let publish = |index: &Output| {
            store.rename(&index.path, &index.path.with_extension("")).in_file(&index.path)
        };
        [&self.times].into_iter().chain(&self.aborts).try_for_each(publish)?;
        // Rename the `.index` last, since a broker takes it to mean that the other two are
        // complete.
        store.sync_dir(&self.dir).in_file(&self.dir)?;
        publish(&self.offsets)?;
        store.sync_dir(&self.dir).in_file(&self.dir)
    }
}

#[derive(Debug)]
struct Output {
    file: BufWriter<Box<dyn WritableFile>>,
    path: PathBuf,
}

impl Output {
    fn new(file: Box<dyn WritableFile>, path: PathBuf, buffer: usize) -> Self {
        Self { file: BufWriter::with_capacity(buffer, file), path }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.file.write_all(bytes).in_file(&self.path)
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.file.flush().in_file(&self.path)
    }

    fn sync(&mut self, modified: Option<SystemTime>) -> Result<(), Error> {
        let file = self.file.get_mut();
        modified
            .map_or(Ok(()), |time| file.set_modified(time))
            .and_then(|()| file.sync())
            .in_file(&self.path)
    }
}
