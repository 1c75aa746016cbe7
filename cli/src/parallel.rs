//! Work on all cores whose results come out in the order of the jobs.

use std::sync::{Mutex, mpsc};
use std::thread;

/// How many jobs may be done ahead of the one whose results are awaited.
const JOBS_AHEAD: usize = 1024;
/// How many results such a job may hold before it has to wait.
const RESULTS_HELD: usize = 32;

/// Runs `work` on every job, and passes what it emits to `take`, on this thread. After an error
/// from `take`, no new job starts.
pub(crate) fn in_order<Job: Sync, Item: Send, Error>(
    jobs: &[Job],
    work: impl Fn(&Job, &dyn Fn(Item)) + Sync,
    take: impl FnMut(Item) -> Result<(), Error>,
) -> Result<(), Error> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(jobs.len());
    let waiting = Mutex::new(jobs.iter());
    let (queue, started) = mpsc::sync_channel(JOBS_AHEAD);
    thread::scope(|scope| {
        for queue in std::iter::repeat_n(queue, threads) {
            let (waiting, work) = (&waiting, &work);
            // A job's channel is queued under the lock, which keeps the queue in the jobs' order.
            let claim = move || {
                let mut waiting = waiting.lock().ok()?;
                let job = waiting.next()?;
                let (sender, receiver) = mpsc::sync_channel(RESULTS_HELD);
                queue.send(receiver).ok()?;
                Some((job, sender))
            };
            scope.spawn(move || {
                while let Some((job, sender)) = claim() {
                    work(job, &|item| drop(sender.send(item)));
                }
            });
        }
        started.into_iter().flatten().try_for_each(take)
    })
}
