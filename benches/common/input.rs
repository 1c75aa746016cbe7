//! One record of a workload.

use kafka_records::{Header, NewRecord};

pub(super) const FIRST_TIMESTAMP: i64 = 1_700_000_000_000;

/// A record to be written. Its bytes are leaked, so that every contender can borrow them.
#[derive(Clone, Copy)]
pub(crate) struct Input {
    pub(crate) offset: i64,
    pub(crate) timestamp: i64,
    pub(crate) key: Option<&'static [u8]>,
    pub(crate) value: Option<&'static [u8]>,
    pub(crate) headers: &'static [(&'static str, &'static [u8])],
}

impl Input {
    pub(crate) fn to_new_record(self) -> NewRecord<'static> {
        let headers = self.headers.iter().map(|(key, value)| Header::new(key.as_bytes(), value));
        let headers = headers.collect::<Vec<_>>().leak();
        NewRecord::new(self.timestamp).key_opt(self.key).value_opt(self.value).headers(headers)
    }
}
