//! Irregular records, as applications send them: no two in a row have the same shape.

use std::fmt::Write;

use super::input::{FIRST_TIMESTAMP, Input};
use super::random::Random;

/// Records per workload: too many for a branch predictor to learn.
const RECORDS: i64 = 12_000;

/// A workload's maximum value size, headers per record and records per batch.
pub(crate) struct Shape {
    pub(crate) value_size: usize,
    pub(crate) headers: usize,
    pub(crate) batch_length: usize,
}

pub(crate) fn batches(shape: &Shape) -> Vec<Vec<Input>> {
    let (mut random, mut batches) = (Random(1), Vec::new());
    let (mut offset, mut timestamp) = (0, FIRST_TIMESTAMP);
    while offset < RECORDS {
        let length = random.log_uniform(1, shape.batch_length);
        let record = |_| {
            timestamp += random.log_uniform(1, 50) as i64 - 1;
            offset += 1;
            random.record(shape, offset - 1, timestamp)
        };
        batches.push((0..length).map(record).collect());
    }
    batches
}

impl Random {
    /// Returns a number from `low` to `high` whose logarithm is uniformly distributed.
    fn log_uniform(&mut self, low: usize, high: usize) -> usize {
        let share = self.below(1 << 20) as f64 / f64::from(1 << 20);
        (low as f64 * ((high + 1) as f64 / low as f64).powf(share)) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn hex(&mut self, digits: usize) -> String {
        (0..digits).map(|_| char::from(self.pick(b"0123456789abcdef"))).collect()
    }

    fn uuid(&mut self) -> String {
        [8, 4, 4, 4, 12].map(|digits| self.hex(digits)).join("-")
    }

    fn record(&mut self, shape: &Shape, offset: i64, timestamp: i64) -> Input {
        let leak = |text: String| text.leak().as_bytes();
        let key = match self.below(10) {
            0 => None,
            1..4 => Some(self.uuid()),
            4..7 => Some(format!("user-{}", self.log_uniform(1, 10_000_000))),
            _ => Some(format!("{}:{}", self.pick(&["eu", "us-east", "apac"]), self.below(100_000))),
        };
        let size = self.log_uniform(50, shape.value_size);
        let value = (self.below(50) > 0).then(|| self.event(size, timestamp));
        let headers = (0..self.below(shape.headers + 1)).map(|index| self.header(index));
        let headers = headers.map(|(key, value)| (key, leak(value))).collect::<Vec<_>>().leak();
        Input { offset, timestamp, key: key.map(leak), value: value.map(leak), headers }
    }

    fn header(&mut self, index: usize) -> (&'static str, String) {
        match index {
            0 => ("traceparent", format!("00-{}-{}-01", self.hex(32), self.hex(16))),
            1 => ("content-type", self.pick(&["application/json", "text/json"]).into()),
            2 => ("message-id", self.uuid()),
            _ => {
                let class = self.pick(&["OrderPlaced", "PaymentAuthorised", "ShipmentRescheduled"]);
                ("__TypeId__", format!("com.example.commerce.fulfilment.domain.events.v2.{class}"))
            }
        }
    }

    /// Returns a JSON object of about `size` bytes.
    fn event(&mut self, size: usize, timestamp: i64) -> String {
        let kind = self.pick(&["view", "click", "add_to_cart", "checkout", "search"]);
        let mut text = format!(r#"{{"type":"{kind}","ts":{timestamp}"#);
        for index in self.below(8).. {
            // 16 bytes is about half of an average field.
            if text.len() + 16 > size {
                break;
            }
            let (name, value) = self.field(index % 8);
            let suffix = if index < 8 { String::new() } else { (index / 8).to_string() };
            write!(text, r#","{name}{suffix}":{value}"#).expect("writing to a String cannot fail");
        }
        text + "}"
    }

    fn field(&mut self, kind: usize) -> (&'static str, String) {
        const WORDS: [&str; 12] = [
            "leave",
            "the",
            "parcel",
            "at",
            "reception",
            "please",
            "call",
            "before",
            "delivery",
            "gift",
            "fragile",
            "weekday",
        ];
        match kind {
            0 => ("customer_id", self.below(1_000_000).to_string()),
            1 => ("status", self.pick(&["\"created\"", "\"paid\"", "\"shipped\"", "null"]).into()),
            2 => ("price", format!("{}.{:02}", self.log_uniform(1, 2000), self.below(100))),
            3 => ("page", format!("\"/catalog/products/{}\"", self.below(5000))),
            4 => ("session", format!("\"{}\"", self.hex(12))),
            5 => {
                let words: Vec<_> = (0..2 + self.below(5)).map(|_| self.pick(&WORDS)).collect();
                ("note", format!("\"{}\"", words.join(" ")))
            }
            6 => ("is_returning", self.pick(&["true", "false"]).into()),
            _ => {
                let (country, zip) =
                    (self.pick(&["BR", "DE", "IN", "JP", "US"]), self.below(99_999));
                ("address", format!(r#"{{"country":"{country}","zip":"{zip:05}"}}"#))
            }
        }
    }
}
