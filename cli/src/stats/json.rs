//! Prints the statistics as JSON: a line for each partition, and one for the total.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;

use kafka_records::log::{OpenTransaction, PartitionName};
use serde::Serialize;

use super::keys::Ranking;
use super::tally::{Amount, Tally, age};
use crate::encoding;
use crate::input::{Input, NameFields};
use crate::output::Console;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(rename = "type")]
    scope: &'static str,
    #[serde(flatten)]
    name: Option<NameFields<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Cow<'a, str>>,
    #[serde(flatten)]
    amount: Amount,
    tombstones: u64,
    producers: usize,
    min_timestamp: Option<i64>,
    max_timestamp: Option<i64>,
    codecs: &'a BTreeMap<&'static str, Amount>,
    batch_sizes: Vec<SizeBucket>,
    records_over_time: Vec<TimeBucket>,
    keys_by_records: KeyList<'a>,
    keys_by_size: KeyList<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    open_transactions: Option<Vec<Transaction>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SizeBucket {
    max_size: u64,
    batches: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TimeBucket {
    timestamp: i64,
    duration_ms: i64,
    records: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct KeyList<'a> {
    is_estimate: bool,
    others_at_most: u64,
    keys: Vec<Key<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Key<'a> {
    #[serde(flatten)]
    name: Option<NameFields<'a>>,
    key: serde_json::Value,
    key_size: u32,
    records: u64,
    size: u64,
    is_estimate: bool,
    max_records: u64,
    max_size: u64,
}

impl<'a> KeyList<'a> {
    fn new(ranking: &Ranking, names: &'a [Option<PartitionName>]) -> Self {
        let keys = ranking.keys.iter().map(|(input, key)| Key {
            name: names.get(*input).map(|name| name.as_ref().into()),
            key: encoding::to_json(key.shown()),
            key_size: key.key_size,
            records: key.counted.records,
            size: key.counted.size,
            is_estimate: key.is_estimate(),
            max_records: key.at_most().records,
            max_size: key.at_most().size,
        });
        let (is_estimate, others_at_most) = (ranking.is_estimate(), ranking.others_at_most);
        Self { is_estimate, others_at_most, keys: keys.collect() }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Transaction {
    producer_id: i64,
    producer_epoch: i16,
    first_offset: i64,
    first_timestamp: i64,
    records: u64,
    age_ms: Option<i64>,
}

impl From<&OpenTransaction> for Transaction {
    fn from(open: &OpenTransaction) -> Self {
        Self {
            producer_id: open.producer_id(),
            producer_epoch: open.producer_epoch(),
            first_offset: open.first_offset(),
            first_timestamp: open.first_timestamp(),
            records: open.records(),
            age_ms: age(open),
        }
    }
}

pub(super) fn print(
    console: &mut Console,
    partitions: &[(&Input, Tally)],
    total: &Tally,
) -> io::Result<()> {
    let names: Vec<_> = partitions.iter().map(|(input, _)| input.name()).collect();
    for ((input, tally), name) in partitions.iter().zip(&names) {
        let open = tally.open_transactions.iter();
        console.json_line(&Line {
            name: Some(name.as_ref().into()),
            path: Some(input.path().to_string_lossy()),
            open_transactions: Some(open.map(Transaction::from).collect()),
            ..Line::new("partition", tally, &[])
        })?;
    }
    console.json_line(&Line::new("total", total, &names))
}

impl<'a> Line<'a> {
    /// Builds a line. If `names` lists the inputs, each key names its partition.
    fn new(scope: &'static str, tally: &'a Tally, names: &'a [Option<PartitionName>]) -> Self {
        let (sizes, duration_ms) = (tally.batch_sizes.iter(), tally.timeline.width());
        let times = tally.timeline.buckets();
        Self {
            scope,
            name: None,
            path: None,
            amount: tally.amount(),
            tombstones: tally.tombstones,
            producers: tally.producers.len(),
            min_timestamp: tally.times.map(|(min, _)| min),
            max_timestamp: tally.times.map(|(_, max)| max),
            codecs: &tally.codecs,
            batch_sizes: sizes
                .map(|(&max_size, &batches)| SizeBucket { max_size, batches })
                .collect(),
            records_over_time: times
                .map(|(timestamp, records)| TimeBucket { timestamp, duration_ms, records })
                .collect(),
            keys_by_records: KeyList::new(&tally.heaviest.by_records, names),
            keys_by_size: KeyList::new(&tally.heaviest.by_size, names),
            open_transactions: None,
        }
    }
}
