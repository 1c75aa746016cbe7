//! One `.log` file and the indexes beside it.

use alloc::format;
use alloc::sync::Arc;
use std::path::{Path, PathBuf};

use super::context::PartitionContext;
use super::remote::Remote;
use crate::index::Slot;
use crate::log::error::{Error, IoContext};
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name::{self, FileName, Stage};
use crate::log::store::{IndexFile, Store, parent_of};

/// A segment of a [`Partition`](crate::log::Partition). It keeps no file open, and can be sent to
/// another thread to be read or [verified](Self::verify) there.
#[derive(Clone, Debug)]
pub struct Segment {
    path: PathBuf,
    base_offset: Option<i64>,
    place: Place,
    previous_base: Option<i64>,
    /// The identity of a `.swap` file when it was listed. The next compaction reuses its name.
    pub(crate) swap_identity: Option<u128>,
    pub(crate) context: Arc<PartitionContext>,
}

#[derive(Clone, Debug)]
enum Place {
    Alone,
    /// Followed by another segment. `path` is one of that segment's files.
    Before {
        path: PathBuf,
        base_offset: i64,
    },
    Last {
        snapshot_offset: Option<i64>,
    },
    Remote(Remote),
}

impl Segment {
    pub(crate) fn listed(context: &Arc<PartitionContext>, path: PathBuf, base_offset: i64) -> Self {
        Self {
            path,
            base_offset: Some(base_offset),
            place: Place::Alone,
            previous_base: None,
            swap_identity: None,
            context: context.clone(),
        }
    }

    /// Creates a segment from a single file that the user named.
    pub(crate) fn lone(store: Arc<dyn Store>, path: &Path) -> Result<Self, Error> {
        let text = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        if name::is_side_file(text) {
            let reason = "this file holds no batches; give the `.log` or its directory";
            return Err(Fault::new(FaultKind::Io, path, reason).into());
        }
        let file = FileName::parse(text).filter(|file| file.extension == name::LOG);
        let base_offset = file.map(|file| file.offset);
        Ok(Self {
            path: path.into(),
            base_offset,
            place: Place::Alone,
            previous_base: None,
            swap_identity: None,
            context: PartitionContext::none(store),
        })
    }

    /// Records the next segment. `path` is one of its files.
    pub(crate) fn set_next(&mut self, path: PathBuf, base_offset: i64) {
        self.place = Place::Before { path, base_offset };
    }

    pub(crate) fn set_previous(&mut self, base_offset: Option<i64>) {
        self.previous_base = base_offset;
    }

    /// Returns the previous segment, without its own neighbours.
    pub(super) fn previous(&self) -> Option<Self> {
        let base = self.previous_base?;
        let path = self.path.with_file_name(name::file_name(base, name::LOG));
        Some(Self::listed(&self.context, path, base))
    }

    /// Marks this as the last segment, and records the offset of the latest producer snapshot.
    pub(crate) fn set_last(&mut self, snapshot_offset: Option<i64>) {
        self.place = Place::Last { snapshot_offset };
    }

    pub(crate) fn set_remote(&mut self, remote: Remote) {
        self.place = Place::Remote(remote);
    }

    pub(crate) fn remote(&self) -> Option<&Remote> {
        let Place::Remote(remote) = &self.place else { return None };
        Some(remote)
    }

    /// Returns the offset from which its batches are not part of the log, as when objects overlap.
    pub(crate) fn cut(&self) -> i64 {
        self.remote().and_then(|remote| remote.cut).unwrap_or(i64::MAX)
    }

    /// Returns the path of the `.log` file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the offset in the file's name, or `None` for a single file with some other name.
    /// After compaction, the first batch may start above this offset.
    pub fn base_offset(&self) -> Option<i64> {
        self.base_offset
    }

    /// Returns the current size of the `.log` file, in bytes.
    pub fn size(&self) -> Result<u64, Error> {
        Ok(self.store().info(&self.path).in_file(&self.path)?.size)
    }

    pub(crate) fn store(&self) -> &(dyn Store + 'static) {
        &*self.context.store
    }

    pub(crate) fn base(&self) -> i64 {
        self.base_offset.unwrap_or(0)
    }

    pub(crate) fn is_alone(&self) -> bool {
        matches!(self.place, Place::Alone)
    }

    /// Whether a later segment exists, so that no broker is writing to this one.
    pub(crate) fn is_closed(&self) -> bool {
        matches!(self.place, Place::Before { .. } | Place::Remote(_))
    }

    /// Returns the next segment's base offset. Returns `None` if that segment is gone, since the
    /// cleaner may have merged the two.
    pub(crate) fn next_base(&self) -> Option<i64> {
        let Place::Before { path, base_offset } = &self.place else { return self.remote()?.end };
        (!self.store().is_absent(path)).then_some(*base_offset)
    }

    /// For the last segment, returns the offset of the latest producer snapshot.
    pub(super) fn snapshot_offset(&self) -> Option<i64> {
        let Place::Last { snapshot_offset } = self.place else { return None };
        snapshot_offset
    }

    /// Whether that snapshot no longer describes this file's end, because a truncation has removed
    /// it or the log has rolled.
    pub(super) fn is_snapshot_outdated(&self) -> bool {
        let Some(offset) = self.snapshot_offset() else { return false };
        let names = self.store().list(parent_of(&self.path)).unwrap_or_default();
        let files = || names.iter().filter_map(|name| FileName::parse(name.to_str()?));
        let live = |extension| {
            files().filter(move |it| (it.extension, it.stage) == (extension, Stage::Live))
        };
        live(name::LOG).any(|file| file.offset > self.base())
            || !live(name::PRODUCER_SNAPSHOT).any(|file| file.offset == offset)
    }

    /// Returns the path of the index with this extension, whether or not it exists.
    pub(crate) fn index_path(&self, extension: &str) -> Option<PathBuf> {
        if let Some(remote) = self.remote() {
            // A remote segment's own snapshot is of its end, but a local segment's is of its start.
            return match extension {
                name::PRODUCER_SNAPSHOT => remote.start_snapshot.clone(),
                _ => Some(remote.store.side_file(&self.path, extension)),
            };
        }
        let text = self.path.file_name()?.to_str()?;
        let file = FileName::parse(text).filter(|_| self.base_offset.is_some())?;
        let (stem, _) = text.split_once('.')?;
        let stage = match file.stage {
            Stage::Live => "",
            Stage::Cleaned => ".cleaned",
            Stage::Swap => ".swap",
            Stage::Deleted => ".deleted",
        };
        Some(self.path.with_file_name(format!("{stem}.{extension}{stage}")))
    }

    pub(crate) fn index<E: Slot>(&self, extension: &str) -> Result<Option<IndexFile<E>>, Error> {
        let open = |path| IndexFile::open(self.store(), path, self.base());
        self.index_path(extension).map_or(Ok(None), open)
    }

    /// Opens an index, and treats an unreadable one as missing.
    pub(crate) fn index_if_readable<E: Slot>(&self, extension: &str) -> Option<IndexFile<E>> {
        self.index(extension).ok().flatten()
    }
}
