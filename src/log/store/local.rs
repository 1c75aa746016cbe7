//! The local file system.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec::Vec;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::locks;
use super::owner::{create_dir, create_new};
use super::traits::{FileInfo, FileKind, Lock, ReadAt, Store, WritableFile};

/// The local file system as a [`Store`]. Every function that takes only a path uses it.
#[derive(Clone, Copy, Debug, Default)]
pub struct LocalStore;

pub(crate) fn local() -> Arc<dyn Store> {
    Arc::new(LocalStore)
}

impl Store for LocalStore {
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        match fs::metadata(path) {
            Ok(metadata) => Ok(describe(&metadata)),
            Err(_) if path.is_symlink() => Ok(FileInfo::new(FileKind::BrokenLink, 0)),
            Err(error) => Err(error),
        }
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(Box::new(LocalFile { file: File::open(path)?, position: Some(0) }))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn WritableFile>> {
        Ok(Box::new(create_new(path)?))
    }

    fn truncate_and_open(&self, path: &Path, size: u64) -> io::Result<Box<dyn WritableFile>> {
        let mut file = File::options().write(true).open(path)?;
        // Truncating to the same size would update the modification time, which retention may use.
        if file.metadata()?.len() != size {
            file.set_len(size)?;
        }
        file.seek(SeekFrom::Start(size))?;
        Ok(Box::new(file))
    }

    fn lock_dir(&self, path: &Path) -> io::Result<Box<dyn Lock>> {
        locks::lock_dir(path)
    }

    fn lock_out_broker(&self, path: &Path) -> io::Result<Box<dyn Lock>> {
        locks::lock_out_broker(path)
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        create_dir(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove_all(&self, path: &Path) -> io::Result<()> {
        if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        // Only Unix can open a directory, or needs to.
        if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
    }
}

#[derive(Debug)]
struct LocalFile {
    file: File,
    /// The file position, if known. Tracking it avoids seeks in a sequential read, which a pipe
    /// would reject.
    position: Option<u64>,
}

impl ReadAt for LocalFile {
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize> {
        if self.position != Some(position) {
            self.position = None;
            self.position = Some(self.file.seek(SeekFrom::Start(position))?);
        }
        self.file.read(into).inspect(|&read| self.position = Some(position + read as u64))
    }

    fn info(&self) -> io::Result<FileInfo> {
        Ok(describe(&self.file.metadata()?))
    }
}

impl WritableFile for File {
    fn sync(&mut self) -> io::Result<()> {
        self.sync_all()
    }

    fn set_modified(&mut self, time: SystemTime) -> io::Result<()> {
        File::set_modified(self, time)
    }
}

fn describe(metadata: &Metadata) -> FileInfo {
    let kind = match metadata.file_type() {
        found if found.is_dir() => FileKind::Directory,
        found if found.is_file() || is_disk(found) => FileKind::File,
        _ => FileKind::Pipe,
    };
    let (modified, identity) = (metadata.modified().ok(), identity(metadata));
    FileInfo { kind, size: metadata.len(), modified, identity }
}

#[cfg(unix)]
fn is_disk(file_type: fs::FileType) -> bool {
    std::os::unix::fs::FileTypeExt::is_block_device(&file_type)
}

#[cfg(not(unix))]
fn is_disk(_: fs::FileType) -> bool {
    false
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> Option<u128> {
    use std::os::unix::fs::MetadataExt;
    Some(u128::from(metadata.dev()) << 64 | u128::from(metadata.ino()))
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> Option<u128> {
    Some(metadata.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos())
}
