//! What the log layer asks of storage.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt::Debug;
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::time::Duration;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Where partitions are kept: [a disk](super::LocalStore), [memory](super::MemoryStore), or
/// anything else that can list folders and read files by position.
///
/// The first three methods are enough to read and verify. A path that does not exist must give an
/// error of the kind [`NotFound`](io::ErrorKind::NotFound). The methods that write fail unless they
/// are implemented.
pub trait Store: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// The names in a directory, in any order.
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>>;

    /// What is at a path, after following links.
    fn info(&self, path: &Path) -> io::Result<FileInfo>;

    /// Opens a file for reading.
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>>;

    /// The one name of something that exists and that several paths may lead to.
    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.info(path).map(|_| path.components().collect())
    }

    /// The time on the clock that modification times come from.
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    /// Waits, to let a writer finish.
    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    /// Creates a file that must not exist yet.
    fn create(&self, _path: &Path) -> io::Result<Box<dyn NewFile>> {
        Err(read_only())
    }

    /// Opens a file that exists, cut to `size` bytes, to write on from there.
    fn reopen(&self, _path: &Path, _size: u64) -> io::Result<Box<dyn NewFile>> {
        Err(read_only())
    }

    /// Takes the only lock on a directory. If another has it, in this process or any other, the
    /// error is of the kind [`WouldBlock`](io::ErrorKind::WouldBlock).
    fn lock_dir(&self, _path: &Path) -> io::Result<Box<dyn Lock>> {
        Err(read_only())
    }

    /// Takes a shared lock on a broker's `.lock` file, which it creates if need be. That keeps the
    /// broker from starting. If one is running, the error is of the kind
    /// [`WouldBlock`](io::ErrorKind::WouldBlock).
    fn lock_out_broker(&self, _path: &Path) -> io::Result<Box<dyn Lock>> {
        Err(read_only())
    }

    /// Creates a directory that must not exist yet, in one that does.
    fn create_dir(&self, _path: &Path) -> io::Result<()> {
        Err(read_only())
    }

    /// Moves a file or a directory. It may replace a file or an empty directory.
    fn rename(&self, _from: &Path, _to: &Path) -> io::Result<()> {
        Err(read_only())
    }

    /// Removes a file, or a directory with all that it holds.
    fn remove(&self, _path: &Path) -> io::Result<()> {
        Err(read_only())
    }

    /// Makes the names in a directory durable.
    fn sync_dir(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }
}

fn read_only() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "the store is read-only")
}

/// A file that a [`Store`] has opened for reading.
pub trait ReadAt: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// Reads some bytes from `position` on, and gives their number, which is 0 only at the end. A
    /// [pipe](FileKind::Pipe) is read in order.
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize>;

    /// The open file as it is now, even if it has lost its name.
    fn info(&self) -> io::Result<FileInfo>;
}

/// A lock that a [`Store`] has given out. It ends when this is dropped, or when the process dies.
pub trait Lock: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {}

/// A file that a [`Store`] has created or reopened. Writes go to its end.
pub trait NewFile: Write + Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// Makes what was written durable.
    fn sync(&mut self) -> io::Result<()>;

    /// Sets the modification time.
    fn set_modified(&mut self, time: SystemTime) -> io::Result<()>;
}

/// What kind of thing a path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// A file that can be read by position.
    File,
    /// A directory.
    Directory,
    /// A pipe, a socket or a device: opening it may block, and it is read once, in order.
    Pipe,
    /// A link that leads nowhere, or in a circle.
    BrokenLink,
}

/// What a [`Store`] knows about a file or a directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct FileInfo {
    pub(crate) kind: FileKind,
    pub(crate) size: u64,
    pub(crate) modified: Option<SystemTime>,
    pub(crate) identity: Option<u128>,
}

impl FileInfo {
    /// Something of this kind and this size in bytes.
    pub const fn new(kind: FileKind, size: u64) -> Self {
        Self { kind, size, modified: None, identity: None }
    }

    /// Adds when it last changed. Without that, a torn end is not given time to be completed, and
    /// a follower lists its directory at every call.
    pub const fn with_modified(self, time: SystemTime) -> Self {
        Self { modified: Some(time), ..self }
    }

    /// Adds a number that changes when another file takes the name, such as an inode's. Without
    /// one, a reader cannot notice that the cleaner has replaced its segment.
    pub const fn with_identity(self, identity: u128) -> Self {
        Self { identity: Some(identity), ..self }
    }

    /// Its kind.
    pub const fn kind(&self) -> FileKind {
        self.kind
    }

    /// Its size in bytes.
    pub const fn size(&self) -> u64 {
        self.size
    }
}
