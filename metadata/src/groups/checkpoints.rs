//! The offsets that the logs had reached, according to the checkpoints of their log directories.
//!
//! If a log's last files are missing entirely, nothing else reveals the loss.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kafka_records::log::{CheckpointKind, Error, Fault, FaultKind, LogDir, Partition};

use crate::replay::{LogEnd, absolute_path};

/// The checkpointed offsets, by the absolute path of the partition's directory, even if that is
/// missing.
#[derive(Default)]
pub(super) struct Checkpoints(BTreeMap<PathBuf, CheckpointedOffsets>);

#[derive(Clone, Copy, Default)]
struct CheckpointedOffsets {
    recovery_point: i64,
    high_watermark: i64,
    /// Whether the broker stopped cleanly. After a crash the checkpoints prove no loss, because a
    /// follower may have truncated its log since.
    was_clean_stop: bool,
}

impl Checkpoints {
    /// Reads the checkpoints. An unreadable one is ignored, and left for `verify` to report.
    pub(super) fn read(dirs: &[LogDir]) -> Self {
        let mut checkpoints = Self::default();
        for dir in dirs {
            let was_clean_stop = dir.path().join(".kafka_cleanshutdown").exists();
            let dir_path = absolute_path(dir.path());
            for kind in [CheckpointKind::RecoveryPoint, CheckpointKind::HighWatermark] {
                for (topic, number, offset) in dir.checkpoint(kind).unwrap_or_default().iter() {
                    let entry = checkpoints
                        .0
                        .entry(dir_path.join(format!("{topic}-{number}")))
                        .or_default();
                    entry.was_clean_stop = was_clean_stop;
                    match kind {
                        CheckpointKind::RecoveryPoint => entry.recovery_point = offset,
                        _ => entry.high_watermark = offset,
                    }
                }
            }
        }
        checkpoints
    }

    /// Returns the end of `log`, marked as unreliable if it is before the checkpoints.
    pub(super) fn end_of(&self, log: &Partition) -> Result<LogEnd, Error> {
        let mut end = LogEnd::read(log)?;
        if let Some((fault, reached)) = self.compare(log, end.valid_end) {
            end.add_shortfall(log, fault, reached);
        }
        Ok(end)
    }

    /// Returns the fault of a log that ends before its checkpoints. Only a proven loss is damage.
    pub(super) fn shortfall(&self, log: &Partition) -> Option<Error> {
        // An unreadable file is reported when the log is replayed.
        Some(self.compare(log, log.end_offset().ok()?)?.0)
    }

    /// Returns the fault, and the offset that the log is proven to have reached.
    fn compare(&self, log: &Partition, end: i64) -> Option<(Error, i64)> {
        use CheckpointKind::{HighWatermark, RecoveryPoint};
        use FaultKind::{BehindCheckpoint, MissingRecords};
        let CheckpointedOffsets { recovery_point, high_watermark, was_clean_stop } =
            *self.0.get(&absolute_path(log.path()))?;
        let (kind, file, offset, reached) = if recovery_point > end && was_clean_stop {
            (MissingRecords, RecoveryPoint, recovery_point, recovery_point)
        } else if recovery_point > end {
            (BehindCheckpoint, RecoveryPoint, recovery_point, end)
        } else if high_watermark > end {
            (BehindCheckpoint, HighWatermark, high_watermark, end)
        } else {
            return None;
        };
        let file = file.file_name();
        let message = format_args!("the log ends at offset {end}, but `{file}` has {offset}");
        Some((Fault::new(kind, log.path(), message).into(), reached))
    }

    /// Returns the directories that had records at a clean stop, each with its end offset then.
    pub(super) fn at_clean_stop(&self) -> impl Iterator<Item = (&Path, i64)> {
        let checkpoints =
            self.0.iter().filter(|(_, entry)| entry.was_clean_stop && entry.recovery_point > 0);
        checkpoints.map(|(path, entry)| (&**path, entry.recovery_point))
    }
}
