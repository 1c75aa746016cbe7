//! Checking everything that can be checked, and reporting every fault.

mod indexes;
mod segment;
mod side_files;

use core::ops::AddAssign;

pub(super) use segment::Contents;
pub(super) use side_files::{check_metadata_snapshot, read_producer_snapshot};

use super::{Error, Fault, LogDir, Partition, PartitionState, ReadOptions};

/// What a verification or a repair went through. Summaries add up with `+=`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub(super) segments: u64,
    pub(super) batches: u64,
    pub(super) records: u64,
    pub(super) bytes: u64,
    damage: u64,
    obstacles: u64,
    notes: u64,
}

impl Summary {
    /// How many segments were read.
    pub const fn segments(&self) -> u64 {
        self.segments
    }

    /// How many batches are intact, control batches included.
    pub const fn batches(&self) -> u64 {
        self.batches
    }

    /// How many data records those hold.
    pub const fn records(&self) -> u64 {
        self.records
    }

    /// Their size in bytes.
    pub const fn size(&self) -> u64 {
        self.bytes
    }

    /// How many of the faults are [damage](super::FaultKind::is_damage).
    pub const fn damage(&self) -> u64 {
        self.damage
    }

    /// How many of the faults kept something from being checked: I/O errors, limits, missing codecs.
    pub const fn obstacles(&self) -> u64 {
        self.obstacles
    }

    /// How many of the faults are [notes](super::FaultKind::is_note).
    pub const fn notes(&self) -> u64 {
        self.notes
    }

    /// Whether everything could be checked, and nothing is damaged.
    pub const fn is_sound(&self) -> bool {
        self.damage == 0 && self.obstacles == 0
    }
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.segments += other.segments;
        self.batches += other.batches;
        self.records += other.records;
        self.bytes += other.bytes;
        self.damage += other.damage;
        self.obstacles += other.obstacles;
        self.notes += other.notes;
    }
}

/// Counts faults on their way to the caller.
pub(super) struct Report<'a> {
    pub(super) summary: Summary,
    sink: &'a mut dyn FnMut(Fault),
}

impl Report<'_> {
    pub(super) fn collect(
        mut sink: impl FnMut(Fault),
        work: impl FnOnce(&mut Report<'_>),
    ) -> Summary {
        let mut report = Report { summary: Summary::default(), sink: &mut sink };
        work(&mut report);
        report.summary
    }

    pub(super) fn fault(&mut self, fault: Fault) {
        *match fault.kind() {
            kind if kind.is_damage() => &mut self.summary.damage,
            kind if kind.is_note() => &mut self.summary.notes,
            _ => &mut self.summary.obstacles,
        } += 1;
        (self.sink)(fault);
    }

    /// Reports an error as a fault.
    pub(super) fn ok<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.fault(error.into_fault())).ok()
    }
}

impl Partition {
    /// [Verifies](super::Segment::verify) each segment in turn, and then the
    /// [side files](Self::verify_side_files). Call those yourself to use several threads.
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
    /// [Verifies](Partition::verify) each current partition in turn, and then the directory's own
    /// [files](Self::verify_side_files).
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

    /// Notes the directories that are not read.
    pub(super) fn report_ignored(&self, report: &mut Report<'_>) {
        self.ignored.iter().for_each(|fault| report.fault(fault.clone()));
        for dir in
            self.partitions().iter().filter(|dir| dir.name().state() != PartitionState::Current)
        {
            let state = dir.name().state();
            let message =
                format_args!("a {state} copy of {}; give its own path to read it", dir.name());
            report.fault(Fault::new(super::FaultKind::Ignored, dir.path(), message));
        }
    }
}
