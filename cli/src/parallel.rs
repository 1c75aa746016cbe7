//! Runs jobs on several cores, and returns their results in the order of the jobs.

use std::iter::Flatten;
use std::sync::Mutex;
use std::sync::mpsc::{self, IntoIter, Receiver};
use std::{env, io, thread};

use crate::args::parse_size;

/// Sends a result, and returns whether more are wanted.
pub(crate) type Emit<'a, Item> = &'a dyn Fn(Item) -> bool;
/// The results of each job in turn. Dropping it stops the work.
pub(crate) type Results<Item> = Flatten<IntoIter<Receiver<Item>>>;

/// Returns how many threads to use at once.
pub(crate) fn threads() -> usize {
    let cores = || thread::available_parallelism().map_or(1, usize::from);
    setting("KAFKA_RECORDS_THREADS").unwrap_or_else(cores)
}

/// Returns how many bytes of a segment a thread takes at a time.
pub(crate) fn part_size(usual: usize) -> u64 {
    setting("KAFKA_RECORDS_PART_SIZE").unwrap_or(usual) as u64
}

fn setting(name: &str) -> Option<usize> {
    parse_size(&env::var(name).ok()?).ok().filter(|&number| number > 0)
}

/// A number of threads, and limits on how far they may run ahead of the consumer of their results.
#[derive(Clone, Copy)]
pub(crate) struct Pool {
    pub(crate) threads: usize,
    /// How many jobs may start beyond the one whose results are being consumed.
    pub(crate) jobs_ahead: usize,
    /// How many results a job may queue before it blocks.
    pub(crate) max_queued_results: usize,
}

impl Pool {
    /// Runs `work` on every job, and passes the results to `take` on this thread. Fails, without
    /// calling `take`, only if no thread can be started.
    pub(crate) fn in_order<Job, Item: Send, Outcome>(
        self,
        jobs: impl Iterator<Item = Job> + Send,
        work: impl Fn(Job, Emit<'_, Item>) + Sync,
        take: impl FnOnce(Results<Item>) -> Outcome,
    ) -> io::Result<Outcome> {
        let threads = self.threads.min(jobs.size_hint().1.unwrap_or(usize::MAX)).max(1);
        let waiting = Mutex::new(jobs);
        let (queue, started) = mpsc::sync_channel(self.jobs_ahead);
        thread::scope(|scope| {
            for (index, queue) in std::iter::repeat_n(queue, threads).enumerate() {
                let (waiting, work) = (&waiting, &work);
                // A job's channel is queued under the lock, which keeps the queue in the jobs' order.
                let claim = move || {
                    let mut waiting = waiting.lock().ok()?;
                    let job = waiting.next()?;
                    let (sender, receiver) = mpsc::sync_channel(self.max_queued_results);
                    queue.send(receiver).ok()?;
                    Some((job, sender))
                };
                let run = move || {
                    while let Some((job, sender)) = claim() {
                        work(job, &|item| sender.send(item).is_ok());
                    }
                };
                match thread::Builder::new().spawn_scoped(scope, run) {
                    Ok(_) => {}
                    Err(error) if index == 0 => return Err(error),
                    Err(_) => break,
                }
            }
            Ok(take(started.into_iter().flatten()))
        })
    }
}
