//! Scans one input on all cores.
//!
//! Worker threads visit runs of batches ahead of the scan, and buffer the output. The scan uses a
//! run's output only if its own reader agrees to skip that run, and visits all other batches
//! itself. So only the main thread reports faults.

use std::sync::Mutex;

use kafka_records::log::{BatchRun, Part, PartitionName};

use super::decoded::Decoder;
use super::feed::Feed;
use super::scanner::{Cursor, Scan, Step};
use super::selection::Selection;
use super::visitor::Visitor;
use crate::failure::Failure;
use crate::output::Console;
use crate::parallel::{self, Emit, Pool, Results};

/// A worker sends its output once it has this many bytes.
const OUTPUT_SIZE: usize = 512 << 10;
/// How many outputs of one part may be queued. This is enough for a compression ratio of 7.
const MAX_QUEUED_OUTPUTS: usize = 16;
/// Only a large batch produces an output above this size.
const LARGE_OUTPUT_SIZE: usize = 2 * OUTPUT_SIZE;

/// The result of visiting a run of batches.
struct RunOutput<V> {
    run: BatchRun,
    /// The size of the batches in bytes.
    size: u64,
    output: Vec<u8>,
    visitor: V,
}

/// The state that the worker threads share.
struct Worker<V> {
    selection: Selection,
    name: Option<PartitionName>,
    console: Console,
    visitor: V,
    /// Printed buffers, kept for reuse. New ones would cost page faults.
    free_buffers: Mutex<Vec<Vec<u8>>>,
}

impl Scan {
    /// Reads as much of the input as worker threads can help with.
    pub(super) fn read_in_parallel<V: Visitor>(
        &mut self,
        cursor: &mut Cursor,
        console: &mut Console,
        visitor: &mut V,
    ) -> Result<Step, Failure> {
        let Some(fork) = visitor.fork().filter(|_| self.threads > 1 && !cursor.is_stream) else {
            return Ok(Step::More);
        };
        let part_size = parallel::part_size(V::PART_SIZE);
        // Threads would only slow a short read down.
        while cursor.size_read < part_size {
            let step = self.read_batches(cursor, 1, console, visitor)?;
            if step != Step::More {
                return Ok(step);
            }
        }
        let Feed::Partition(reader) = &cursor.feed else { return Ok(Step::More) };
        let worker = Worker {
            selection: self.selection,
            name: cursor.name.clone(),
            console: console.for_thread(),
            visitor: fork,
            free_buffers: Mutex::default(),
        };
        let (parts, threads) = (reader.parts(part_size), self.threads);
        let pool = Pool { threads, jobs_ahead: threads, max_queued_results: MAX_QUEUED_OUTPUTS };
        let take = |results| self.merge_results(results, &worker, cursor, console, visitor);
        pool.in_order(parts, |part, emit| worker.visit_part(part, emit), take)
            .unwrap_or(Ok(Step::More))
    }

    fn merge_results<V: Visitor>(
        &mut self,
        results: Results<Option<RunOutput<V>>>,
        worker: &Worker<V>,
        cursor: &mut Cursor,
        console: &mut Console,
        visitor: &mut V,
    ) -> Result<Step, Failure> {
        for mut result in results.flatten() {
            while cursor.feed.is_before_run(&result.run) {
                let step = self.read_batches(cursor, 1, console, visitor)?;
                if step != Step::More {
                    return Ok(step);
                }
            }
            if visitor.can_join(&result.visitor) && cursor.feed.try_skip_run(&result.run) {
                visitor.join(result.visitor);
                console.advance(result.size);
                console.print_buffer(&mut result.output)?;
            }
            worker.recycle(result.output);
        }
        Ok(Step::More)
    }
}

impl<V: Visitor> Worker<V> {
    /// Visits a part. Always emits a result, so that the scan advances even if no run can be used.
    fn visit_part(&self, mut part: Part, emit: Emit<'_, Option<RunOutput<V>>>) {
        let mut decoder = Decoder::new(part.decompressor());
        while let Some(visitor) = self.visitor.fork() {
            let (result, has_more) = self.visit_run(&mut part, visitor, &mut decoder);
            // A large output takes several slots in the queue, so the queue limits the bytes too.
            let extra_slots =
                (result.output.len() + result.visitor.buffered_size()) / LARGE_OUTPUT_SIZE;
            if !(emit(Some(result)) && (0..extra_slots).all(|_| emit(None)) && has_more) {
                break;
            }
        }
    }

    /// Visits batches until the output is full, and also returns whether the part may have more.
    fn visit_run(
        &self,
        part: &mut Part,
        visitor: V,
        decoder: &mut Decoder,
    ) -> (RunOutput<V>, bool) {
        let mut console = self.console.for_thread();
        *console.buffer() =
            self.free_buffers.lock().ok().and_then(|mut it| it.pop()).unwrap_or_default();
        // The run is empty so far. A reader never skips an empty run, so returning early is safe.
        let mut result = RunOutput { run: part.take_run(), size: 0, output: Vec::new(), visitor };
        while console.buffer().len() + result.visitor.buffered_size() < OUTPUT_SIZE
            && let Some(entry) = part.next_batch()
        {
            result.size += entry.batch().size() as u64;
            if !self.selection.wants(&entry.batch()) {
                continue;
            }
            let Ok(decoded) = decoder.check(entry, self.name.as_ref(), &self.selection) else {
                return (result, false);
            };
            let mut continues =
                || result.visitor.visit(&mut console, &decoded).is_ok_and(|it| it.is_continue());
            if decoded.is_selected() && !(continues() && console.is_clean()) {
                return (result, false);
            }
        }
        let output = std::mem::take(console.buffer());
        let has_more = output.len() + result.visitor.buffered_size() >= OUTPUT_SIZE;
        (RunOutput { run: part.take_run(), output, ..result }, has_more)
    }

    fn recycle(&self, mut buffer: Vec<u8>) {
        buffer.clear();
        if buffer.capacity() <= 2 * LARGE_OUTPUT_SIZE
            && let Ok(mut free_buffers) = self.free_buffers.lock()
        {
            free_buffers.push(buffer);
        }
    }
}
