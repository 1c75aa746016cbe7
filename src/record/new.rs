use super::{Header, Headers, Record};

/// A record to push to a [`BatchBuilder`](crate::BatchBuilder). It borrows its bytes.
///
/// Key and value are null until they are set. A [`Record`] that was read converts into one with
/// its offset, stored timestamp, key, value and headers.
///
/// ```
/// use kafka_records::{Header, NewRecord};
///
/// let headers = [Header::new(b"unit", b"celsius")];
/// let reading = NewRecord::new(1_700_000_000_000).key(b"boiler").value(b"71.5").headers(&headers);
/// let tombstone = reading.value_opt(None);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct NewRecord<'a> {
    pub(crate) offset: Option<i64>,
    pub(crate) timestamp: i64,
    pub(crate) key: Option<&'a [u8]>,
    pub(crate) value: Option<&'a [u8]>,
    pub(crate) headers: HeaderList<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum HeaderList<'a> {
    Given(&'a [Header<'a>]),
    Stored(Headers<'a>),
}

impl<'a> Iterator for HeaderList<'a> {
    type Item = Header<'a>;

    fn next(&mut self) -> Option<Header<'a>> {
        match self {
            Self::Given(headers) => headers.split_off_first().copied(),
            Self::Stored(headers) => headers.next(),
        }
    }
}

impl<'a> NewRecord<'a> {
    /// A record made at `timestamp`, in milliseconds since the epoch, or at
    /// [`NO_TIMESTAMP`](crate::NO_TIMESTAMP).
    #[inline]
    pub const fn new(timestamp: i64) -> Self {
        Self { offset: None, timestamp, key: None, value: None, headers: HeaderList::Given(&[]) }
    }

    /// Sets the offset, to leave a gap. Otherwise a record follows the one before it.
    #[inline]
    pub const fn offset(self, offset: i64) -> Self {
        Self { offset: Some(offset), ..self }
    }

    /// Replaces the timestamp.
    #[inline]
    pub const fn timestamp(self, timestamp: i64) -> Self {
        Self { timestamp, ..self }
    }

    /// Sets the key.
    #[inline]
    pub const fn key(self, key: &'a [u8]) -> Self {
        self.key_opt(Some(key))
    }

    /// Sets the key, or makes it null.
    #[inline]
    pub const fn key_opt(self, key: Option<&'a [u8]>) -> Self {
        Self { key, ..self }
    }

    /// Sets the value.
    #[inline]
    pub const fn value(self, value: &'a [u8]) -> Self {
        self.value_opt(Some(value))
    }

    /// Sets the value, or makes it null.
    #[inline]
    pub const fn value_opt(self, value: Option<&'a [u8]>) -> Self {
        Self { value, ..self }
    }

    /// Sets the headers.
    #[inline]
    pub const fn headers(self, headers: &'a [Header<'a>]) -> Self {
        Self { headers: HeaderList::Given(headers), ..self }
    }
}

impl<'a> From<Record<'a>> for NewRecord<'a> {
    #[inline]
    fn from(record: Record<'a>) -> Self {
        Self {
            offset: Some(record.offset()),
            timestamp: record.stored_timestamp(),
            key: record.key(),
            value: record.value(),
            headers: HeaderList::Stored(record.headers()),
        }
    }
}
