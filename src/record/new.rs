use super::{Header, Headers, Record};

/// A record to push to a [`BatchBuilder`](crate::BatchBuilder). It borrows its bytes.
///
/// Key and value are null until they are set. [`from_consumed`](Self::from_consumed) copies a
/// [`Record`] that was read. The getters start with `get_`, because the setters have the bare
/// names.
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
    /// Used only if `has_offset` is set. An `Option` would make the struct a word longer.
    pub(crate) offset: i64,
    pub(crate) has_offset: bool,
    pub(crate) timestamp: i64,
    pub(crate) key: Option<&'a [u8]>,
    pub(crate) value: Option<&'a [u8]>,
    pub(crate) headers: HeaderList<'a>,
    /// Set if copied from a control batch, so that a data batch can reject the record.
    pub(crate) is_control: bool,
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
    /// Creates a record with this `timestamp`, in milliseconds since the epoch, or
    /// [`NO_TIMESTAMP`](crate::NO_TIMESTAMP).
    #[inline]
    pub const fn new(timestamp: i64) -> Self {
        let headers = HeaderList::Given(&[]);
        Self {
            offset: 0,
            has_offset: false,
            timestamp,
            key: None,
            value: None,
            headers,
            is_control: false,
        }
    }

    /// Copies `record` as a consumer sees it: its offset, timestamp, key, value and headers. A data
    /// batch rejects the copy of a control record.
    #[inline]
    pub const fn from_consumed(record: Record<'a>) -> Self {
        Self {
            offset: record.offset(),
            has_offset: true,
            timestamp: record.timestamp(),
            key: record.key(),
            value: record.value(),
            headers: HeaderList::Stored(record.headers()),
            is_control: record.base.is_control,
        }
    }

    /// Sets the offset, to leave a gap. Otherwise a record follows the one before it.
    #[inline]
    pub const fn offset(self, offset: i64) -> Self {
        Self { offset, has_offset: true, ..self }
    }

    /// Sets the offset, or clears it so that the record follows the one before it.
    #[inline]
    pub const fn offset_opt(self, offset: Option<i64>) -> Self {
        match offset {
            Some(offset) => self.offset(offset),
            None => Self { has_offset: false, ..self },
        }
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

    /// Returns the offset, if one was set.
    #[inline]
    pub const fn get_offset(&self) -> Option<i64> {
        if self.has_offset { Some(self.offset) } else { None }
    }

    /// Returns the timestamp.
    #[inline]
    pub const fn get_timestamp(&self) -> i64 {
        self.timestamp
    }

    /// Returns the key.
    #[inline]
    pub const fn get_key(&self) -> Option<&'a [u8]> {
        self.key
    }

    /// Returns the value.
    #[inline]
    pub const fn get_value(&self) -> Option<&'a [u8]> {
        self.value
    }

    /// Returns the headers, in their order.
    #[inline]
    pub fn get_headers(&self) -> impl Iterator<Item = Header<'a>> + Clone + use<'a> {
        self.headers
    }
}

/// Like [`NewRecord::from_consumed`], but with the [stored timestamp](Record::stored_timestamp).
/// Under log-append time, consumers saw a different timestamp, so use this only to rebuild the
/// record's own batch with [`like`](crate::BatchOptions::like).
impl<'a> From<Record<'a>> for NewRecord<'a> {
    #[inline]
    fn from(record: Record<'a>) -> Self {
        Self::from_consumed(record).timestamp(record.stored_timestamp())
    }
}
