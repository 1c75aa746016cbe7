//! Verifies a segment in one pass.

use core::cmp::Ordering;
use core::fmt;
use core::time::Duration;
use std::io::Read;
use std::time::UNIX_EPOCH;

use super::broker_dir::{BrokerDir, Loading};
use super::contents::Contents;
use super::indexes::Indexes;
use super::part::VerifiedPart;
use super::report::{Report, Summary};
use super::segment_forecast::Forecaster;
use crate::Decompressor;
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::{LeaderEpochs, name};
use crate::log::options::ReadOptions;
use crate::log::segment::{Entry, Reader, Segment};
use crate::log::store::side_file::SideFile;
use crate::log::store::{LocalStore, Store};

/// How many times to try opening a segment that the cleaner keeps replacing.
const OPENING_ATTEMPTS: usize = 4;

/// No clock or time zone is wrong by more than this.
pub(crate) const CLOCK_TOLERANCE: Duration = Duration::from_secs(24 * 60 * 60);

impl Segment {
    /// Checks the framing, checksum, records and offsets of every batch, and checks each index
    /// entry against the batches. It continues after a fault, and passes every fault to `report`,
    /// including I/O errors.
    ///
    /// ```
    /// use kafka_records::log::{Partition, ReadOptions};
    ///
    /// let partition = Partition::open("testdata/corpus/partitions/orders-0")?;
    /// std::thread::scope(|scope| {
    ///     for segment in partition.segments() {
    ///         scope.spawn(|| {
    ///             let summary = segment.verify(ReadOptions::new(), |fault| eprintln!("{fault}"));
    ///             assert_eq!(summary.damage(), 0);
    ///         });
    ///     }
    /// });
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn verify(&self, options: ReadOptions, report: impl FnMut(Fault)) -> Summary {
        self.verify_with_parts([], options, report)
    }

    /// Like [`verify`](Self::verify), with the same faults and summary, but reuses the work that
    /// other threads have done on the segment's [parts](Self::parts). Pass the parts in order, or
    /// their work is repeated.
    ///
    /// ```
    /// use kafka_records::log::{Partition, ReadOptions};
    ///
    /// let partition = Partition::open("testdata/corpus/partitions/orders-0")?;
    /// let (segment, options) = (&partition.segments()[0], ReadOptions::new());
    /// let parts = segment.parts(4096, options);
    /// let threads: Vec<_> = parts.map(|part| std::thread::spawn(|| part.verify())).collect();
    /// let verified = threads.into_iter().map(|thread| thread.join().unwrap());
    /// let summary = segment.verify_with_parts(verified, options, drop);
    /// assert_eq!(summary, segment.verify(options, drop));
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn verify_with_parts(
        &self,
        parts: impl IntoIterator<Item = VerifiedPart>,
        options: ReadOptions,
        mut report: impl FnMut(Fault),
    ) -> Summary {
        let mut forecaster = Forecaster::new(self);
        let report = |fault| report(forecaster.add_to(fault));
        Report::collect(report, |report| match self.open_with_indexes(options) {
            Ok((mut reader, indexes)) => Pass::new(options, Some(self), indexes).run(
                &mut reader,
                &mut parts.into_iter(),
                report,
            ),
            Err(error) if error.is_missing() => {
                let kind = if self.is_alone() { FaultKind::Io } else { FaultKind::Ignored };
                report.fault(Fault::new(kind, self.path(), "the file has just been removed"));
            }
            Err(error) => report.fault(error.into_fault()),
        })
    }

    fn open_with_indexes(&self, options: ReadOptions) -> Result<(Reader, Indexes), Error> {
        let mut attempts = 1..OPENING_ATTEMPTS;
        loop {
            let reader = match self.reader(options.limits_only()) {
                // The cleaner renames its output to this name just after it renames its input away.
                Err(error) if error.is_missing() && attempts.next().is_some() => continue,
                opened => opened?,
            };
            let indexes = Indexes::open(self);
            if reader.is_in_place() {
                return Ok((reader, indexes));
            }
            // The segment was replaced, so these indexes may belong to the new file.
            if attempts.next().is_none() {
                return Ok((reader, Indexes::default()));
            }
        }
    }
}

impl<R: Read> Reader<R> {
    /// Checks the remaining batches as [`Segment::verify`] does, but without indexes.
    pub fn verify(&mut self, report: impl FnMut(Fault)) -> Summary {
        let pass = Pass::new(self.options(), None, Indexes::default());
        Report::collect(report, |report| pass.run(self, &mut core::iter::empty(), report))
    }
}

struct Pass<'a> {
    segment: Option<&'a Segment>,
    indexes: Indexes,
    decompressor: Decompressor,
    leader_epoch: i32,
    /// The offset of the last batch that has a leader epoch.
    epoch_offset: i64,
    /// The latest timestamp that is not reported as being in the future.
    latest_plausible_timestamp: i64,
    is_never_compacted: Option<bool>,
    /// The offset from which another, overlapping segment supplies the batches.
    cut: Option<i64>,
    /// The kinds that have been reported already, of those reported only once per segment.
    reported_once: alloc::vec::Vec<FaultKind>,
}

impl<'a> Pass<'a> {
    fn new(options: ReadOptions, segment: Option<&'a Segment>, indexes: Indexes) -> Self {
        let decompressor = options.decompressor();
        let now = segment.map_or_else(|| LocalStore.now(), |segment| segment.store().now());
        let latest_plausible_timestamp =
            now.duration_since(UNIX_EPOCH).unwrap_or_default() + CLOCK_TOLERANCE;
        Self {
            segment,
            indexes,
            decompressor,
            leader_epoch: -1,
            epoch_offset: 0,
            latest_plausible_timestamp: latest_plausible_timestamp
                .as_millis()
                .try_into()
                .unwrap_or(i64::MAX),
            is_never_compacted: None,
            cut: segment.and_then(|segment| segment.remote()?.cut),
            reported_once: Default::default(),
        }
    }

    fn run<R: Read>(
        mut self,
        reader: &mut Reader<R>,
        parts: &mut dyn Iterator<Item = VerifiedPart>,
        report: &mut Report<'_>,
    ) {
        report.summary.segments += 1;
        let (next_base, mut last_damage) = (reader.next_base(), None);
        let mut next_part = parts.next();
        loop {
            while let Some(part) =
                next_part.as_ref().filter(|part| !reader.is_before_run(&part.run))
            {
                self.take_part(part, reader, report);
                next_part = parts.next();
            }
            match reader.next_batch() {
                Ok(Some(entry)) => self.check(&entry, next_base, report),
                Ok(None) => break,
                Err(error) if [FaultKind::Io, FaultKind::Foreign].contains(&error.kind()) => {
                    return report.fault(error.into_fault());
                }
                Err(error) => {
                    last_damage = error.fault().position();
                    report.fault(error.into_fault());
                    reader.skip_damage();
                    self.indexes.pass_damage(reader.position());
                }
            }
        }
        if let Some(position) = reader.zero_tail().filter(|&it| Some(it) != last_damage) {
            // A clean shutdown trims the zeros, so after one a broker expects none.
            let (kind, message) = match self.segment.and_then(Loading::of) {
                Some(Loading::Trusted) => (
                    FaultKind::Framing,
                    "the rest of the file is zeros, although the broker shut down cleanly",
                ),
                _ => (
                    FaultKind::ZeroTail,
                    "the rest of the file is zeros, as a broker preallocates them",
                ),
            };
            report.fault(Fault::new(kind, reader.path(), message).at(position));
        }
        let Some(segment) = self.segment else { return };
        self.check_last_epoch(segment).into_iter().for_each(|fault| report.fault(fault));
        if !self.reported_once.contains(&FaultKind::NotIndexable) {
            self.indexes.finish(segment, reader.options(), report);
        }
    }

    /// Checks the decoded batches of a part, if they are the reader's next batches.
    fn take_part<R: Read>(
        &mut self,
        part: &VerifiedPart,
        reader: &mut Reader<R>,
        report: &mut Report<'_>,
    ) {
        let Some(steps) = part.run.steps().filter(|steps| reader.would_take(steps)) else { return };
        reader.take(steps);
        for decoded in &part.batches {
            let Some(entry) = report.ok(decoded.entry(reader.path())) else { continue };
            self.count(&entry, decoded.size, &decoded.contents, report);
            self.compare(&entry, &decoded.contents, reader.next_base(), report);
        }
    }

    /// Checks the last batch's epoch against the checkpoint, which a follower uses to find where it
    /// has diverged.
    fn check_last_epoch(&self, segment: &Segment) -> Option<Fault> {
        let (epoch, offset) = (self.leader_epoch, self.epoch_offset);
        if epoch < 0 || segment.is_closed() || segment.is_alone() {
            return None;
        }
        let path = segment.path().with_file_name(name::LEADER_EPOCHS);
        let stored = LeaderEpochs::read_in(segment.store(), &path).ok()?;
        // When records are deleted, a broker forgets the epochs below the new start.
        if segment.context.checkpointed_start().is_ok_and(|start| start > Some(offset)) {
            return None;
        }
        let stored = stored.and_then(|epochs| epochs.epoch_at(offset));
        // Recovery adds the epochs that the checkpoint lacks, and removes none.
        let stays = match stored.cmp(&Some(epoch)) {
            Ordering::Equal => false,
            Ordering::Less => Loading::of(segment) == Some(Loading::Trusted),
            Ordering::Greater => BrokerDir::serving(&segment.context).is_some(),
        };
        let message = format_args!(
            "the log has epoch {epoch} at offset {offset}, but this file does not; a replica that \
             has diverged may go unnoticed"
        );
        stays.then(|| Fault::new(FaultKind::LeaderEpoch, &path, message))
    }

    #[inline]
    fn check(&mut self, entry: &Entry<'_>, next_base: Option<i64>, report: &mut Report<'_>) {
        let batch = entry.batch();
        let decoded = Contents::of(entry, &mut self.decompressor);
        let is_intact = !decoded.as_ref().is_err_and(Error::is_damage);
        let contents = report.ok(decoded).unwrap_or_else(|| Contents::from_header(entry));
        if is_intact {
            self.count(entry, batch.size(), &contents, report);
        }
        self.compare(entry, &contents, next_base, report);
    }

    /// Adds a batch to the summary. Overlapping remote objects are each checked whole, but a shared
    /// batch is counted once.
    #[inline]
    fn count(&self, entry: &Entry<'_>, size: usize, contents: &Contents, report: &mut Report<'_>) {
        if self.cut.is_none_or(|cut| entry.batch().last_offset() < cut) {
            report.summary.batches += 1;
            report.summary.bytes += size as u64;
            report.summary.records += contents.data_records;
        }
    }

    /// Checks a batch against the previous batches and the indexes. This does not read its data
    /// records.
    #[inline]
    fn compare(
        &mut self,
        entry: &Entry<'_>,
        contents: &Contents,
        next_base: Option<i64>,
        report: &mut Report<'_>,
    ) {
        let batch = entry.batch();
        self.indexes.check(entry, contents);

        let (first, last) =
            (batch.base_offset().unwrap_or(contents.records.first), batch.last_offset());
        let mut report_once = |kind, message: fmt::Arguments<'_>| {
            if !self.reported_once.contains(&kind) {
                self.reported_once.push(kind);
                report.fault(Fault::new(kind, entry.path(), message).at(entry.position()));
            }
        };
        if !contents.is_in_order {
            let message = format_args!("the records do not rise within offsets {first} to {last}");
            report_once(FaultKind::RecordOffsets, message);
        }
        let stated = batch.max_timestamp();
        if stated > self.latest_plausible_timestamp {
            let message = format_args!(
                "offset {last} ends a batch with the timestamp {stated}, which is far ahead; \
                 until then, retention by time keeps this segment and all later ones"
            );
            report_once(FaultKind::FutureTimestamp, message);
        }
        if contents.max_timestamp > stated.max(crate::NO_TIMESTAMP) {
            let message = format_args!(
                "the batch's largest timestamp is {stated}, but a record has {}; \
                 seeks by time miss that record",
                contents.max_timestamp
            );
            report_once(FaultKind::MaxTimestamp, message);
        }
        if let epoch @ 0.. = batch.partition_leader_epoch() {
            let before = core::mem::replace(&mut self.leader_epoch, epoch);
            self.epoch_offset = last;
            if epoch < before {
                let message = format_args!("the leader epoch falls from {before} to {epoch}");
                report_once(FaultKind::LeaderEpoch, message);
            }
        }
        let Some((segment, base)) = self.segment.and_then(|s| Some((s, s.base_offset()?))) else {
            return;
        };
        if first > entry.floor()
            && *self.is_never_compacted.get_or_insert_with(|| segment.context.is_never_compacted())
        {
            let message = format_args!(
                "offsets {} to {} are missing before this batch, and the partition was never \
                 compacted",
                entry.floor(),
                first - 1
            );
            report_once(FaultKind::OffsetGap, message);
        }
        if first < base && !segment.is_alone() {
            let message =
                format_args!("the name says that offsets start at {base}, but here is {first}");
            report_once(FaultKind::SegmentRange, message);
        }
        if let Some(next) = next_base.filter(|&next| last >= next) {
            let message =
                format_args!("here is offset {last}, but the next segment starts at {next}");
            report_once(FaultKind::SegmentRange, message);
        }
        if last.saturating_sub(base) > i32::MAX.into() || entry.position() > i32::MAX as u64 {
            let message = format_args!("no index of this segment can point to offset {last} here");
            report_once(FaultKind::NotIndexable, message);
        }
    }
}
