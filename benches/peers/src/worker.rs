//! Contenders that run in a process of their own: Java, Go, and this program built without LTO.
//!
//! A worker's arguments name its job: `decode FILE COPIES`, `encode FILE CODEC` or `verify FILE`.
//! Each line of its input is a number of passes. The worker runs them, and writes the nanoseconds
//! taken as eight big-endian bytes. At the end of its input it writes its result and exits.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::job::Job;

struct Worker {
    child: Child,
    name: String,
    warm_up: Duration,
}

pub(crate) fn start(command: &mut Command, warm_up: Duration) -> Result<Box<dyn Job>> {
    let name = command.get_program().display().to_string();
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut worker = Worker { child, name, warm_up };
    // Wait until the worker has started, so that its start-up slows no other contender.
    worker.time(0)?;
    Ok(Box::new(worker))
}

impl Job for Worker {
    fn time(&mut self, passes: u32) -> Result<Duration> {
        let (requests, replies) =
            self.child.stdin.as_mut().zip(self.child.stdout.as_mut()).context("no pipes")?;
        let mut nanos = [0; 8];
        (requests.write_all(format!("{passes}\n").as_bytes()))
            .and_then(|()| replies.read_exact(&mut nanos))
            .with_context(|| format!("{} has stopped", self.name))?;
        Ok(Duration::from_nanos(u64::from_be_bytes(nanos)))
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        let output = self.child.wait_with_output()?;
        ensure!(output.status.success(), "{}: {}", self.name, output.status);
        Ok(output.stdout)
    }

    fn warm_up(&self) -> Duration {
        self.warm_up
    }
}

/// Runs `job` as a worker, answering the requests on standard input.
pub(crate) fn serve(mut job: Box<dyn Job>) -> Result<()> {
    let mut replies = io::stdout();
    for line in io::stdin().lines() {
        let nanos = u64::try_from(job.time(line?.parse()?)?.as_nanos())?;
        replies.write_all(&nanos.to_be_bytes())?;
        replies.flush()?;
    }
    replies.write_all(&job.finish()?)?;
    Ok(replies.flush()?)
}
