use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt::Display;
use std::path::Path;

use super::in_place::InPlace;
use super::options::WriteOptions;
use super::segments::Segments;
use super::staging::Staging;
use super::trim::trimmed;
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::{LeaderEpochs, PartitionMetadata, name};
use crate::log::recover::Span;
use crate::log::state::OpenTransaction;
use crate::log::store::{Store, local};
use crate::{Batch, BatchBuilder, Compressor, Decompressor, NewRecord};

/// Writes a partition directory that a broker can load: segments, their three indexes, producer
/// snapshots and `leader-epoch-checkpoint`. It [creates](Self::create) a new partition, or
/// [opens](Self::open) an existing one.
///
/// A new partition stays in a directory whose name ends in `.incomplete` until
/// [`finish`](Self::finish) or [`flush`](Self::flush) has synced all its files. Dropping the writer
/// before that removes the directory. Dropping it later is like a crash: only flushed records are
/// sure to survive.
///
/// After a write or a sync has failed, the writer accepts no more changes. Drop it, and open the
/// partition again.
///
/// ```
/// use kafka_records::NewRecord;
/// use kafka_records::log::{Partition, PartitionWriter, WriteOptions};
///
/// # let scratch = tempfile::tempdir()?;
/// let dir = scratch.path().join("greetings-0");
/// let mut writer = PartitionWriter::create(&dir, WriteOptions::new().segment_size(64 << 20))?;
/// writer.push(NewRecord::new(1_700_000_000_000).offset(40).value(b"hello"))?;
/// assert_eq!(writer.push(NewRecord::new(1_700_000_000_001).value(b"world"))?, 41);
/// writer.finish()?;
///
/// assert_eq!(Partition::open(&dir)?.end_offset()?, 42);
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Debug)]
pub struct PartitionWriter {
    // Declared before `place`, so that the files are closed before the directory is removed or
    // unlocked.
    pub(super) segments: Segments,
    pub(super) place: Place,
    options: WriteOptions,
    builder: BatchBuilder<Vec<u8>>,
    compressor: Compressor,
    log_start_offset: i64,
    pub(super) next_offset: i64,
    /// True for a new partition until a marker is appended.
    lacks_markers: bool,
    has_failed: bool,
    pub(super) metadata: Option<PartitionMetadata>,
}

#[derive(Debug)]
pub(super) enum Place {
    Staged(Staging),
    Existing(Box<InPlace>),
    /// The partition has left its staging directory, and could not be opened in place.
    Lost,
}

/// Returns a compressor after testing the codec and level, so that a bad setting fails now and not
/// at the first full batch.
pub(super) fn checked_compressor(options: WriteOptions) -> Result<Compressor, Error> {
    let mut compressor = Compressor::new();
    let mut builder = BatchBuilder::new(Vec::new(), options.batch);
    builder.push(NewRecord::new(0))?;
    builder.finish_compressed(&mut compressor)?;
    Ok(compressor)
}

impl PartitionWriter {
    /// Creates a new partition in `dir`, which must be empty or not yet exist.
    pub fn create(dir: impl AsRef<Path>, options: WriteOptions) -> Result<Self, Error> {
        Self::create_in(local(), dir, options)
    }

    /// Like [`create`](Self::create), in any store.
    pub fn create_in(
        store: Arc<dyn Store>,
        dir: impl AsRef<Path>,
        options: WriteOptions,
    ) -> Result<Self, Error> {
        let compressor = checked_compressor(options)?;
        let staging = Staging::create_in(store.clone(), dir)?;
        let segments = Segments::new(store, staging.path(), options, Decompressor::new());
        Ok(Self::new(segments, Place::Staged(staging), compressor))
    }

    pub(super) fn new(segments: Segments, place: Place, compressor: Compressor) -> Self {
        Self {
            options: segments.options,
            builder: BatchBuilder::new(Vec::new(), segments.options.batch),
            compressor,
            log_start_offset: i64::MIN,
            next_offset: segments.next_offset(),
            lacks_markers: matches!(place, Place::Staged(_)),
            has_failed: false,
            metadata: None,
            segments,
            place,
        }
    }

    /// Sets the topic id to write to `partition.metadata`. A Kafka 4 broker does not serve a
    /// directory without its topic's id, and renames it `-stray`.
    ///
    /// If an opened partition already has a different id, every change is
    /// [refused](FaultKind::Refused) until you set that id.
    pub fn set_metadata(&mut self, metadata: PartitionMetadata) {
        self.metadata = Some(metadata);
    }

    /// Makes the log start at `offset`, so that a copy does not bring deleted records back.
    ///
    /// [`append`](Self::append) then skips batches below `offset`, and re-encodes a batch that
    /// spans it without the earlier records. The call is [refused](FaultKind::Refused) unless it
    /// comes straight after [`create`](Self::create), before anything is written.
    pub fn set_log_start_offset(&mut self, offset: i64) -> Result<(), Error> {
        let is_new = matches!(self.place, Place::Staged(_)) && !self.segments.has_segment();
        if !is_new || self.builder.record_count() > 0 {
            return Err(refusal(
                "the log start offset can be set only once, in a new partition, before anything is written",
            ));
        }
        self.skip_to(offset)?;
        self.log_start_offset = offset;
        Ok(())
    }

    /// Makes `offset` the next offset, so that a broker does not reuse the offsets below it. An
    /// offset below the [next offset](Self::next_offset) is [refused](FaultKind::Refused).
    pub fn set_end_offset(&mut self, offset: i64) -> Result<(), Error> {
        if offset == self.next_offset { Ok(()) } else { self.skip_to(offset) }
    }

    /// Rolls to `offset`. A segment's name is the only way to store an end offset that no batch
    /// reaches.
    pub(super) fn skip_to(&mut self, offset: i64) -> Result<(), Error> {
        self.check_offset(offset)?;
        self.write_open_batch()?;
        self.change(|place, segments| match place {
            Place::Existing(in_place) => in_place.roll(segments, offset),
            _ => segments.roll(offset),
        })?;
        self.next_offset = offset;
        Ok(())
    }

    fn check_offset(&self, offset: i64) -> Result<(), Error> {
        let next = self.next_offset;
        if (next..i64::MAX).contains(&offset) {
            return Ok(());
        }
        Err(refusal(format_args!("offset {offset} cannot follow where {next} is the next")))
    }

    /// Returns the transactions that have no marker yet, earliest first. A read-committed consumer
    /// gets no records from the start of the first one on.
    pub fn open_transactions(&self) -> impl Iterator<Item = OpenTransaction> {
        self.segments.state.open_transactions()
    }

    /// Returns the offset at which each leader epoch began.
    pub fn leader_epochs(&self) -> &LeaderEpochs {
        self.segments.state.leader_epochs()
    }

    fn leader_epoch(&self) -> i32 {
        self.segments.state.epochs.last().map_or(0, |(epoch, _)| epoch)
    }

    /// Returns the lowest offset that can be written next.
    pub fn next_offset(&self) -> i64 {
        self.next_offset
    }

    /// Adds a record in the latest leader epoch, and returns its offset. That is the record's own
    /// offset if it has one, which may leave a gap, or else the next offset.
    ///
    /// The record is buffered, and is not durable before [`flush`](Self::flush) or
    /// [`finish`](Self::finish). A [refused](FaultKind::Refused) record changes nothing.
    pub fn push(&mut self, record: NewRecord<'_>) -> Result<i64, Error> {
        let offset = record.get_offset().unwrap_or(self.next_offset);
        self.check_offset(offset)?;
        let record = record.offset(offset);
        if !self.builder.size_with(record).is_ok_and(|size| size <= self.options.batch_size) {
            // Check the record alone first, so that a refused record does not end the open batch.
            self.options.batch.batch_size([record])?;
            self.write_open_batch()?;
        }
        if self.builder.record_count() == 0 {
            let options = self.options.batch.partition_leader_epoch(self.leader_epoch());
            self.builder.reset(options.base_offset(offset));
        }
        self.builder.push(record)?;
        self.next_offset = offset + 1;
        Ok(offset)
    }

    /// Adds a batch of any magic, byte for byte. It is not durable before [`flush`](Self::flush) or
    /// [`finish`](Self::finish).
    ///
    /// The batch is [refused](FaultKind::Refused), and nothing changes, if its checksum or marker
    /// is invalid, if its offsets are not above those already written, or if its leader epoch is
    /// lower than the latest.
    pub fn append(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        batch.check_crc().map_err(refusal)?;
        let start = self.log_start_offset;
        if self.next_offset == start {
            let span = self.segments.admit_from(batch, 0)?;
            if span.last < start {
                return Ok(());
            }
            if span.first < start {
                let bytes = trimmed(batch, start, &mut self.compressor)?;
                return self.append_whole(&Batch::parse_without_crc_check(&bytes)?);
            }
        }
        self.append_whole(batch)
    }

    fn append_whole(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let span = self.segments.admit_from(batch, self.next_offset)?;
        let (epoch, latest) = (batch.partition_leader_epoch(), self.leader_epoch());
        // Legacy formats have no epoch, and return -1.
        if (0..latest).contains(&epoch) {
            return Err(refusal(format_args!("leader epoch {epoch} cannot follow epoch {latest}")));
        }
        let marker = batch.marker(&mut Decompressor::new()).map_err(refusal)?;
        self.write_open_batch()?;
        self.change(|place, segments| place.append(segments, batch, span))?;
        self.lacks_markers &= marker.is_none();
        self.next_offset = self.segments.next_offset();
        Ok(())
    }

    /// Writes the batch that `push` was filling.
    pub(super) fn write_open_batch(&mut self) -> Result<(), Error> {
        if self.has_failed {
            return Err(Self::failed(&self.segments));
        }
        self.store_metadata()?;
        if self.builder.record_count() > 0 {
            let batch = Batch::parse_without_crc_check(
                self.builder.finish_compressed(&mut self.compressor)?,
            )?;
            let span = self.segments.admit(&batch)?;
            let appended = self.place.append(&mut self.segments, &batch, span);
            appended.inspect_err(|_| self.has_failed = true)?;
            self.builder.reset(self.options.batch);
        }
        Ok(())
    }

    /// Runs a change to the files. After a failed change their contents are unknown, so later
    /// changes are refused.
    pub(super) fn change<T>(
        &mut self,
        change: impl FnOnce(&mut Place, &mut Segments) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.has_failed {
            return Err(Self::failed(&self.segments));
        }
        change(&mut self.place, &mut self.segments).inspect_err(|_| self.has_failed = true)
    }

    pub(super) fn failed(segments: &Segments) -> Error {
        let reason = "an earlier write failed; drop this writer and open the partition again";
        Fault::new(FaultKind::Io, &segments.dir, reason).into()
    }

    /// Completes the indexes, syncs every file, and moves a new partition into place. The files are
    /// left as after a broker's clean shutdown.
    ///
    /// A new partition is [refused](FaultKind::Refused) if it has transactional batches and no
    /// marker at all, since none of them could be read as committed. Append the control batches
    /// too, or see [`WriteOptions::allow_open_transactions`]. What was flushed before the refusal
    /// stays in place.
    pub fn finish(mut self) -> Result<(), Error> {
        let lacks_markers = self.lacks_markers && !self.options.allows_open_transactions;
        if let Some(open) = self.open_transactions().next().filter(|_| lacks_markers) {
            return Err(refusal(format_args!(
                "the transaction of producer {} has no marker, so nothing from offset {} on could be \
                 read as committed; append the control batches too",
                open.producer_id(),
                open.first_offset()
            )));
        }
        if matches!(self.place, Place::Staged(_)) {
            return self.publish();
        }
        self.flush()?;
        self.change_in_place(InPlace::close)
    }

    /// Completes a new partition, and moves it out of its staging directory.
    pub(super) fn publish(&mut self) -> Result<(), Error> {
        self.write_open_batch()?;
        let metadata = self.metadata.take();
        self.change(|place, segments| {
            if !segments.has_segment() {
                segments.roll(0)?;
            }
            segments.close()?;
            segments.write_file(name::LEADER_EPOCHS, segments.state.epochs.to_text().as_bytes())?;
            if let Some(metadata) = metadata {
                segments.write_file(name::PARTITION_METADATA, metadata.to_text().as_bytes())?;
            }
            match core::mem::replace(place, Place::Lost) {
                Place::Staged(staging) => staging.finish(),
                _ => Err(Self::failed(segments)),
            }
        })
    }
}

impl Place {
    fn append(
        &mut self,
        segments: &mut Segments,
        batch: &Batch<'_>,
        span: Span,
    ) -> Result<(), Error> {
        if let Self::Existing(in_place) = self {
            in_place.resume(segments)?;
            if !segments.has_room_for(batch, span) {
                in_place.roll(segments, span.first)?;
            }
        }
        segments.append(batch, span)
    }
}

fn refusal(reason: impl Display) -> Error {
    Fault::new(FaultKind::Refused, Path::new(""), reason).into()
}
