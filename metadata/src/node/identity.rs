//! Compares the `meta.properties` files of a node's disks.

use std::collections::HashMap;

use kafka_records::log::{Fault, FaultKind};

use super::{Disk, META_PROPERTIES};

/// Compares each disk with the first, which has the metadata log if any disk does.
pub(super) fn check(disks: &[Disk], report: &mut dyn FnMut(Fault)) {
    let Some(first) = disks.first() else { return };
    let first_path = first.dir.path().display();
    let mut directory_ids = HashMap::new();
    for disk in disks {
        let mut fault = |kind, message: String| {
            report(Fault::new(kind, &disk.path_of(META_PROPERTIES), message));
        };
        // `LogDir::verify` reports a corrupt file, and a missing one beside a metadata log.
        if !disk.has_metadata_log && disk.dir.meta_properties().is_ok_and(|it| it.is_none()) {
            let message =
                format!("there is no such file, but this disk belongs to the node at {first_path}");
            fault(FaultKind::DiskIdentity, message);
        }
        if let (Some(own), Some(wanted)) = (disk.cluster_id(), first.cluster_id())
            && own != wanted
        {
            let message = format!("the cluster is {own}, but {first_path} is of cluster {wanted}");
            fault(FaultKind::DiskIdentity, message);
        } else if let Some(id) = disk.identity.as_ref().and_then(|it| it.directory_id())
            && let Some(other) = directory_ids.insert(id, disk.dir.path())
        {
            let message = format!("{} has the directory id {id} too", other.display());
            fault(FaultKind::Duplicate, message);
        }
    }
}
