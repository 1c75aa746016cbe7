//! Sets the owner of new files and directories.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::traits::Store;
use crate::log::files::{CheckpointKind, name};

/// Returns whether a broker uses this directory, or is about to.
pub(crate) fn may_have_broker(store: &(dyn Store + 'static), dir: &Path) -> bool {
    [name::META_PROPERTIES, name::LOCK, CheckpointKind::RecoveryPoint.file_name()]
        .iter()
        .any(|mark| !store.is_absent(&dir.join(mark)))
}

/// Creates a file. If root creates it, it is given to the directory's owner, because a broker
/// cannot load a partition with a file that it may not write.
pub(super) fn create_new(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};

        let dir = super::access::parent_of(path).metadata()?;
        if dir.uid() != 0 && file.metadata()?.uid() == 0 {
            fchown(&file, Some(dir.uid()), Some(dir.gid()))?;
        }
    }
    Ok(file)
}

/// Creates a directory. If root creates it inside a broker's log directory, it is given to the
/// parent's owner, as its files will be. Anywhere else it stays owned by root.
pub(super) fn create_dir(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, lchown};

        let parent = super::access::parent_of(path);
        let owner = parent.metadata()?;
        if owner.uid() != 0
            && path.metadata()?.uid() == 0
            && parent
                .canonicalize()?
                .ancestors()
                .any(|dir| may_have_broker(&super::LocalStore, dir))
        {
            // Root in a container may not be allowed to chown, but can still write a partition.
            let _ = lchown(path, Some(owner.uid()), Some(owner.gid()));
        }
    }
    Ok(())
}
