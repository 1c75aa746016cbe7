//! Checks an Aiven upload against its manifest, for faults that verifying its batches cannot find.

use std::path::Path;
use std::sync::Arc;

use kafka_records::index::TimeIndex;
use kafka_records::log::{Error, Fault, FaultKind};

use crate::plan::Plan;
use crate::store::Backend;
use crate::upload::Candidate;
use crate::{fetch, manifest, names};

impl Candidate {
    /// Adds each fault found to `faults`. Returns an error only if the store fails.
    pub(crate) fn audit(
        &self,
        backend: &Arc<Backend>,
        faults: &mut Vec<Fault>,
    ) -> Result<(), Error> {
        let Some((packing, stored_size)) = self.object.packing.zip(self.stored_size) else {
            return Ok(());
        };
        let size_of =
            |path: &Path| fetch::size(&*backend.store, path).map_err(fetch::error_at(path));
        let wrong_size = |kind, path: &Path, size, stated| {
            Fault::new(kind, path, format!("it has {size} bytes, and its manifest says {stated}"))
        };
        // A reader detects missing bytes, but never reads past the last chunk.
        let (path, size) = (&self.object.path, size_of(&self.object.path)?);
        if packing.is_compressed && size > stored_size {
            faults.push(wrong_size(FaultKind::Framing, path, size, stored_size));
        }
        let Some(layout) = packing.indexes else { return Ok(()) };
        let indexes = path.with_extension(names::INDEXES);
        let size = size_of(&indexes)?;
        if size != layout.size() {
            faults.push(wrong_size(FaultKind::OffsetIndex, &indexes, size, layout.size()));
            return Ok(());
        }
        self.lineage(backend, faults)?;

        let plan = Plan::of_one(self.object.clone());
        let times = plan.side_file(backend, &self.object, names::TIME_INDEX).1?;
        let largest = TimeIndex::new(self.object.offsets.start, times).slots().next_back();
        let times = largest.map(|entry| entry.timestamp()).zip(self.object.max_timestamp);
        if let Some((indexed, stated)) = times.filter(|(indexed, stated)| indexed > stated) {
            let problem = format!(
                "its largest timestamp is {stated}, but the time index has {indexed}; \
                 a seek by time can miss records"
            );
            faults.push(
                manifest::malformed(&path.with_extension(names::MANIFEST), problem).into_fault(),
            );
        }
        Ok(())
    }
}
