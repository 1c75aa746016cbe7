//! `--tail`: the last records of each input.
//!
//! Batches can only be read forwards. So records are counted in windows of offsets, each window
//! before the previous one, until enough are found. A normal scan then starts at the first of those
//! records. Only that scan prints records and reports faults.

use std::collections::VecDeque;
use std::io;
use std::ops::{ControlFlow, Range};
use std::slice;

use kafka_records::log::ReadOptions;

use super::filter::Filter;
use super::printable::OwnedRecord;
use super::printer::{Chosen, Printer};
use crate::failure::{Failure, Status};
use crate::input::{Input, Inputs};
use crate::output::Console;
use crate::scan::{DecodedBatch, Scan, Selection, Visitor, can_seek};

/// The factor by which each window is wider than the previous one.
const GROWTH: i64 = 4;
/// The maximum number of offsets in the first window.
const FIRST_WIDTH: usize = 1024;
/// The bytes that a window may read, on top of twice the amount that its growth predicts.
const MIN_WINDOW_BUDGET: u64 = 256 << 10;

pub(super) struct Tail {
    pub(super) count: usize,
    pub(super) selection: Selection,
    pub(super) options: ReadOptions,
}

/// The offsets of the records to print.
struct TailRange {
    /// `None` means the start of the selection.
    start: Option<i64>,
    last: Option<i64>,
}

impl Tail {
    pub(super) fn print(
        &self,
        input: &Input,
        console: &mut Console,
        printer: &mut Printer,
    ) -> Result<(), Failure> {
        let mut scan = Scan::new(self.selection, self.options);
        if !can_seek(input) {
            let (count, filter) = (self.count, &printer.filter);
            let mut last = LastRecords { count, filter, records: VecDeque::new() };
            scan.run(slice::from_ref(input), console, &mut last)?;
            return Ok(printer.print_owned(console, input, last.records)?);
        }
        let TailRange { start, last } = self.find(input, &printer.filter, console)?;
        // Ignore records that a broker has appended since the search, or there would be too many.
        printer.chosen = last.map_or(Chosen::ALL, Chosen::UpTo);
        scan.starting_at([start]).run(slice::from_ref(input), console, printer)
    }

    /// Returns the offset from which to follow each input.
    pub(super) fn starts(
        &self,
        inputs: &Inputs,
        filter: &Filter,
        console: &mut Console,
    ) -> Result<Vec<Option<i64>>, Failure> {
        let start_of = |input: &Input| {
            if input.is_stream() {
                let title = input.title();
                let reason = format!("{title}: a pipe has no end for --tail to --follow from");
                return Err(Failure::new(Status::UsageOrIo, reason));
            }
            if self.count > 0 {
                return Ok(self.find(input, filter, console)?.start);
            }
            // Start after the last visible record. The log's end may be later, because of an open
            // transaction.
            let one = Self { count: 1, ..*self }.find(input, &Filter::default(), console)?;
            Ok(one.last.map(|last| last.saturating_add(1)))
        };
        inputs.list.iter().map(start_of).collect()
    }

    fn find(
        &self,
        input: &Input,
        filter: &Filter,
        console: &mut Console,
    ) -> Result<TailRange, Failure> {
        let mut saw_fault = false;
        let mut selection = self.selection;
        (selection.follow, selection.skip_damaged) = (false, true);
        if selection.from_time.is_some() {
            // A lookup within a window would leave out records whose times are out of order.
            let mut first = FirstOffset(None);
            saw_fault |= self.scan_silently(input, selection.start_only(), console, &mut first)?;
            let Some(offset) = first.0 else { return Ok(TailRange { start: None, last: None }) };
            (selection.from_time, selection.from_offset) = (None, Some(offset));
        }
        let bottom = input.base_offset().max(selection.from_offset.unwrap_or(0));
        let end =
            end_of(input).min(selection.to_offset.map_or(i64::MAX, |it| it.saturating_add(1)));
        let mut windows = Windows::new(bottom..end, self.count);
        let (mut missing, mut first, mut last) = (self.count, None, None);
        loop {
            let window = windows.next();
            // The first and last windows are unbounded, so that they find all that a full read
            // would.
            let mut within = selection;
            within.from_offset =
                (window.start > bottom).then_some(window.start).or(within.from_offset);
            within.to_offset = (window.end < end).then(|| window.end - 1).or(within.to_offset);
            let mut search =
                WindowSearch::new(filter.clone(), window.clone(), missing, windows.budget());
            saw_fault |= self.scan_silently(input, within, console, &mut search)?;
            if let Some(offset) = search.abandoned_at {
                windows.narrow(offset);
                continue;
            }
            missing -= search.offsets.len();
            first = search.offsets.front().copied().or(first);
            last = last.or(search.offsets.back().copied());
            if missing == 0 || window.start <= bottom {
                break;
            }
            windows.pass(&window, search.last_seen, search.size);
        }
        let start = match first {
            // The missing records may be in a damaged range, so scan from the start to report it.
            _ if missing > 0 && saw_fault => None,
            None if !self.selection.follow => Some(end.max(bottom)),
            first => first,
        };
        Ok(TailRange { start, last })
    }

    /// Scans without reporting anything, and returns whether a fault was found.
    fn scan_silently(
        &self,
        input: &Input,
        selection: Selection,
        console: &mut Console,
        visitor: &mut impl Visitor,
    ) -> Result<bool, Failure> {
        let mut scan = Scan::new(selection, self.options).silent();
        scan.run(slice::from_ref(input), console, visitor)?;
        Ok(scan.saw_fault())
    }
}

/// Estimates the end offset. A wrong value only costs time, and the scan reports any read error.
fn end_of(input: &Input) -> i64 {
    let Input::Partition(partition) = input else { return 0 };
    let last_base = || partition.segments().last()?.base_offset();
    partition.end_offset().ok().or_else(last_base).unwrap_or(0)
}

/// Chooses windows from the end backwards.
///
/// Windows grow, to cross ranges that compaction has emptied in few steps. If a window then starts
/// far back in a dense range, it is abandoned, and the end of that range is found by bisection.
struct Windows {
    unread: Range<i64>,
    width: i64,
    /// The offset at which a window was abandoned.
    too_early: Option<i64>,
    /// The total size in bytes of the windows read so far.
    size: u64,
}

impl Windows {
    fn new(unread: Range<i64>, wanted: usize) -> Self {
        // Markers and aborted records take offsets too.
        let width = wanted.saturating_mul(GROWTH as usize).clamp(1, FIRST_WIDTH) as i64;
        Self { unread, width, too_early: None, size: 0 }
    }

    fn next(&self) -> Range<i64> {
        let Range { start, end } = self.unread;
        let halfway = self.too_early.filter(|&it| it < end).map_or(start, |it| it.midpoint(end));
        end.saturating_sub(self.width).max(halfway).max(start)..end
    }

    fn budget(&self) -> u64 {
        self.size.saturating_mul(2 * GROWTH as u64).saturating_add(MIN_WINDOW_BUDGET)
    }

    fn narrow(&mut self, too_early: i64) {
        self.too_early = Some(too_early);
    }

    fn pass(&mut self, window: &Range<i64>, last_seen: Option<i64>, size: u64) {
        if let Some(last) = last_seen {
            let occupied = last.min(window.end).saturating_sub(window.start).saturating_add(1);
            (self.width, self.too_early) = (occupied.max(1), None);
        }
        self.width = self.width.saturating_mul(GROWTH);
        self.unread.end = window.start;
        self.size += size;
    }
}

/// Finds the offsets of the last records of a window.
struct WindowSearch {
    filter: Filter,
    window: Range<i64>,
    count: usize,
    budget: u64,
    offsets: VecDeque<i64>,
    /// The total size and the last offset of the batches read, whether or not they matched.
    size: u64,
    last_seen: Option<i64>,
    abandoned_at: Option<i64>,
}

impl WindowSearch {
    fn new(filter: Filter, window: Range<i64>, count: usize, budget: u64) -> Self {
        let (offsets, size, last_seen, abandoned_at) = Default::default();
        Self { filter, window, count, budget, offsets, size, last_seen, abandoned_at }
    }
}

impl Visitor for WindowSearch {
    fn visit(
        &mut self,
        _: &mut Console,
        decoded: &DecodedBatch<'_>,
    ) -> io::Result<ControlFlow<()>> {
        let (batch, window) = (decoded.entry.batch(), &self.window);
        let last = batch.last_offset();
        // Abandon the window only where that makes the next one narrower.
        if self.size > self.budget && window.start < last && last < window.end.saturating_sub(1) {
            self.abandoned_at = Some(last);
            return Ok(ControlFlow::Break(()));
        }
        self.size += batch.size() as u64;
        self.last_seen = Some(last);
        self.filter.for_each(decoded, |it| push_last(&mut self.offsets, self.count, it.offset()));
        Ok(ControlFlow::Continue(()))
    }

    fn fork(&self) -> Option<Self> {
        Some(Self::new(self.filter.clone(), self.window.clone(), self.count, self.budget))
    }

    fn can_join(&self, fork: &Self) -> bool {
        self.size + fork.size <= self.budget
    }

    fn join(&mut self, fork: Self) {
        self.size += fork.size;
        self.last_seen = fork.last_seen.or(self.last_seen);
        fork.offsets.into_iter().for_each(|it| push_last(&mut self.offsets, self.count, it));
    }
}

/// Finds where a selection starts.
struct FirstOffset(Option<i64>);

impl Visitor for FirstOffset {
    fn visit(&mut self, _: &mut Console, batch: &DecodedBatch<'_>) -> io::Result<ControlFlow<()>> {
        self.0 = batch.find_map(|record| Some(record.offset()));
        Ok(if self.0.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

/// Keeps the last records of an input that is read once.
struct LastRecords<'a> {
    count: usize,
    filter: &'a Filter,
    records: VecDeque<OwnedRecord>,
}

impl Visitor for LastRecords<'_> {
    fn visit(&mut self, _: &mut Console, batch: &DecodedBatch<'_>) -> io::Result<ControlFlow<()>> {
        self.filter.for_each(batch, |it| push_last(&mut self.records, self.count, (&it).into()));
        Ok(ControlFlow::Continue(()))
    }
}

/// Adds `item`, and keeps only the last `count`.
fn push_last<T>(items: &mut VecDeque<T>, count: usize, item: T) {
    items.push_back(item);
    if items.len() > count {
        items.pop_front();
    }
}
