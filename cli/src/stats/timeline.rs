//! Records over time, in a bounded number of buckets.

use std::collections::BTreeMap;
use std::ops::Range;

/// With more non-empty buckets than this, the buckets are widened.
const MAX_BUCKETS: usize = 16;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// Each width divides the next, so buckets merge exactly. After the last, widths double.
const WIDTHS: [i64; 19] = [
    1,
    5,
    10,
    50,
    100,
    500,
    SECOND,
    5 * SECOND,
    15 * SECOND,
    30 * SECOND,
    MINUTE,
    5 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
];

/// A histogram of timestamps. Only non-empty buckets count, so one outlier does not make all
/// buckets wide.
#[derive(Clone)]
pub(super) struct Timeline {
    /// In milliseconds.
    width: i64,
    /// By start time.
    buckets: BTreeMap<i64, u64>,
}

/// Consecutive records in the same bucket, which are added with one lookup.
#[derive(Default)]
pub(super) struct Run {
    bucket: Range<i64>,
    records: u64,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { width: 1, buckets: BTreeMap::new() }
    }
}

impl Timeline {
    pub(super) fn width(&self) -> i64 {
        self.width
    }

    /// Returns the start time and the number of records of each bucket.
    pub(super) fn buckets(&self) -> impl Iterator<Item = (i64, u64)> {
        self.buckets.iter().map(|(&start, &records)| (start, records))
    }

    /// Counts a record by its timestamp, which must not be negative. Pass the last `run` to `end`.
    #[inline]
    pub(super) fn count(&mut self, run: &mut Run, timestamp: i64) {
        if !run.bucket.contains(&timestamp) {
            self.end(std::mem::take(run));
            run.bucket = self.bucket_of(timestamp);
        }
        run.records += 1;
    }

    pub(super) fn end(&mut self, run: Run) {
        self.add(run.bucket.start, run.records);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        while self.width < other.width {
            self.widen();
        }
        other.buckets().for_each(|(start, records)| self.add(start, records));
    }

    fn bucket_of(&self, timestamp: i64) -> Range<i64> {
        let start = timestamp - timestamp % self.width;
        start..start.saturating_add(self.width)
    }

    fn add(&mut self, timestamp: i64, records: u64) {
        if records > 0 {
            *self.buckets.entry(self.bucket_of(timestamp).start).or_default() += records;
        }
        while self.buckets.len() > MAX_BUCKETS {
            self.widen();
        }
    }

    fn widen(&mut self) {
        let next = WIDTHS.into_iter().find(|&width| width > self.width);
        self.width = next.unwrap_or(self.width.saturating_mul(2));
        for (start, records) in std::mem::take(&mut self.buckets) {
            *self.buckets.entry(self.bucket_of(start).start).or_default() += records;
        }
    }
}
