//! A contender's work on one workload.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;

pub(crate) trait Job {
    /// Runs the workload `passes` times, and returns the time taken.
    fn time(&mut self, passes: u32) -> Result<Duration>;

    /// Returns the last pass's result: a big-endian sum or count, or the batches that were written.
    fn finish(self: Box<Self>) -> Result<Vec<u8>>;

    /// Returns how long to run before timing starts.
    fn warm_up(&self) -> Duration {
        Duration::ZERO
    }
}

struct InProcess<Output, Pass> {
    output: Output,
    pass: Pass,
}

impl<Output: AsRef<[u8]>, Pass: FnMut(&mut Output)> Job for InProcess<Output, Pass> {
    fn time(&mut self, passes: u32) -> Result<Duration> {
        let start = Instant::now();
        for _ in 0..passes {
            (self.pass)(black_box(&mut self.output));
        }
        Ok(start.elapsed())
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        Ok(self.output.as_ref().to_vec())
    }
}

/// Returns a job that overwrites the same output in each pass.
pub(crate) fn writing<Output: AsRef<[u8]> + Default + 'static>(
    pass: impl FnMut(&mut Output) + 'static,
) -> Box<dyn Job> {
    Box::new(InProcess { output: Output::default(), pass })
}

/// Returns a job that computes a number in each pass.
pub(crate) fn counting(mut pass: impl FnMut() -> i64 + 'static) -> Box<dyn Job> {
    writing(move |output: &mut [u8; 8]| *output = pass().to_be_bytes())
}

/// The batches that a decoder reads, and how many copies of them it cycles through.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) bytes: Bytes,
    pub(crate) copies: usize,
}

impl Source {
    /// Returns a decoding job with its own copies, so that no job warms the cache for another.
    pub(crate) fn job(&self, mut decode: impl FnMut(&Bytes) -> i64 + 'static) -> Box<dyn Job> {
        let length = self.bytes.len();
        let all = Bytes::from(self.bytes.repeat(self.copies));
        let copies: Vec<_> = all.chunks(length).map(|copy| all.slice_ref(copy)).collect();
        let mut turns = (0..copies.len()).cycle();
        counting(move || decode(black_box(&copies[turns.next().unwrap_or(0)])))
    }
}
