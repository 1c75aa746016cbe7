//! Copes with a broker that writes while we read.

use core::time::Duration;
use std::path::Path;
use std::time::SystemTime;

use super::traits::{FileInfo, Store};

/// A file that changed this recently may have a write in progress.
const RECENT_CHANGE: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LAST_PAUSE: Duration = Duration::from_millis(128);
/// The resolution of modification times on the coarsest common file systems. Two changes within
/// this interval can have the same time.
const MTIME_RESOLUTION: Duration = Duration::from_secs(2);

/// Waits for a write to finish, with growing pauses that total a quarter of a second.
pub(crate) struct WriteWait {
    pause: Duration,
}

impl WriteWait {
    pub(crate) fn new() -> Self {
        Self { pause: FIRST_PAUSE }
    }

    /// Sleeps if `path` has just changed and the time limit is not used up. Returns whether it
    /// slept.
    pub(crate) fn wait_for(&mut self, store: &dyn Store, path: &Path) -> bool {
        let modified = store.info(path).ok().and_then(|info| info.modified);
        let age = modified.and_then(|time| store.now().duration_since(time).ok());
        let should_wait = self.pause <= LAST_PAUSE && age.is_some_and(|age| age < RECENT_CHANGE);
        if should_wait {
            store.sleep(self.pause);
            self.pause *= 2;
        }
        should_wait
    }
}

/// Detects changes to a file or directory, so that a following reader need not read it again.
#[derive(Debug, Default)]
pub(crate) struct Watch {
    /// The last metadata seen, and when it was first seen.
    seen: Option<(FileInfo, SystemTime)>,
    /// Whether a check was requested so long after `seen` that any further change must alter the
    /// modification time.
    is_settled: bool,
}

impl Watch {
    /// Returns whether `path` may have changed since the last call that returned true.
    pub(crate) fn may_have_changed(&mut self, store: &dyn Store, path: &Path) -> bool {
        let info = store.info(path).ok().filter(|info| info.modified.is_some());
        match self.seen {
            Some((seen, since)) if Some(seen) == info => {
                let is_old =
                    store.now().duration_since(since).is_ok_and(|age| age > MTIME_RESOLUTION);
                !core::mem::replace(&mut self.is_settled, is_old)
            }
            _ => {
                *self = Self { seen: info.map(|info| (info, store.now())), is_settled: false };
                true
            }
        }
    }
}
