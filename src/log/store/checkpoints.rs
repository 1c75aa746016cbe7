//! The offset checkpoints of a log directory, shared by its partitions.

use alloc::sync::Arc;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::side_file::SideFile;
use super::traits::{FileInfo, Store};
use crate::log::error::{Error, IoContext, unless_missing};
use crate::log::fault::Fault;
use crate::log::files::{CheckpointKind, OffsetCheckpoint};

type Parsed = Result<Option<Arc<OffsetCheckpoint>>, Fault>;

/// A cache of parsed checkpoint files. Each file has a line per partition, so parsing it once per
/// partition would take quadratic time. A file is parsed again only after it changes.
#[derive(Debug)]
pub(crate) struct Checkpoints {
    pub(crate) store: Arc<dyn Store>,
    dir: PathBuf,
    parsed: Mutex<HashMap<CheckpointKind, (FileInfo, Parsed)>>,
}

impl Checkpoints {
    pub(crate) fn new(store: Arc<dyn Store>, dir: &Path) -> Arc<Self> {
        Arc::new(Self { store, dir: dir.into(), parsed: Mutex::default() })
    }

    /// Returns the log directory.
    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Returns the checkpoint of this kind, if the file exists.
    pub(crate) fn get(&self, kind: CheckpointKind) -> Result<Option<Arc<OffsetCheckpoint>>, Error> {
        let path = self.dir.join(kind.file_name());
        let Some(info) = unless_missing(self.store.info(&path).in_file(&path))? else {
            return Ok(None);
        };
        let mut cache = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, parsed)) = cache.get(&kind).filter(|(seen, _)| *seen == info) {
            return Ok(parsed.clone()?);
        }
        let parsed = match OffsetCheckpoint::read_in(&*self.store, &path) {
            Ok(checkpoint) => Ok(checkpoint.map(Arc::new)),
            Err(error) if error.is_damage() => Err(error.into_fault()),
            Err(error) => return Err(error),
        };
        cache.insert(kind, (info, parsed.clone()));
        Ok(parsed?)
    }
}
