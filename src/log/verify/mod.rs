//! Checking everything that can be checked, and reporting every fault.

mod broker_dir;
mod contents;
mod index_stream;
mod indexes;
mod log_dir;
mod part;
mod producers;
mod report;
mod segment;
mod segment_forecast;
mod side_files;
mod text;
mod unlisted;

pub(crate) use broker_dir::BrokerDir;
pub(crate) use contents::Contents;
pub use part::VerifiedPart;
pub(crate) use report::Report;
pub use report::Summary;
pub(crate) use segment::CLOCK_TOLERANCE;
pub(crate) use side_files::check_metadata_snapshot;

use super::fault::Fault;
use super::options::ReadOptions;
use super::partition::{LogDir, Partition};

impl Partition {
    /// Verifies each [segment](crate::log::Segment::verify) in turn, and then the [side
    /// files](Self::verify_side_files). To use several threads, call those two methods yourself.
    ///
    /// Every fault is passed to `report`, including I/O errors. Check [`Summary::is_sound`] for the
    /// overall result.
    ///
    /// ```
    /// use kafka_records::log::{FaultKind, Partition, ReadOptions};
    ///
    /// // This one was copied from a running broker.
    /// let partition = Partition::open("testdata/corpus/partitions/clicks-4")?;
    /// let mut faults = Vec::new();
    /// let summary = partition.verify(ReadOptions::new(), |fault| faults.push(fault));
    /// assert_eq!(summary.damage(), 0);
    /// assert!(faults.iter().any(|fault| fault.kind() == FaultKind::ZeroTail));
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn verify(&self, options: ReadOptions, mut report: impl FnMut(Fault)) -> Summary {
        let mut summary = Summary::default();
        for segment in self.segments() {
            summary += segment.verify(options, &mut report);
        }
        summary += self.verify_side_files(options, report);
        summary
    }
}

impl LogDir {
    /// Verifies each current [partition](Partition::verify) in turn, and then the directory's own
    /// [files](Self::verify_side_files). Every fault is passed to `report`.
    ///
    /// ```
    /// use kafka_records::log::{LogDir, ReadOptions};
    ///
    /// let dir = LogDir::open("testdata/broker/logs")?;
    /// let summary = dir.verify(ReadOptions::new(), |fault| eprintln!("{fault}"));
    /// assert_eq!(summary.damage(), 0);
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn verify(&self, options: ReadOptions, mut report: impl FnMut(Fault)) -> Summary {
        let mut summary = Summary::default();
        for dir in self.current_partitions() {
            summary += match dir.open() {
                Ok(partition) => partition.verify(options, &mut report),
                Err(error) => {
                    Report::collect(&mut report, |report| report.fault(error.into_fault()))
                }
            };
        }
        summary += self.verify_side_files(options, report);
        summary
    }
}
