//! Making a directory appear whole or not at all.

use alloc::format;
use alloc::vec::Vec;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::log::directory::incomplete;
use crate::log::error::{IoContext, unless_missing};
use crate::log::{Error, Fault, FaultKind, name};

/// A directory whose name marks it as incomplete, until its contents move to their target.
///
/// For a new target it stands beside that, and is renamed. An empty target that exists may be a
/// mount point, so it stands within, and goes last. Dropped unfinished, it is removed.
///
/// With one, several partitions appear together or not at all:
///
/// ```
/// use kafka_records::log::{PartitionWriter, Staging, WriteOptions};
///
/// # let scratch = tempfile::tempdir()?;
/// let log_dir = scratch.path().join("logs");
/// let staging = Staging::create(&log_dir)?;
/// for name in ["orders-0", "orders-1"] {
///     PartitionWriter::create(staging.path().join(name), WriteOptions::new())?.finish()?;
/// }
/// assert!(!log_dir.exists());
/// staging.finish()?;
/// assert!(log_dir.join("orders-1").is_dir());
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Debug)]
pub struct Staging {
    path: PathBuf,
    target: PathBuf,
    is_within: bool,
}

impl Staging {
    /// Starts the contents of `target`, which must be empty or not yet exist.
    pub fn create(target: impl AsRef<Path>) -> Result<Self, Error> {
        // Nothing can be renamed to a path that ends in `/.`.
        let target: &Path = &target.as_ref().components().collect::<PathBuf>();
        let is_within = match names_in(target) {
            // A link that leads nowhere is in the way.
            Err(error) if error.is_missing() && !target.is_symlink() => false,
            Err(error) => return Err(error),
            Ok(names) if names.iter().any(|name| name == name::INCOMPLETE) => {
                return Err(incomplete(target).into());
            }
            Ok(names) if names.iter().all(|name| name == "lost+found") => true,
            Ok(_) => {
                let reason = "the directory is not empty, and nothing is ever overwritten";
                return Err(Fault::new(FaultKind::Io, target, reason).into());
            }
        };
        let path = if is_within {
            target.join(name::INCOMPLETE)
        } else {
            fs::create_dir_all(parent_of(target)).in_file(target)?;
            // The target's own name may already be as long as a name can be.
            let own_name = target.file_name().unwrap_or_default().to_string_lossy();
            let front: alloc::string::String = own_name.chars().take(48).collect();
            let nanos = UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos();
            target.with_file_name(format!(
                "{front}.{}-{nanos}{}",
                std::process::id(),
                name::INCOMPLETE
            ))
        };
        fs::create_dir(&path).in_file(target)?;
        Ok(Self { path, target: target.into(), is_within })
    }

    /// Where to put the contents.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Moves everything into place, and makes that durable. The files must have been synced.
    pub fn finish(mut self) -> Result<(), Error> {
        sync_directory(&self.path)?;
        if !self.is_within {
            // This fails if something has been put there meanwhile.
            fs::rename(&self.path, &self.target).in_file(&self.target)?;
            return sync_directory(parent_of(&self.target));
        }
        // From here on the marker must outlive a failure, since part of the files are in place.
        let (path, target) = (core::mem::take(&mut self.path), &self.target);
        for name in names_in(&path)? {
            let to = target.join(&name);
            if to.symlink_metadata().is_ok() {
                return Err(io::Error::from(io::ErrorKind::AlreadyExists)).in_file(&to);
            }
            fs::rename(path.join(&name), &to).in_file(&to)?;
        }
        sync_directory(target)?;
        fs::remove_dir(&path).in_file(&path)?;
        sync_directory(target)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if !self.path.as_os_str().is_empty() {
            // If this fails, the name still says what it is.
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

/// Every name in a directory, whether or not it is text.
fn names_in(dir: &Path) -> Result<Vec<OsString>, Error> {
    let names = fs::read_dir(dir).and_then(|all| all.map(|entry| Ok(entry?.file_name())).collect());
    names.in_file(dir)
}

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(in crate::log) fn sync_directory(path: &Path) -> Result<(), Error> {
    // Only Unix can open a directory, or needs to.
    if cfg!(unix) {
        File::open(path).and_then(|directory| directory.sync_all()).in_file(path)?;
    }
    Ok(())
}

/// Creates and syncs a file.
pub(in crate::log) fn write_new(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let mut file = File::create_new(path).in_file(path)?;
    file.write_all(bytes).and_then(|()| file.sync_all()).in_file(path)
}

/// Copies and syncs a file, unless it is gone.
pub(in crate::log) fn copy_into(dir: &Path, from: &Path) -> Result<(), Error> {
    let Some(mut source) = unless_missing(File::open(from).in_file(from))? else { return Ok(()) };
    let to = dir.join(from.file_name().unwrap_or_default());
    let mut file = File::create_new(&to).in_file(&to)?;
    io::copy(&mut source, &mut file).and_then(|_| file.sync_all()).in_file(&to)
}
