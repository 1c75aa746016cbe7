//! A histogram of the time from a request to its response.

use std::collections::BTreeMap;
use std::time::Duration;

/// Times with this many equal leading bits share a bucket, so a bucket spans at most 1/32 of its
/// value.
const SIGNIFICANT_BITS: u32 = 6;

/// A histogram of a session's response times, like Kafka's `ZooKeeperRequestLatencyMs`.
///
/// There is one sample for each response, so a request that is sent twice adds two. As in Kafka, a
/// lost connection counts as a response, and the wait before sending is not included.
///
/// ```no_run
/// # fn example(client: kafka_records_metadata::zookeeper::Client) {
/// let latency = client.latency();
/// println!("{}: {} responses, 99% within {:?}", latency.name(), latency.count(), latency.quantile(0.99));
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Latency {
    name: String,
    sum: Duration,
    /// The number of samples in each bucket, by the bucket's longest time in microseconds.
    counts: BTreeMap<u64, u64>,
}

impl Latency {
    /// Returns the name set by [`Options::latency_name`](super::Options::latency_name).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the number of responses since the session began.
    pub fn count(&self) -> u64 {
        self.counts.values().sum()
    }

    /// Returns the sum of the response times.
    pub fn sum(&self) -> Duration {
        self.sum
    }

    /// Returns the upper limit and sample count of each non-empty bucket, fastest first. The counts
    /// are not cumulative.
    pub fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> + '_ {
        self.counts.iter().map(|(&limit, &count)| (Duration::from_micros(limit), count))
    }

    /// Returns the time within which `fraction` of the responses came, or `None` if there were
    /// none.
    ///
    /// 0 selects the fastest, 0.5 the median and 1 the slowest. The result is rounded up by at most
    /// 1/32.
    pub fn quantile(&self, fraction: f64) -> Option<Duration> {
        let rank = (fraction.clamp(0.0, 1.0) * self.count() as f64).ceil() as u64;
        let mut seen = 0;
        self.buckets().find_map(|(limit, count)| {
            seen += count;
            (seen >= rank).then_some(limit)
        })
    }

    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), sum: Duration::ZERO, counts: BTreeMap::new() }
    }

    pub(super) fn record(&mut self, time: Duration) {
        let micros = u64::try_from(time.as_nanos().div_ceil(1000)).unwrap_or(u64::MAX);
        let low_bits = u64::MAX.unbounded_shr(micros.leading_zeros() + SIGNIFICANT_BITS);
        *self.counts.entry(micros | low_bits).or_default() += 1;
        self.sum = self.sum.saturating_add(time);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_rounded_up_by_at_most_a_bucket() {
        let mut latency = Latency::new("test");
        assert_eq!(latency.quantile(0.5), None);
        (1..=1000).for_each(|millis| latency.record(Duration::from_millis(millis)));
        assert_eq!((latency.count(), latency.sum()), (1000, Duration::from_millis(500_500)));
        for (fraction, millis) in [(-1.0, 1), (0.0, 1), (0.5, 500), (0.99, 990), (7.0, 1000)] {
            let exact = Duration::from_millis(millis);
            let found = latency.quantile(fraction).unwrap();
            assert!((exact..=exact * 33 / 32).contains(&found), "{fraction}: {found:?}");
        }
    }

    #[test]
    fn the_shortest_and_the_longest_time_have_buckets() {
        let mut latency = Latency::new("test");
        [Duration::ZERO, Duration::MAX].into_iter().for_each(|time| latency.record(time));
        let longest = Duration::from_micros(u64::MAX);
        assert_eq!(Vec::from_iter(latency.buckets()), [(Duration::ZERO, 1), (longest, 1)]);
    }
}
