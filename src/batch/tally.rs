//! Running totals over the records pushed so far, from which the batch's header is written.

use super::BatchOptions;
use super::layout::{Attributes, HEADER_SIZE, MAGIC, Modern, PREFIX_SIZE, Prefix};
use super::options::OwnOffsets;
use crate::record::short;
use crate::record::write::{Contents, Deltas};
use crate::{Codec, EncodeError, EncodeErrorKind, NO_TIMESTAMP, NewRecord};

#[derive(Clone, Copy, Debug)]
pub(super) struct Tally {
    pub(super) count: u32,
    pub(super) base_offset: i64,
    /// The lowest offset delta that the next record may have.
    pub(super) next_offset_delta: u32,
    /// Below this delta, a record can take the next offset with no further check.
    next_offset_limit: u32,
    base_timestamp: i64,
    pub(super) max_timestamp: i64,
}

impl Tally {
    pub(super) const EMPTY: Self = Self {
        count: 0,
        base_offset: 0,
        next_offset_delta: 0,
        next_offset_limit: 0,
        base_timestamp: NO_TIMESTAMP,
        max_timestamp: NO_TIMESTAMP,
    };

    /// Returns the tally with one more record, and that record's deltas.
    #[inline(always)]
    pub(super) fn add(
        mut self,
        record: &NewRecord<'_>,
        options: &BatchOptions,
    ) -> Result<(Self, Deltas), EncodeErrorKind> {
        let is_refused = if options.allow_any_timestamp {
            self.count > 0 && record.timestamp.checked_sub(self.base_timestamp).is_none()
        } else {
            record.timestamp < NO_TIMESTAMP
        };
        if is_refused {
            return Err(EncodeErrorKind::BadTimestamp { timestamp: record.timestamp });
        }
        let own_offset = options.own_offset(record);
        if own_offset.is_none() && options.own_offsets == OwnOffsets::Required {
            return Err(EncodeErrorKind::MissingOffset);
        }
        if self.count == 0 {
            self.start(record, options);
        }
        let lowest = i64::from(self.next_offset_delta);
        let highest = i64::from(options.last_offset_delta.unwrap_or(i32::MAX));
        let delta = own_offset.map_or(lowest, |offset| offset.wrapping_sub(self.base_offset));
        let (offset, overflows) = self.base_offset.overflowing_add(delta);
        if overflows || delta < lowest || delta > highest {
            return Err(EncodeErrorKind::BadOffset { offset });
        }
        let deltas = Deltas {
            timestamp: record.timestamp.wrapping_sub(self.base_timestamp),
            offset: delta as u32,
        };
        self.count += 1;
        self.next_offset_delta = deltas.offset + 1;
        self.max_timestamp = self.max_timestamp.max(record.timestamp);
        Ok((self, deltas))
    }

    /// Sets the bases for the first record.
    #[inline(always)]
    pub(super) fn start(&mut self, record: &NewRecord<'_>, options: &BatchOptions) {
        let own_offset = options.own_offset(record).filter(|_| !options.base_offset_is_fixed);
        self.base_offset = own_offset.unwrap_or(options.base_offset);
        self.base_timestamp = options.base_timestamp(record.timestamp);
        if short::ENABLED {
            let may_overflow = self.base_offset > i64::MAX - i64::from(i32::MAX);
            self.next_offset_limit = match options.last_offset_delta {
                _ if may_overflow || options.own_offsets == OwnOffsets::Required => 0,
                Some(delta) => u32::try_from(delta).map_or(0, |delta| delta + 1),
                None => i32::MAX as u32,
            };
        }
    }

    /// Returns the deltas that [`add`](Self::add) would, or `None` if the record needs its full
    /// checks. Together with [`add_short`](Self::add_short), this avoids copying the tally.
    #[inline(always)]
    pub(super) fn short_deltas(
        &self,
        record: &NewRecord<'_>,
        options: &BatchOptions,
    ) -> Option<Deltas> {
        let next = self.next_offset_delta;
        let offset = if !(record.has_offset | record.is_control) {
            Some(next).filter(|&next| next < self.next_offset_limit)?
        } else if record.is_control {
            return None;
        } else if options.own_offsets == OwnOffsets::Ignored {
            Some(next).filter(|&next| next < self.next_offset_limit)?
        } else {
            let highest = options.last_offset_delta.unwrap_or(i32::MAX);
            let delta = record.offset.checked_sub(self.base_offset)?;
            (i64::from(next)..=highest.into()).contains(&delta).then_some(delta as u32)?
        };
        let timestamp = record.timestamp.wrapping_sub(self.base_timestamp);
        (record.timestamp >= NO_TIMESTAMP).then_some(Deltas { timestamp, offset })
    }

    /// Counts a record that was written with [`short_deltas`](Self::short_deltas).
    #[inline(always)]
    pub(super) fn add_short(&mut self, timestamp: i64, deltas: Deltas) {
        self.count += 1;
        self.next_offset_delta = deltas.offset + 1;
        self.max_timestamp = self.max_timestamp.max(timestamp);
    }

    /// Returns the header of a batch of `size` bytes, without its CRC.
    #[inline]
    pub(super) fn header(&self, options: &BatchOptions, codec: Codec, size: usize) -> Modern {
        let is_empty = self.count == 0;
        let mut flags = options.flags.with_codec(codec);
        if is_empty {
            flags = flags.with(Attributes::DELETE_HORIZON, false);
        }
        let base_offset = if is_empty { options.base_offset } else { self.base_offset };
        let base_timestamp = if is_empty { NO_TIMESTAMP } else { self.base_timestamp };
        let max_timestamp = if is_empty || flags.has(Attributes::LOG_APPEND_TIME) {
            options.max_timestamp
        } else {
            self.max_timestamp
        };
        let last_record = self.next_offset_delta.saturating_sub(1) as i32;
        let length = (size - PREFIX_SIZE) as i32;
        Modern {
            prefix: Prefix { offset: base_offset.into(), length: length.into() },
            partition_leader_epoch: options.partition_leader_epoch.into(),
            magic: MAGIC,
            crc: 0.into(),
            attributes: flags.0.into(),
            last_offset_delta: options.last_offset_delta.unwrap_or(last_record).into(),
            base_timestamp: base_timestamp.into(),
            max_timestamp: max_timestamp.into(),
            producer_id: options.producer_id.into(),
            producer_epoch: options.producer_epoch.into(),
            base_sequence: options.base_sequence.into(),
            record_count: (self.count as i32).into(),
        }
    }
}

impl BatchOptions {
    /// Returns the exact size of an uncompressed batch of `records`, for sizing a buffer.
    /// [`max_size`](Self::max_size) is ignored.
    ///
    /// ```
    /// use kafka_records::{BatchOptions, NewRecord};
    ///
    /// let record = NewRecord::new(1_700_000_000_000).value(b"hello");
    /// assert_eq!(BatchOptions::new().batch_size([record; 3])?, 61 + 3 * 12);
    /// # Ok::<(), kafka_records::EncodeError>(())
    /// ```
    pub fn batch_size<'r>(
        &self,
        records: impl IntoIterator<Item = NewRecord<'r>>,
    ) -> Result<usize, EncodeError> {
        let (mut tally, mut size) = (Tally::EMPTY, HEADER_SIZE);
        for record in records {
            let deltas;
            (tally, deltas) = tally.add(&record, self)?;
            size = size.saturating_add(Contents::of(&record).record_size(deltas));
        }
        Ok(if tally.count > 0 || self.keep_empty { size } else { 0 })
    }

    /// Returns the size up to which the fast path may be used. It does not check control keys, so
    /// this is 0 for a control batch.
    #[inline]
    pub(super) const fn short_limit(&self) -> usize {
        if self.flags.has(Attributes::CONTROL) { 0 } else { self.size_limit() }
    }

    /// Returns the offset that is set on `record`, unless the options ignore it.
    #[inline(always)]
    pub(super) fn own_offset(&self, record: &NewRecord<'_>) -> Option<i64> {
        record.get_offset().filter(|_| self.own_offsets != OwnOffsets::Ignored)
    }

    /// Returns the base of the timestamp deltas, given the timestamp of the `first` record.
    #[inline]
    pub(super) fn base_timestamp(&self, first: i64) -> i64 {
        if self.flags.has(Attributes::DELETE_HORIZON) { self.delete_horizon } else { first }
    }
}
