//! Batches into segments and indexes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::WriteOptions;
use crate::index::{OffsetEntry, TimeEntry, TransactionEntry};
use crate::log::error::IoContext;
use crate::log::ledger::Ledger;
use crate::log::reader::Span;
use crate::log::{Error, Fault, FaultKind, LeaderEpochs, name};
use crate::{Batch, Decompressor, NO_TIMESTAMP};

const LOG_BUFFER: usize = 256 << 10;
const INDEX_BUFFER: usize = 8 << 10;

/// The segments of one partition, written into a directory that exists.
#[derive(Debug)]
pub(in crate::log) struct Segments {
    dir: PathBuf,
    options: WriteOptions,
    active: Option<Active>,
    next_offset: i64,
    pub(in crate::log) ledger: Ledger,
    pub(in crate::log) epochs: LeaderEpochs,
    decompressor: Decompressor,
}

impl Segments {
    pub(in crate::log) fn new(
        dir: &Path,
        options: WriteOptions,
        decompressor: Decompressor,
    ) -> Self {
        let (ledger, epochs) = Default::default();
        Self {
            dir: dir.into(),
            options,
            active: None,
            next_offset: 0,
            ledger,
            epochs,
            decompressor,
        }
    }

    /// The lowest offset that the next batch may have.
    pub(in crate::log) fn next_offset(&self) -> i64 {
        self.next_offset
    }

    pub(in crate::log) fn has_segment(&self) -> bool {
        self.active.is_some()
    }

    /// The batch's offsets, if they can come next.
    pub(in crate::log) fn admit(&mut self, batch: &Batch<'_>) -> Result<Span, Error> {
        self.admit_from(batch, self.next_offset)
    }

    /// The same, when the offsets below `next` are taken.
    pub(super) fn admit_from(&mut self, batch: &Batch<'_>, next: i64) -> Result<Span, Error> {
        let span = Span::of(batch, &mut self.decompressor);
        if span.is_valid() && span.first >= next {
            return Ok(span);
        }
        let Span { first, last } = span;
        let message =
            format_args!("offsets {first} to {last} cannot follow where {next} is the next");
        Err(Fault::new(FaultKind::Refused, Path::new(""), message).into())
    }

    /// Starts a segment at `base_offset`, or at the next offset if that is higher.
    pub(in crate::log) fn roll(&mut self, base_offset: i64) -> Result<(), Error> {
        self.next_offset = self.next_offset.max(base_offset);
        if self.active.as_ref().is_none_or(|active| active.base_offset < self.next_offset) {
            self.close()?;
            self.active = Some(Active::create(&self.dir, self.next_offset)?);
        }
        Ok(())
    }

    /// Appends a batch that was [admitted](Self::admit).
    pub(in crate::log) fn append(&mut self, batch: &Batch<'_>, span: Span) -> Result<(), Error> {
        let has_room = |active: &Active| {
            (active.size == 0 || active.size + batch.size() as u64 <= self.options.segment_size)
                && span.last - active.base_offset <= i32::MAX.into()
        };
        if !self.active.as_ref().is_some_and(has_room) {
            self.roll(span.first)?;
        }
        let Some(active) = &mut self.active else { return Ok(()) };
        active.append(batch, span.last, self.options.index_interval)?;
        self.next_offset = span.last + 1;
        self.epochs.observe(batch.partition_leader_epoch(), span.first);
        let ending = self.ledger.observe(batch, &mut self.decompressor);
        if let Some(aborted) = ending.and_then(|ending| ending.aborted()) {
            let stable = self.ledger.first_unstable_offset().unwrap_or(self.next_offset);
            let entry = TransactionEntry::encode(
                aborted.producer_id,
                aborted.first_offset,
                span.last,
                stable,
            );
            let aborts = match &mut active.aborts {
                Some(aborts) => aborts,
                none => none.insert(Output::index(
                    &self.dir,
                    active.base_offset,
                    name::TRANSACTION_INDEX,
                )?),
            };
            aborts.write(&entry)?;
        }
        Ok(())
    }

    /// Completes and syncs the last segment.
    pub(in crate::log) fn close(&mut self) -> Result<(), Error> {
        let Some(mut active) = self.active.take() else { return Ok(()) };
        active.index_time()?;
        let Active { log, offsets, times, aborts, .. } = active;
        [log, offsets, times].into_iter().chain(aborts).try_for_each(Output::finish)
    }
}

#[derive(Debug)]
struct Active {
    base_offset: i64,
    log: Output,
    offsets: Output,
    times: Output,
    aborts: Option<Output>,
    size: u64,
    unindexed_bytes: u64,
    /// The largest timestamp, and the relative last offset of the first batch to have it.
    latest: (i64, i32),
    indexed_timestamp: i64,
}

impl Active {
    fn create(dir: &Path, base_offset: i64) -> Result<Self, Error> {
        Ok(Self {
            base_offset,
            log: Output::create(dir.join(name::file_name(base_offset, name::LOG)), LOG_BUFFER)?,
            offsets: Output::index(dir, base_offset, name::OFFSET_INDEX)?,
            times: Output::index(dir, base_offset, name::TIME_INDEX)?,
            aborts: None,
            size: 0,
            unindexed_bytes: 0,
            latest: (NO_TIMESTAMP, 0),
            indexed_timestamp: NO_TIMESTAMP,
        })
    }

    /// Indexes as a broker's recovery does, so that the files come out the same.
    fn append(&mut self, batch: &Batch<'_>, last_offset: i64, interval: u64) -> Result<(), Error> {
        self.log.write(batch.as_bytes())?;
        // Only a legacy wrapper can span more than an entry can express.
        if let Ok(relative) = i32::try_from(last_offset - self.base_offset) {
            if batch.max_timestamp() > self.latest.0 {
                self.latest = (batch.max_timestamp(), relative);
            }
            if self.unindexed_bytes > interval {
                self.offsets.write(&OffsetEntry::encode(relative, self.size as u32))?;
                self.index_time()?;
                self.unindexed_bytes = 0;
            }
        }
        self.size += batch.size() as u64;
        self.unindexed_bytes += batch.size() as u64;
        Ok(())
    }

    fn index_time(&mut self) -> Result<(), Error> {
        let (timestamp, relative) = self.latest;
        if timestamp > self.indexed_timestamp {
            self.times.write(&TimeEntry::encode(timestamp, relative))?;
            self.indexed_timestamp = timestamp;
        }
        Ok(())
    }
}

#[derive(Debug)]
struct Output {
    file: BufWriter<File>,
    path: PathBuf,
}

impl Output {
    fn create(path: PathBuf, buffer: usize) -> Result<Self, Error> {
        Ok(Self {
            file: BufWriter::with_capacity(buffer, File::create_new(&path).in_file(&path)?),
            path,
        })
    }

    fn index(dir: &Path, base_offset: i64, extension: &str) -> Result<Self, Error> {
        Self::create(dir.join(name::file_name(base_offset, extension)), INDEX_BUFFER)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.file.write_all(bytes).in_file(&self.path)
    }

    fn finish(mut self) -> Result<(), Error> {
        self.file.flush().and_then(|()| self.file.get_ref().sync_all()).in_file(&self.path)
    }
}
