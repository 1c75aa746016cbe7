use alloc::vec::Vec;
use core::ops::RangeInclusive;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::copy::{Copy, LastBatches};
use super::drops::Drops;
use super::edit::Editor;
use super::notes;
use super::outcome::{RewriteEvent, RewriteSummary};
use crate::log::error::Error;
use crate::log::fault::Fault;
use crate::log::files::name;
use crate::log::options::ReadOptions;
use crate::log::partition::{Cursor, Partition};
use crate::log::repair::{
    Identity, Layout, Plan, has_changed, is_metadata_log, refusal, segments_for_copy, stage,
};
use crate::log::verify::{Report, Summary};
use crate::{BatchOptions, Codec};

/// How many times the original is read.
const PASSES: u64 = 3;
/// How many bytes are read between two reports of progress.
const PROGRESS_STEP: u64 = PASSES << 20;

impl Partition {
    /// Returns a [`Rewriter`], which copies the partition with only the changes that you request.
    pub fn rewriter(&self, options: ReadOptions) -> Rewriter {
        Rewriter {
            partition: self.without_limit(),
            options: options.limits_only(),
            keys: Vec::new(),
            offsets: Vec::new(),
            last_offset: None,
            codec: None,
            max_message_size: Rewriter::DEFAULT_MAX_MESSAGE_SIZE,
        }
    }
}

/// Copies an undamaged partition with records dropped, the tail cut off, or a different codec.
///
/// The copy keeps the original's offsets, leader epochs, producers, sequence numbers, markers and
/// aborts. An unchanged batch is copied byte for byte. A batch that loses all its records is kept
/// as an empty batch if it is the last of its producer or of the log, as Kafka's cleaner does.
///
/// ```
/// use kafka_records::log::{Partition, ReadOptions, RewriteEvent};
///
/// # #[cfg(feature = "compression")] {
/// # let scratch = tempfile::tempdir()?;
/// let out = scratch.path().join("orders-0");
/// let original = Partition::open("testdata/corpus/partitions/orders-0")?;
/// let rewriter = original.rewriter(ReadOptions::new()).drop_offsets(2..=3).drop_key("nobody");
///
/// let mut dropped = Vec::new();
/// let rewritten = rewriter.run(&out, |event| {
///     if let RewriteEvent::Dropped { offset, .. } = event {
///         dropped.push(offset);
///     }
/// })?;
/// assert_eq!(dropped, [2, 3]);
/// assert_eq!(rewritten.unmatched_keys, [b"nobody"]);
/// assert_eq!(Partition::open(&out)?.end_offset()?, original.end_offset()?);
/// # }
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Rewriter {
    partition: Partition,
    options: ReadOptions,
    keys: Vec<Vec<u8>>,
    offsets: Vec<RangeInclusive<i64>>,
    last_offset: Option<i64>,
    codec: Option<Codec>,
    max_message_size: usize,
}

impl Rewriter {
    /// Kafka's default for `max.message.bytes`.
    pub const DEFAULT_MAX_MESSAGE_SIZE: usize = 1_048_588;

    /// Drops every data record with this key, including tombstones. Each call adds a key.
    pub fn drop_key(mut self, key: impl Into<Vec<u8>>) -> Self {
        self.keys.push(key.into());
        self
    }

    /// Drops the data records at these offsets, but not markers. Each call adds a range.
    pub fn drop_offsets(mut self, offsets: RangeInclusive<i64>) -> Self {
        self.offsets.extend(Some(offsets).filter(|it| !it.is_empty()));
        self
    }

    /// Cuts off everything after offset `last`, even in the middle of a batch.
    ///
    /// If a transaction spans the cut, its marker is kept at its original offset, and the copy ends
    /// after that marker. So aborted records stay hidden, and no transaction hangs.
    pub fn cut_after(self, last: i64) -> Self {
        Self { last_offset: Some(last), ..self }
    }

    /// Recompresses the data batches with this codec. Batches of magic 0 and 1 keep their magic,
    /// unless the codec is zstd, which needs magic 2.
    pub fn codec(self, codec: Codec) -> Self {
        Self { codec: Some(codec), ..self }
    }

    /// Sets the topic's `max.message.bytes`. A batch keeps its codec if the new codec would grow it
    /// beyond this size. The default is
    /// [`DEFAULT_MAX_MESSAGE_SIZE`](Self::DEFAULT_MAX_MESSAGE_SIZE).
    pub fn max_message_size(self, bytes: usize) -> Self {
        Self { max_message_size: bytes, ..self }
    }

    /// Writes the copy to `out`, which must be empty or not yet exist. The copy appears whole or
    /// not at all, and the original is only read.
    ///
    /// The original is [verified](Partition::verify) first, and its first fault that is not a note
    /// is returned as the error. KRaft's metadata log is [refused](crate::log::FaultKind::Refused).
    pub fn run(
        &self,
        out: impl AsRef<Path>,
        mut events: impl FnMut(RewriteEvent),
    ) -> Result<RewriteSummary, Error> {
        self.check_request()?;
        let (store, input) = (&self.partition.context().store, self.partition.path());
        let mut events = Events { sink: &mut events, unreported: 0 };
        let mut outcome = RewriteSummary::default();
        let kept = stage(store, input, out.as_ref(), drop, |dir, report| {
            let original = self.verify(&mut events)?;
            self.write(dir, &original, &mut outcome, report, &mut events)
        })?;
        events.note(notes::about_replacing_original(&self.partition, out.as_ref()));
        Ok(RewriteSummary { kept, ..outcome })
    }

    fn check_request(&self) -> Result<(), Error> {
        let (partition, path) = (&self.partition, self.partition.path());
        if is_metadata_log(partition) {
            let reason = "this is KRaft's metadata log, whose records depend on each other and \
                must be the same on every node";
            return Err(refusal(path, reason));
        }
        if partition.is_pipe() {
            return Err(refusal(path, "the original is read more than once, so it needs a file"));
        }
        if let Some(last) = self.last_offset {
            let start = partition.log_start_offset()?;
            if last < start {
                let reason = format_args!(
                    "cannot cut at offset {last}, since the log starts at offset {start}"
                );
                return Err(refusal(path, reason));
            }
        }
        let checked = BatchOptions::new().codec(self.codec.unwrap_or(Codec::NONE)).checked();
        checked.map(drop).map_err(|error| refusal(path, error))
    }

    fn verify(&self, events: &mut Events<'_>) -> Result<Summary, Error> {
        let (mut total, mut first) = (Summary::default(), None);
        let note = |first: &mut Option<Fault>, fault: Fault| {
            if first.is_none() && !fault.kind().is_note() {
                *first = Some(fault);
            }
        };
        total += self.partition.verify_side_files(self.options, |fault| note(&mut first, fault));
        for segment in self.partition.segments() {
            if first.is_none() {
                let summary = segment.verify(self.options, |fault| note(&mut first, fault));
                events.advance(summary.size());
                total += summary;
            }
        }
        first.map_or(Ok(total), |fault| Err(fault.into()))
    }

    fn write(
        &self,
        dir: &Path,
        original: &Summary,
        outcome: &mut RewriteSummary,
        report: &mut Report<'_>,
        events: &mut Events<'_>,
    ) -> Result<(), Error> {
        let (partition, options) = (&self.partition, self.options);
        let mut identity = Identity::of_undamaged(partition, report)?;
        let (mut last_batches, mut size) = (LastBatches::default(), 0);
        let mut end = partition.segments().last().map_or(0, |segment| segment.base());
        let plan = Plan::of_undamaged(partition, options, |batch| {
            let first = batch.base_offset().unwrap_or(batch.last_offset());
            if self.last_offset.is_none_or(|last| first <= last) {
                last_batches.observe(batch);
            }
            (end, size) = (end.max(batch.next_offset()), size + batch.size() as u64);
            events.advance(batch.size() as u64);
        })?;
        if size != original.size() {
            return Err(has_changed(partition));
        }

        let cut = self.last_offset.filter(|&last| last < end - 1);
        let mut segments = segments_for_copy(partition, dir, options);
        let mut copy = Copy {
            layout: Layout::new(partition, &plan, identity.epochs.as_ref(), &mut segments, report),
            drops: Drops::new(&self.keys, &self.offsets),
            last_batches,
            cut,
            codec: self.codec,
            max_message_size: self.max_message_size,
            now: partition.store().now().duration_since(UNIX_EPOCH).unwrap_or_default(),
            editor: Editor::new(options.decompressor()),
            outcome,
        };
        self.copy_batches(&mut copy, size, events)?;
        if let Some(last) = cut {
            copy.layout.mark_end(last)?;
        }
        copy.layout.end_at(cut.map_or(end, |last| last + 1))?;
        let Copy { drops, .. } = copy;
        if !segments.has_segment() {
            segments.roll(0)?;
        }
        segments.close()?;

        outcome.end_offset = segments.next_offset();
        if let Some(epochs) = identity.epochs.as_mut().filter(|_| cut.is_some()) {
            epochs.cut_from(outcome.end_offset);
        }
        events.note(notes::about_unchanged_data(
            partition,
            &identity,
            cut.map(|_| outcome.end_offset),
        ));
        identity.write(&segments)?;
        (outcome.unmatched_keys, outcome.unmatched_offsets) =
            (drops.unmatched_keys(), drops.unmatched_offsets());
        let accounted = report.summary.records + outcome.dropped_records;
        outcome.cut_records = original.records().saturating_sub(accounted);
        let names = partition.store().sorted_names(dir)?;
        let is_log = |name: &&_| Path::new(name).extension().is_some_and(|it| it == name::LOG);
        report.summary.segments = names.iter().filter(is_log).count() as u64;
        Ok(())
    }

    /// `size` is the total size of the batches that the earlier passes read.
    fn copy_batches(
        &self,
        copy: &mut Copy<'_, '_>,
        size: u64,
        events: &mut Events<'_>,
    ) -> Result<(), Error> {
        let mut cursor = Cursor::new(self.partition.clone(), self.options);
        let (mut read, mut is_before_cut) = (0, true);
        while (is_before_cut || copy.has_open_transactions()) && cursor.advance()? {
            let Some(entry) = cursor.entry()? else { continue };
            if is_before_cut && !copy.take(&entry, events.sink)? {
                is_before_cut = false;
                copy.cut_snapshots()?;
            }
            if !is_before_cut {
                copy.take_marker(&entry)?;
            }
            read += entry.batch().size() as u64;
            events.advance(entry.batch().size() as u64);
        }
        if is_before_cut {
            copy.cut_snapshots()?;
        }
        if read > size || is_before_cut && read < size {
            return Err(has_changed(&self.partition));
        }
        events.advance(size - read);
        events.flush();
        Ok(())
    }
}

struct Events<'a> {
    sink: &'a mut dyn FnMut(RewriteEvent),
    /// The bytes read by any pass since the last progress event.
    unreported: u64,
}

impl Events<'_> {
    fn advance(&mut self, bytes: u64) {
        self.unreported += bytes;
        if self.unreported >= PROGRESS_STEP {
            self.flush();
        }
    }

    fn note(&mut self, notes: Vec<Fault>) {
        notes.into_iter().for_each(|note| (self.sink)(RewriteEvent::Note(note)));
    }

    fn flush(&mut self) {
        (self.sink)(RewriteEvent::Progress { bytes: self.unreported / PASSES });
        self.unreported %= PASSES;
    }
}
