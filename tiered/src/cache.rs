//! A cache of fetched data, because each seek, look-ahead and thread reopens the same objects.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

const MAX_BYTES: u64 = 16 << 20;
const MAX_ENTRIES: usize = 64;

/// A least-recently-used cache of numbered pieces of objects.
pub(crate) struct Cache<V>(Mutex<VecDeque<Entry<V>>>);

struct Entry<V> {
    path: PathBuf,
    number: u64,
    size: u64,
    /// Locked during the load, so that other threads wait for the value and do not fetch it again.
    value: Arc<Mutex<Option<Arc<V>>>>,
}

impl<V> Cache<V> {
    /// Returns the cached piece, or calls `load` and caches the result. `size` is its approximate
    /// size in bytes.
    pub(crate) fn get(
        &self,
        (path, number): (&Path, u64),
        size: u64,
        load: impl FnOnce() -> io::Result<V>,
    ) -> io::Result<Arc<V>> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = entries.iter().position(|entry| entry.number == number && entry.path == path);
        let fresh = || Entry { path: path.into(), number, size, value: Arc::default() };
        let entry = found.and_then(|at| entries.remove(at)).unwrap_or_else(fresh);
        let slot = entry.value.clone();
        let mut total = size;
        let fits = |entry: &&Entry<V>| {
            total += entry.size;
            total <= MAX_BYTES
        };
        let kept = entries.iter().take(MAX_ENTRIES - 1).take_while(fits).count();
        entries.truncate(kept);
        entries.push_front(entry);
        drop(entries);

        let mut value = slot.lock().unwrap_or_else(PoisonError::into_inner);
        match &*value {
            Some(value) => Ok(value.clone()),
            None => Ok(value.insert(load()?.into()).clone()),
        }
    }
}

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<V> fmt::Debug for Cache<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cache")
    }
}
