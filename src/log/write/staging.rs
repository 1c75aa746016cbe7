//! Creates a directory atomically.

use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::log::error::{Error, IoContext};
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name;
use crate::log::partition::incomplete;
use crate::log::store::{FileKind, Store, local, may_have_broker, parent_of};

/// A temporary directory whose contents move to a target directory all together or not at all. If
/// it is dropped before [`finish`](Self::finish), it is removed.
///
/// Its name ends in `.incomplete`. Its location depends on the target:
///
/// - If the target does not exist, it is beside the target, and is renamed.
/// - If the target is an empty directory, which may be a mount point, it is inside the target. Its
///   contents are moved up, and it is removed last.
/// - If the target is a new directory in a broker's log directory, it is inside a directory that
///   ends in `-delete`, which a starting broker removes. Any name that is not a partition's would
///   stop the broker from starting.
///
/// Use it to make several partitions appear together:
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
    store: Arc<dyn Store>,
    path: PathBuf,
    target: PathBuf,
    is_within: bool,
    /// The directory to remove on drop: the staging directory, or the `-delete` directory around
    /// it.
    outermost: Option<PathBuf>,
}

impl Staging {
    /// Creates a staging directory for `target`, which must be empty or not yet exist.
    pub fn create(target: impl AsRef<Path>) -> Result<Self, Error> {
        Self::create_in(local(), target)
    }

    /// Like [`create`](Self::create), in any store.
    pub fn create_in(store: Arc<dyn Store>, target: impl AsRef<Path>) -> Result<Self, Error> {
        // Nothing can be renamed to a path that ends in `/.`.
        let target: PathBuf = target.as_ref().components().collect();
        let is_within = match store.sorted_names(&target) {
            // `is_absent` is false for a broken link, which would block the rename.
            Err(error) if error.is_missing() && store.is_absent(&target) => false,
            Err(error) => return Err(error),
            Ok(names) if names.iter().any(|name| name == name::INCOMPLETE) => {
                return Err(incomplete(&target).into());
            }
            Ok(names) if names.iter().all(|name| name == "lost+found") => true,
            Ok(_) => {
                let reason = "the directory is not empty, and nothing is ever overwritten";
                return Err(Fault::new(FaultKind::Io, &target, reason).into());
            }
        };
        let (outermost, path) = if is_within {
            (target.join(name::INCOMPLETE), target.join(name::INCOMPLETE))
        } else {
            create_dirs(&*store, parent_of(&target)).in_file(&target)?;
            paths_beside(&*store, &target)
        };
        store.create_dir(&outermost).in_file(&target)?;
        let staging = Self { store, path, target, is_within, outermost: Some(outermost) };
        create_dirs(&*staging.store, &staging.path).in_file(&staging.target)?;
        Ok(staging)
    }

    /// Returns the directory to write the contents into.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn target(&self) -> &Path {
        &self.target
    }

    /// Moves everything into place, and makes that durable. The files must have been synced.
    pub fn finish(mut self) -> Result<(), Error> {
        let Self { store, path, target, is_within, outermost } = &mut self;
        let sync = |dir: &Path| store.sync_dir(dir).in_file(dir);
        sync(path)?;
        if !*is_within {
            // This fails if another process has filled the target meanwhile.
            store.rename(path, target).in_file(target)?;
            return sync(parent_of(target));
        }
        // From here on, keep `.incomplete` after a failure, since only some files will be in place.
        *outermost = None;
        for name in store.sorted_names(path)? {
            let to = target.join(&name);
            if !store.is_absent(&to) {
                return Err(io::Error::from(io::ErrorKind::AlreadyExists)).in_file(&to);
            }
            store.rename(&path.join(&name), &to).in_file(&to)?;
        }
        sync(target)?;
        store.remove_all(path).in_file(path)?;
        sync(target)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if let Some(path) = &self.outermost {
            // If this fails, the name still marks the directory as incomplete.
            let _ = self.store.remove_all(path);
        }
    }
}

/// Returns the directory to create beside `target`, and the staging directory, which is the same or
/// inside it.
fn paths_beside(store: &(dyn Store + 'static), target: &Path) -> (PathBuf, PathBuf) {
    // The target's own name may already be as long as a name can be.
    let base_name = target.file_name().unwrap_or_default().to_string_lossy();
    let front: String = base_name.chars().take(48).collect();
    let nanos = store.now().duration_since(UNIX_EPOCH).unwrap_or_default().subsec_nanos();
    let unique = format!("{}-{nanos}", std::process::id());
    let name = format!("{front}.{unique}{}", name::INCOMPLETE);
    if !may_have_broker(store, parent_of(target)) {
        return (target.with_file_name(&name), target.with_file_name(name));
    }
    let wrapper = target.with_file_name(format!("{}-0.{unique}-delete", name::STAGING_TOPIC));
    (wrapper.clone(), wrapper.join(name))
}

fn create_dirs(store: &(dyn Store + 'static), dir: &Path) -> io::Result<()> {
    let is_there =
        |dir: &Path| dir.as_os_str().is_empty() || store.kind(dir) == Some(FileKind::Directory);
    let missing: alloc::vec::Vec<_> = dir.ancestors().take_while(|dir| !is_there(dir)).collect();
    // Another writer may create one meanwhile.
    let create = |dir: &&Path| {
        store.create_dir(dir).or_else(|e| if is_there(dir) { Ok(()) } else { Err(e) })?;
        store.sync_dir(parent_of(dir))
    };
    missing.iter().rev().try_for_each(create)
}
