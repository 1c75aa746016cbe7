use core::fmt;
use core::hash::{Hash, Hasher};
use core::iter::FusedIterator;
use core::str::Utf8Error;

use super::read::{take_bytes, take_length, take_nullable};
use crate::error::RecordField;

/// A record header, for reading and for writing.
///
/// Kafka expects the key to be UTF-8 but stores any bytes, so it is kept as bytes here.
///
/// ```
/// use kafka_records::Header;
///
/// let header = Header::new(b"trace-id", b"4bf9");
/// assert_eq!(header.key_str(), Ok("trace-id"));
/// assert_eq!(Header::new_opt(b"flag", None).value(), None);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Header<'a> {
    key: &'a [u8],
    value: Option<&'a [u8]>,
}

impl<'a> Header<'a> {
    /// Creates a header with a value.
    #[inline]
    pub const fn new(key: &'a [u8], value: &'a [u8]) -> Self {
        Self::new_opt(key, Some(value))
    }

    /// Creates a header whose value may be null.
    #[inline]
    pub const fn new_opt(key: &'a [u8], value: Option<&'a [u8]>) -> Self {
        Self { key, value }
    }

    /// Returns the key, which is never null.
    #[inline]
    pub const fn key(&self) -> &'a [u8] {
        self.key
    }

    /// Returns the key as text, if it is UTF-8.
    #[inline]
    pub const fn key_str(&self) -> Result<&'a str, Utf8Error> {
        core::str::from_utf8(self.key)
    }

    /// Returns the value. Null differs from empty.
    #[inline]
    pub const fn value(&self) -> Option<&'a [u8]> {
        self.value
    }
}

/// The headers of a [`Record`](crate::Record), in their stored order, repeated keys included.
#[derive(Clone, Copy)]
pub struct Headers<'a> {
    /// Exactly `count` whole headers.
    bytes: &'a [u8],
    count: u32,
}

impl<'a> Headers<'a> {
    pub(crate) const EMPTY: Self = Self { bytes: &[], count: 0 };

    /// Checks a count and its headers, which must fill `bytes`, the rest of a record.
    #[inline(always)]
    pub(super) fn parse(mut bytes: &'a [u8]) -> Result<Self, RecordField> {
        if let [0] = bytes {
            return Ok(Self::EMPTY);
        }
        let count = take_length(&mut bytes).ok_or(RecordField::Headers)?;
        let mut rest = bytes;
        for _ in 0..count {
            take_header(&mut rest).ok_or(RecordField::Headers)?;
        }
        if rest.is_empty() { Ok(Self { bytes, count }) } else { Err(RecordField::Length) }
    }
}

#[cfg_attr(not(target_os = "none"), inline(always))]
fn take_header<'a>(input: &mut &'a [u8]) -> Option<Header<'a>> {
    // The usual header: each length is one byte, and not negative.
    if super::short::ENABLED
        && let [length, rest @ ..] = *input
        && length & 0x81 == 0
        && let Some((key, [length, rest @ ..])) = rest.split_at_checked(usize::from(length / 2))
        && length & 0x81 == 0
    {
        let value;
        (value, *input) = rest.split_at_checked(usize::from(length / 2))?;
        return Some(Header::new(key, value));
    }
    Some(Header { key: take_bytes(input)?, value: take_nullable(input)? })
}

impl<'a> Iterator for Headers<'a> {
    type Item = Header<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Header<'a>> {
        self.count = self.count.checked_sub(1)?;
        take_header(&mut self.bytes)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.count as usize, Some(self.count as usize))
    }
}

impl ExactSizeIterator for Headers<'_> {}

impl FusedIterator for Headers<'_> {}

/// Compares keys and values, not bytes, because a length can be encoded in more than one way.
impl PartialEq for Headers<'_> {
    fn eq(&self, other: &Self) -> bool {
        Iterator::eq(*self, *other)
    }
}

impl Eq for Headers<'_> {}

impl Hash for Headers<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.count.hash(state);
        self.for_each(|header| header.hash(state));
    }
}

impl fmt::Debug for Headers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(*self).finish()
    }
}
