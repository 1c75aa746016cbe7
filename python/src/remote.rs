//! Reads a `pyarrow.fs` file system through `kafka_records._mounts.Mount`, with few requests.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::panic::AssertUnwindSafe;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kafka_records::log::{FileInfo, FileKind, ReadAt, Store};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::cancellation::Cancellation;

/// The overhead of a request far exceeds the cost of transferring this many bytes.
const MIN_REQUEST_SIZE: u64 = 64 << 10;
const MAX_REQUEST_SIZE: u64 = 8 << 20;

/// Each name in a directory, with its size if it is a file.
type Listing = BTreeMap<Box<str>, Option<u64>>;

/// A remote file system. Each directory is listed once, so later changes are not seen.
#[derive(Debug)]
pub(crate) struct Remote {
    /// The prefix of the paths that it serves, such as `s3://bucket`.
    pub(crate) root: PathBuf,
    mount: Arc<AssertUnwindSafe<Py<PyAny>>>,
    cancellation: Arc<Cancellation>,
    listings: Mutex<HashMap<String, Option<Arc<Listing>>>>,
}

impl Remote {
    pub(crate) fn new(mount: &Bound<'_, PyAny>, cancellation: Arc<Cancellation>) -> PyResult<Self> {
        let root = mount.getattr("root")?.extract()?;
        let mount = Arc::new(AssertUnwindSafe(mount.clone().unbind()));
        Ok(Self { root, mount, cancellation, listings: Mutex::default() })
    }

    /// Returns the path relative to the root, with `/` between its parts.
    fn key(&self, path: &Path) -> String {
        let parts = path.strip_prefix(&self.root).unwrap_or(path).components();
        let names = parts.filter(|part| matches!(part, Component::Normal(_)));
        names.map(|name| name.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    fn listings(&self) -> MutexGuard<'_, HashMap<String, Option<Arc<Listing>>>> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn listing(&self, key: &str) -> io::Result<Option<Arc<Listing>>> {
        if let Some(listing) = self.listings().get(key) {
            return Ok(listing.clone());
        }
        let entries: Option<Vec<(String, Option<u64>)>> = self
            .cancellation
            .call(|py| self.mount.bind(py).call_method1("list", (key,))?.extract())?;
        let listing = entries.map(|entries| {
            Arc::new(entries.into_iter().map(|(name, size)| (name.into(), size)).collect())
        });
        Ok(self.listings().entry(key.into()).or_insert(listing).clone())
    }

    /// Looks a path up in the cached listings. Returns `None` if they do not cover it. A directory
    /// has no size.
    fn listed(&self, key: &str) -> Option<io::Result<Option<u64>>> {
        let listings = self.listings();
        if listings.get(key).is_some_and(Option::is_some) {
            return Some(Ok(None));
        }
        let (parent, name) = key.rsplit_once('/').unwrap_or(("", key));
        let listing = listings.get(parent).filter(|_| !key.is_empty())?;
        Some(listing.as_ref().and_then(|listing| listing.get(name).copied()).ok_or_else(not_found))
    }

    fn request_info(&self, key: &str) -> io::Result<Option<u64>> {
        let (exists, size): (bool, _) = self
            .cancellation
            .call(|py| self.mount.bind(py).call_method1("info", (key,))?.extract())?;
        exists.then_some(size).ok_or_else(not_found)
    }
}

fn not_found() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "no such file or directory")
}

impl Store for Remote {
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        let key = self.key(dir);
        if self.listed(&key).transpose()?.flatten().is_some() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let listing = self.listing(&key)?.ok_or_else(not_found)?;
        Ok(listing.keys().map(|name| OsString::from(&**name)).collect())
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        let key = self.key(path);
        Ok(match self.listed(&key).unwrap_or_else(|| self.request_info(&key))? {
            Some(size) => FileInfo::new(FileKind::File, size),
            None => FileInfo::new(FileKind::Directory, 0),
        })
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        let key = self.key(path);
        let listed = self.listed(&key).transpose()?;
        let size = listed.map(|size| size.ok_or(io::ErrorKind::IsADirectory)).transpose()?;
        let open =
            |py: Python<'_>| self.mount.bind(py).call_method1("open", (key, size))?.extract();
        let opened: Option<(Py<PyAny>, u64)> = self.cancellation.call(open)?;
        let (file, size) = opened.ok_or_else(not_found)?;
        let file = AssertUnwindSafe(file);
        let blocks = AssertUnwindSafe(Default::default());
        Ok(Box::new(Object {
            file,
            size,
            cancellation: self.cancellation.clone(),
            blocks,
            sequential_bytes: 0,
        }))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.info(path).map(|_| self.root.join(self.key(path)))
    }
}

#[derive(Debug)]
struct Object {
    file: AssertUnwindSafe<Py<PyAny>>,
    size: u64,
    cancellation: Arc<Cancellation>,
    /// The last two blocks, latest first. A reader looks at the next batch before it has finished
    /// the current one.
    blocks: AssertUnwindSafe<[Option<Block>; 2]>,
    /// How many bytes have been fetched sequentially. Reading ahead by the same amount wastes at
    /// most half.
    sequential_bytes: u64,
}

#[derive(Debug)]
struct Block {
    start: u64,
    bytes: PyBackedBytes,
}

impl Object {
    fn buffered(&self, position: u64) -> Option<&[u8]> {
        self.blocks.iter().flatten().find_map(|block| {
            let skipped = usize::try_from(position.checked_sub(block.start)?).ok()?;
            block.bytes.get(skipped..).filter(|rest| !rest.is_empty())
        })
    }

    fn fetch(&mut self, position: u64, wanted: u64) -> io::Result<()> {
        let ahead = self.sequential_bytes.clamp(MIN_REQUEST_SIZE, MAX_REQUEST_SIZE);
        let buffered_end =
            self.blocks[0].as_ref().map(|block| block.start + block.bytes.len() as u64);
        let (start, len) = match buffered_end {
            Some(end) if (end..end + ahead).contains(&position) => (end, ahead),
            _ => {
                self.sequential_bytes = 0;
                // A small file is probably an index, which is read in random order.
                (if self.size <= MIN_REQUEST_SIZE { 0 } else { position }, MIN_REQUEST_SIZE)
            }
        };
        let len = len.max(position - start + wanted).min(self.size - start);
        self.blocks[1] = self.blocks[0].take();
        let bytes = self.cancellation.call(|py| {
            Ok(self.file.bind(py).call_method1("read", (start, len))?.extract::<PyBackedBytes>()?)
        })?;
        self.blocks[0] = Some(Block { start, bytes });
        self.sequential_bytes += len;
        Ok(())
    }
}

impl ReadAt for Object {
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize> {
        if position >= self.size || into.is_empty() {
            return Ok(0);
        }
        if self.buffered(position).is_none() {
            self.fetch(position, into.len() as u64)?;
        }
        io::Read::read(&mut self.buffered(position).ok_or(io::ErrorKind::UnexpectedEof)?, into)
    }

    fn info(&self) -> io::Result<FileInfo> {
        Ok(FileInfo::new(FileKind::File, self.size))
    }
}
