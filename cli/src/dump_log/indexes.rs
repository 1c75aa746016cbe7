//! `.index` and `.timeindex`: their entries, checked against the segment's `.log`.

use std::io::Write;

use kafka_records::index::{OffsetEntry, OffsetIndex, TimeEntry, TimeIndex};
use kafka_records::{DecodeError, Decompressor, NO_TIMESTAMP};

use super::Dump;
use super::findings::Finding;
use super::input::Input;
use super::log_file::{self, Found, Frame, LogFile};
use crate::failure::Failure;

const OFFSET_ENTRY_SIZE: usize = 8;
const TIME_ENTRY_SIZE: usize = 12;

impl Dump<'_> {
    pub(super) fn offset_index(&mut self, input: &Input) -> Result<(), Failure> {
        let (base_offset, bytes) = read(input)?;
        let index = OffsetIndex::new(base_offset, &bytes);
        if let Some(last) = index.slots().next_back().filter(|_| self.args.index_sanity_check) {
            check_last_offset(input, last.offset(), base_offset)?;
            return self.finish_sanity_check(input, bytes.len(), OFFSET_ENTRY_SIZE);
        }
        if index.slots().len() == 0 || is_unused(&bytes, OFFSET_ENTRY_SIZE) {
            return Ok(self.line(&format!("{} is empty.", input.path()))?);
        }
        // An index is listed to its end even if its `.log` fails, which is reported afterwards.
        let mut log = LogFile::open(&input.sibling("log"), None);
        let mut outcome = Ok(());
        for entry in listed(index.slots(), |entry| entry.offset() == base_offset) {
            if let Ok(log) = &mut log {
                outcome = outcome.and(self.check_offset_entry(input, log, entry));
            }
            if !self.args.verify_index_only {
                writeln!(
                    self.console,
                    "offset: {} position: {}",
                    entry.offset(),
                    entry.position()
                )?;
            }
        }
        log.and(outcome)
    }

    fn check_offset_entry(
        &mut self,
        input: &Input,
        log: &mut LogFile,
        entry: OffsetEntry,
    ) -> Result<(), Failure> {
        let (offset, position) = (entry.offset(), entry.position());
        let found = match log.find(position)? {
            Found::Batch(frame) => frame.header().ok().map(|header| header.last_offset()),
            Found::End | Found::BadLength(_) => None,
        };
        if found != Some(offset) {
            self.findings.add(Finding::OffsetMismatch, input, offset, found.unwrap_or(-1));
        }
        found.map(drop).ok_or_else(|| {
            input.failure(format_args!(
                "offset {offset} is indexed at byte {position}, where the .log has no whole batch"
            ))
        })
    }

    pub(super) fn time_index(&mut self, input: &Input) -> Result<(), Failure> {
        let (base_offset, bytes) = read(input)?;
        let index = TimeIndex::new(base_offset, &bytes);
        if self.args.index_sanity_check {
            if let Some((first, last)) = index.slots().next().zip(index.slots().next_back()) {
                check_last_timestamp(input, last.timestamp(), first.timestamp())?;
                check_last_offset(input, last.offset(), base_offset)?;
            }
            return self.finish_sanity_check(input, bytes.len(), TIME_ENTRY_SIZE);
        }
        if index.slots().len() == 0 || is_unused(&bytes, TIME_ENTRY_SIZE) {
            return Ok(());
        }
        let mut log = Search::open(input, base_offset, self.args.max_decompressed_size);
        let (mut outcome, mut previous) = (Ok(()), NO_TIMESTAMP);
        for entry in listed(index.slots(), |entry| entry.offset() == base_offset) {
            if let Ok(log) = &mut log {
                outcome = outcome.and(self.check_time_entry(input, log, entry, previous));
            }
            previous = entry.timestamp();
            if !self.args.verify_index_only {
                writeln!(self.console, "timestamp: {previous} offset: {}", entry.offset())?;
            }
        }
        log.and(outcome)
    }

    fn check_time_entry(
        &mut self,
        input: &Input,
        log: &mut Search,
        entry: TimeEntry,
        previous_timestamp: i64,
    ) -> Result<(), Failure> {
        let (timestamp, offset) = (entry.timestamp(), entry.offset());
        match log.batch_reaching(offset)? {
            Some((frame, last_offset)) if last_offset == offset => {
                let largest = log.largest_timestamp(&frame)?;
                if largest != timestamp {
                    self.findings.add(Finding::TimestampMismatch, input, timestamp, largest);
                }
                if previous_timestamp >= timestamp {
                    let finding = Finding::TimestampOutOfOrder;
                    self.findings.add(finding, input, timestamp, previous_timestamp);
                }
            }
            other => {
                let found = other.map_or(-1, |(_, last_offset)| last_offset);
                self.findings.add(Finding::OffsetNotFound, input, offset, found);
            }
        }
        Ok(())
    }

    fn finish_sanity_check(
        &mut self,
        input: &Input,
        length: usize,
        entry_size: usize,
    ) -> Result<(), Failure> {
        if !length.is_multiple_of(entry_size) {
            let reason = format!("its {length} bytes are not a multiple of {entry_size}");
            return Err(insane(input, &reason));
        }
        Ok(self.line(&format!("{} passed sanity check.", input.path()))?)
    }
}

/// Finds batches by offset, with the help of the `.index` if there is one.
struct Search {
    input: Input,
    file: LogFile,
    index: OffsetIndex<Vec<u8>>,
    /// The offset last sought, and how far that search came. It spares a scan from the start.
    reached: (i64, u64),
    decompressor: Decompressor,
}

impl Search {
    fn open(time_index: &Input, base_offset: i64, limit: usize) -> Result<Self, Failure> {
        let input = time_index.sibling("log");
        let index = time_index.sibling("index").read().unwrap_or_default();
        Ok(Self {
            file: LogFile::open(&input, None)?,
            input,
            index: OffsetIndex::new(base_offset, index),
            reached: (i64::MIN, 0),
            decompressor: Decompressor::with_limit(limit),
        })
    }

    /// The first batch whose last offset is `offset` or higher, with that last offset.
    fn batch_reaching(&mut self, offset: i64) -> Result<Option<(Frame, i64)>, Failure> {
        let indexed = self.index.lookup(offset).map_or(0, |entry| entry.position());
        let (sought, reached) = self.reached;
        let mut position = if sought <= offset { indexed.max(reached) } else { indexed };
        loop {
            let damage = |kind| self.input.damage(position, kind);
            let frame = match self.file.find(position)? {
                Found::Batch(frame) => frame,
                Found::End | Found::BadLength(0) => return Ok(None),
                Found::BadLength(length) => {
                    return Err(self.input.bad_length(position, length));
                }
            };
            self.reached = (offset, position);
            let last_offset = frame.header().map_err(|error| damage(error.kind()))?.last_offset();
            if last_offset >= offset {
                return Ok(Some((frame, last_offset)));
            }
            position = frame.end();
        }
    }

    fn largest_timestamp(&mut self, frame: &Frame) -> Result<i64, Failure> {
        let damage = |error: DecodeError| self.input.damage(frame.position, error.kind());
        log_file::records(self.file.load(frame)?, &mut self.decompressor)
            .map_err(damage)?
            .try_fold(NO_TIMESTAMP, |largest, record| Ok(largest.max(record?.timestamp())))
            .map_err(damage)
    }
}

fn read(input: &Input) -> Result<(i64, Vec<u8>), Failure> {
    let unnamed = || input.failure("the name must be the base offset, which entries count from");
    Ok((input.base_offset().ok_or_else(unnamed)?, input.read()?))
}

/// Whether the index is preallocated and has no entry yet. Kafka lists its first slot regardless.
fn is_unused(bytes: &[u8], entry_size: usize) -> bool {
    bytes.get(..2 * entry_size).is_some_and(|slots| slots.iter().all(|&byte| byte == 0))
}

/// The slots that Kafka lists: the first, and then all up to one that holds the base offset.
fn listed<E>(
    mut slots: impl Iterator<Item = E>,
    is_at_base: impl Fn(&E) -> bool,
) -> impl Iterator<Item = E> {
    slots.next().into_iter().chain(slots.take_while(move |slot| !is_at_base(slot)))
}

fn check_last_offset(input: &Input, last: i64, base: i64) -> Result<(), Failure> {
    if last < base {
        return Err(insane(input, &format!("the last offset, {last}, is below the base, {base}")));
    }
    Ok(())
}

fn check_last_timestamp(input: &Input, last: i64, first: i64) -> Result<(), Failure> {
    if last < first {
        let reason = format!("the last timestamp, {last}, is below the first, {first}");
        return Err(insane(input, &reason));
    }
    Ok(())
}

fn insane(input: &Input, reason: &str) -> Failure {
    input.failure(format_args!("failed the sanity check: {reason}"))
}
