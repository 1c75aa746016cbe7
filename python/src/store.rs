//! A scan's store. It combines the local disk and any remote file systems, so that one log can span
//! them.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kafka_records::log::{FileInfo, LocalStore, ReadAt, Store};
use pyo3::prelude::*;

use crate::cancellation::Cancellation;
use crate::remote::Remote;

#[derive(Debug)]
pub(crate) struct Files {
    remotes: Vec<Remote>,
    cancellation: Arc<Cancellation>,
}

impl Files {
    pub(crate) fn new(
        mounts: &[Bound<'_, PyAny>],
        cancellation: &Arc<Cancellation>,
    ) -> PyResult<Arc<Self>> {
        let remotes = mounts.iter().map(|mount| Remote::new(mount, cancellation.clone()));
        Ok(Arc::new(Self {
            remotes: remotes.collect::<PyResult<_>>()?,
            cancellation: cancellation.clone(),
        }))
    }

    fn store_of(&self, path: &Path) -> io::Result<&dyn Store> {
        self.cancellation.check()?;
        let remote = self.remotes.iter().find(|remote| path.starts_with(&remote.root));
        Ok(remote.map_or(&LocalStore, |remote| remote))
    }
}

impl Store for Files {
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        self.store_of(dir)?.list(dir)
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        self.store_of(path)?.info(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        let file = self.store_of(path)?.open(path)?;
        Ok(Box::new(CancellableFile { file, cancellation: self.cancellation.clone() }))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.store_of(path)?.canonicalize(path)
    }
}

#[derive(Debug)]
struct CancellableFile {
    file: Box<dyn ReadAt>,
    cancellation: Arc<Cancellation>,
}

impl ReadAt for CancellableFile {
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize> {
        self.cancellation.check()?;
        self.file.read_at(position, into)
    }

    fn info(&self) -> io::Result<FileInfo> {
        self.file.info()
    }
}
