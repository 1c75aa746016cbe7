//! The traits that a store implements.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt::Debug;
use core::panic::{RefUnwindSafe, UnwindSafe};
use core::time::Duration;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Where partitions are stored: [a disk](super::LocalStore), [memory](super::MemoryStore), or
/// anything else that can list directories and read files by position.
///
/// A path that does not exist must return an error of kind [`NotFound`](io::ErrorKind::NotFound).
/// Paths are built from the one that you open, and the parent of a bare name is `.`. So a store
/// must treat `./name` and `name` as the same file, or it hides a log directory's checkpoints.
///
/// The methods that write or lock fail by default. Implement only those that you need:
///
/// - Reading and verifying need `list`, `info` and `open`.
/// - Repairing, rewriting and creating a partition also need `create`, `create_dir`, `rename` and
///   `remove_all`, and `sync_dir` for durability.
/// - Changing a partition in place also needs `truncate_and_open`, `lock_dir` and
///   `lock_out_broker`.
///
/// ```
/// use std::{ffi::OsString, io, path::Path, sync::Arc};
/// use kafka_records::log::{FileInfo, LocalStore, Partition, ReadAt, Store};
///
/// /// A read-only view of the files below a directory.
/// #[derive(Debug)]
/// struct Below(&'static Path);
///
/// impl Store for Below {
///     fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
///         LocalStore.list(&self.0.join(dir))
///     }
///     fn info(&self, path: &Path) -> io::Result<FileInfo> {
///         LocalStore.info(&self.0.join(path))
///     }
///     fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
///         LocalStore.open(&self.0.join(path))
///     }
/// }
///
/// let store = Arc::new(Below(Path::new("testdata/corpus/partitions")));
/// assert_eq!(Partition::open_in(store, "orders-0")?.end_offset()?, 557);
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
pub trait Store: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// Returns the names in a directory, in any order.
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>>;

    /// Returns the metadata of a path, following links.
    fn info(&self, path: &Path) -> io::Result<FileInfo>;

    /// Opens a file for reading.
    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>>;

    /// Returns the canonical form of an existing path, so that two paths to the same file compare
    /// equal.
    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.info(path).map(|_| path.components().collect())
    }

    /// Returns the current time on the clock that modification times come from.
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    /// Waits, to let a writer finish.
    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    /// Creates a file that must not exist yet.
    fn create(&self, _path: &Path) -> io::Result<Box<dyn WritableFile>> {
        Err(read_only())
    }

    /// Opens an existing file for appending, after truncating it to `size` bytes.
    fn truncate_and_open(&self, _path: &Path, _size: u64) -> io::Result<Box<dyn WritableFile>> {
        Err(read_only())
    }

    /// Takes an exclusive lock on a directory. If the directory is already locked, by this process
    /// or another, the error is of kind [`WouldBlock`](io::ErrorKind::WouldBlock).
    fn lock_dir(&self, _path: &Path) -> io::Result<Box<dyn Lock>> {
        Err(read_only())
    }

    /// Takes a shared lock on a broker's `.lock` file, creating the file if needed. This keeps the
    /// broker from starting. If the broker is running, the error is of kind
    /// [`WouldBlock`](io::ErrorKind::WouldBlock).
    fn lock_out_broker(&self, _path: &Path) -> io::Result<Box<dyn Lock>> {
        Err(read_only())
    }

    /// Creates a directory that must not exist yet. Its parent must exist.
    fn create_dir(&self, _path: &Path) -> io::Result<()> {
        Err(read_only())
    }

    /// Moves a file or a directory. It may replace a file or an empty directory.
    fn rename(&self, _from: &Path, _to: &Path) -> io::Result<()> {
        Err(read_only())
    }

    /// Removes a file, or a directory and everything in it.
    fn remove_all(&self, _path: &Path) -> io::Result<()> {
        Err(read_only())
    }

    /// Makes a directory's entries durable. The default does nothing.
    fn sync_dir(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }
}

fn read_only() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "the store is read-only")
}

/// A file that a [`Store`] has opened for reading.
pub trait ReadAt: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// Reads bytes at `position` and returns how many were read, which is 0 only at the end of the
    /// file. A [pipe](FileKind::Pipe) is only read sequentially.
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize>;

    /// Returns the current metadata of the open file, even if it has been renamed or removed.
    fn info(&self) -> io::Result<FileInfo>;
}

/// A lock taken through a [`Store`]. It is released when it is dropped, or when the process dies.
pub trait Lock: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {}

/// A file that a [`Store`] has created or reopened. Writes append to it.
pub trait WritableFile: Write + Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// Makes what was written durable.
    fn sync(&mut self) -> io::Result<()>;

    /// Sets the modification time.
    fn set_modified(&mut self, time: SystemTime) -> io::Result<()>;
}

/// The kind of file at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FileKind {
    /// A file that can be read by position.
    File,
    /// A directory.
    Directory,
    /// A pipe, a socket or a device: opening it may block, and it is read once, in order.
    Pipe,
    /// A symbolic link whose target does not exist, or that forms a loop.
    BrokenLink,
}

/// The metadata of a file or directory in a [`Store`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct FileInfo {
    pub(crate) kind: FileKind,
    pub(crate) size: u64,
    pub(crate) modified: Option<SystemTime>,
    pub(crate) identity: Option<u128>,
}

impl FileInfo {
    /// Creates metadata with a kind and a size in bytes.
    pub const fn new(kind: FileKind, size: u64) -> Self {
        Self { kind, size, modified: None, identity: None }
    }

    /// Adds the modification time. Without it, a reader does not wait for a half-written last batch
    /// to be completed, and a following reader lists the directory at every call.
    pub const fn with_modified(self, time: SystemTime) -> Self {
        Self { modified: Some(time), ..self }
    }

    /// Adds a number that changes when another file replaces this one, such as the inode number.
    /// Without it, a reader cannot notice that the cleaner has replaced its segment.
    pub const fn with_identity(self, identity: u128) -> Self {
        Self { identity: Some(identity), ..self }
    }

    /// Returns the kind of file.
    pub const fn kind(&self) -> FileKind {
        self.kind
    }

    /// Returns the size in bytes.
    pub const fn size(&self) -> u64 {
        self.size
    }
}
