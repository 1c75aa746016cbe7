//! Counting what was checked and what was found.

use core::ops::AddAssign;

use crate::log::error::Error;
use crate::log::fault::Fault;

/// The totals of a verification or a repair. Add summaries together with `+=`.
///
/// ```
/// use kafka_records::log::{Partition, ReadOptions};
///
/// let partition = Partition::open("testdata/corpus/damaged/flipped-bit")?;
/// let summary = partition.verify(ReadOptions::new(), |fault| eprintln!("{fault}"));
/// assert!(!summary.is_sound());
/// assert_eq!((summary.segments(), summary.damage()), (1, 1));
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub(crate) segments: u64,
    pub(crate) batches: u64,
    pub(crate) records: u64,
    pub(crate) bytes: u64,
    damage: u64,
    obstacles: u64,
    notes: u64,
    unrepaired: u64,
}

impl Summary {
    /// Returns the number of segments read.
    pub const fn segments(&self) -> u64 {
        self.segments
    }

    /// Returns the number of intact batches, including control batches.
    pub const fn batches(&self) -> u64 {
        self.batches
    }

    /// Returns the number of data records in the intact batches.
    pub const fn records(&self) -> u64 {
        self.records
    }

    /// Returns the total size of the intact batches in bytes.
    pub const fn size(&self) -> u64 {
        self.bytes
    }

    /// Returns the number of faults that are [damage](crate::log::FaultKind::is_damage).
    pub const fn damage(&self) -> u64 {
        self.damage
    }

    /// Returns the number of faults that prevented a check, such as I/O errors, limits and missing
    /// codecs.
    pub const fn obstacles(&self) -> u64 {
        self.obstacles
    }

    /// Returns the number of faults that are [notes](crate::log::FaultKind::is_note).
    pub const fn notes(&self) -> u64 {
        self.notes
    }

    /// Returns the number of faults that a repair could not fix in its copy: lost records, and
    /// transactions whose outcome is unknown.
    pub const fn unrepaired(&self) -> u64 {
        self.unrepaired
    }

    /// Returns whether everything could be checked, and nothing is damaged.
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
        self.unrepaired += other.unrepaired;
    }
}

/// Counts faults and passes them to the caller.
pub(crate) struct Report<'a> {
    pub(crate) summary: Summary,
    sink: &'a mut dyn FnMut(Fault),
}

impl Report<'_> {
    pub(crate) fn collect(
        mut sink: impl FnMut(Fault),
        work: impl FnOnce(&mut Report<'_>),
    ) -> Summary {
        let mut report = Report { summary: Summary::default(), sink: &mut sink };
        work(&mut report);
        report.summary
    }

    pub(crate) fn fault(&mut self, fault: Fault) {
        *match fault.kind() {
            kind if kind.is_damage() => &mut self.summary.damage,
            kind if kind.is_note() => &mut self.summary.notes,
            _ => &mut self.summary.obstacles,
        } += 1;
        (self.sink)(fault);
    }

    pub(crate) fn unrepaired(&mut self, fault: Fault) {
        self.summary.unrepaired += 1;
        self.fault(fault);
    }

    /// Returns the value, or reports the error as a fault.
    pub(crate) fn ok<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        result.map_err(|error| self.fault(error.into_fault())).ok()
    }
}
