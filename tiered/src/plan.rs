//! Which offsets of a partition are read from which object.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use kafka_records::log::{
    Error, Fault, FaultKind, Partition, PartitionMetadata, PartitionName, RemoteLog, RemoteSegment,
    RemoteStore,
};
use serde::{Deserialize, Serialize};

use crate::fetch;
use crate::store::{Backend, BucketStore, Object};

pub(crate) const SIDE_FILE_LIMIT: u64 = 256 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) dir: PathBuf,
    /// In offset order, with no overlap.
    pub(crate) objects: Arc<[Object]>,
    pub(crate) gaps: Vec<Gap>,
}

/// Offsets that cannot be read, with their fault in a serializable form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Gap {
    pub(crate) offsets: Range<i64>,
    kind: String,
    path: PathBuf,
    message: String,
}

impl Gap {
    const KINDS: [FaultKind; 4] =
        [FaultKind::MissingRecords, FaultKind::Manifest, FaultKind::Limit, FaultKind::Foreign];

    pub(crate) fn new(offsets: Range<i64>, fault: &Fault) -> Self {
        let other =
            if fault.kind().is_damage() { FaultKind::MissingRecords } else { FaultKind::Refused };
        let kind = Self::KINDS.into_iter().find(|&kind| kind == fault.kind()).unwrap_or(other);
        let (kind, path) = (kind.name().into(), fault.path().into());
        Self { offsets, kind, path, message: fault.message().into() }
    }

    fn fault(&self) -> Fault {
        let kind = Self::KINDS.into_iter().find(|kind| kind.name() == self.kind);
        Fault::new(kind.unwrap_or(FaultKind::Refused), &self.path, &self.message)
    }
}

impl Plan {
    pub(crate) fn of_one(object: Object) -> Self {
        let dir = object.path.parent().map(PathBuf::from).unwrap_or_default();
        Self { dir, objects: [object].into(), gaps: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.gaps.is_empty()
    }

    fn store(&self, backend: &Arc<Backend>) -> Arc<dyn RemoteStore> {
        Arc::new(BucketStore { backend: backend.clone(), objects: self.objects.clone() })
    }

    /// Returns the path and contents of a file that was uploaded with `object`.
    pub(crate) fn side_file(
        &self,
        backend: &Arc<Backend>,
        object: &Object,
        extension: &str,
    ) -> (PathBuf, Result<Vec<u8>, Error>) {
        let store = self.store(backend);
        let path = store.side_file(&object.path, extension);
        let bytes = fetch::whole_file(&*store, &path, SIDE_FILE_LIMIT);
        (path, bytes)
    }

    pub(crate) fn partition(
        &self,
        backend: &Arc<Backend>,
        (name, topic_id): (Option<&PartitionName>, Option<&str>),
        disk: Option<&Partition>,
    ) -> Result<Partition, Error> {
        let mut log = RemoteLog::new(self.store(backend), self.dir.clone());
        let text = topic_id.map(|id| format!("version: 0\ntopic_id: {id}"));
        log.metadata = text.and_then(|text| PartitionMetadata::parse(text.as_bytes()).ok());
        log.name = name.cloned();
        log.segments.extend(self.objects.iter().map(|object| {
            let mut segment = RemoteSegment::new(object.path.clone(), object.offsets.clone());
            (segment.end_offset, segment.max_timestamp) = (object.end, object.max_timestamp);
            segment.has_snapshot = object.has_snapshot;
            segment
        }));
        for gap in &self.gaps {
            log.add_gap(gap.offsets.clone(), gap.fault());
        }
        Partition::remote(log, disk)
    }
}
