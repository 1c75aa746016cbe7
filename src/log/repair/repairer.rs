use alloc::vec::Vec;
use std::path::Path;

use super::copy::copy;
use super::identity::{ExtraFacts, Identity};
use super::layout::{Layout, segments_for_copy};
use super::markers::Instruction;
use super::plan::Plan;
use super::remote::report_unknown_starts;
use super::replica::Replica;
use super::source::Source;
use super::stage::{copy_metadata_snapshot, refusal, report_if_damaged, stage};
use crate::log::error::{Error, IoContext};
use crate::log::fault::Fault;
use crate::log::files::{PartitionMetadata, name};
use crate::log::options::ReadOptions;
use crate::log::partition::Partition;
use crate::log::segment::Segment;
use crate::log::verify::{Report, Summary};

impl Partition {
    /// Writes an undamaged copy to `out`, and calls `report` with each fault of the original. `out`
    /// must be empty or not yet exist. The original is only read.
    ///
    /// The copy has every intact batch, byte for byte and in a segment of the same name. It has new
    /// indexes and producer snapshots, and the original's end offset, leader epochs and topic id.
    /// If the whole first segment is lost, the next one takes its name.
    ///
    /// The copy appears complete or not at all. If [`Summary::unrepaired`] is 0, a broker serves
    /// from the copy what it would have served without the damage.
    ///
    /// A lost transaction marker is written again. If nothing proves how the transaction ended, the
    /// copy aborts it. If a copy would do harm, the repair is
    /// [refused](crate::log::FaultKind::Refused). Use a [`Repairer`] to supply replicas or other
    /// facts.
    ///
    /// A batch whose records are too large to decompress, or need a codec that is not compiled in,
    /// is kept if its checksum is valid. A batch that is too large to load is an error.
    ///
    /// ```
    /// use kafka_records::log::{Partition, ReadOptions};
    ///
    /// # let scratch = tempfile::tempdir()?;
    /// let out = scratch.path().join("orders-0");
    /// let damaged = Partition::open("testdata/corpus/damaged/flipped-bit")?;
    /// let summary = damaged.repair(&out, ReadOptions::new(), |fault| println!("{fault}"))?;
    /// assert_eq!((summary.damage(), summary.unrepaired()), (1, 1));
    ///
    /// let verified = Partition::open(&out)?.verify(ReadOptions::new(), |_| {});
    /// assert_eq!((verified.damage(), verified.batches()), (0, summary.batches()));
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn repair(
        &self,
        out: impl AsRef<Path>,
        options: ReadOptions,
        report: impl FnMut(Fault),
    ) -> Result<Summary, Error> {
        self.repairer(options).run(out, report)
    }

    /// Prepares a [repair](Self::repair) that can use more than the partition's own files.
    pub fn repairer(&self, options: ReadOptions) -> Repairer {
        Repairer {
            partition: self.without_limit(),
            options: options.limits_only(),
            given: ExtraFacts::default(),
            instructions: Vec::new(),
        }
    }
}

/// A [repair](Partition::repair) that can also use replicas and facts that the caller supplies.
///
/// ```
/// use kafka_records::log::{Partition, ReadOptions};
///
/// # let scratch = tempfile::tempdir()?;
/// # let (damaged, out) = (scratch.path().join("damaged"), scratch.path().join("orders-0"));
/// let replica = Partition::open("testdata/corpus/partitions/orders-0")?;
/// # replica.repair(&damaged, ReadOptions::new(), |_| {})?;
/// std::fs::write(damaged.join("00000000000000000208.log"), [0; 4096])?;
///
/// let repairer = Partition::open(&damaged)?.repairer(ReadOptions::new()).replica(replica);
/// let summary = repairer.run(&out, |fault| println!("{fault}"))?;
/// assert_eq!((summary.damage(), summary.unrepaired()), (1, 0));
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Repairer {
    partition: Partition,
    options: ReadOptions,
    given: ExtraFacts,
    instructions: Vec<Instruction>,
}

/// How a transaction ended, for [`Repairer::end_transaction`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TransactionOutcome {
    /// Read-committed consumers see its records.
    Commit,
    /// Read-committed consumers skip its records.
    Abort,
}

impl Repairer {
    /// Returns the partition to be repaired.
    pub fn partition(&self) -> &Partition {
        &self.partition
    }

    /// Adds a replica from which lost batches are taken. It may be damaged too. The repair is
    /// refused unless the replica's topic id, leader epochs and batches show that it is the same
    /// log.
    pub fn replica(mut self, replica: Partition) -> Self {
        self.given.replicas.push(replica.without_limit());
        self
    }

    /// Sets the topic id, for a partition that has lost its own. The repair is refused if the
    /// partition has a different one.
    pub fn metadata(mut self, metadata: PartitionMetadata) -> Self {
        self.given.metadata = Some(metadata);
        self
    }

    /// Sets whether the topic keeps segments in remote storage. By default, the repair infers this
    /// from the log directory that contains the partition.
    pub fn tiered(mut self, is_tiered: bool) -> Self {
        self.given.is_tiered = Some(is_tiered);
        self
    }

    /// Sets the outcome of a transaction whose marker is lost. `offset` is either the offset of one
    /// of its records, or the lost offset at which to write the marker. The repair is refused if
    /// the files prove another outcome, or if no such marker is lost.
    pub fn end_transaction(
        mut self,
        producer_id: i64,
        offset: i64,
        outcome: TransactionOutcome,
    ) -> Self {
        let is_abort = outcome == TransactionOutcome::Abort;
        self.instructions.push(Instruction { producer_id, offset, is_abort });
        self
    }

    /// Makes the copy, as [`Partition::repair`] does.
    pub fn run(&self, out: impl AsRef<Path>, report: impl FnMut(Fault)) -> Result<Summary, Error> {
        let (store, input) = (&self.partition.context().store, self.partition.path());
        stage(store, input, out.as_ref(), report, |dir, report| {
            if self.partition.is_pipe() {
                self.write_piped(dir, report)
            } else {
                self.write(dir, report)
            }
        })
    }

    /// A pipe cannot be read twice, so its bytes go to a file first.
    fn write_piped(&self, dir: &Path, report: &mut Report<'_>) -> Result<(), Error> {
        let (store, pipe, spool) =
            (&self.partition.context().store, self.partition.path(), dir.join("pipe"));
        store.create_dir(&spool).in_file(&spool)?;
        let file = store.save_into(&spool, store.open(pipe).in_file(pipe)?, pipe)?;
        let spooled =
            Self { partition: Segment::lone(store.clone(), &file)?.into(), ..self.clone() };
        let (mut faults, mut result) = (Vec::new(), Ok(()));
        let summary =
            Report::collect(|fault| faults.push(fault), |it| result = spooled.write(dir, it));
        for mut fault in faults {
            fault.set_path(pipe);
            report.fault(fault);
        }
        report.summary = summary;
        result.map_err(|error| if error.path() == file { error.in_file(pipe) } else { error })?;
        store.remove_all(&spool).in_file(&spool)
    }

    /// Writes the copy into `dir`, which must exist.
    pub(super) fn write(&self, dir: &Path, report: &mut Report<'_>) -> Result<(), Error> {
        let (partition, options) = (&self.partition, self.options);
        let own_epochs =
            report_if_damaged(partition.leader_epochs(), report)?.filter(|it| it.iter().len() > 0);
        let check = |replica| Replica::check(partition, own_epochs.as_ref(), replica, options);
        let replicas = self.given.replicas.iter().map(check).collect::<Result<Vec<_>, _>>()?;
        let identity = Identity::establish(partition, &self.given, own_epochs, &replicas, report)?;
        let start = self.copy_metadata_snapshots(dir, report)?;

        let source = Source { partition, replicas: &replicas, options };
        let plan = Plan::make(&source, identity.epochs.as_ref(), &self.instructions, |_| {})?;
        let mut segments = segments_for_copy(partition, dir, options);
        let epochs = identity.epochs.as_ref();
        copy(&source, Layout::new(partition, &plan, epochs, &mut segments, report))?;
        if identity.has_remote_data {
            report_unknown_starts(&source, &plan.first_markers, report);
        }
        if !segments.has_segment() {
            segments.roll(start)?;
        }
        segments.close()?;
        report.summary.segments += partition.segments().len() as u64;

        identity.write(&segments)?;
        partition.ignored().iter().for_each(|fault| report.fault(fault.clone()));
        let quorum_state = report_if_damaged(partition.quorum_state(), report)?;
        quorum_state.map_or(Ok(()), |path| partition.store().copy_into(dir, &path))
    }

    /// Copies KRaft's valid snapshots, and returns the offset that they reach.
    fn copy_metadata_snapshots(&self, dir: &Path, report: &mut Report<'_>) -> Result<i64, Error> {
        let (partition, mut covered) = (&self.partition, 0);
        for file in partition.metadata_snapshots() {
            if copy_metadata_snapshot(
                &partition.context().store,
                dir,
                file.path(),
                self.options,
                report,
            )? {
                covered = file.end_offset();
            }
        }
        let start = partition.base_offset();
        if partition.is_directory() && partition.context().is_metadata() && covered < start {
            let reason = format_args!(
                "{} starts at offset {start}, and no valid snapshot reaches it; take the directory \
                 from another voter",
                name::METADATA_TOPIC
            );
            return Err(refusal(partition.path(), reason));
        }
        Ok(covered)
    }
}
