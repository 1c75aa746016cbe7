//! The keys with the most records and the most bytes, in bounded memory.
//!
//! Keys are counted exactly until the table is full. After that, light keys share buckets. A bucket
//! is an upper bound on the weight of any key in it, and a key gets its own counter once its bucket
//! exceeds a threshold. This is Filtered Space-Saving (Homem and Carvalho, 2010), with two weights:
//! records and bytes.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use hashbrown::HashTable;

/// How many keys have a counter at most.
const COUNTERS: usize = 16_384;
/// How many counters survive an eviction, for each weight. Few, so that they stay in the cache.
const SURVIVORS: usize = 512;
const BUCKETS: usize = 16_384;
/// A bucket's threshold is the total of records or bytes so far, divided by this.
const THRESHOLD_DIVISOR: u64 = 4_096;
/// How many bytes of a key are kept for printing. Keys are identified by hash and length.
const BYTES_KEPT: usize = 128;
/// How many keys are listed for each weight.
const TOP_KEYS: usize = 10;

/// Records, and the bytes of their keys and values.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Weight {
    pub(super) records: u64,
    pub(super) size: u64,
}

impl Weight {
    #[inline]
    fn plus(self, other: Self) -> Self {
        Self { records: self.records + other.records, size: self.size + other.size }
    }

    fn max(self, other: Self) -> Self {
        Self { records: self.records.max(other.records), size: self.size.max(other.size) }
    }

    #[inline]
    fn exceeds(self, threshold: Self) -> bool {
        self.records > threshold.records || self.size > threshold.size
    }
}

type Measure = fn(Weight) -> u64;
const MEASURES: [Measure; 2] = [|weight| weight.records, |weight| weight.size];

/// The hash and sizes of one record's key and value. No field of a record reaches 4 GiB.
#[derive(Clone, Copy)]
pub(super) struct KeyOccurrence {
    hash: u64,
    key_size: u32,
    value_size: u32,
}

impl KeyOccurrence {
    #[inline]
    fn bytes_kept(self) -> usize {
        BYTES_KEPT.min(self.key_size as usize)
    }
}

#[derive(Clone)]
pub(super) struct Counter {
    hash: u64,
    /// The key, or the start of a long one.
    pub(super) start: Box<[u8]>,
    pub(super) key_size: u32,
    /// The weight since the key got its counter.
    pub(super) counted: Weight,
    /// An upper bound on the key's weight before that.
    missed: Weight,
}

impl Counter {
    pub(super) fn at_most(&self) -> Weight {
        self.counted.plus(self.missed)
    }

    pub(super) fn is_estimate(&self) -> bool {
        self.missed != Weight::default()
    }

    pub(super) fn is_cut(&self) -> bool {
        self.start.len() < self.key_size as usize
    }

    /// Returns the kept bytes of the key, without a partial UTF-8 character at the cut.
    pub(super) fn shown(&self) -> &[u8] {
        match str::from_utf8(&self.start) {
            Err(error) if self.is_cut() && error.error_len().is_none() => {
                &self.start[..error.valid_up_to()]
            }
            _ => &self.start,
        }
    }
}

/// The keys of one partition.
pub(super) enum Keys {
    Counted(Counters),
    /// A fork only hashes the keys. The counts depend on the order, so one thread does the
    /// counting.
    Listed {
        occurrences: Vec<KeyOccurrence>,
        starts: Vec<u8>,
    },
}

impl Default for Keys {
    fn default() -> Self {
        Self::Counted(Counters::default())
    }
}

impl Keys {
    pub(super) fn fork() -> Self {
        Self::Listed { occurrences: Vec::new(), starts: Vec::new() }
    }

    #[inline]
    pub(super) fn add(&mut self, key: &[u8], value_size: usize) {
        let hash = FixedState::default().hash_one(key);
        let occurrence =
            KeyOccurrence { hash, key_size: key.len() as u32, value_size: value_size as u32 };
        self.take(occurrence, &key[..occurrence.bytes_kept()]);
    }

    #[inline]
    fn take(&mut self, occurrence: KeyOccurrence, start: &[u8]) {
        match self {
            Self::Counted(counters) => counters.count(occurrence, start),
            Self::Listed { occurrences, starts } => {
                occurrences.push(occurrence);
                starts.extend_from_slice(start);
            }
        }
    }

    /// Returns the bytes that a fork has buffered.
    pub(super) fn buffered_size(&self) -> usize {
        match self {
            Self::Counted(_) => 0,
            Self::Listed { occurrences, starts } => size_of_val(&occurrences[..]) + starts.len(),
        }
    }

    pub(super) fn join(&mut self, fork: &Self) {
        let Self::Listed { occurrences, starts } = fork else { return };
        let mut rest = &starts[..];
        for &occurrence in occurrences {
            let start;
            (start, rest) = rest.split_at(occurrence.bytes_kept());
            self.take(occurrence, start);
        }
    }

    /// Returns the heaviest keys, labelled with the index of their input.
    pub(super) fn into_heaviest(self, input: usize) -> Heaviest {
        let Self::Counted(Counters { table, buckets, .. }) = self else {
            return Heaviest::default();
        };
        let uncounted = buckets.into_iter().fold(Weight::default(), Weight::max);
        let [by_records, by_size] = MEASURES.map(|measure| {
            let keys = table.iter().map(|counter| (input, counter.clone())).collect();
            Ranking { keys, others_at_most: measure(uncounted), lightest: 0 }.cut(measure)
        });
        Heaviest { by_records, by_size }
    }
}

#[derive(Default)]
pub(super) struct Counters {
    table: HashTable<Counter>,
    /// By hash, an upper bound on the weight of a key with no counter. Empty while every key has
    /// one.
    buckets: Vec<Weight>,
    total: Weight,
}

impl Counters {
    #[inline]
    fn count(&mut self, KeyOccurrence { hash, key_size, value_size }: KeyOccurrence, start: &[u8]) {
        let weight = Weight { records: 1, size: u64::from(key_size) + u64::from(value_size) };
        self.total = self.total.plus(weight);
        let is_it = |it: &Counter| (it.hash, it.key_size) == (hash, key_size);
        if let Some(counter) = self.table.find_mut(hash, is_it) {
            counter.counted = counter.counted.plus(weight);
            return;
        }
        let threshold = Weight {
            records: self.total.records / THRESHOLD_DIVISOR,
            size: self.total.size / THRESHOLD_DIVISOR,
        };
        let missed = match self.buckets.get_mut(bucket_of(hash)) {
            Some(bucket) if !bucket.plus(weight).exceeds(threshold) => {
                return *bucket = bucket.plus(weight);
            }
            bucket => bucket.copied().unwrap_or_default(),
        };
        self.admit(Counter { hash, start: start.into(), key_size, counted: weight, missed });
    }

    #[inline(never)]
    fn admit(&mut self, counter: Counter) {
        if self.table.len() >= COUNTERS {
            self.evict_light_keys();
        }
        self.table.insert_unique(counter.hash, counter, |it| it.hash);
    }

    fn evict_light_keys(&mut self) {
        let [records, size] = MEASURES.map(|measure| {
            let mut all: Vec<_> =
                self.table.iter().map(|it| Reverse(measure(it.at_most()))).collect();
            all.select_nth_unstable(SURVIVORS).1.0
        });
        self.buckets.resize(BUCKETS, Weight::default());
        for light in self.table.extract_if(|it| !it.at_most().exceeds(Weight { records, size })) {
            let bucket = &mut self.buckets[bucket_of(light.hash)];
            *bucket = bucket.max(light.at_most());
        }
        self.table.shrink_to_fit(|it| it.hash);
    }
}

/// Uses the middle bits of the hash, since the table uses those at both ends.
#[inline]
fn bucket_of(hash: u64) -> usize {
    (hash >> 32) as usize % BUCKETS
}

/// The heaviest keys of one or more partitions. A key is counted separately in each partition.
#[derive(Default)]
pub(super) struct Heaviest {
    pub(super) by_records: Ranking,
    pub(super) by_size: Ranking,
}

impl Heaviest {
    pub(super) fn merge(&mut self, other: &Self) {
        let pairs =
            [(&mut self.by_records, &other.by_records), (&mut self.by_size, &other.by_size)];
        for ((ours, theirs), measure) in pairs.into_iter().zip(MEASURES) {
            ours.keys.extend_from_slice(&theirs.keys);
            ours.others_at_most = ours.others_at_most.max(theirs.others_at_most);
            *ours = std::mem::take(ours).cut(measure);
        }
    }
}

#[derive(Default)]
pub(super) struct Ranking {
    /// The heaviest first, each with the index of its input.
    pub(super) keys: Vec<(usize, Counter)>,
    /// An upper bound on the weight of any key that is not listed.
    pub(super) others_at_most: u64,
    /// The counted weight of the last listed key.
    lightest: u64,
}

impl Ranking {
    /// Returns whether a count may be too low, or a heavier key may be missing.
    pub(super) fn is_estimate(&self) -> bool {
        self.may_lack_a_key() || self.keys.iter().any(|(_, key)| key.is_estimate())
    }

    pub(super) fn may_lack_a_key(&self) -> bool {
        self.others_at_most > self.lightest
    }

    fn cut(mut self, measure: Measure) -> Self {
        self.keys.sort_unstable_by(|(a_input, a), (b_input, b)| {
            let by_name = || (a_input, &a.start, a.hash).cmp(&(b_input, &b.start, b.hash));
            measure(b.counted).cmp(&measure(a.counted)).then_with(by_name)
        });
        let others = self.keys.drain(TOP_KEYS.min(self.keys.len())..);
        self.others_at_most =
            others.map(|(_, it)| measure(it.at_most())).fold(self.others_at_most, u64::max);
        self.keys.shrink_to_fit();
        let last = self.keys.get(TOP_KEYS - 1);
        Self { lightest: last.map_or(0, |(_, key)| measure(key.counted)), ..self }
    }
}
