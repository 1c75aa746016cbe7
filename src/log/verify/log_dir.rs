//! Verifies a log directory's own files, and the names of its subdirectories.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use std::path::PathBuf;

use super::broker_dir::BrokerDir;
use super::report::{Report, Summary};
use super::segment_forecast::REUSES_OFFSETS;
use super::side_files::check_metadata_snapshot;
use super::text::{self, Format};
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind, LostOffsets};
use crate::log::files::name::{self, PartitionName, PartitionState};
use crate::log::files::{CheckpointKind, MetaProperties, OffsetCheckpoint};
use crate::log::forecast::BrokerOutcome::Halts;
use crate::log::options::ReadOptions;
use crate::log::partition::{LogDir, PartitionDir};
use crate::log::store::FileKind;

impl LogDir {
    /// Checks `meta.properties`, `bootstrap.checkpoint` and the offset checkpoints, and passes each
    /// fault to `report`. Skipped directories are reported as notes.
    ///
    /// A directory with a `meta.properties` file or a metadata log is a broker's. There, this also
    /// reports subdirectories that would stop the broker from starting.
    pub fn verify_side_files(&self, options: ReadOptions, report: impl FnMut(Fault)) -> Summary {
        Report::collect(report, |report| {
            let broker = BrokerDir::at(self.store(), self.path());
            let with_halt_forecast = |error: Error| {
                let forecast = Halts.because("it cannot parse the file");
                let applies = error.is_damage() && broker.is_some();
                error.into_fault().with_forecast(applies.then_some(forecast))
            };
            match self.meta_properties() {
                Ok(identity) => self.check_identity(broker, identity, report),
                Err(error) => report.fault(with_halt_forecast(error)),
            }
            let bootstrap = self.path().join(name::BOOTSTRAP);
            if let Err(error) = check_metadata_snapshot(&self.shared_store(), &bootstrap, options) {
                report.fault(with_halt_forecast(error));
            }
            let read = |kind: CheckpointKind| {
                let (path, format) = (self.path().join(kind.file_name()), Format::Checkpoint(3));
                Some((kind, text::check(self.store(), &path, format, || broker, report)?))
            };
            let checkpoints: Vec<_> = CheckpointKind::ALL.into_iter().filter_map(read).collect();
            for dir in self.current_partitions() {
                check_end(dir, &checkpoints, broker).into_iter().for_each(|it| report.fault(it));
            }
            match broker {
                Some(_) => self.check_folders(report),
                None => self.report_ignored(report),
            }
        })
    }

    fn check_identity(
        &self,
        broker: Option<BrokerDir<'_>>,
        identity: Option<MetaProperties>,
        report: &mut Report<'_>,
    ) {
        // Sixteen bytes in base64, which Java also takes with padding.
        let is_uuid = |id: &str| {
            let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
            let id = id.strip_suffix("==").unwrap_or(id);
            id.len() == 22 && id.bytes().all(is_base64)
        };
        let problem = match &identity {
            // A broker that uses ZooKeeper writes the file itself.
            None if !broker.is_some_and(BrokerDir::has_metadata_log) => return,
            None => "there is no such file, though the directory holds a metadata log",
            Some(it) if it.node_id().is_none() => "the file names no node",
            Some(it) if !it.directory_id().is_none_or(is_uuid) => {
                "`directory.id` is not 22 characters of base64"
            }
            Some(_) => return,
        };
        let path = self.path().join(name::META_PROPERTIES);
        report.fault(Fault::new(FaultKind::DiskIdentity, &path, problem));
    }

    /// A broker loads every subdirectory as a partition, even those that it is about to delete.
    fn check_folders(&self, report: &mut Report<'_>) {
        let misnamed = report.ok(self.misnamed_folders()).unwrap_or_default();
        for path in &misnamed {
            let message = "the directory is not named `topic-partition`";
            report.fault(Fault::new(FaultKind::Misnamed, path, message));
        }
        for fault in self.skipped().filter(|fault| !misnamed.contains(fault.path())) {
            let forecast = Halts.because("it loads every directory here as a partition");
            let is_folder = fault.kind() == FaultKind::Incomplete;
            report.fault(fault.with_forecast(is_folder.then_some(forecast)));
        }
        for partition in self.non_current_partitions().filter_map(|dir| dir.open().ok()) {
            // A running broker may be removing the files.
            let damage = |fault: Fault| {
                if fault.kind().is_damage() {
                    report.fault(fault);
                }
            };
            Report::collect(damage, |report| partition.check_what_a_broker_parses(report));
        }
    }

    fn misnamed_folders(&self) -> Result<BTreeSet<PathBuf>, Error> {
        let is_accepted = |name: &str| match PartitionName::parse(name) {
            Some(it) => it.state() == PartitionState::Current || !name.contains(' '),
            // An unfinished copy is reported separately, as `incomplete`.
            None => name == name::REMOTE_INDEX_CACHE || name.ends_with(name::INCOMPLETE),
        };
        let names = self.store().sorted_names(self.path())?.into_iter();
        let others = names.filter(|name| !is_accepted(&name.to_string_lossy()));
        let is_folder = |path: &PathBuf| self.store().kind(path) == Some(FileKind::Directory);
        Ok(others.map(|name| self.path().join(name)).filter(is_folder).collect())
    }

    /// Reports the directories that are not read.
    pub(crate) fn report_ignored(&self, report: &mut Report<'_>) {
        self.skipped().for_each(|fault| report.fault(fault));
    }

    fn skipped(&self) -> impl Iterator<Item = Fault> {
        self.ignored.iter().cloned().chain(self.non_current_partitions().map(|dir| {
            let (name, state) = (dir.name(), dir.name().state());
            let message = format_args!("a {state} copy of {name}; give its own path to read it");
            Fault::new(FaultKind::Ignored, dir.path(), message)
        }))
    }

    fn non_current_partitions(&self) -> impl Iterator<Item = &PartitionDir> {
        self.partitions().iter().filter(|dir| dir.name().state() != PartitionState::Current)
    }
}

/// Compares the end of a log with its offsets in the checkpoints.
fn check_end(
    dir: &PartitionDir,
    checkpoints: &[(CheckpointKind, OffsetCheckpoint)],
    broker: Option<BrokerDir<'_>>,
) -> Option<Fault> {
    let (topic, number) = (dir.name().topic(), dir.name().partition());
    let offsets = checkpoints.iter().filter_map(|(kind, checkpoint)| {
        Some((checkpoint.get(topic, number).filter(|&offset| offset > 0)?, *kind))
    });
    let highest = offsets.clone().max_by_key(|&(offset, kind)| (offset, kind.file_name()))?;
    let partition = dir.open().ok()?;
    let end = partition.end_offset().ok().filter(|&end| end < highest.0)?;
    let beyond = |wanted| offsets.clone().find(|&(offset, kind)| kind == wanted && offset > end);
    let fault = |fault_kind, (offset, kind): (i64, CheckpointKind)| {
        let file = kind.file_name();
        let message = format_args!("the log ends at offset {end}, but `{file}` has {offset}");
        Fault::new(fault_kind, dir.path(), message)
    };
    let Some(broker) = broker else { return Some(fault(FaultKind::BehindCheckpoint, highest)) };
    if let Some(start) = beyond(CheckpointKind::LogStart) {
        let is_empty = partition.segments().iter().all(|it| it.size().is_ok_and(|size| size == 0));
        let kind = if is_empty { FaultKind::BehindCheckpoint } else { FaultKind::LogStart };
        return Some(fault(kind, start));
    }
    // If the partition has its own evidence of the loss, it has already reported it.
    let is_known = partition.missing_segments().next().is_some()
        || partition.producer_snapshots().last().is_some_and(|it| it.end_offset() > end);
    // A checkpoint is exact only after a clean shutdown. Otherwise a follower may have truncated
    // since.
    Some(match beyond(CheckpointKind::RecoveryPoint) {
        Some(flushed) if broker.was_stopped_cleanly() && !is_known => {
            let lost = LostOffsets::new(end, Some(flushed.0 - 1));
            fault(FaultKind::MissingRecords, flushed)
                .with_lost_offsets(lost)
                .with_forecast(REUSES_OFFSETS)
        }
        _ => fault(FaultKind::BehindCheckpoint, highest),
    })
}
