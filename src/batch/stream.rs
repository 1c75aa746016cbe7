//! The records of a batch that is too large to decompress whole.

use core::fmt;

use super::layout::{Layout, PREFIX_SIZE};
use super::legacy::{self, MessageSet};
use super::{Batch, Records, framing};
use crate::compression::Inflater;
use crate::error::{DecodeError, DecodeErrorKind};
use crate::{Decompressor, Record, varint};

impl<'a> Batch<'a> {
    /// Returns a stream of the batch's [`records`](Self::records). Its memory depends on the
    /// largest record and on the codec's window, not on the size of the batch. Needs the `alloc`
    /// feature.
    ///
    /// The stream returns the same records and the same error as `records`, but the error may come
    /// later. A codec's checksum is at the end of its data, so **records may be returned before
    /// their batch is found to be damaged**. To act only on a valid batch, stream it twice. The
    /// decompressor's limit still applies to the total size of the records.
    ///
    /// ```
    /// # use kafka_records::{Batch, BatchBuilder, BatchOptions, Codec, Decompressor, NewRecord};
    /// # let codec = if Codec::LZ4.is_enabled() { Codec::LZ4 } else { Codec::NONE };
    /// # let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().codec(codec));
    /// # (0..1000).try_for_each(|time| builder.push(NewRecord::new(time).value(&[7; 1000])))?;
    /// # let batch = Batch::parse(builder.finish()?)?;
    /// let mut decompressor = Decompressor::new();
    /// let mut stream = batch.stream(&mut decompressor)?;
    /// let mut bytes = 0;
    /// while let Some(record) = stream.next_record()? {
    ///     bytes += record.value().map_or(0, <[u8]>::len);
    /// }
    /// assert_eq!(bytes, 1_000_000);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stream<'r>(
        &self,
        decompressor: &'r mut Decompressor,
    ) -> Result<RecordStream<'r>, DecodeError>
    where
        'a: 'r,
    {
        let in_place =
            |payload| Ok(RecordStream { records: self.records_in(payload)?, inflater: None });
        if let Some(payload) = self.uncompressed_payload() {
            return in_place(payload);
        }
        let inflater = self.open_compressed(|codec, input, magic| {
            Inflater::new(decompressor, codec, input, magic).map(Some)
        })?;
        let Some(mut inflater) = inflater else { return in_place(&[]) };
        let records = match self.layout {
            Layout::Modern(_) => self.records_in(&[])?,
            Layout::Legacy(wrapper) => {
                let set = last_inner_offset(&mut inflater)
                    .and_then(|last| MessageSet::in_wrapper(wrapper, last, self.checks_crc));
                Records::of_messages(set.map_err(|kind| self.error(kind))?, self.location())
            }
        };
        Ok(RecordStream { records, inflater: Some(inflater) })
    }

    /// Returns the payload, or `None` if it is so large that it should be streamed.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(crate) fn payload_unless_large<'r>(
        &self,
        decompressor: &'r mut Decompressor,
    ) -> Result<Option<&'r [u8]>, DecodeError>
    where
        'a: 'r,
    {
        if let Some(payload) = self.uncompressed_payload() {
            return Ok(Some(payload));
        }
        let limit = decompressor.limit().min(RecordStream::THRESHOLD);
        match self.open_compressed(|codec, input, magic| {
            decompressor.decompress_within(limit, codec, input, magic)
        }) {
            Err(error) if matches!(error.kind(), DecodeErrorKind::PayloadTooLarge { .. }) => {
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Folds the records, streaming them if the payload is large.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(crate) fn fold_records<T>(
        &self,
        decompressor: &mut Decompressor,
        mut state: T,
        add: impl Fn(T, Record<'_>) -> T,
    ) -> Result<T, DecodeError> {
        let Some(payload) = self.payload_unless_large(decompressor)? else {
            return self.stream(decompressor)?.fold(state, add);
        };
        for record in self.records_in(payload)? {
            state = add(state, record?);
        }
        Ok(state)
    }
}

/// The records of a batch, from [`Batch::stream`]. It is not an `Iterator`, because each record
/// borrows the stream until the next call. It ends after the first error.
///
/// Besides the largest record, it keeps the codec's window in memory:
///
/// | Codec | Window |
/// |---|---|
/// | gzip | 32 KiB |
/// | LZ4 | a block: 64 KiB from Java, and 4 MiB at most |
/// | snappy | 64 KiB, or twice the farthest copy in a longer block |
/// | zstd | what the frame declares, if its blocks can fill that. Java declares 2 MiB at its default level, 8 MiB at level 19, and 128 MiB at level 22 |
///
/// If a record's length is corrupt, the stream buffers that many bytes, or up to the end of the
/// batch. A large zstd frame that refers back beyond its declared window may get a different result
/// here than from [`Batch::records`], which needs no window.
#[must_use]
pub struct RecordStream<'r> {
    /// With an inflater, this only tracks the position in the batch, and has no bytes.
    records: Records<'r>,
    inflater: Option<Inflater<'r>>,
}

impl RecordStream<'_> {
    /// The payload size above which this crate streams records where it has the choice: 8 MiB.
    /// Below it, decompressing a whole batch is faster and takes little memory.
    #[cfg(feature = "std")]
    const THRESHOLD: usize = 8 << 20;

    /// Returns the next record, or `None` at the end.
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, DecodeError> {
        let Some(inflater) = &mut self.inflater else { return self.records.next().transpose() };
        let mut cursor = self.records.with_bytes(&[]);
        // End the stream now, and undo that below if the record is valid.
        self.records.end();
        let Some(size) = check_next(&cursor, inflater)? else { return Ok(None) };
        cursor = cursor.with_bytes(inflater.advance(size));
        let record = cursor.next().transpose();
        self.records = cursor.with_bytes(&[]);
        record
    }

    #[cfg(feature = "std")]
    #[cold]
    fn fold<T>(mut self, mut state: T, add: impl Fn(T, Record<'_>) -> T) -> Result<T, DecodeError> {
        while let Some(record) = self.next_record()? {
            state = add(state, record);
        }
        Ok(state)
    }
}

/// Decompresses the next record at `cursor`, checks it, and returns its size.
fn check_next(
    cursor: &Records<'_>,
    inflater: &mut Inflater<'_>,
) -> Result<Option<usize>, DecodeError> {
    if cursor.has_ended() {
        return Ok(None);
    }
    let error = |kind| cursor.location().error(kind);
    let mut records = cursor.with_bytes(fill_record(cursor.is_legacy(), inflater).map_err(error)?);
    match records.next() {
        Some(Ok(record)) => Ok(Some(record.as_bytes().len())),
        other => {
            let result = other.transpose().map(|_| None);
            // Report a codec error first, as when the batch is decompressed whole.
            inflater.skip_rest().map_err(error)?;
            result
        }
    }
}

/// Decompresses the next record's stated length, and one more byte to show whether it is the last.
fn fill_record<'i>(
    is_legacy: bool,
    inflater: &'i mut Inflater<'_>,
) -> Result<&'i [u8], DecodeErrorKind> {
    let start = inflater.fill(PREFIX_SIZE)?;
    let size = if is_legacy {
        framing::claimed_size(start).ok()
    } else {
        let length = varint::decode_i32(start).ok();
        length.and_then(|(length, size)| usize::try_from(length).ok()?.checked_add(size))
    };
    inflater.fill(size.unwrap_or(0).saturating_add(1))
}

/// Finds the offset of a wrapper's last message, on which the other offsets depend. This takes an
/// extra pass.
fn last_inner_offset(inflater: &mut Inflater<'_>) -> Result<Option<i64>, DecodeErrorKind> {
    let mut last = None;
    let result = loop {
        match legacy::first_offset_and_size(fill_record(true, inflater)?) {
            Ok(Some((offset, size))) => {
                last = Some(offset);
                inflater.advance(size);
            }
            other => break other.map(|_| last),
        }
    };
    inflater.skip_rest()?;
    inflater.rewind()?;
    result
}

impl fmt::Debug for RecordStream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecordStream").finish_non_exhaustive()
    }
}
