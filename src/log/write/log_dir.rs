//! The lock and the checkpoints of the log directory that contains a partition being changed.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::time::Duration;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::log::error::{Error, IoContext};
use crate::log::files::{CheckpointKind, OffsetCheckpoint, name};
use crate::log::segment::PartitionContext;
use crate::log::store::side_file::SideFile;
use crate::log::store::{Lock, Store, may_have_broker, parent_of};

/// How many times to pause while another partition's writer is updating the checkpoints.
const PAUSES: usize = 3000;
const PAUSE: Duration = Duration::from_millis(10);

/// Locks brokers and other writers out of a partition. Also returns the path by which a broker
/// knows the partition, which differs from `dir` if that is a link into a log directory.
pub(super) fn lock(
    store: &(dyn Store + 'static),
    dir: &Path,
) -> Result<(PathBuf, Vec<Box<dyn Lock>>), Error> {
    let paths = [store.named_path(dir), store.canonicalize(dir).in_file(dir)?];
    let mut known_as =
        paths.into_iter().filter(|path| may_have_broker(store, parent_of(path))).peekable();
    let path = known_as.peek().map_or(dir, PathBuf::as_path).to_path_buf();
    let mut locks = Vec::new();
    for file in known_as.map(|path| path.with_file_name(name::LOCK)) {
        locks.push(store.lock_out_broker(&file).in_file(&file)?);
    }
    locks.push(store.lock_dir(dir).in_file(dir)?);
    Ok((path, locks))
}

/// Returns the offset from which a starting broker would recover the partition, or `None` if it
/// would not recover it.
pub(super) fn recovery_point(context: &PartitionContext) -> Result<Option<i64>, Error> {
    let Some(dir) = context.checkpoints.as_ref().map(|it| it.dir()) else { return Ok(None) };
    if !may_have_broker(&*context.store, dir)
        || !context.store.is_absent(&dir.join(name::CLEAN_SHUTDOWN))
    {
        return Ok(None);
    }
    Ok(Some(context.look_up(CheckpointKind::RecoveryPoint)?.flatten().unwrap_or(0)))
}

/// Lowers the partition's checkpoints to `end` before a truncation. Otherwise a broker would treat
/// the next records written there as already flushed, replicated and compacted.
pub(super) fn lower_checkpoints(context: &PartitionContext, end: i64) -> Result<(), Error> {
    let mut kinds = Vec::new();
    for kind in CheckpointKind::ALL {
        kinds.extend(context.look_up(kind)?.flatten().map(|_| kind));
    }
    let (Some(name), Some(checkpoints), [_, ..]) =
        (&context.name, &context.checkpoints, &kinds[..])
    else {
        return Ok(());
    };
    let (store, dir) = (&*context.store, checkpoints.dir());
    let _lock = wait_for_lock(store, dir).in_file(dir)?;
    for kind in kinds {
        let path = dir.join(kind.file_name());
        let mut checkpoint = OffsetCheckpoint::read_in(store, &path)?.unwrap_or_default();
        if checkpoint.get(name.topic(), name.partition()) > Some(end) {
            checkpoint.set(name.topic(), name.partition(), end);
            replace_text(store, &path, &checkpoint.to_text())?;
        }
    }
    store.sync_dir(dir).in_file(dir)
}

/// Replaces a text file by renaming a `.tmp` file, as Kafka does.
pub(super) fn replace_text(
    store: &(dyn Store + 'static),
    path: &Path,
    text: &str,
) -> Result<(), Error> {
    let mut draft = path.as_os_str().to_os_string();
    draft.push(".tmp");
    store.replace_file(path, draft.as_ref(), text.as_bytes())
}

fn wait_for_lock(store: &dyn Store, dir: &Path) -> io::Result<Box<dyn Lock>> {
    for _ in 0..PAUSES {
        match store.lock_dir(dir) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => store.sleep(PAUSE),
            result => return result,
        }
    }
    store.lock_dir(dir)
}
