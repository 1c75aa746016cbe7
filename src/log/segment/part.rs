//! Reads a byte range of a segment independently of the rest.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ops::Range;
use std::sync::Mutex;

use super::entry::Entry;
use super::file::Segment;
use super::reader::Reader;
use super::run::{BatchRun, Steps};
use crate::Decompressor;
use crate::log::options::ReadOptions;

/// Larger batches are left to the reader, so that many threads do not multiply their memory.
const LARGEST_BATCH: usize = 4 << 20;

/// A byte range of a segment, which another thread can read ahead of a reader.
///
/// A part reports no errors. It finds its first batch without an index, and simply ends at anything
/// unusual: damage, an I/O error, a legacy batch, or a batch above 4 MiB.
///
/// Use its batches only after [`try_skip_run`](crate::log::PartitionReader::try_skip_run) has
/// accepted them. The reader reads everything else itself, so the batches and errors are the same
/// as with one thread.
///
/// ```
/// use kafka_records::log::{Partition, ReadOptions};
///
/// let partition = Partition::open("testdata/corpus/partitions/orders-0")?;
/// let mut reader = partition.reader(ReadOptions::new());
/// let threads = reader.parts(4096).map(|mut part| {
///     std::thread::spawn(move || {
///         let count = std::iter::from_fn(|| part.next_batch().map(drop)).count();
///         (part.take_run(), count)
///     })
/// });
///
/// let (mut by_threads, mut by_reader) = (0, 0);
/// for thread in threads.collect::<Vec<_>>() {
///     let (run, count) = thread.join().unwrap();
///     while reader.is_before_run(&run) && reader.next_batch()?.is_some() {
///         by_reader += 1;
///     }
///     if reader.try_skip_run(&run) {
///         by_threads += count;
///     }
/// }
/// while reader.next_batch()?.is_some() {
///     by_reader += 1;
/// }
/// let whole = partition.verify(ReadOptions::new(), drop).batches();
/// assert!(by_threads > 0 && (by_threads + by_reader) as u64 == whole);
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Debug)]
pub struct Part {
    segment: Segment,
    /// A batch belongs to the part in which the previous batch starts. That previous batch is the
    /// anchor against which the offsets are checked.
    bytes: Range<u64>,
    options: ReadOptions,
    state: State,
    run: BatchRun,
    /// Buffers from the segment's finished parts, for reuse. New buffers would cost page faults.
    spare_buffers: Arc<Mutex<Vec<Vec<u8>>>>,
}

#[derive(Debug)]
enum State {
    Unopened,
    Open(Box<Reader>),
    Ended,
}

impl Segment {
    /// Splits the file into equal parts of at most `size` bytes, to be [verified](Part::verify) on
    /// several threads. This reads none of the file's contents.
    pub fn parts(&self, size: u64, options: ReadOptions) -> impl Iterator<Item = Part> + use<> {
        self.parts_from(0, size, options.limits_only())
    }

    pub(crate) fn parts_from(
        &self,
        start: u64,
        size: u64,
        options: ReadOptions,
    ) -> impl Iterator<Item = Part> + use<> {
        let (segment, spare_buffers) = (self.clone(), Arc::default());
        even_ranges(start..self.size().unwrap_or(0), size).map(move |bytes| Part {
            run: BatchRun::empty(&segment, bytes.start),
            segment: segment.clone(),
            bytes,
            options,
            state: State::Unopened,
            spare_buffers: Arc::clone(&spare_buffers),
        })
    }
}

/// Splits `whole` into the fewest ranges of at most `size`, all of about equal length.
pub(crate) fn even_ranges(whole: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let length = whole.end.saturating_sub(whole.start);
    let count = length.div_ceil(size.max(1));
    let cut = move |index| {
        whole.start + (u128::from(length) * u128::from(index) / u128::from(count)) as u64
    };
    (0..count).map(move |index| cut(index)..cut(index + 1))
}

impl Part {
    /// Returns the next batch, or `None` at the end of the part or at anything unusual.
    #[inline]
    pub fn next_batch(&mut self) -> Option<Entry<'_>> {
        if self.advance().is_none() {
            self.end();
        }
        let State::Open(reader) = &self.state else { return None };
        let entry = reader.entry().ok().flatten();
        match (entry, &mut self.run.steps) {
            (Some(entry), Some(steps)) if entry.batch().is_transactional() => {
                steps.transactions_end = Some(entry.batch().next_offset());
            }
            (Some(_), _) => {}
            (None, steps) => *steps = None,
        }
        entry
    }

    /// Returns the run of the batches that were read since the last call. If the run is dropped,
    /// the reader reads those batches itself.
    pub fn take_run(&mut self) -> BatchRun {
        let end = self.run.steps().and_then(|steps| steps.last.0.end());
        let next = BatchRun::empty(&self.segment, end.unwrap_or(self.run.position));
        core::mem::replace(&mut self.run, next)
    }

    /// Returns a decompressor for this part's batches. Its limit is that of the options, but at
    /// most 4 MiB.
    pub fn decompressor(&self) -> Decompressor {
        Decompressor::with_limit(self.options.decompressor().limit().min(LARGEST_BATCH))
    }

    /// Moves to the next batch, and adds it to the run.
    #[inline]
    fn advance(&mut self) -> Option<()> {
        if let State::Unopened = self.state {
            self.state = State::Open(self.open()?.into());
        }
        let State::Open(reader) = &mut self.state else { return None };
        let (anchor, _) = reader.progress.current.as_ref()?;
        if anchor.position >= self.bytes.end {
            return None;
        }
        let anchor = self.run.steps.is_none().then_some(*anchor);
        reader.step_at_once().ok()?.filter(|&is_passed| is_passed)?;
        let last @ (frame, _) = reader.progress.current.as_ref()?;
        if frame.is_legacy() || reader.passed_offset()? > self.options.end_offset {
            return None;
        }
        let max_timestamp = frame.max_timestamp();
        if let Some(steps) = &mut self.run.steps {
            (steps.last, steps.max_timestamp) = (*last, steps.max_timestamp.max(max_timestamp));
        } else {
            let (conditions, anchor, last) = (reader.conditions(self.options)?, anchor?, *last);
            self.run.position = frame.position;
            self.run.steps =
                Some(Steps { conditions, anchor, last, max_timestamp, transactions_end: None });
        }
        Some(())
    }

    #[cold]
    fn end(&mut self) {
        if let State::Open(mut reader) = core::mem::replace(&mut self.state, State::Ended)
            && let Ok(mut spare_buffers) = self.spare_buffers.lock()
        {
            spare_buffers.push(reader.scanner.window.replace_memory(Vec::new()));
        }
    }

    fn open(&self) -> Option<Reader> {
        let options = self.options.limits_only().end_offset(self.options.end_offset);
        let options = options.max_batch_size(options.max_batch_size.min(LARGEST_BATCH));
        let mut reader = self.segment.reader(options).ok()?;
        reader
            .scanner
            .window
            .replace_memory(self.spare_buffers.lock().ok()?.pop().unwrap_or_default());
        reader.scanner.window.expect_end(self.bytes.end);
        let anchor = reader.guess_batch(self.bytes.clone())?;
        reader.jump(Some((anchor.end()?, anchor.last_offset().checked_add(1)?)));
        reader.progress.current = Some((anchor, anchor.stored_offset()));
        Some(reader)
    }
}
