//! Predicts what a starting broker does about a fault in a segment or its indexes.

use alloc::vec::Vec;
use std::io;

use super::broker_dir::{BrokerDir, Loading};
use crate::index::{OffsetEntry, ProducerSnapshot};
use crate::log::fault::{Fault, FaultKind as Kind};
use crate::log::files::name;
use crate::log::forecast::BrokerOutcome::{Deletes, Halts, ServesCorrectly, ServesWrongly};
use crate::log::forecast::Forecast;
use crate::log::options::ReadOptions;
use crate::log::partition::Partition;
use crate::log::recover::Frame;
use crate::log::segment::Segment;
use crate::log::store::side_file::SideFile;
use crate::log::store::{Window, parent_of};

const SKIPS: Forecast = ServesWrongly.because(
    "consumers silently skip the lost records, and a transaction whose marker is lost gets the \
     outcome of its producer's next transaction",
);
pub(super) const REUSES_OFFSETS: Forecast =
    ServesWrongly.because("it reuses the lost offsets for other records");
const REPLAYS_ACROSS: Forecast =
    ServesWrongly.because("it replays across the gap, so its metadata differs from the cluster's");
const FINDS_NO_END: Forecast = Halts.because(
    "it scans from the last index entry to the log's end, and finds an invalid batch length",
);
const FINDS_NO_TRANSACTION: Forecast = Halts.because(
    "it scans for the start of the oldest open transaction, and finds an invalid batch length",
);

/// Adds forecasts to the faults of one segment.
pub(super) struct Forecaster<'a> {
    segment: &'a Segment,
    /// How a broker loads the segment, and whether that halts it. This is computed at the first
    /// fault.
    start: Option<Option<(Loading, Option<Forecast>)>>,
}

impl<'a> Forecaster<'a> {
    pub(super) fn new(segment: &'a Segment) -> Self {
        Self { segment, start: None }
    }

    pub(super) fn add_to(&mut self, fault: Fault) -> Fault {
        let segment = self.segment;
        if !fault.kind().is_damage() && fault.kind() != Kind::Foreign {
            return fault;
        }
        let start = || Loading::of(segment).map(|it| (it, predict_halt(segment, it)));
        let Some((loading, halt)) = *self.start.get_or_insert_with(start) else { return fault };
        let forecast = match fault.kind() {
            Kind::MissingRecords if !leaves_zeros(segment, &fault) => {
                predict_for_loss(segment, &fault, loading)
            }
            Kind::OffsetIndex | Kind::TimeIndex | Kind::TransactionIndex
                if loading != Loading::Trusted =>
            {
                ServesCorrectly.because("it reads this segment again, and writes new indexes")
            }
            Kind::OffsetIndex | Kind::TimeIndex => {
                ServesWrongly.because("it trusts the index, so seeks can fail or miss records")
            }
            Kind::TransactionIndex => ServesWrongly
                .because("it trusts the index, so aborted records can be served as committed"),
            Kind::OffsetOrder | Kind::SegmentRange => {
                predict_for_wrong_offset(segment, &fault, loading)
            }
            Kind::Records if segment.context.is_metadata() => {
                Halts.because("it cannot decode the batch, and so cannot replay the log")
            }
            Kind::Records => ServesWrongly.because("it serves the batch, and consumers fail on it"),
            _ => predict_for_bad_bytes(segment, &fault, loading),
        };
        let has_bad_length =
            [Kind::Framing, Kind::TornTail, Kind::MissingRecords, Kind::Foreign, Kind::OffsetIndex];
        let halt = halt.filter(|_| has_bad_length.contains(&fault.kind()));
        fault.with_forecast(halt.unwrap_or(forecast))
    }
}

/// Returns whether the missing records were replaced by bytes that a broker cannot parse.
fn leaves_zeros(segment: &Segment, fault: &Fault) -> bool {
    let is_within = |position| segment.size().is_ok_and(|size| position < size);
    fault.position().is_some_and(|it| is_within(it) && !has_batch_at(segment, it))
}

fn predict_for_bad_bytes(segment: &Segment, fault: &Fault, loading: Loading) -> Forecast {
    let end = fault.position().zip(fault.size()).map(|(start, size)| start.saturating_add(size));
    let has_more = || end.is_some_and(|end| has_batch_at(segment, end));
    match loading {
        Loading::Trusted if !segment.is_closed() && fault.kind() == Kind::TornTail => ServesWrongly
            .because("it appends after the bad bytes, and no consumer can read past them"),
        Loading::Trusted if !segment.is_closed() => ServesWrongly.because(
            "consumers fail at the bad bytes, and the next recovery deletes all that follows them",
        ),
        Loading::Trusted => ServesWrongly.because(
            "consumers fail at the bad bytes or skip them, and a recovery of this segment would \
             delete all that follows",
        ),
        Loading::Reindexed if has_more() => {
            Deletes.because("with no `.index` it reads the segment, and cuts it at the bad bytes")
        }
        Loading::Recovered if has_more() || has_later_batches(segment) => {
            Deletes.because("recovery cuts the log at the bad bytes, with all that follows them")
        }
        _ if fault.lost_offsets().is_some() => predict_for_loss(segment, fault, loading),
        _ => ServesCorrectly.because("it cuts the bad bytes off, and no batch follows them"),
    }
}

fn predict_for_wrong_offset(segment: &Segment, fault: &Fault, loading: Loading) -> Forecast {
    // A broker splits a segment whose offsets overflow, but only if its last batch is out of range.
    let overflows = || {
        let frame = Frame::read(&mut window_on(segment)?, fault.position()?).ok()?;
        let relative = frame.last_offset().saturating_sub(segment.base());
        Some(!(0..=i32::MAX.into()).contains(&relative) && has_batch_at(segment, frame.end()?))
    };
    match loading {
        Loading::Trusted => {
            ServesWrongly.because("no checksum covers a base offset, so it uses the wrong one")
        }
        _ if overflows() == Some(true) => Halts.because(
            "it reindexes the segment, and the wrong offset does not fit in an index entry",
        ),
        // The outcome depends on `index.interval.bytes`, which is not stored in the partition.
        _ => ServesWrongly.because(
            "it uses the wrong offset, and if recovery indexes that batch, it cuts the log there \
             or halts",
        ),
    }
}

/// Returns the forecast for records that are gone, or will be once the broker has started.
fn predict_for_loss(segment: &Segment, fault: &Fault, loading: Loading) -> Forecast {
    let is_at_end = fault.position().is_none_or(|position| !has_batch_at(segment, position))
        || fault.kind() != Kind::MissingRecords;
    let has_crashed = loading == Loading::Recovered
        || BrokerDir::above(&segment.context).is_some_and(|dir| !dir.was_stopped_cleanly());
    match (is_at_end && !has_later_batches(segment), segment.context.is_metadata()) {
        (false, true) => REPLAYS_ACROSS,
        (false, false) => SKIPS,
        (true, _) if has_crashed => ServesCorrectly.because(
            "the log ends before the damage, and the rest is restored only if another replica is \
             the leader",
        ),
        (true, _) => REUSES_OFFSETS,
    }
}

/// Returns the forecast for a segment whose file is gone, or is one that a broker ignores.
pub(super) fn predict_for_missing_segment(is_metadata: bool, is_last: bool) -> Forecast {
    match (is_last, is_metadata) {
        (true, _) => REUSES_OFFSETS,
        (false, true) => REPLAYS_ACROSS,
        (false, false) => SKIPS,
    }
}

fn has_later_batches(segment: &Segment) -> bool {
    let next = |base| segment.path().with_file_name(name::file_name(base, name::LOG));
    let is_empty = |base| segment.store().info(&next(base)).is_ok_and(|info| info.size == 0);
    segment.next_base().is_some_and(|base| !is_empty(base))
}

fn window_on(segment: &Segment) -> Option<Window<io::Empty>> {
    Some(Window::stored(segment.store().open_file(segment.path()).ok()?, false))
}

fn has_batch_at(segment: &Segment, position: u64) -> bool {
    let frame = |mut window| Frame::plausible_at(&mut window, position).ok()?;
    window_on(segment).and_then(frame).is_some()
}

/// Returns a forecast if the broker halts. It does not check a trusted segment, but looks up two
/// offsets in it.
fn predict_halt(segment: &Segment, loading: Loading) -> Option<Forecast> {
    if loading != Loading::Trusted {
        None
    } else if !segment.is_closed() && fails_to_find(segment, i64::MAX) {
        Some(FINDS_NO_END)
    } else {
        fails_to_find_transaction(segment).then_some(FINDS_NO_TRANSACTION)
    }
}

/// As in `UnifiedLog.maybeIncrementFirstUnstableOffset`.
fn fails_to_find_transaction(segment: &Segment) -> bool {
    let offsets = segment.base()..segment.next_base().unwrap_or(i64::MAX);
    let fails = |first: i64| offsets.contains(&first) && fails_to_find(segment, first);
    // Check the snapshot at the segment's end first, which usually avoids reading the whole
    // partition.
    let path = segment.path().with_file_name(name::file_name(offsets.end, name::PRODUCER_SNAPSHOT));
    if let Ok(Some(snapshot)) = ProducerSnapshot::<Vec<u8>>::read_in(segment.store(), &path)
        && !snapshot.entries().filter_map(|it| it.transaction_first_offset()).any(fails)
    {
        return false;
    }
    Partition::open_in(segment.context.store.clone(), parent_of(segment.path()))
        .and_then(|partition| partition.open_transactions(ReadOptions::new()))
        .is_ok_and(|open| open.first().is_some_and(|it| fails(it.first_offset())))
}

/// As in `LogSegment.translateOffset`, which follows the lengths and checks nothing else.
fn fails_to_find(segment: &Segment, offset: i64) -> bool {
    /// A broker treats fewer bytes than this as the end of the file.
    const SHORTEST_HEADER: u64 = crate::batch::position::MAGIC as u64 + 2;
    let walk = || {
        let mut index = segment.index_if_readable::<OffsetEntry>(name::OFFSET_INDEX)?;
        let before = index.count_where(|entry| entry.offset() <= offset).ok()?;
        let entry = before.checked_sub(1).and_then(|slot| index.get(slot).ok()?);
        let (mut window, size) = (window_on(segment)?, segment.size().ok()?);
        let mut position = entry.map_or(0, |entry| entry.position());
        while size.saturating_sub(position) >= SHORTEST_HEADER {
            let frame = Frame::read(&mut window, position).ok()?;
            match frame.end() {
                None => return Some(true),
                Some(_) if frame.last_offset() >= offset => break,
                Some(end) => position = end,
            }
        }
        Some(false)
    };
    walk() == Some(true)
}
