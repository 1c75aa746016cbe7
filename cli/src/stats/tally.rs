//! Counts the contents of batches.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::ControlFlow;

use kafka_records::log::{LogState, OpenTransaction, ReadOptions};
use kafka_records::{BatchHeader, Batches, Codec};
use serde::Serialize;

use super::keys::{Heaviest, Keys};
use super::timeline::{Run, Timeline};
use crate::input::Input;
use crate::output::Console;
use crate::scan::{DecodedBatch, Visitor};

/// The statistics of one or more partitions.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) tombstones: u64,
    /// By the codec's name.
    pub(super) codecs: BTreeMap<&'static str, Amount>,
    pub(super) producers: BTreeSet<i64>,
    /// The number of batches by their size, rounded up to a power of two.
    pub(super) batch_sizes: BTreeMap<u64, u64>,
    pub(super) timeline: Timeline,
    /// The lowest and the highest timestamp of the data records.
    pub(super) times: Option<(i64, i64)>,
    keys: Keys,
    pub(super) heaviest: Heaviest,
    transactions: Transactions,
    /// The earliest first. Those of several partitions are not merged.
    pub(super) open_transactions: Vec<OpenTransaction>,
    pub(super) end_offset: Option<i64>,
}

/// The source of the open transactions.
#[derive(Default)]
enum Transactions {
    /// A directory's snapshots and indexes, which also cover deleted batches.
    #[default]
    FromSideFiles,
    Observed(Box<LogState>),
    /// A fork buffers the transactional batches, since they must be observed in order.
    Buffered(Vec<u8>),
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Amount {
    pub(super) batches: u64,
    pub(super) records: u64,
    pub(super) size: u64,
    pub(super) uncompressed_size: u64,
}

impl Amount {
    fn add(&mut self, other: Self) {
        self.batches += other.batches;
        self.records += other.records;
        self.size += other.size;
        self.uncompressed_size += other.uncompressed_size;
    }

    /// Returns how many times larger the batches would be without compression.
    pub(super) fn ratio(self) -> Option<f64> {
        (self.size > 0).then(|| self.uncompressed_size as f64 / self.size as f64)
    }
}

impl Tally {
    pub(super) fn of(input: &Input) -> Self {
        let transactions = match input {
            Input::Partition(partition) if partition.path().is_dir() => Transactions::FromSideFiles,
            _ => Transactions::Observed(Box::default()),
        };
        Self { transactions, ..Self::default() }
    }

    pub(super) fn amount(&self) -> Amount {
        let mut sum = Amount::default();
        self.codecs.values().for_each(|&amount| sum.add(amount));
        sum
    }

    /// Lists the heaviest keys and the open transactions, after all of `input` has been counted.
    /// `index` is its position among the inputs.
    pub(super) fn finish(&mut self, input: &Input, index: usize, options: ReadOptions) {
        self.heaviest = std::mem::take(&mut self.keys).into_heaviest(index);
        self.open_transactions = match (std::mem::take(&mut self.transactions), input) {
            (Transactions::Observed(state), _) => state.open_transactions().collect(),
            (_, Input::Partition(partition)) => {
                let is_idle =
                    self.producers.is_empty() && partition.producer_snapshots().is_empty();
                // The counting pass has already reported any read errors.
                if is_idle {
                    Vec::new()
                } else {
                    partition.open_transactions_reporting(options, drop)
                }
            }
            (_, Input::Stdin) => Vec::new(),
        };
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.tombstones += other.tombstones;
        for (codec, &amount) in &other.codecs {
            self.codecs.entry(codec).or_default().add(amount);
        }
        self.producers.extend(&other.producers);
        for (&size, batches) in &other.batch_sizes {
            *self.batch_sizes.entry(size).or_default() += batches;
        }
        self.timeline.merge(&other.timeline);
        self.heaviest.merge(&other.heaviest);
        other
            .times
            .into_iter()
            .flat_map(<[i64; 2]>::from)
            .for_each(|time| widen_range(&mut self.times, time));
    }
}

impl Visitor for Tally {
    fn visit(
        &mut self,
        _: &mut Console,
        decoded: &DecodedBatch<'_>,
    ) -> io::Result<ControlFlow<()>> {
        let batch = decoded.entry.batch();
        let (mut records, mut payload) = (0, 0);
        let mut run = Run::default();
        decoded.for_each(|record| {
            payload += record.as_bytes().len();
            if batch.is_control() {
                return;
            }
            records += 1;
            self.tombstones += u64::from(record.value().is_none());
            if let Some(key) = record.key() {
                self.keys.add(key, record.value().map_or(0, <[u8]>::len));
            }
            if record.timestamp() >= 0 {
                widen_range(&mut self.times, record.timestamp());
                self.timeline.count(&mut run, record.timestamp());
            }
        });
        self.timeline.end(run);

        let uncompressed = match (batch.codec(), batch.magic()) {
            (Codec::NONE, _) => batch.size(),
            (_, 0 | 1) => payload,
            _ => BatchHeader::SIZE + payload,
        };
        let (size, uncompressed_size) = (batch.size() as u64, uncompressed as u64);
        let amount = Amount { batches: 1, records, size, uncompressed_size };
        self.codecs.entry(batch.codec().name().unwrap_or("unknown")).or_default().add(amount);
        *self.batch_sizes.entry(size.next_power_of_two()).or_default() += 1;
        self.producers.extend(Some(batch.producer_id()).filter(|&id| id >= 0));
        self.end_offset = Some(batch.next_offset());
        match &mut self.transactions {
            Transactions::Observed(state) => state.observe(&batch),
            Transactions::Buffered(bytes) if batch.is_transactional() => {
                bytes.extend(batch.as_bytes())
            }
            Transactions::FromSideFiles | Transactions::Buffered(_) => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn fork(&self) -> Option<Self> {
        let transactions = match self.transactions {
            Transactions::FromSideFiles => Transactions::FromSideFiles,
            Transactions::Observed(_) | Transactions::Buffered(_) => {
                Transactions::Buffered(Vec::new())
            }
        };
        Some(Self { transactions, keys: Keys::fork(), ..Self::default() })
    }

    fn buffered_size(&self) -> usize {
        self.keys.buffered_size()
    }

    fn join(&mut self, fork: Self) {
        self.merge(&fork);
        self.keys.join(&fork.keys);
        self.end_offset = fork.end_offset.or(self.end_offset);
        if let (Transactions::Observed(state), Transactions::Buffered(bytes)) =
            (&mut self.transactions, &fork.transactions)
        {
            // The state sees gaps where the other batches were, so use it only for transactions.
            Batches::new(bytes)
                .without_crc_check()
                .flatten()
                .for_each(|batch| state.observe(&batch));
        }
    }
}

/// Widens a range to include `time`.
#[inline]
fn widen_range(range: &mut Option<(i64, i64)>, time: i64) {
    *range = Some(range.map_or((time, time), |(low, high)| (low.min(time), high.max(time))));
}

/// Returns the milliseconds from a transaction's first record until now.
pub(super) fn age(transaction: &OpenTransaction) -> Option<i64> {
    let (now, since) = (jiff::Timestamp::now().as_millisecond(), transaction.first_timestamp());
    (since >= 0).then(|| now.saturating_sub(since).max(0))
}
