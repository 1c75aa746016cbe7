use alloc::borrow::Cow;
use alloc::vec::Vec;

use arbitrary::{Arbitrary, Result, Unstructured};

use super::{number, rarely};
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
    pub(super) key: Option<Cow<'a, [u8]>>,
    pub(super) value: Option<Cow<'a, [u8]>>,
    pub(super) headers: Vec<Header<'a>>,
}

impl<'a> ValidRecord<'a> {
    /// The offset.
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The time that a consumer sees.
    pub fn timestamp(&self) -> i64 {
        self.timestamp
    }

    /// The key.
    pub fn key(&self) -> Option<&[u8]> {
        self.key.as_deref()
    }

    /// The value.
    pub fn value(&self) -> Option<&[u8]> {
        self.value.as_deref()
    }

    /// The headers, whose keys are UTF-8.
    pub fn headers(&self) -> &[Header<'a>] {
        &self.headers
    }

    /// With `may_be_long`, a few bytes of input can make a long key or value.
    pub(super) fn at(offset: i64, may_be_long: bool, input: &mut Unstructured<'a>) -> Result<Self> {
        let timestamp = if rarely(input, 8)? { NO_TIMESTAMP } else { number(input, i64::MAX)? };
        let (key, value) = (field(input, may_be_long)?, field(input, may_be_long)?);
        let count = if rarely(input, 32)? {
            number(input, MAX_HEADERS)?
        } else {
            input.int_in_range(0..=2)?
        };
        let headers = (0..count).map(|_| header(input)).collect::<Result<_>>()?;
        Ok(Self { offset, timestamp, key, value, headers })
    }
}

fn field<'a>(input: &mut Unstructured<'a>, may_be_long: bool) -> Result<Option<Cow<'a, [u8]>>> {
    let Some(bytes) = nullable(input)? else { return Ok(None) };
    if may_be_long && !bytes.is_empty() && rarely(input, 4)? {
        let length = number(input, MAX_LONG_FIELD)? as usize;
        let mut long = bytes.repeat(length.div_ceil(bytes.len()));
        long.truncate(length);
        return Ok(Some(long.into()));
    }
    Ok(Some(bytes.into()))
}

fn header<'a>(input: &mut Unstructured<'a>) -> Result<Header<'a>> {
    let key = nullable(input)?.unwrap_or("clé".as_bytes());
    let text = key.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    Ok(Header::new_opt(text.as_bytes(), nullable(input)?))
}

/// Short, so that one field does not use up the input.
fn nullable<'a>(input: &mut Unstructured<'a>) -> Result<Option<&'a [u8]>> {
    let length = match input.arbitrary::<u8>()? {
        0..32 => return Ok(None),
        short @ 32..224 => short % 12,
        long => (long - 224) * 5,
    };
    input.bytes(input.len().min(length.into())).map(Some)
}

impl<'a> Arbitrary<'a> for ValidRecord<'a> {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        Self::at(number(input, i64::MAX - 1)?, rarely(input, 8)?, input)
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
