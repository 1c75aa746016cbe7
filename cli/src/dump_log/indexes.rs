//! `.index` and `.timeindex`: their entries, checked against the segment's `.log`.

use std::io::{Read, Seek, SeekFrom, Write};

use kafka_records::NO_TIMESTAMP;
use kafka_records::index::{OffsetEntry, OffsetIndex, TimeEntry, TimeIndex};

use super::dump::Dump;
use super::findings::Finding;
use super::input::Input;
use super::log_file::{Found, LogFile};
use super::search::{Answer, Answers, Search};
use crate::failure::Failure;

const OFFSET_ENTRY_SIZE: usize = 8;
const TIME_ENTRY_SIZE: usize = 12;
/// An index is read in pieces of this size, a multiple of both entry sizes.
const PIECE: usize = (OFFSET_ENTRY_SIZE * TIME_ENTRY_SIZE) << 10;

impl Dump<'_> {
    pub(super) fn offset_index(&mut self, input: &Input) -> Result<(), Failure> {
        let base_offset = base_offset(input)?;
        if self.args.index_sanity_check {
            let (ends, size) = read_ends(input, OFFSET_ENTRY_SIZE)?;
            if let Some(last) = OffsetIndex::new(base_offset, ends).slots().next_back() {
                check_last_offset(input, last.offset(), base_offset)?;
                return self.finish_sanity_check(input, size, OFFSET_ENTRY_SIZE);
            }
        }
        let bytes = read_used(input, self.args.max_side_file_size)?;
        let index = OffsetIndex::new(base_offset, &bytes);
        if index.slots().len() == 0 || is_unused(&bytes, OFFSET_ENTRY_SIZE) {
            return Ok(self.line(&format!("{} is empty.", input.path()))?);
        }
        // An index is listed to its end even if its `.log` fails, which is reported afterwards.
        let mut log = LogFile::beside(input);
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
        let base_offset = base_offset(input)?;
        if self.args.index_sanity_check {
            let (ends, size) = read_ends(input, TIME_ENTRY_SIZE)?;
            let index = TimeIndex::new(base_offset, ends);
            if let Some((first, last)) = index.slots().next().zip(index.slots().next_back()) {
                check_last_timestamp(input, last.timestamp(), first.timestamp())?;
                check_last_offset(input, last.offset(), base_offset)?;
            }
            return self.finish_sanity_check(input, size, TIME_ENTRY_SIZE);
        }
        let bytes = read_used(input, self.args.max_side_file_size)?;
        let index = TimeIndex::new(base_offset, &bytes);
        if index.slots().len() == 0 || is_unused(&bytes, TIME_ENTRY_SIZE) {
            return Ok(());
        }
        let entries = || listed(index.slots(), |entry| entry.offset() == base_offset);
        let search = LogFile::beside(input)
            .map(|log| Search::new(log, base_offset, self.offset_index_beside(input), self.args));
        let answers = Answers::seek(search, entries().map(|entry| entry.offset()));
        let mut previous = NO_TIMESTAMP;
        for entry in entries() {
            self.check_time_entry(input, entry, answers.get(entry.offset()), previous);
            previous = entry.timestamp();
            if !self.args.verify_index_only {
                writeln!(self.console, "timestamp: {previous} offset: {}", entry.offset())?;
            }
        }
        answers.outcome
    }

    /// Returns the bytes of the segment's `.index`, or no bytes if it is unreadable: it only speeds
    /// up the search.
    fn offset_index_beside(&mut self, time_index: &Input) -> Vec<u8> {
        let input = time_index.sibling("index");
        read_used(&input, self.args.max_side_file_size).unwrap_or_else(|failure| {
            if !input.is_missing() {
                self.console.note(format_args!("ignoring the offset index: {failure}"));
            }
            Vec::new()
        })
    }

    fn check_time_entry(&mut self, input: &Input, entry: TimeEntry, answer: Answer, previous: i64) {
        let timestamp = entry.timestamp();
        match answer {
            Answer::Batch { largest_timestamp: largest } => {
                if largest != timestamp {
                    self.findings.add(Finding::TimestampMismatch, input, timestamp, largest);
                }
                if previous >= timestamp {
                    self.findings.add(Finding::TimestampOutOfOrder, input, timestamp, previous);
                }
            }
            Answer::Elsewhere { last_offset } => {
                self.findings.add(Finding::OffsetNotFound, input, entry.offset(), last_offset);
            }
            Answer::Unreadable => {}
        }
    }

    fn finish_sanity_check(
        &mut self,
        input: &Input,
        size: u64,
        entry_size: usize,
    ) -> Result<(), Failure> {
        if !size.is_multiple_of(entry_size as u64) {
            let reason = format!("its {size} bytes are not a multiple of {entry_size}");
            return Err(sanity_failure(input, &reason));
        }
        Ok(self.line(&format!("{} passed sanity check.", input.path()))?)
    }
}

fn base_offset(input: &Input) -> Result<i64, Failure> {
    let unnamed = || input.failure("the name must be the base offset, which entries count from");
    input.base_offset().ok_or_else(unnamed)
}

/// Reads an index up to its preallocated zeros, which do not count towards `limit`.
fn read_used(input: &Input, limit: usize) -> Result<Vec<u8>, Failure> {
    let (file, _) = input.open()?;
    let mut bytes = Vec::new();
    loop {
        let read = (&file).take(PIECE as u64).read_to_end(&mut bytes);
        let read = read.map_err(|error| input.failure(error))?;
        let zeros = bytes.iter().rev().take_while(|&&byte| byte == 0).count();
        if bytes.len() - zeros > limit {
            return Err(input.too_large(limit));
        }
        // A slot of zeros decodes to the base offset, which ends the listing.
        if read < PIECE || zeros >= TIME_ENTRY_SIZE {
            return Ok(bytes);
        }
    }
}

/// Returns the first and last whole slots of an index, if it has any, and the file's size.
fn read_ends(input: &Input, entry_size: usize) -> Result<(Vec<u8>, u64), Failure> {
    let (mut file, size) = input.open()?;
    let Some(last) = (size / entry_size as u64).checked_sub(1) else { return Ok((vec![], size)) };
    let mut ends = vec![0; 2 * entry_size];
    for (slot, bytes) in [0, last].into_iter().zip(ends.chunks_mut(entry_size)) {
        file.seek(SeekFrom::Start(slot * entry_size as u64))
            .and_then(|_| file.read_exact(bytes))
            .map_err(|error| input.failure(error))?;
    }
    Ok((ends, size))
}

/// Returns whether the index is preallocated and has no entry yet. Kafka lists the first slot even
/// then.
fn is_unused(bytes: &[u8], entry_size: usize) -> bool {
    bytes.get(..2 * entry_size).is_some_and(|slots| slots.iter().all(|&byte| byte == 0))
}

/// Returns the slots that Kafka lists: the first, and then all before one with the base offset.
fn listed<E>(
    mut slots: impl Iterator<Item = E>,
    is_at_base: impl Fn(&E) -> bool,
) -> impl Iterator<Item = E> {
    slots.next().into_iter().chain(slots.take_while(move |slot| !is_at_base(slot)))
}

fn check_last_offset(input: &Input, last: i64, base: i64) -> Result<(), Failure> {
    if last < base {
        return Err(sanity_failure(
            input,
            &format!("the last offset, {last}, is below the base, {base}"),
        ));
    }
    Ok(())
}

fn check_last_timestamp(input: &Input, last: i64, first: i64) -> Result<(), Failure> {
    if last < first {
        let reason = format!("the last timestamp, {last}, is below the first, {first}");
        return Err(sanity_failure(input, &reason));
    }
    Ok(())
}

fn sanity_failure(input: &Input, reason: &str) -> Failure {
    input.failure(format_args!("failed the sanity check: {reason}"))
}
