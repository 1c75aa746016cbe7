//! Notes for the operator who replaces the original with the copy.

use alloc::vec::Vec;
use std::io::ErrorKind;
use std::path::Path;

use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name::{self, PartitionName};
use crate::log::partition::Partition;
use crate::log::repair::Identity;
use crate::log::store::parent_of;
use crate::log::verify::BrokerDir;

/// Returns notes about what the rewrite does not change. `new_end` is set if the tail was cut.
pub(super) fn about_unchanged_data(
    partition: &Partition,
    identity: &Identity,
    new_end: Option<i64>,
) -> Vec<Fault> {
    let (mut notes, path) = (partition.ignored().to_vec(), partition.path());
    if identity.has_remote_data {
        let message =
            "the partition seems to have segments in remote storage, which stay as they are";
        notes.push(Fault::new(FaultKind::Ignored, path, message));
    }
    if new_end.is_some() && partition.context().checkpointed_end() > new_end {
        let message = "the log directory's checkpoints have the old end, so with the copy in \
                       place `verify` reports the cut offsets as lost until the broker has started";
        notes.push(Fault::new(FaultKind::BehindCheckpoint, path, message));
    }
    notes
}

pub(super) fn about_replacing_original(partition: &Partition, out: &Path) -> Vec<Fault> {
    let (store, mut notes) = (partition.store(), Vec::new());
    let mut note = |path: &Path, message| notes.push(Fault::new(FaultKind::Ignored, path, message));
    if !partition.is_directory() && partition.whole().is_directory() {
        note(
            partition.path(),
            "the copy ignores the partition's other files, so a broker must not get it; \
             for that, rewrite the directory",
        );
    }
    if has_running_broker(partition) {
        note(
            partition.path(),
            "a running broker holds this log directory, and what it writes from now on is not in \
             the copy; stop it and rewrite again before you put a copy in place",
        );
    }
    let is_misnamed = PartitionName::parse(&store.base_name(out)).is_none();
    if is_misnamed && BrokerDir::at(store, parent_of(&store.named_path(out))).is_some() {
        note(
            out,
            "a broker halts on this name in its log directory; move the copy before one starts",
        );
    }
    notes
}

fn has_running_broker(partition: &Partition) -> bool {
    let store = partition.store();
    let lock = parent_of(&store.named_path(partition.whole().path())).join(name::LOCK);
    // Locking would create the file.
    !store.is_absent(&lock)
        && store.lock_out_broker(&lock).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}
