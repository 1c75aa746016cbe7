//! Reads the entries of one index in file order, and collects the wrong ones.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::report::Report;
use crate::index::{OffsetEntry, Slot, TimeEntry, TransactionEntry};
use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name;
use crate::log::segment::Segment;
use crate::log::store::IndexFile;

/// An index of random bytes would produce a million faults. After this many, the rest are only
/// counted.
const FAULTS_LISTED: usize = 20;

/// An entry, and its byte position in the index.
pub(super) type Positioned<E> = (u64, E);

pub(super) trait Checked: Slot {
    const EXTENSION: &str;
    const KIND: FaultKind;
    fn follows(self, previous: Self) -> bool;
    fn describe(self) -> String;
}

impl Checked for OffsetEntry {
    const EXTENSION: &str = name::OFFSET_INDEX;
    const KIND: FaultKind = FaultKind::OffsetIndex;

    fn follows(self, previous: Self) -> bool {
        self.offset() > previous.offset() && self.position() > previous.position()
    }

    fn describe(self) -> String {
        format!("the entry for offset {} at log position {}", self.offset(), self.position())
    }
}

impl Checked for TimeEntry {
    const EXTENSION: &str = name::TIME_INDEX;
    const KIND: FaultKind = FaultKind::TimeIndex;

    fn follows(self, previous: Self) -> bool {
        self.timestamp() > previous.timestamp() && self.offset() >= previous.offset()
    }

    fn describe(self) -> String {
        format!("the entry for timestamp {} at offset {}", self.timestamp(), self.offset())
    }
}

impl Checked for TransactionEntry {
    const EXTENSION: &str = name::TRANSACTION_INDEX;
    const KIND: FaultKind = FaultKind::TransactionIndex;

    fn follows(self, previous: Self) -> bool {
        self.last_offset() > previous.last_offset()
    }

    fn describe(self) -> String {
        let (producer, first, last) = (self.producer_id(), self.first_offset(), self.last_offset());
        format!("the entry for producer {producer} from offset {first} to {last}")
    }
}

/// The increasing entries of one index, and the faults found in it.
pub(super) struct Stream<E> {
    /// `None` if the file is missing or cannot be read.
    file: Option<IndexFile<E>>,
    pub(super) error: Option<Error>,
    /// Whether the file still ends in preallocated zeros. If so, it may contain stale entries.
    is_open: bool,
    next_slot: u64,
    pub(super) head: Option<Positioned<E>>,
    ahead: [Option<Positioned<E>>; 3],
    pub(super) taken: Option<E>,
    faults: Vec<Fault>,
    pub(super) wrong: usize,
    /// How many of the wrong entries are followed by a correct one, and so cannot be stale.
    certainly_wrong: usize,
}

impl<E> Default for Stream<E> {
    fn default() -> Self {
        let (file, error, head, ahead, taken, faults) = Default::default();
        Self {
            file,
            error,
            is_open: false,
            next_slot: 0,
            head,
            ahead,
            taken,
            faults,
            wrong: 0,
            certainly_wrong: 0,
        }
    }
}

impl<E: Checked> Stream<E> {
    pub(super) fn open(segment: &Segment) -> Self {
        let mut stream = Self::default();
        let opened = segment.index(E::EXTENSION);
        stream.file = opened.map_err(|error| stream.error = Some(error)).unwrap_or(None);
        stream.is_open = stream.file.as_ref().is_some_and(IndexFile::is_preallocated);
        let mut ahead = core::iter::from_fn(|| stream.read()).fuse();
        stream.ahead = [ahead.next(), ahead.next(), ahead.next()];
        stream.refill();
        stream
    }

    fn read(&mut self) -> Option<Positioned<E>> {
        loop {
            let slot = self.next_slot;
            let file = self.file.as_mut().filter(|file| slot < file.len())?;
            let position = slot * E::SIZE as u64;
            self.next_slot += 1;
            match file.get_in_order(slot) {
                Ok(Some(entry)) => return Some((position, entry)),
                // The first record may really have timestamp 0.
                Ok(None) if slot == 0 && E::KIND == FaultKind::TimeIndex => {}
                Ok(None) if !self.is_open => {
                    self.reject_at(position, "an entry of zeros lies among others".into());
                }
                Ok(None) => return None,
                Err(error) => {
                    (self.file, self.error) = (None, Some(error));
                }
            }
        }
    }

    /// Moves the next entry into `head`. An entry that is higher than those after it is rejected
    /// now, or it would block them.
    fn refill(&mut self) {
        self.head = None;
        while let [Some((position, entry)), second, third] = self.ahead {
            self.ahead = [second, third, third.and_then(|_| self.read())];
            let rises = |entry: E| self.taken.is_none_or(|taken| entry.follows(taken));
            let is_below = |(_, later): Positioned<E>| rises(later) && !later.follows(entry);
            if rises(entry) && !(second.is_some_and(is_below) && third.is_none_or(is_below)) {
                self.head = Some((position, entry));
                return;
            }
            self.reject((position, entry), "is out of order");
        }
    }

    #[inline]
    pub(super) fn take_if(&mut self, is_due: impl Fn(E) -> bool) -> Option<Positioned<E>> {
        let placed = self.head.filter(|&(_, entry)| is_due(entry))?;
        self.taken = Some(placed.1);
        self.refill();
        Some(placed)
    }

    pub(super) fn record_result(&mut self, placed: Positioned<E>, problem: Option<String>) {
        match problem {
            Some(problem) => self.reject(placed, &problem),
            None => {
                let is_later = |fault: &&Fault| fault.position() > Some(placed.0);
                self.certainly_wrong = self.wrong - self.faults.iter().filter(is_later).count();
            }
        }
    }

    pub(super) fn reject(&mut self, (position, entry): Positioned<E>, problem: &str) {
        self.reject_at(position, format!("{} {problem}", entry.describe()));
    }

    pub(super) fn reject_at(&mut self, position: u64, message: String) {
        self.wrong += 1;
        if let Some(file) = self.file.as_ref().filter(|_| self.faults.len() < FAULTS_LISTED) {
            self.faults.push(Fault::new(E::KIND, file.path(), message).at(position));
        }
    }

    pub(super) fn finish(mut self, ends_in_damage: bool, report: &mut Report<'_>) {
        while let Some(placed) = self.take_if(|_| !ends_in_damage) {
            self.reject(placed, "lies beyond the end of the log");
        }
        self.error.into_iter().for_each(|error| report.fault(error.into_fault()));
        let Some(file) = self.file else { return };
        let wrong = if self.is_open { self.certainly_wrong } else { self.wrong };
        self.faults.sort_by_key(Fault::position);
        let first_stale = self.faults.get(wrong).and_then(Fault::position);
        self.faults.into_iter().take(wrong).for_each(|fault| report.fault(fault));
        if let more @ 1.. = wrong.saturating_sub(FAULTS_LISTED) {
            report.fault(Fault::new(
                E::KIND,
                file.path(),
                format_args!("{more} more entries are wrong"),
            ));
        }
        if let stale @ 1.. = self.wrong - wrong {
            let message =
                format_args!("the last {stale} entries are left over from a truncation or a crash");
            report.fault(
                Fault::new(FaultKind::StaleIndex, file.path(), message)
                    .at(first_stale.unwrap_or(0)),
            );
        }
        if let stray @ 1.. = file.stray_bytes() {
            let message = format_args!("the file ends {stray} bytes into an entry of {}", E::SIZE);
            report.fault(Fault::new(E::KIND, file.path(), message).at(file.len() * E::SIZE as u64));
        }
    }

    pub(super) fn is_missing(&self) -> bool {
        self.file.is_none() && self.error.is_none()
    }
}
