//! Cancels a scan on Ctrl-C or a failed request, however deep in the log layer it is.
//!
//! The log layer treats an unreadable index as a missing one, so a single error might never
//! surface. After a cancellation, every later read fails too.

use std::io;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// Checking for a signal takes the GIL, which another thread may be slow to release.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(crate) struct Cancellation {
    cause: AssertUnwindSafe<OnceLock<PyErr>>,
    last_check: Mutex<Instant>,
}

impl Cancellation {
    pub(crate) fn new() -> Self {
        Self { cause: AssertUnwindSafe(OnceLock::new()), last_check: Instant::now().into() }
    }

    /// Cancels the scan, and returns an error that makes the log layer return.
    pub(crate) fn stop(&self, cause: PyErr) -> io::Error {
        drop(self.cause.set(cause));
        stopped()
    }

    /// Fails if the scan has been cancelled, or if a signal handler raises an exception now.
    pub(crate) fn check(&self) -> io::Result<()> {
        if self.cause.get().is_some() {
            return Err(stopped());
        }
        let mut last_check = self.last_check.lock().unwrap_or_else(PoisonError::into_inner);
        if last_check.elapsed() < SIGNAL_CHECK_INTERVAL {
            return Ok(());
        }
        *last_check = Instant::now();
        drop(last_check);
        self.call(|py| py.check_signals())
    }

    /// Calls Python, and cancels the scan if the call raises an exception.
    pub(crate) fn call<T>(&self, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> io::Result<T> {
        let result = Python::try_attach(call).ok_or_else(stopped)?;
        result.map_err(|cause| self.stop(cause))
    }

    /// Runs `work` without the GIL. If the scan was cancelled meanwhile, returns the cause and
    /// discards the result.
    pub(crate) fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl Send + FnOnce() -> T,
    ) -> PyResult<T> {
        let result = py.detach(work);
        self.cause.get().map_or(Ok(result), |cause| Err(cause.clone_ref(py)))
    }

    /// Like [`run`](Self::run), for work that waits for its own threads. It runs on another thread,
    /// because only the calling thread can receive a signal.
    pub(crate) fn run_on_thread<T: Send>(
        &self,
        py: Python<'_>,
        work: impl Send + FnOnce() -> T,
    ) -> PyResult<T> {
        let joined = self.run(py, || {
            thread::scope(|scope| {
                let (alive, ended) = mpsc::channel::<()>();
                let worker = scope.spawn(move || (work(), drop(alive)).0);
                while ended.recv_timeout(SIGNAL_CHECK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    drop(self.call(|py| py.check_signals()));
                }
                worker.join()
            })
        });
        Ok(joined?.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

fn stopped() -> io::Error {
    io::Error::other("the scan has stopped")
}
