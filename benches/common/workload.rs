//! The records that every contender reads and writes. They are the same in every run.

use kafka_records::{BatchBuilder, BatchOptions};

use super::input::{FIRST_TIMESTAMP, Input};
use super::random::Random;
use super::sum::field_sum;
use super::traffic::{self, Shape};

/// Four irregular workloads, then six that repeat one shape of record.
pub(crate) const NAMES: [&str; 10] =
    ["events", "bare", "short", "trickle", "tiny", "small", "headers", "mixed", "large", "single"];

const KIB: usize = 1024;

pub(crate) struct Workload {
    /// No batch is empty, and its first record has its earliest timestamp.
    pub(crate) batches: Vec<Vec<Input>>,
}

impl Workload {
    /// Builds one of [`NAMES`], or `json-16k` or `json-1m`, which have compressible records.
    pub(crate) fn named(name: &str) -> Self {
        let events = Shape { value_size: 2000, headers: 4, batch_length: 500 };
        let batches = match name {
            "events" => traffic::batches(&events),
            "bare" => traffic::batches(&Shape { headers: 0, ..events }),
            "short" => traffic::batches(&Shape { value_size: 200, ..events }),
            "trickle" => traffic::batches(&Shape { batch_length: 4, ..events }),
            _ => Self::regular_batches(name),
        };
        Self { batches }.packed()
    }

    fn regular_batches(name: &str) -> Vec<Vec<Input>> {
        const ANY: usize = usize::MAX;
        let (batches, max_records, max_size) = match name {
            "tiny" => (256, 1000, 1024 * KIB),
            "small" | "headers" | "json-16k" => (256, ANY, 16 * KIB),
            "mixed" => (400, ANY, 16 * KIB),
            // More batches would not fit in the cache. `decode-cold` measures that case.
            "large" => (2, ANY, 1024 * KIB),
            "json-1m" => (1, ANY, 1024 * KIB),
            "single" => (4096, 1, 16 * KIB),
            _ => panic!("no workload is called {name}"),
        };
        let mut random = Random(1);
        let mut offset = 0;
        let batch = |number: i64| {
            let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().max_size(max_size));
            let inputs: Vec<_> = (0..)
                .map(|index| {
                    random.input(name, offset + index, FIRST_TIMESTAMP + 1000 * number, index)
                })
                .take(max_records)
                .take_while(|input| builder.push(input.to_new_record()).is_ok())
                .collect();
            offset += inputs.len() as i64;
            inputs
        };
        (0..batches).map(batch).collect()
    }

    /// Copies keys, values and header values into one contiguous buffer, to match the contenders
    /// that read them from a file.
    fn packed(mut self) -> Self {
        let fields = |input: &Input| {
            let headers = input.headers.iter().map(|&(_, value)| value);
            input.key.into_iter().chain(input.value).chain(headers)
        };
        let bytes = self.batches.iter().flatten().flat_map(fields).flatten().copied();
        let mut rest: &[u8] = Vec::leak(bytes.collect());
        let mut moved = |field: &[u8]| rest.split_off(..field.len()).expect("room for every field");
        for input in self.batches.iter_mut().flatten() {
            (input.key, input.value) = (input.key.map(&mut moved), input.value.map(&mut moved));
            let headers = input.headers.iter().map(|&(key, value)| (key, moved(value)));
            input.headers = headers.collect::<Vec<_>>().leak();
        }
        self
    }

    pub(crate) fn record_count(&self) -> u64 {
        self.batches.iter().map(|batch| batch.len() as u64).sum()
    }

    /// Returns the sum that every decoder must compute.
    pub(crate) fn sum(&self) -> i64 {
        let header = |&(key, value): &(&str, &[u8])| {
            field_sum(Some(key.as_bytes())) + field_sum(Some(value))
        };
        let record = |input: &Input| {
            let headers: i64 = input.headers.iter().map(header).sum();
            input.offset + input.timestamp + field_sum(input.key) + field_sum(input.value) + headers
        };
        self.batches.iter().flatten().map(record).sum()
    }
}

impl Random {
    fn input(&mut self, workload: &str, offset: i64, base_timestamp: i64, index: i64) -> Input {
        let delta = match workload {
            "mixed" if index > 0 => {
                let bits = 1 + self.below(16);
                self.below(1 << bits) as i64
            }
            _ => index / 8,
        };
        let key = (workload != "tiny").then(|| self.letters(16));
        let value = match workload {
            "tiny" => self.letters(10),
            "mixed" => {
                let length = 10 + self.below(291);
                self.letters(length)
            }
            "large" => self.letters(10 * KIB),
            "json-16k" | "json-1m" => self.json(offset).leak().as_bytes(),
            _ => self.letters(100),
        };
        let headers: &[_] = match workload {
            "headers" => [("trace-id", 16), ("content-type", 10), ("origin", 8)]
                .map(|(key, length)| (key, self.letters(length)))
                .to_vec()
                .leak(),
            _ => &[],
        };
        Input { offset, timestamp: base_timestamp + delta, key, value: Some(value), headers }
    }

    fn json(&mut self, id: i64) -> String {
        let event = ["view", "click", "add_to_cart", "checkout", "search"][self.below(5)];
        let country = ["BR", "DE", "IN", "JP", "NG", "US"][self.below(6)];
        let [user, product, cents, millis] = [1_000_000, 5000, 20_000, 900].map(|n| self.below(n));
        format!(
            "{{\"id\":{id},\"event\":\"{event}\",\"user\":{{\"id\":{user},\"country\":\"{country}\"}},\
             \"page\":\"/catalog/products/{product}\",\"price_cents\":{cents},\
             \"duration_ms\":{millis},\"agent\":\"Mozilla/5.0 (X11; Linux x86_64)\"}}"
        )
    }
}
