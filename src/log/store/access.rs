//! Helper methods on a store, with errors that include the path.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::traits::{FileKind, ReadAt, Store};
use crate::log::error::{Error, IoContext, unless_missing};
use crate::log::fault::{Fault, FaultKind};

const CHUNK_SIZE: usize = 64 << 10;

impl dyn Store {
    /// Returns the kind of file at `path`, or `None` on any error.
    pub(crate) fn kind(&self, path: &Path) -> Option<FileKind> {
        self.info(path).ok().map(|info| info.kind)
    }

    /// Returns whether there is certainly nothing at `path`, not even a broken link.
    pub(crate) fn is_absent(&self, path: &Path) -> bool {
        self.info(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    pub(crate) fn sorted_names(&self, dir: &Path) -> Result<Vec<OsString>, Error> {
        let mut names = self.list(dir).in_file(dir)?;
        names.sort_unstable();
        Ok(names)
    }

    /// Returns `path`, canonicalized if it has no file name, as with `.` or `a/..`.
    pub(crate) fn named_path(&self, path: &Path) -> PathBuf {
        let resolved = path.file_name().is_none().then(|| self.canonicalize(path).ok());
        resolved.flatten().unwrap_or_else(|| path.into())
    }

    /// Returns the last component of [`named_path`](Self::named_path).
    pub(crate) fn base_name(&self, path: &Path) -> String {
        self.named_path(path).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Opens a file that was found, not named by the user. A pipe is an error, since opening it
    /// could block forever. A broken link is an error other than `NotFound`.
    pub(crate) fn open_file(&self, path: &Path) -> Result<Box<dyn ReadAt>, Error> {
        let problem = match self.info(path).in_file(path)?.kind {
            FileKind::File => return self.open(path).in_file(path),
            FileKind::Directory => "this is a directory, not a file",
            FileKind::Pipe => "this is a pipe or a device, not a file",
            FileKind::BrokenLink => "the symbolic link is broken or forms a loop",
        };
        Err(io::Error::other(problem)).in_file(path)
    }

    /// Reads a whole file of at most `limit` bytes.
    pub(crate) fn read_file(&self, path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
        read_whole(self.open_file(path)?, path, limit)
    }

    /// Creates and syncs a file.
    pub(crate) fn write_file(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let mut file = self.create(path).in_file(path)?;
        file.write_all(bytes).and_then(|()| file.sync()).in_file(path)
    }

    /// Replaces `path` atomically, by writing `draft` and renaming it. The caller must sync the
    /// directory to make that durable.
    pub(crate) fn replace_file(
        &self,
        path: &Path,
        draft: &Path,
        bytes: &[u8],
    ) -> Result<(), Error> {
        self.remove_if_there(draft)?;
        self.write_file(draft, bytes)?;
        self.rename(draft, path).in_file(path)
    }

    pub(crate) fn remove_if_there(&self, path: &Path) -> Result<(), Error> {
        unless_missing(self.remove_all(path).in_file(path)).map(drop)
    }

    /// Copies a file into `dir` and syncs the copy. Does nothing if the file does not exist.
    pub(crate) fn copy_into(&self, dir: &Path, from: &Path) -> Result<(), Error> {
        let Some(source) = unless_missing(self.open_file(from))? else { return Ok(()) };
        self.save_into(dir, source, from).map(drop)
    }

    /// Copies an open file or pipe into `dir`, syncs the copy and returns its path.
    pub(crate) fn save_into(
        &self,
        dir: &Path,
        source: Box<dyn ReadAt>,
        from: &Path,
    ) -> Result<PathBuf, Error> {
        let to = dir.join(from.file_name().unwrap_or_default());
        let mut file = self.create(&to).in_file(&to)?;
        for_each_chunk(source, from, |chunk| file.write_all(chunk).in_file(&to))?;
        file.sync().in_file(&to).map(|()| to)
    }
}

pub(super) fn read_whole(file: Box<dyn ReadAt>, path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    check_size(file.info().in_file(path)?.size, path, limit)?;
    let mut bytes = Vec::new();
    for_each_chunk(file, path, |chunk| {
        bytes.extend_from_slice(chunk);
        check_size(bytes.len() as u64, path, limit)
    })?;
    Ok(bytes)
}

pub(super) fn check_size(size: u64, path: &Path, limit: u64) -> Result<(), Error> {
    if size <= limit {
        return Ok(());
    }
    let message = format!("the file is larger than {} MiB, the limit for its kind", limit >> 20);
    Err(Fault::new(FaultKind::Limit, path, message).into())
}

fn for_each_chunk(
    mut file: Box<dyn ReadAt>,
    path: &Path,
    mut take: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<(), Error> {
    let size = file.info().in_file(path)?.size;
    let mut chunk = alloc::vec![0; size.clamp(512, CHUNK_SIZE as u64) as usize];
    let mut position = 0;
    loop {
        match file.read_at(position, &mut chunk) {
            Ok(0) => return Ok(()),
            Ok(read) => {
                take(chunk.get(..read).unwrap_or(&chunk))?;
                position += read as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error).in_file(path),
        }
    }
}

/// Returns the directory that contains `path`.
pub(crate) fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
