//! Allowances for a broker that is writing while we read.

use core::time::Duration;
use std::fs::{File, Metadata};
use std::path::Path;
use std::thread;

/// A file that changed this recently may have a write in progress.
const RECENTLY: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LAST_PAUSE: Duration = Duration::from_millis(128);

/// Whether a half-written end of `file` may yet be completed.
pub(super) fn is_being_written(file: &File) -> bool {
    let age = file.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
    age.is_ok_and(|age| age.is_ok_and(|age| age < RECENTLY))
}

/// A few pauses, a quarter of a second in all, for a write to finish.
pub(super) struct Patience {
    pause: Duration,
}

impl Patience {
    pub(super) fn new() -> Self {
        Self { pause: FIRST_PAUSE }
    }

    /// Pauses, or says that patience has run out.
    pub(super) fn wait(&mut self) -> bool {
        let is_left = self.pause <= LAST_PAUSE;
        if is_left {
            thread::sleep(self.pause);
            self.pause *= 2;
        }
        is_left
    }
}

/// Whether `path` still names `file`. The cleaner gives a new segment the name of the old.
pub(super) fn is_at(file: &File, path: &Path) -> bool {
    match (file.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => identity(&open) == identity(&named),
        _ => false,
    }
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> impl Eq {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> impl Eq {
    metadata.created().ok()
}
