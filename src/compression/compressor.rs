use core::fmt;
use core::panic::{RefUnwindSafe, UnwindSafe};

#[cfg(feature = "alloc")]
use super::Failure;
#[cfg(feature = "alloc")]
use super::buffer::Buffer;
use crate::{Codec, EncodeError, EncodeErrorKind};

/// The buffers and codec contexts for writing compressed batches. One compressor works for every
/// codec, so keep it and reuse it. It allocates nothing until it is first used.
///
/// ```
/// use kafka_records::{Batch, BatchBuilder, BatchOptions, Codec, Compressor, NewRecord};
///
/// # #[cfg(feature = "lz4")] {
/// let mut compressor = Compressor::new();
/// let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().codec(Codec::LZ4));
/// builder.push(NewRecord::new(0).value(&[b'x'; 10_000]))?;
/// let batch = Batch::parse(builder.finish_compressed(&mut compressor)?)?;
/// assert!(batch.codec() == Codec::LZ4 && batch.size() < 200);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Compressor {
    #[cfg(feature = "alloc")]
    output: Buffer,
    #[cfg(feature = "gzip")]
    gzip: super::gzip::Encoder,
    #[cfg(all(feature = "alloc", feature = "snappy-core"))]
    snappy: super::snappy::Encoder,
    #[cfg(feature = "lz4")]
    lz4: super::lz4::flex::Encoder,
    #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
    zstd: super::zstd::Encoder,
}

impl Compressor {
    /// Creates a compressor. This allocates nothing.
    #[inline]
    pub const fn new() -> Self {
        Self::with_window(false)
    }

    /// Creates a compressor for a small heap. Its gzip window is 2 KiB instead of 32 KiB, which
    /// more than halves its memory. Every reader accepts the result. Other codecs are not affected.
    ///
    /// ```
    /// use kafka_records::{Codec, Compressor};
    ///
    /// # #[cfg(feature = "gzip")] {
    /// let mut compressor = Compressor::with_small_window();
    /// assert!(compressor.compress(Codec::GZIP, None, &[b'x'; 10_000])?.len() < 100);
    /// # }
    /// # Ok::<(), kafka_records::EncodeError>(())
    /// ```
    #[inline]
    pub const fn with_small_window() -> Self {
        Self::with_window(true)
    }

    #[allow(unused_variables, reason = "only gzip uses it")]
    #[inline]
    const fn with_window(is_small: bool) -> Self {
        Self {
            #[cfg(feature = "alloc")]
            output: Buffer::new(),
            #[cfg(feature = "gzip")]
            gzip: super::gzip::Encoder::new(is_small),
            #[cfg(all(feature = "alloc", feature = "snappy-core"))]
            snappy: super::snappy::Encoder::new(),
            #[cfg(feature = "lz4")]
            lz4: super::lz4::flex::Encoder::new(),
            #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
            zstd: super::zstd::Encoder::new(),
        }
    }

    /// Compresses `plain` in Kafka's framing for `codec`, as the records of a batch are stored. A
    /// `level` of `None` means Kafka's default. [`Codec::NONE`] fails with `BadCodec`.
    ///
    /// ```
    /// use kafka_records::{Codec, Compressor};
    ///
    /// # #[cfg(feature = "gzip")] {
    /// let mut compressor = Compressor::new();
    /// let compressed = compressor.compress(Codec::GZIP, Some(9), &[b'x'; 10_000])?;
    /// assert!(compressed.starts_with(&[0x1f, 0x8b]) && compressed.len() < 100);
    /// # }
    /// # Ok::<(), kafka_records::EncodeError>(())
    /// ```
    #[inline]
    pub fn compress(
        &mut self,
        codec: Codec,
        level: Option<i32>,
        plain: &[u8],
    ) -> Result<&[u8], EncodeError> {
        Ok(self.run(codec, level, plain)?)
    }

    #[cfg(not(feature = "alloc"))]
    #[inline]
    fn run(&mut self, codec: Codec, _: Option<i32>, _: &[u8]) -> Result<&[u8], EncodeErrorKind> {
        Err(codec.unavailable())
    }

    #[cfg(feature = "alloc")]
    #[allow(unused_variables, reason = "which codecs use them depends on the features")]
    fn run(
        &mut self,
        codec: Codec,
        level: Option<i32>,
        plain: &[u8],
    ) -> Result<&[u8], EncodeErrorKind> {
        codec.check_level(level)?;
        let output = &mut self.output;
        output.start(usize::MAX);
        let result = match codec {
            #[cfg(feature = "gzip")]
            Codec::GZIP => self.gzip.compress(plain, output, level),
            #[cfg(all(feature = "alloc", feature = "snappy-core"))]
            Codec::SNAPPY => self.snappy.compress(plain, output),
            #[cfg(feature = "lz4")]
            Codec::LZ4 => {
                super::lz4::compress(plain, output, |plain, block| self.lz4.compress(plain, block))
            }
            #[cfg(all(feature = "alloc", feature = "lz4-core", not(feature = "lz4")))]
            Codec::LZ4 => super::lz4::compress(plain, output, super::lz4::block::compress),
            #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
            Codec::ZSTD => self.zstd.compress(plain, output, level),
            _ => Err(Failure::Unavailable),
        };
        match result {
            Ok(()) => Ok(output.filled()),
            Err(Failure::Unavailable) => Err(codec.unavailable()),
            // Each codec gets room for its worst case, so it can fail only for lack of memory.
            Err(_) => Err(EncodeErrorKind::OutOfMemory),
        }
    }
}

impl Default for Compressor {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Compressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compressor").finish_non_exhaustive()
    }
}

// For the same reasons as on `Decompressor`.
impl Drop for Compressor {
    #[inline]
    fn drop(&mut self) {}
}

impl UnwindSafe for Compressor {}

impl RefUnwindSafe for Compressor {}
