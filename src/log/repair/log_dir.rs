//! Repairs every partition of a log directory.

use std::path::Path;

use super::repairer::Repairer;
use super::stage::{copy_metadata_snapshot, refusal, stage};
use crate::log::error::{Error, IoContext};
use crate::log::fault::Fault;
use crate::log::files::{CheckpointKind, name};
use crate::log::options::ReadOptions;
use crate::log::partition::LogDir;
use crate::log::store::side_file::SHORT_TEXT_LIMIT;
use crate::log::verify::{Report, Summary};

impl LogDir {
    /// [Repairs](crate::log::Partition::repair) every current partition into `out`, and copies
    /// those of the directory's own files that are valid.
    ///
    /// The clean shutdown marker is left out, so a broker that starts on the copy runs recovery.
    pub fn repair(
        &self,
        out: impl AsRef<Path>,
        options: ReadOptions,
        report: impl FnMut(Fault),
    ) -> Result<Summary, Error> {
        self.repair_with(out, options, Ok, report)
    }

    /// Like [`repair`](Self::repair), but lets `prepare` configure the [`Repairer`] of each
    /// partition.
    pub fn repair_with(
        &self,
        out: impl AsRef<Path>,
        options: ReadOptions,
        mut prepare: impl FnMut(Repairer) -> Result<Repairer, Error>,
        report: impl FnMut(Fault),
    ) -> Result<Summary, Error> {
        let store = self.shared_store();
        stage(&store, self.path(), out.as_ref(), report, |dir, report| {
            self.copy_meta_properties(dir, report)?;
            for found in self.current_partitions() {
                let target = dir.join(found.path().file_name().unwrap_or_default());
                store.create_dir(&target).in_file(&target)?;
                prepare(found.open()?.repairer(options))?.write(&target, report)?;
                store.sync_dir(&target).in_file(&target)?;
            }
            CheckpointKind::ALL
                .into_iter()
                .try_for_each(|kind| self.copy_checkpoint(kind, dir, report))?;
            self.report_ignored(report);
            copy_metadata_snapshot(&store, dir, &self.path().join(name::BOOTSTRAP), options, report)
                .map(drop)
        })
    }

    /// Copies `meta.properties`. A KRaft node cannot start without it. A ZooKeeper broker recreates
    /// it.
    fn copy_meta_properties(&self, dir: &Path, report: &mut Report<'_>) -> Result<(), Error> {
        let (store, path) = (self.store(), self.path().join(name::META_PROPERTIES));
        let is_needed = match self.meta_properties() {
            Ok(Some(meta)) => {
                return store
                    .write_file(&dir.join(name::META_PROPERTIES), meta.to_text().as_bytes());
            }
            Ok(None) => !store.is_absent(&self.path().join(name::METADATA_DIRECTORY)),
            Err(error) if error.is_damage() => {
                report.fault(error.into_fault());
                let (text, key) = (store.read_file(&path, SHORT_TEXT_LIMIT)?, b"broker.id");
                !text.windows(key.len()).any(|window| window == key)
            }
            Err(error) => return Err(error),
        };
        let reason = "a KRaft node does not start without this file; restore a valid one, with the \
            node's `node.id` and `cluster.id`, or repair the partitions one at a time";
        if is_needed { Err(refusal(&path, reason)) } else { Ok(()) }
    }

    fn copy_checkpoint(
        &self,
        kind: CheckpointKind,
        dir: &Path,
        report: &mut Report<'_>,
    ) -> Result<(), Error> {
        match self.checkpoint(kind) {
            Ok(_) if self.store().is_absent(&self.path().join(kind.file_name())) => {}
            Ok(checkpoint) => self
                .store()
                .write_file(&dir.join(kind.file_name()), checkpoint.to_text().as_bytes())?,
            Err(error) if !error.is_damage() => return Err(error),
            // A broker can rebuild the other three checkpoints.
            Err(error) if kind == CheckpointKind::LogStart => {
                report.unrepaired(
                    error
                        .fault()
                        .with_remark("without the file, deleted records may be served again"),
                );
            }
            Err(error) => report.fault(error.into_fault()),
        }
        Ok(())
    }
}
