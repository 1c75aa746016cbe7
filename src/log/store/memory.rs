//! An in-memory store with a simulated clock.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::traits::{FileInfo, FileKind, Lock, ReadAt, Store, WritableFile};

/// A [`Store`] in memory, for tests and fuzzing. Clones share the same files.
///
/// As on Unix, an open file stays readable after it is removed. The clock is simulated:
/// [`sleep`](Store::sleep) advances it and returns at once. It starts in 1970, so until it is
/// advanced, `verify` notes that ordinary timestamps lie in the future.
///
/// ```
/// use std::sync::Arc;
/// use kafka_records::log::{MemoryStore, Partition};
///
/// let segment = std::fs::read("testdata/corpus/partitions/orders-0/00000000000000000000.log")?;
/// let store = MemoryStore::new();
/// store.write("orders-0/00000000000000000000.log", segment)?;
/// assert_eq!(Partition::open_in(Arc::new(store), "orders-0")?.end_offset()?, 208);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct MemoryStore {
    root: Node,
    clock: Clock,
}

/// The time since the Unix epoch, and the number of nodes created so far.
#[derive(Clone, Debug, Default)]
struct Clock(Arc<Mutex<(Duration, u128)>>);

#[derive(Clone, Debug, Default)]
struct Node(Arc<Mutex<Contents>>);

#[derive(Debug, Default)]
struct Contents {
    /// `None` for a directory.
    bytes: Option<Vec<u8>>,
    children: BTreeMap<OsString, Node>,
    modified: Duration,
    identity: u128,
    is_locked: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Clock {
    fn elapsed(&self) -> Duration {
        lock(&self.0).0
    }
}

impl Node {
    fn info(&self) -> FileInfo {
        let contents = lock(&self.0);
        let info = match &contents.bytes {
            Some(bytes) => FileInfo::new(FileKind::File, bytes.len() as u64),
            None => FileInfo::new(FileKind::Directory, 0),
        };
        let modified = SystemTime::UNIX_EPOCH.checked_add(contents.modified);
        FileInfo { modified, ..info.with_identity(contents.identity) }
    }

    /// Changes the bytes of a file.
    fn edit(&self, clock: &Clock, change: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let mut contents = lock(&self.0);
        change(contents.bytes.as_mut().ok_or(ErrorKind::IsADirectory)?);
        contents.modified = clock.elapsed();
        Ok(())
    }
}

impl MemoryStore {
    /// Creates an empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Replaces the contents of a file, creating the file and its directories if needed. A reader
    /// that has the file open sees the change.
    pub fn write(&self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> io::Result<()> {
        let path = path.as_ref();
        let missing: Vec<_> = path.ancestors().take_while(|it| self.find(it).is_err()).collect();
        for ancestor in missing.into_iter().rev() {
            self.make(ancestor, (ancestor == path).then(Vec::new))?;
        }
        self.find(path)?.edit(&self.clock, |old| *old = bytes.into())
    }

    /// Returns the contents of a file.
    pub fn read(&self, path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        let node = self.find(path.as_ref())?;
        Ok(lock(&node.0).bytes.clone().ok_or(ErrorKind::IsADirectory)?)
    }

    fn find(&self, path: &Path) -> io::Result<Node> {
        path.components().try_fold(self.root.clone(), |node, component| match component {
            Component::Normal(name) => {
                Ok(lock(&node.0).children.get(name).cloned().ok_or(ErrorKind::NotFound)?)
            }
            Component::ParentDir => Err(ErrorKind::InvalidInput.into()),
            _ => Ok(node),
        })
    }

    /// Adds `node` to its parent directory or, with `None`, removes the entry at `path`.
    fn link(&self, path: &Path, node: Option<Node>) -> io::Result<()> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::InvalidInput)?;
        let parent = self.find(parent)?;
        let mut parent = lock(&parent.0);
        if parent.bytes.is_some() {
            return Err(ErrorKind::NotADirectory.into());
        }
        match node {
            Some(node) => drop(parent.children.insert(name.into(), node)),
            None => drop(parent.children.remove(name).ok_or(ErrorKind::NotFound)?),
        }
        parent.modified = self.clock.elapsed();
        Ok(())
    }

    fn make(&self, path: &Path, bytes: Option<Vec<u8>>) -> io::Result<Node> {
        if self.find(path).is_ok() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let (modified, identity) = {
            let mut clock = lock(&self.clock.0);
            clock.1 += 1;
            *clock
        };
        let contents = Contents { bytes, modified, identity, ..Contents::default() };
        let node = Node(Arc::new(Mutex::new(contents)));
        self.link(path, Some(node.clone())).map(|()| node)
    }
}

impl Store for MemoryStore {
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        let node = self.find(dir)?;
        match &*lock(&node.0) {
            Contents { bytes: None, children, .. } => Ok(children.keys().cloned().collect()),
            _ => Err(ErrorKind::NotADirectory.into()),
        }
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        Ok(self.find(path)?.info())
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(OpenFile { node: self.find(path)?, clock: self.clock.clone() }))
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH.checked_add(self.clock.elapsed()).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    fn sleep(&self, duration: Duration) {
        let mut clock = lock(&self.clock.0);
        clock.0 = clock.0.saturating_add(duration);
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn WritableFile>> {
        let node = self.make(path, Some(Vec::new()))?;
        Ok(Box::new(OpenFile { node, clock: self.clock.clone() }))
    }

    fn truncate_and_open(&self, path: &Path, size: u64) -> io::Result<Box<dyn WritableFile>> {
        let (node, size) = (self.find(path)?, usize::try_from(size).map_err(io::Error::other)?);
        node.edit(&self.clock, |bytes| bytes.truncate(size))?;
        Ok(Box::new(OpenFile { node, clock: self.clock.clone() }))
    }

    fn lock_dir(&self, path: &Path) -> io::Result<Box<dyn Lock>> {
        let node = self.find(path)?;
        if core::mem::replace(&mut lock(&node.0).is_locked, true) {
            return Err(io::Error::new(ErrorKind::WouldBlock, "another writer has locked it"));
        }
        Ok(Box::new(Locked(node)))
    }

    /// No broker can reach these files, so the lock does nothing.
    fn lock_out_broker(&self, _path: &Path) -> io::Result<Box<dyn Lock>> {
        Ok(Box::new(Locked(Node::default())))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.make(path, None).map(drop)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if to.starts_with(from) {
            return Err(ErrorKind::InvalidInput.into());
        }
        if self.list(to).is_ok_and(|names| !names.is_empty()) {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        self.link(to, Some(self.find(from)?))?;
        self.link(from, None)
    }

    fn remove_all(&self, path: &Path) -> io::Result<()> {
        self.link(path, None)
    }
}

#[derive(Debug)]
struct Locked(Node);

impl Lock for Locked {}

impl Drop for Locked {
    fn drop(&mut self) {
        lock(&self.0.0).is_locked = false;
    }
}

#[derive(Debug)]
struct OpenFile {
    node: Node,
    clock: Clock,
}

impl ReadAt for OpenFile {
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize> {
        let contents = lock(&self.node.0);
        let bytes = contents.bytes.as_deref().ok_or(ErrorKind::IsADirectory)?;
        let start = usize::try_from(position).unwrap_or(usize::MAX);
        io::Read::read(&mut bytes.get(start..).unwrap_or_default(), into)
    }

    fn info(&self) -> io::Result<FileInfo> {
        Ok(self.node.info())
    }
}

impl Write for OpenFile {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        self.node.edit(&self.clock, |bytes| bytes.extend_from_slice(more)).map(|()| more.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl WritableFile for OpenFile {
    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn set_modified(&mut self, time: SystemTime) -> io::Result<()> {
        let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).map_err(io::Error::other)?;
        lock(&self.node.0).modified = since_epoch;
        Ok(())
    }
}
