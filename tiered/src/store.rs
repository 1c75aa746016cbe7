//! A store that presents Aiven's objects as a broker's files. All other paths go to the underlying
//! store.
//!
//! A segment keeps the path of its object, and an index is `{stem}.indexes#{extension}`, so that
//! every message names an object that exists.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use kafka_records::log::{FileInfo, FileKind, ReadAt, RemoteStore, Store};
use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::chunks::{Chunk, ChunkTable};
use crate::fetch;
use crate::manifest::{IndexLayout, Manifest};
use crate::names::{self, ObjectName};

/// How many bytes of `.indexes` are fetched at once. An index search makes small, scattered reads.
const INDEX_BLOCK: u64 = 64 << 10;
/// The nominal size of a chunk table in the cache, which limits how many are cached.
const TABLE_SIZE: u64 = 1 << 20;
/// The byte that replaces a chunk that does not decompress. The reader then reports the loss like
/// any other damage.
const FILLER: u8 = 0xff;

/// A chunk's bytes of the segment, or `None` if it does not decompress.
type Content = Option<Vec<u8>>;
/// Maps an object and a chunk's end in the segment to the chunk's start and its error message.
type DamagedChunks = BTreeMap<(PathBuf, u64), (u64, String)>;

/// A segment in a bucket.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Object {
    pub(crate) path: PathBuf,
    /// The offsets that are read from the object. Before planning, all the offsets that it is known
    /// to contain.
    pub(crate) offsets: Range<i64>,
    /// The offset after the object's last batch, or `None` if its end is damaged.
    pub(crate) end: Option<i64>,
    /// The size of the segment, before any compression.
    pub(crate) size: u64,
    pub(crate) max_timestamp: Option<i64>,
    pub(crate) has_snapshot: bool,
    pub(crate) packing: Option<Packing>,
}

/// How Aiven's plugin has stored a segment.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Packing {
    pub(crate) is_compressed: bool,
    pub(crate) indexes: Option<IndexLayout>,
}

/// The underlying store, with caches of recently fetched data.
#[derive(Debug)]
pub(crate) struct Backend {
    pub(crate) store: Arc<dyn Store>,
    tables: Cache<ChunkTable>,
    chunks: Cache<Content>,
    index_blocks: Cache<Vec<u8>>,
    damaged_chunks: Mutex<DamagedChunks>,
}

impl Backend {
    pub(crate) fn new(store: Arc<dyn Store>) -> Arc<Self> {
        let (tables, chunks, index_blocks, damaged_chunks) = Default::default();
        Arc::new(Self { store, tables, chunks, index_blocks, damaged_chunks })
    }

    fn damaged_chunks(&self) -> MutexGuard<'_, DamagedChunks> {
        self.damaged_chunks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
pub(crate) struct BucketStore {
    pub(crate) backend: Arc<Backend>,
    /// In offset order.
    pub(crate) objects: Arc<[Object]>,
}

impl BucketStore {
    /// Returns the Aiven object whose segment has this path.
    fn aiven_object(&self, path: &Path) -> Option<(&Object, Packing)> {
        let name = ObjectName::parse(path.file_name()?.to_str()?)?;
        let at = self.objects.binary_search_by_key(&name.start, |it| it.offsets.start).ok()?;
        let object = self.objects.get(at).filter(|object| object.path == path)?;
        Some((object, object.packing?))
    }

    /// Returns the virtual file at `path`, if there is one. Nothing is fetched until it is read.
    fn virtual_file(&self, path: &Path) -> Option<io::Result<VirtualFile>> {
        let virtual_file = |path, size, kind| VirtualFile {
            object: LazyFile { path, file: None },
            backend: self.backend.clone(),
            size,
            kind,
        };
        if let Some((object, packing)) = self.aiven_object(path) {
            let start = object.offsets.start;
            let kind = if packing.is_compressed {
                Kind::Chunks { start, current: None }
            } else {
                Kind::Plain
            };
            return Some(Ok(virtual_file(path.into(), object.size, kind)));
        }
        let (_, extension) = path.extension()?.to_str()?.split_once('#')?;
        let (_, packing) = self.aiven_object(&path.with_extension(names::LOG))?;
        let found = packing.indexes.and_then(|layout| {
            let (bytes, object_size) = (layout.of(extension)?, layout.size());
            let kind = Kind::Index { position: bytes.start, object_size };
            Some(virtual_file(path.with_extension(names::INDEXES), bytes.end - bytes.start, kind))
        });
        Some(found.ok_or(io::ErrorKind::NotFound.into()))
    }
}

impl Store for BucketStore {
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        self.backend.store.list(dir)
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        self.virtual_file(path)
            .map_or_else(|| self.backend.store.info(path), |virtual_file| virtual_file?.info())
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        match self.virtual_file(path) {
            Some(virtual_file) => Ok(Box::new(virtual_file?)),
            None => self.backend.store.open(path),
        }
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.backend.store.canonicalize(path)
    }

    fn now(&self) -> SystemTime {
        self.backend.store.now()
    }

    fn sleep(&self, duration: Duration) {
        self.backend.store.sleep(duration);
    }
}

impl RemoteStore for BucketStore {
    fn side_file(&self, segment: &Path, extension: &str) -> PathBuf {
        match self.aiven_object(segment) {
            Some(_) => segment.with_extension(format!("{}#{extension}", names::INDEXES)),
            None => segment.with_extension(extension),
        }
    }

    fn explain_damage(&self, segment: &Path, bytes: Range<u64>) -> Option<String> {
        let damaged = self.backend.damaged_chunks();
        let mut later = damaged.range((segment.into(), bytes.start.saturating_add(1))..);
        let ((path, _), (start, problem)) = later.next()?;
        (path == segment && *start <= bytes.end).then(|| problem.clone())
    }
}

/// A file that is all or part of an object.
#[derive(Debug)]
struct VirtualFile {
    backend: Arc<Backend>,
    object: LazyFile,
    size: u64,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    Plain,
    /// A compressed segment, with its first offset and the chunk that was read last.
    Chunks {
        start: i64,
        current: Option<(Chunk, Arc<Content>)>,
    },
    /// An index, with its position in `.indexes` and the size of that object.
    Index {
        position: u64,
        object_size: u64,
    },
}

#[derive(Debug)]
struct LazyFile {
    path: PathBuf,
    file: Option<Box<dyn ReadAt>>,
}

impl ReadAt for VirtualFile {
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize> {
        let Self { backend, object, size, kind } = self;
        let left = size.saturating_sub(position).min(into.len() as u64) as usize;
        match kind {
            // Bytes beyond the manifest's size are returned too, so that they are reported as
            // damage.
            Kind::Plain => object.opened(backend)?.read_at(position, into),
            _ if left == 0 => Ok(0),
            Kind::Index { position: start, object_size } => {
                let (number, skipped) =
                    ((*start + position) / INDEX_BLOCK, (*start + position) % INDEX_BLOCK);
                let bytes = number * INDEX_BLOCK..(*object_size).min((number + 1) * INDEX_BLOCK);
                let path = object.path.clone();
                let load = || fetch::range(object.opened(backend)?, bytes);
                let block = backend.index_blocks.get((&path, number), INDEX_BLOCK, load)?;
                Ok(copy(&block, skipped, &mut into[..left]))
            }
            Kind::Chunks { start, current } => {
                let (chunk, content) =
                    match current.take().filter(|(it, _)| it.original.contains(&position)) {
                        Some(same) => current.insert(same),
                        None => current.insert(object.chunk(backend, *start, position)?),
                    };
                let into = &mut into[..left.min((chunk.original.end - position) as usize)];
                Ok(match &**content {
                    Some(bytes) => copy(bytes, position - chunk.original.start, into),
                    None => {
                        into.fill(FILLER);
                        into.len()
                    }
                })
            }
        }
    }

    fn info(&self) -> io::Result<FileInfo> {
        Ok(FileInfo::new(FileKind::File, self.size))
    }
}

impl LazyFile {
    fn opened(&mut self, backend: &Backend) -> io::Result<&mut dyn ReadAt> {
        let file = self.file.take().map_or_else(|| backend.store.open(&self.path), Ok)?;
        Ok(&mut **self.file.insert(file))
    }

    /// Fetches the chunk that contains this byte of the segment. Its content is empty if the object
    /// ends before the chunk does.
    fn chunk(
        &mut self,
        backend: &Backend,
        start: i64,
        position: u64,
    ) -> io::Result<(Chunk, Arc<Content>)> {
        let path = self.path.clone();
        let table = backend.tables.get((&path, 0), TABLE_SIZE, || {
            let manifest =
                Manifest::read(&*backend.store, &path.with_extension(names::MANIFEST), start)?;
            manifest.chunk_index.table().map_err(io::Error::other)
        })?;
        let chunk =
            table.at(position).ok_or_else(|| io::Error::other("the manifest has changed"))?;
        let content = backend.chunks.get((&path, chunk.number), chunk.size(), || {
            let frame = fetch::range(self.opened(backend)?, chunk.stored.clone())?;
            let is_whole = chunk.stored.start + frame.len() as u64 == chunk.stored.end;
            let content = match is_whole {
                true => chunk.decompress(&frame),
                false => Err(chunk.describe("is cut short")),
            };
            if let Err(problem) = &content {
                let Range { start, end } = chunk.original;
                backend.damaged_chunks().insert((path.clone(), end), (start, problem.clone()));
            }
            Ok(if is_whole { content.ok() } else { Some(Vec::new()) })
        })?;
        Ok((chunk, content))
    }
}

fn copy(from: &[u8], skipped: u64, into: &mut [u8]) -> usize {
    let from = from.get(skipped as usize..).unwrap_or_default();
    let count = from.len().min(into.len());
    into[..count].copy_from_slice(&from[..count]);
    count
}
