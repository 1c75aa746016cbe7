//! Decoding every record of a batch.

use crate::log::error::Error;
use crate::log::recover::Span;
use crate::log::segment::Entry;
use crate::{Decompressor, NO_TIMESTAMP, Record};

/// A summary of a batch's decoded records.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contents {
    pub(crate) data_records: u64,
    /// The offsets of the first and last record, or the batch's own if it has none.
    pub(crate) records: Span,
    pub(crate) max_timestamp: i64,
    pub(super) is_in_order: bool,
}

impl Contents {
    #[inline]
    pub(crate) fn of(entry: &Entry<'_>, decompressor: &mut Decompressor) -> Result<Self, Error> {
        let batch = entry.batch();
        let decode = |decompressor: &mut Decompressor| {
            let Totals { count, first, last, max_timestamp, mut is_in_order } =
                batch.fold_records(decompressor, Totals::START, Totals::add)?;
            // A broker cannot start on a marker that it cannot read.
            batch.marker(decompressor)?;
            let records =
                first.map_or(Self::from_header(entry).records, |first| Span { first, last });
            is_in_order &=
                batch.base_offset() <= Some(records.first) && last <= batch.last_offset();
            let data_records = if batch.is_control() { 0 } else { count };
            Ok(Self { data_records, records, max_timestamp, is_in_order })
        };
        decompressor.strictly(decode).map_err(|error| entry.error(error))
    }

    /// Summarizes a batch from its header alone, when its records cannot be decoded.
    pub(super) fn from_header(entry: &Entry<'_>) -> Self {
        let batch = entry.batch();
        let last = batch.last_offset();
        let records = Span { first: batch.base_offset().unwrap_or(last), last };
        Self { data_records: 0, records, max_timestamp: batch.max_timestamp(), is_in_order: true }
    }
}

/// Running totals over the records decoded so far.
struct Totals {
    count: u64,
    first: Option<i64>,
    last: i64,
    max_timestamp: i64,
    is_in_order: bool,
}

impl Totals {
    const START: Self = Self {
        count: 0,
        first: None,
        last: i64::MIN,
        max_timestamp: NO_TIMESTAMP,
        is_in_order: true,
    };

    #[inline(always)]
    fn add(self, record: Record<'_>) -> Self {
        Self {
            count: self.count + 1,
            first: self.first.or(Some(record.offset())),
            last: record.offset(),
            max_timestamp: self.max_timestamp.max(record.timestamp()),
            is_in_order: self.is_in_order & (record.offset() > self.last),
        }
    }
}
