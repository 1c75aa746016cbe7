//! Ending a batch: compressing its records, and writing its header and checksum.

use zerocopy::IntoBytes;

use super::layout::{HEADER_SIZE, Modern};
use super::sink::append_to;
use super::{BatchBuilder, BatchOptions, Sink};
use crate::crc::Kernel;
use crate::{CallbackError, Codec, Compressor, EncodeError, EncodeErrorKind};

impl<S: Sink> BatchBuilder<S> {
    /// Writes the header and the CRC, and returns the batch's bytes. It may be called more than
    /// once.
    ///
    /// A batch with no records has no bytes, unless [`keep_empty`](BatchOptions::keep_empty) is
    /// set. With a [`codec`](BatchOptions::codec), each call creates a new [`Compressor`]; use
    /// [`finish_compressed`](Self::finish_compressed) to reuse one.
    #[inline]
    pub fn finish(&mut self) -> Result<&[u8], EncodeError> {
        let codec = self.options.codec;
        Ok(self.finish_using(codec, |builder| builder.compress(&mut Compressor::new()))?)
    }

    /// Like [`finish`](Self::finish), with a compressor that is reused.
    ///
    /// Like Kafka, it applies the codec even if that makes the records larger. If they would then
    /// exceed the size limit, they are left uncompressed, which every reader accepts.
    #[inline]
    pub fn finish_compressed(&mut self, compressor: &mut Compressor) -> Result<&[u8], EncodeError> {
        Ok(self.finish_using(self.options.codec, |builder| builder.compress(compressor))?)
    }

    /// Like [`finish_compressed`](Self::finish_compressed), but with no heap, for the codecs that
    /// [`Codec::compress_into`] supports. The records are compressed into `scratch` and copied back
    /// to the sink. If they do not fit in `scratch`, they are left uncompressed.
    ///
    /// ```
    /// # use kafka_records::{Batch, BatchBuilder, BatchOptions, Codec, NewRecord};
    /// # #[cfg(feature = "lz4-core")] {
    /// let mut builder = BatchBuilder::new([0; 512], BatchOptions::new().codec(Codec::LZ4));
    /// builder.push(NewRecord::new(0).value(&[b'x'; 400]))?;
    /// let batch = Batch::parse(builder.finish_with_scratch(&mut [0; 256])?)?;
    /// assert!(batch.codec() == Codec::LZ4 && batch.size() < 120);
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn finish_with_scratch(&mut self, scratch: &mut [u8]) -> Result<&[u8], EncodeError> {
        let codec = self.options.codec;
        self.finish_using(codec, |builder| {
            match codec.compress_into(builder.plain_records(), scratch) {
                Ok(compressed) => Ok(builder.replace_records(codec, compressed)?),
                Err(error) if error.kind() == EncodeErrorKind::Full => Ok(Codec::NONE),
                Err(error) => Err(error),
            }
        })
    }

    /// Like [`finish_compressed`](Self::finish_compressed), with a compressor of your own in place
    /// of the options' codec. It needs no feature.
    ///
    /// `compress` receives the uncompressed records, and must return them in the framing that Kafka
    /// uses for `codec`. The result is not checked. `compress` is not called for a batch that is
    /// empty or already finished.
    ///
    /// ```
    /// # use kafka_records::*;
    /// # #[cfg(feature = "gzip")] {
    /// # let gzip_in_hardware = |plain: &[u8]| {
    /// #     Compressor::new().compress(Codec::GZIP, None, plain).map(Vec::from)
    /// # };
    /// let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
    /// builder.push(NewRecord::new(0).value(&[b'x'; 10_000]))?;
    /// let batch = Batch::parse(builder.finish_with(Codec::GZIP, gzip_in_hardware)?)?;
    /// assert!(batch.codec() == Codec::GZIP && batch.size() < 200);
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn finish_with<C: AsRef<[u8]>, E>(
        &mut self,
        codec: Codec,
        compress: impl FnOnce(&[u8]) -> Result<C, E>,
    ) -> Result<&[u8], CallbackError<E>> {
        if codec.name().is_none() {
            return Err(EncodeErrorKind::BadCodec { codec }.into());
        }
        self.finish_using(codec, |builder| {
            let compressed = compress(builder.plain_records()).map_err(CallbackError::Callback)?;
            Ok(builder.replace_records(codec, compressed.as_ref())?)
        })
    }

    /// Finishes the batch. `compress` is called if the records need compressing, and returns the
    /// codec that they end up in.
    #[inline(always)]
    pub(super) fn finish_using<E: From<EncodeErrorKind>>(
        &mut self,
        codec: Codec,
        compress: impl FnOnce(&mut Self) -> Result<Codec, E>,
    ) -> Result<&[u8], E> {
        let is_empty = self.tally.count == 0;
        match is_empty {
            true if !self.options.keep_empty => return Ok(&[]),
            true => self.options.check_range()?,
            false => self.options.check_producer()?,
        }
        let codec = match self.finished {
            Some(codec) => codec,
            None if is_empty => self.leave_room_for_header().map(|()| Codec::NONE)?,
            None if codec == Codec::NONE => Codec::NONE,
            None => compress(self)?,
        };
        (self.finished, self.short_limit) = (Some(codec), 0);
        Ok(self.seal(codec))
    }

    /// Writes the header of a batch whose records are stored in `codec`, and returns the batch.
    #[inline(always)]
    pub(super) fn seal(&mut self, codec: Codec) -> &[u8] {
        let header = self.tally.header(&self.options, codec, self.size());
        let Some(batch) = self.sink.batch_mut(self.written).get_mut(self.start..) else {
            return &[];
        };
        // The sink contains at least a header by now, so this cannot fail.
        let _ = header.write_to_prefix(batch);
        Modern::seal(batch, self.options.kernel.unwrap_or_else(Kernel::best));
        batch
    }

    /// Reserves the header of a batch with no records. Otherwise the first record reserves it.
    fn leave_room_for_header(&mut self) -> Result<(), EncodeErrorKind> {
        let (needed, limit) = (HEADER_SIZE, self.limit());
        if needed > limit {
            return Err(EncodeErrorKind::RecordTooLarge { needed, limit });
        }
        self.sink
            .grow_to(self.written, self.written + needed)
            .ok_or(EncodeErrorKind::OutOfMemory)?;
        self.written += needed;
        Ok(())
    }

    pub(super) fn plain_records(&mut self) -> &[u8] {
        let records = self.start.saturating_add(HEADER_SIZE)..;
        self.sink.batch_mut(self.written).get(records).unwrap_or_default()
    }

    fn compress(&mut self, compressor: &mut Compressor) -> Result<Codec, EncodeErrorKind> {
        let BatchOptions { codec, compression_level, .. } = self.options;
        let compressed = compressor.compress(codec, compression_level, self.plain_records());
        self.replace_records(codec, compressed.map_err(|error| error.kind())?)
    }

    /// Replaces the records with their compressed form if that fits. Returns the codec that they
    /// end up in.
    pub(super) fn replace_records(
        &mut self,
        codec: Codec,
        compressed: &[u8],
    ) -> Result<Codec, EncodeErrorKind> {
        if HEADER_SIZE + compressed.len() > self.limit() {
            return Ok(Codec::NONE);
        }
        // Grow first, so that the records are not lost if there is no memory.
        let plain_size = self.plain_records().len();
        let growth = compressed.len().saturating_sub(plain_size);
        self.sink.make_room(growth).ok_or(EncodeErrorKind::OutOfMemory)?;
        self.sink.remove_last(plain_size);
        self.written -= plain_size;
        append_to(&mut self.sink, self.written, compressed, usize::MAX)?;
        self.written += compressed.len();
        Ok(codec)
    }
}
