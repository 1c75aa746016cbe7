//! The files of a partition that are not segments or their indexes.

use alloc::sync::Arc;
use std::path::Path;

use super::broker_dir::BrokerDir;
use super::contents::Contents;
use super::report::{Report, Summary};
use super::segment_forecast::predict_for_missing_segment;
use super::text::{self, Format};
use crate::ControlType;
use crate::log::error::{Error, unless_missing};
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name;
use crate::log::files::{LeaderEpochs, PartitionMetadata};
use crate::log::forecast::BrokerOutcome::{Halts, ServesCorrectly};
use crate::log::forecast::Forecast;
use crate::log::options::ReadOptions;
use crate::log::partition::Partition;
use crate::log::segment::Segment;
use crate::log::store::{FileKind, Store};

impl Partition {
    /// Checks the snapshots, `leader-epoch-checkpoint`, `partition.metadata` and `quorum-state`,
    /// and passes each fault to `report`. It also reports missing segments, file names that would
    /// stop a broker from starting, and skipped files.
    ///
    /// For `quorum-state`, it checks only that the file is one line with a JSON object that has a
    /// `data_version`. That detects an empty, zeroed or truncated file, but not a wrong field.
    pub fn verify_side_files(&self, options: ReadOptions, report: impl FnMut(Fault)) -> Summary {
        Report::collect(report, |report| {
            let last = self.segments().last().map(Segment::path);
            for fault in self.missing_segments() {
                let is_last = Some(fault.path()) > last;
                let forecast = predict_for_missing_segment(self.context().is_metadata(), is_last);
                report.fault(self.add_forecast(fault.clone(), forecast));
            }
            self.check_producers(options, report);
            self.check_metadata_files(options, report);
            report.ok(self.check_lone_snapshot(options));
            self.check_what_a_broker_parses(report);
            self.missing_topic_id().into_iter().for_each(|fault| report.fault(fault));
            for fault in self.ignored().iter().filter(|fault| !self.is_misnamed(fault.path())) {
                report.fault(fault.clone());
            }
        })
    }

    /// Checks the files that a broker reads even in a directory that it is about to delete.
    pub(super) fn check_what_a_broker_parses(&self, report: &mut Report<'_>) {
        if !self.is_directory() {
            return;
        }
        let (store, broker) = (self.store(), || BrokerDir::above(self.context()));
        let path = self.path().join(name::LEADER_EPOCHS);
        text::check::<LeaderEpochs>(store, &path, Format::Checkpoint(2), broker, report);
        let path = self.path().join(name::PARTITION_METADATA);
        text::check::<PartitionMetadata>(store, &path, Format::PartitionMetadata, broker, report);
        for path in self.unnumbered().iter().filter(|path| self.is_misnamed(path)) {
            let message =
                "the name has a segment file's extension, but does not start with an offset";
            report.fault(Fault::new(FaultKind::Misnamed, path, message));
        }
    }

    /// An empty log is not reported: a broker writes the id only just before the first record, and
    /// has nothing to lose.
    fn missing_topic_id(&self) -> Option<Fault> {
        let is_stray = self.is_directory()
            && !self.context().is_metadata()
            && self.store().is_absent(&self.path().join(name::PARTITION_METADATA))
            && self.segments().iter().any(|segment| segment.size().is_ok_and(|size| size > 0))
            && BrokerDir::serving(self.context()).is_some_and(BrokerDir::is_kraft)
            // A running broker may just have renamed the directory.
            && !self.store().is_absent(self.path());
        let message = "there is no `partition.metadata` with the topic's id";
        is_stray.then(|| Fault::new(FaultKind::Stray, self.path(), message))
    }

    fn is_misnamed(&self, path: &Path) -> bool {
        self.unnumbered().binary_search_by(|it| it.as_path().cmp(path)).is_ok()
            && self.store().kind(path) == Some(FileKind::File)
            && BrokerDir::above(self.context()).is_some()
    }

    /// Checks the files that only KRaft's metadata log has.
    fn check_metadata_files(&self, options: ReadOptions, report: &mut Report<'_>) {
        let mut check = |result: Result<(), Error>, forecast| {
            if let Err(error) = result {
                report.fault(self.add_forecast(error.into_fault(), forecast));
            }
        };
        for file in self.metadata_snapshots() {
            let forecast = match self.metadata_snapshots().last() == Some(file) {
                true => Halts.because("it loads the newest snapshot, and tries no other"),
                false => ServesCorrectly.because("it loads only the newest snapshot"),
            };
            let result = check_metadata_snapshot(&self.context().store, file.path(), options);
            check(result.map(drop), forecast);
        }
        check(
            self.check_metadata_start(),
            Halts.because("it has no snapshot to replay the log from"),
        );
        check(self.quorum_state().map(drop), Halts.because("it cannot parse the file"));
    }

    fn add_forecast(&self, fault: Fault, forecast: Forecast) -> Fault {
        let is_of_data = fault.kind().is_damage() || fault.kind() == FaultKind::Foreign;
        let applies = is_of_data && BrokerDir::serving(self.context()).is_some();
        fault.with_forecast(applies.then_some(forecast))
    }

    /// Checks that a snapshot covers everything before the metadata log's first segment.
    fn check_metadata_start(&self) -> Result<(), Error> {
        let start = self.segments().first().map_or(0, |segment| segment.base());
        let covered = self.metadata_snapshots().last().map_or(0, |file| file.end_offset());
        if self.context().is_metadata() && self.is_directory() && covered < start {
            let message =
                format_args!("the log starts at offset {start}, and no snapshot reaches it");
            return Err(Fault::new(FaultKind::Snapshot, self.path(), message).into());
        }
        Ok(())
    }

    /// Checks the footer of a metadata snapshot that was opened by its own path. Verifying it as a
    /// segment checks everything else.
    fn check_lone_snapshot(&self, options: ReadOptions) -> Result<(), Error> {
        let name = self.path().file_name().and_then(|name| name.to_str());
        if name.and_then(name::parse_metadata_snapshot).is_some()
            && self.store().kind(self.path()) == Some(FileKind::File)
            && let Err(error) = check_metadata_snapshot(&self.context().store, self.path(), options)
            && error.kind() == FaultKind::Snapshot
        {
            return Err(error);
        }
        Ok(())
    }
}

/// Checks a KRaft snapshot, and returns whether it exists. It stops at the first fault, since a
/// partial snapshot is useless.
pub(crate) fn check_metadata_snapshot(
    store: &Arc<dyn Store>,
    path: &Path,
    options: ReadOptions,
) -> Result<bool, Error> {
    let open = |_| Segment::lone(store.clone(), path)?.reader(options.limits_only());
    let Some(mut reader) = unless_missing(store.open_file(path).and_then(open))? else {
        return Ok(false);
    };
    let (mut decompressor, mut last_type) = (options.decompressor(), None);
    while let Some(entry) = reader.next_batch()? {
        Contents::of(&entry, &mut decompressor)?;
        last_type = entry.batch().control_type(&mut decompressor).unwrap_or(None);
    }
    if last_type != Some(ControlType::SNAPSHOT_FOOTER) {
        let message = "the metadata snapshot ends before its footer";
        return Err(Fault::new(FaultKind::Snapshot, path, message).at(reader.position()).into());
    }
    Ok(true)
}
