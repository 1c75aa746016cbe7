//! Writes batches into segments, with the producer snapshots that a broker would take.

use alloc::sync::Arc;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::options::WriteOptions;
use super::outline::Outline;
use super::segment::{ActiveSegment, Placement};
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name;
use crate::log::recover::Span;
use crate::log::state::LogState;
use crate::log::store::Store;
use crate::{Batch, Decompressor};

/// With more producers than this, a roll takes a snapshot only after as many batches as there are
/// producers. Otherwise many small segments would take quadratic space.
const FEW_PRODUCERS: usize = 1024;

/// The segments of one partition, written into a directory that exists.
#[derive(Debug)]
pub(crate) struct Segments {
    pub(super) store: Arc<dyn Store>,
    pub(super) dir: PathBuf,
    pub(super) options: WriteOptions,
    pub(super) active: Option<ActiveSegment>,
    pub(crate) state: LogState,
    /// The offset of the latest snapshot, or else of the first segment.
    snapshot_offset: Option<i64>,
    batches_since_snapshot: usize,
    decompressor: Decompressor,
}

impl Segments {
    pub(crate) fn new(
        store: Arc<dyn Store>,
        dir: &Path,
        options: WriteOptions,
        decompressor: Decompressor,
    ) -> Self {
        Self {
            store,
            dir: dir.into(),
            options,
            active: None,
            state: LogState::with_producers(),
            snapshot_offset: None,
            batches_since_snapshot: 0,
            decompressor,
        }
    }

    /// Returns the lowest offset that the next batch may have.
    pub(crate) fn next_offset(&self) -> i64 {
        self.state.next_offset()
    }

    pub(crate) fn has_segment(&self) -> bool {
        self.active.is_some()
    }

    /// Returns the batch's offsets, or an error if the batch cannot be appended next.
    pub(crate) fn admit(&mut self, batch: &Batch<'_>) -> Result<Span, Error> {
        self.admit_from(batch, self.next_offset())
    }

    /// Like [`admit`](Self::admit), with `next` as the lowest free offset.
    pub(crate) fn admit_from(&mut self, batch: &Batch<'_>, next: i64) -> Result<Span, Error> {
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
    pub(crate) fn roll(&mut self, base_offset: i64) -> Result<(), Error> {
        self.state.ledger.pass_loss(base_offset);
        let base_offset = self.next_offset();
        if self.active.as_ref().is_some_and(|active| active.base_offset >= base_offset) {
            return Ok(());
        }
        match self.active.take() {
            Some(active) => active.close(&*self.store)?,
            None => self.snapshot_offset = self.snapshot_offset.max(Some(base_offset)),
        }
        if self.state.ledger.producer_count() <= FEW_PRODUCERS.max(self.batches_since_snapshot) {
            self.take_snapshot(None)?;
        }
        self.start_segment(base_offset, Placement::Staged)
    }

    pub(super) fn start_segment(
        &mut self,
        base_offset: i64,
        placement: Placement,
    ) -> Result<(), Error> {
        let empty = Outline::new(base_offset, self.options.index_interval);
        self.active = Some(ActiveSegment::create(&*self.store, &self.dir, empty, placement)?);
        Ok(())
    }

    /// Raises the modification time that the active segment will get to at least `time`.
    pub(crate) fn set_modified(&mut self, time: Option<SystemTime>) {
        self.active.iter_mut().for_each(|active| active.modified = active.modified.max(time));
    }

    pub(super) fn has_room_for(&self, batch: &Batch<'_>, span: Span) -> bool {
        self.active.as_ref().is_some_and(|active| {
            (active.size == 0 || active.size + batch.size() as u64 <= self.options.segment_size)
                && span.last - active.base_offset <= i32::MAX.into()
        })
    }

    /// Appends a batch that was [admitted](Self::admit).
    pub(crate) fn append(&mut self, batch: &Batch<'_>, span: Span) -> Result<(), Error> {
        if !self.has_room_for(batch, span) {
            self.roll(span.first)?;
        }
        let Some(active) = &mut self.active else { return Ok(()) };
        active.append(batch, span.last)?;
        self.batches_since_snapshot += 1;
        let aborted = self.state.append(batch, span.first..=span.last)?;
        aborted.map_or(Ok(()), |entry| active.index_abort(&*self.store, entry))
    }

    /// Writes the producer snapshot for the next offset. With `None`, it is built from the current
    /// state.
    pub(crate) fn take_snapshot(&mut self, bytes: Option<&[u8]>) -> Result<(), Error> {
        let offset = self.next_offset();
        if self.snapshot_offset >= Some(offset) {
            return Ok(());
        }
        (self.snapshot_offset, self.batches_since_snapshot) = (Some(offset), 0);
        let name = name::file_name(offset, name::PRODUCER_SNAPSHOT);
        match bytes {
            Some(bytes) => self.write_file(&name, bytes),
            None => self.write_file(&name, &self.state.ledger.snapshot()),
        }
    }

    pub(crate) fn write_file(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        self.store.write_file(&self.dir.join(name), bytes)
    }

    /// Completes and syncs the last segment, and takes the snapshot of a clean shutdown.
    pub(crate) fn close(&mut self) -> Result<(), Error> {
        self.active.take().map_or(Ok(()), |active| active.close(&*self.store))?;
        self.take_snapshot(None)
    }
}
