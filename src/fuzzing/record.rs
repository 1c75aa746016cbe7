use alloc::vec::Vec;

use arbitrary::{Arbitrary, Result, Unstructured};

use super::choice::{below, number, one_in, pick};
use crate::{Header, NO_TIMESTAMP, NewRecord, Record};

/// Long enough to span the blocks of every codec.
const MAX_LONG_FIELD: i64 = 160 << 10;
/// Enough for a count that takes two bytes.
const MAX_HEADERS: i64 = 70;

/// A record that can be written, and that equals the [`Record`] which is then read.
///
/// ```
/// use kafka_records::fuzzing::ValidRecord;
/// use kafka_records::{Batch, BatchBuilder, BatchOptions, Decompressor, NewRecord};
///
/// let valid: ValidRecord = arbitrary::Unstructured::new(b"any bytes will do").arbitrary()?;
/// let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
/// builder.push(NewRecord::from(&valid))?;
/// for record in Batch::parse(builder.finish()?)?.records(&mut Decompressor::new())? {
///     assert_eq!(valid, record?);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidRecord<'a> {
    pub(super) offset: i64,
    pub(super) timestamp: i64,
    pub(super) key: Option<Vec<u8>>,
    pub(super) value: Option<Vec<u8>>,
    pub(super) headers: Vec<Header<'a>>,
}

impl<'a> ValidRecord<'a> {
    /// Returns the offset.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// Returns the time that a consumer sees.
    pub fn timestamp(&self) -> i64 {
        self.timestamp
    }

    /// Returns the key.
    pub fn key(&self) -> Option<&[u8]> {
        self.key.as_deref()
    }

    /// Returns the value.
    pub fn value(&self) -> Option<&[u8]> {
        self.value.as_deref()
    }

    /// Returns the headers, whose keys are UTF-8.
    pub fn headers(&self) -> &[Header<'a>] {
        &self.headers
    }

    /// Returns the smallest record at `offset`.
    pub(super) const fn bare(offset: i64) -> Self {
        Self { offset, timestamp: 0, key: None, value: None, headers: Vec::new() }
    }

    /// Generates a record. With `may_be_long`, a few bytes of input can produce a long key or
    /// value.
    pub(super) fn draw<'i>(
        offset: i64,
        latest: i64,
        may_be_long: bool,
        header: DrawHeader<'i, 'a>,
        input: &mut Unstructured<'i>,
    ) -> Self {
        let timestamp = if one_in(input, 8) { NO_TIMESTAMP } else { number(input, latest) };
        let (key, value) = (field(input, may_be_long), field(input, may_be_long));
        let count =
            if one_in(input, 32) { number(input, MAX_HEADERS) as usize } else { below(input, 3) };
        let headers = (0..count).map(|_| header(input)).collect();
        Self { offset, timestamp, key, value, headers }
    }

    /// Halves the headers, or else the longer of key and value. Returns false once all are empty.
    pub(super) fn shrink(&mut self) -> bool {
        if !self.headers.is_empty() {
            self.headers.truncate(self.headers.len() / 2);
            return true;
        }
        let fields = self.key.iter_mut().chain(&mut self.value).filter(|it| !it.is_empty());
        fields.max_by_key(|it| it.len()).map(|it| it.truncate(it.len() / 2)).is_some()
    }
}

fn field(input: &mut Unstructured<'_>, may_be_long: bool) -> Option<Vec<u8>> {
    let bytes = nullable(input)?;
    let is_long = may_be_long && !bytes.is_empty() && one_in(input, 4);
    let length = if is_long { number(input, MAX_LONG_FIELD) as usize } else { bytes.len() };
    let mut field = bytes.repeat(length.div_ceil(bytes.len().max(1)));
    field.truncate(length);
    Some(field)
}

/// Generates a header. A [`Header`] only borrows, so its source limits the record's lifetime.
pub(super) type DrawHeader<'i, 'a> = fn(&mut Unstructured<'i>) -> Header<'a>;

pub(super) fn borrowed_header<'a>(input: &mut Unstructured<'a>) -> Header<'a> {
    let key = nullable(input).unwrap_or("clé".as_bytes());
    let text = key.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    Header::new_opt(text.as_bytes(), nullable(input))
}

pub(super) fn static_header(input: &mut Unstructured<'_>) -> Header<'static> {
    const LONG_KEY: &str = "a-key-that-is-long-enough-for-its-length-to-take-a-second-varint-byte";
    const KEYS: [&str; 6] = ["", "k", "clé", "traceparent", "content-type", LONG_KEY];
    static BYTES: [u8; 512] = {
        let (mut bytes, mut index) = ([0; 512], 0);
        while index < bytes.len() {
            bytes[index] = index as u8;
            index += 1;
        }
        bytes
    };
    let key = pick(input, &KEYS).unwrap_or_default();
    let value = length(input).and_then(|length| BYTES.get(below(input, 256)..)?.get(..length));
    Header::new_opt(key.as_bytes(), value)
}

fn nullable<'a>(input: &mut Unstructured<'a>) -> Option<&'a [u8]> {
    let length = length(input)?;
    input.bytes(length.min(input.len())).ok()
}

/// Chooses a short length, so that one field does not use up the input. `None` means null.
fn length(input: &mut Unstructured<'_>) -> Option<usize> {
    match below(input, 256) {
        0..32 => None,
        short @ 32..224 => Some(short % 12),
        long => Some((long - 224) * 5),
    }
}

impl<'a> Arbitrary<'a> for ValidRecord<'a> {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        let (offset, may_be_long) = (number(input, i64::MAX - 1), one_in(input, 8));
        Ok(Self::draw(offset, i64::MAX, may_be_long, borrowed_header, input))
    }
}

impl<'a> From<&'a ValidRecord<'_>> for NewRecord<'a> {
    fn from(record: &'a ValidRecord<'_>) -> Self {
        Self::new(record.timestamp)
            .offset(record.offset)
            .key_opt(record.key())
            .value_opt(record.value())
            .headers(&record.headers)
    }
}

impl PartialEq<Record<'_>> for ValidRecord<'_> {
    fn eq(&self, read: &Record<'_>) -> bool {
        (self.offset, self.timestamp) == (read.offset(), read.timestamp())
            && (self.key(), self.value()) == (read.key(), read.value())
            && read.headers().eq(self.headers.iter().copied())
    }
}
