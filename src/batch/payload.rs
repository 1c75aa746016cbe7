//! Getting a batch's records, decompressing them if necessary.

use super::layout::{HEADER_SIZE, Layout};
use super::{Batch, Records, legacy};
use crate::error::{DecodeError, DecodeErrorKind};
use crate::{Codec, ControlType, Decompressor, Marker, Record};

impl<'a> Batch<'a> {
    /// Returns an iterator over the records, for any codec and magic. Control records are included.
    ///
    /// An uncompressed batch is read in place, with no allocation. A compressed one is decompressed
    /// whole into `decompressor`, which the records then borrow.
    ///
    /// ```
    /// # use kafka_records::{Batch, BatchBuilder, BatchOptions, Decompressor, NewRecord};
    /// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new());
    /// # builder.push(NewRecord::new(5).key(b"k"))?;
    /// # let batch = Batch::parse(builder.finish()?)?;
    /// let mut decompressor = Decompressor::new();
    /// for record in batch.records(&mut decompressor)? {
    ///     let record = record?;
    ///     assert_eq!((record.offset(), record.timestamp()), (0, 5));
    ///     assert_eq!((record.key(), record.value()), (Some(&b"k"[..]), None));
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline(always)]
    pub fn records<'r>(
        &self,
        decompressor: &'r mut Decompressor,
    ) -> Result<Records<'r>, DecodeError>
    where
        'a: 'r,
    {
        self.records_in(self.payload(decompressor)?)
    }

    /// Returns an iterator over the records in `payload`, which must be this batch's
    /// [`payload`](Self::payload) or a copy of it. The records borrow only `payload`.
    #[inline(always)]
    pub fn records_in<'p>(&self, payload: &'p [u8]) -> Result<Records<'p>, DecodeError> {
        Records::new(self, payload)
    }

    /// Returns the bytes of the records, decompressed if necessary.
    #[inline(always)]
    pub fn payload<'r>(&self, decompressor: &'r mut Decompressor) -> Result<&'r [u8], DecodeError>
    where
        'a: 'r,
    {
        match self.uncompressed_payload() {
            Some(payload) => Ok(payload),
            None => self.open_compressed(|codec, input, magic| {
                decompressor.decompress(codec, input, magic)
            }),
        }
    }

    /// Returns the [`payload`](Self::payload) without using the heap, decompressing it into
    /// `buffer` if necessary. Pass the result to [`records_in`](Self::records_in).
    ///
    /// LZ4 needs the `lz4-core` feature, and snappy needs `snappy-core`. gzip and zstd always fail
    /// with [`NeedsHeap`](DecodeErrorKind::NeedsHeap). If the records do not fit in `buffer`, the
    /// error is [`BufferTooSmall`](DecodeErrorKind::BufferTooSmall).
    ///
    /// ```
    /// # use kafka_records::{Batch, BatchBuilder, BatchOptions, Codec, NewRecord};
    /// # let codec = if Codec::LZ4.is_enabled() { Codec::LZ4 } else { Codec::NONE };
    /// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new().codec(codec));
    /// # builder.push(NewRecord::new(5).value(b"71.5"))?;
    /// # let batch = Batch::parse(builder.finish()?)?;
    /// let mut buffer = [0; 512];
    /// for record in batch.records_in(batch.payload_into(&mut buffer)?)? {
    ///     assert_eq!(record?.value(), Some(&b"71.5"[..]));
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn payload_into<'r>(&self, buffer: &'r mut [u8]) -> Result<&'r [u8], DecodeError>
    where
        'a: 'r,
    {
        if let Some(payload) = self.uncompressed_payload() {
            return Ok(payload);
        }
        self.open_compressed(|codec, input, magic| codec.decompress_into(input, magic, buffer))
    }

    /// Returns the [`payload`](Self::payload) if the batch is not compressed. It needs no
    /// decompressor, and lives as long as the batch's bytes.
    #[inline(always)]
    pub fn uncompressed_payload(&self) -> Option<&'a [u8]> {
        match self.layout {
            _ if self.codec() != Codec::NONE => None,
            Layout::Modern(_) => self.bytes.get(HEADER_SIZE..),
            Layout::Legacy(_) => Some(self.bytes),
        }
    }

    /// Returns the [`payload`](Self::payload) as shared bytes, so that keys and values can be kept
    /// without copying each one. Needs the `bytes` feature.
    ///
    /// An uncompressed batch that was parsed from `source` shares its memory. Any other payload
    /// is copied, once.
    ///
    /// ```
    /// # use kafka_records::{Batch, BatchBuilder, BatchOptions, Decompressor, NewRecord};
    /// # let mut builder = BatchBuilder::new(bytes::BytesMut::new(), BatchOptions::new());
    /// # builder.push(NewRecord::new(5).key(b"k"))?;
    /// # builder.finish()?;
    /// # let fetched = builder.into_inner().freeze();
    /// let batch = Batch::parse(&fetched)?;
    /// let payload = batch.shared_payload(&fetched, &mut Decompressor::new())?;
    /// let mut keys: Vec<bytes::Bytes> = Vec::new();
    /// for record in batch.records_in(&payload)? {
    ///     keys.extend(record?.key().map(|key| payload.slice_ref(key)));
    /// }
    /// assert_eq!(keys, ["k"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[cfg(feature = "bytes")]
    pub fn shared_payload(
        &self,
        source: &bytes::Bytes,
        decompressor: &mut Decompressor,
    ) -> Result<bytes::Bytes, DecodeError> {
        Ok(super::shared::share_or_copy(source, self.payload(decompressor)?))
    }

    /// Returns the type of a control batch's first record, the only one that can end a transaction.
    /// Returns `None` for a data batch, and for a control batch that compaction emptied.
    pub fn control_type(
        &self,
        decompressor: &mut Decompressor,
    ) -> Result<Option<ControlType>, DecodeError> {
        self.read_control(decompressor, |record| record.control_type().map(Some))
    }

    /// Returns the transaction marker, if the batch's first record is one.
    pub fn marker(&self, decompressor: &mut Decompressor) -> Result<Option<Marker>, DecodeError> {
        self.read_control(decompressor, |record| {
            if record.control_type()?.is_marker() { record.marker().map(Some) } else { Some(None) }
        })
    }

    #[inline(always)]
    pub(super) fn open_compressed<T: Default>(
        &self,
        open: impl FnOnce(Codec, &'a [u8], u8) -> Result<T, DecodeErrorKind>,
    ) -> Result<T, DecodeError> {
        open_compressed(self.layout, self.bytes, open).map_err(|kind| self.error(kind))
    }

    /// Applies `read` to the first control record. `read` returns `None` if the record is
    /// malformed.
    fn read_control<T>(
        &self,
        decompressor: &mut Decompressor,
        read: fn(&Record<'_>) -> Option<Option<T>>,
    ) -> Result<Option<T>, DecodeError> {
        if !self.is_control() {
            return Ok(None);
        }
        let Some(record) = self.records(decompressor)?.next() else { return Ok(None) };
        read(&record?).ok_or(self.location().record_error(0, DecodeErrorKind::BadControlRecord))
    }
}

/// Calls `open` with the codec, the compressed bytes and the magic, unless the batch has no
/// records.
fn open_compressed<'a, T: Default>(
    layout: Layout<'_>,
    batch: &'a [u8],
    open: impl FnOnce(Codec, &'a [u8], u8) -> Result<T, DecodeErrorKind>,
) -> Result<T, DecodeErrorKind> {
    let codec = layout.flags().codec();
    let (compressed, magic) = match layout {
        // Kafka ignores the body of a batch that counts no records.
        Layout::Modern(header) if header.record_count.get() <= 0 && codec.name().is_some() => {
            return Ok(T::default());
        }
        Layout::Modern(header) => (batch.get(HEADER_SIZE..).unwrap_or_default(), header.magic),
        Layout::Legacy(_) if codec == Codec::ZSTD => {
            return Err(DecodeErrorKind::BadCodec { codec });
        }
        Layout::Legacy(header) => (legacy::wrapped_bytes(header, batch)?, header.magic),
    };
    open(codec, compressed, magic)
}
