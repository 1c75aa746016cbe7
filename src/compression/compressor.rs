use core::fmt;
use core::panic::{RefUnwindSafe, UnwindSafe};

use super::Failure;
use super::buffer::Buffer;
use crate::{Codec, EncodeErrorKind};

/// The memory and contexts for writing compressed batches. One serves every codec: keep it, and
/// reuse it. It allocates nothing until then.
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
    output: Buffer,
    #[cfg(feature = "gzip")]
    gzip: super::gzip::Encoder,
    #[cfg(feature = "snappy")]
    snappy: super::snappy::Encoder,
    #[cfg(feature = "lz4")]
    lz4: super::lz4::Encoder,
    #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
    zstd: super::zstd::Encoder,
}

impl Compressor {
    /// A compressor that holds no memory yet.
    #[inline]
    pub const fn new() -> Self {
        Self {
            output: Buffer::new(),
            #[cfg(feature = "gzip")]
            gzip: super::gzip::Encoder::new(),
            #[cfg(feature = "snappy")]
            snappy: super::snappy::Encoder::new(),
            #[cfg(feature = "lz4")]
            lz4: super::lz4::Encoder::new(),
            #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
            zstd: super::zstd::Encoder::new(),
        }
    }

    #[allow(unused_variables, reason = "which codecs use them depends on the features")]
    pub(crate) fn compress(
        &mut self,
        codec: Codec,
        level: Option<i32>,
        input: &[u8],
    ) -> Result<&[u8], EncodeErrorKind> {
        let output = &mut self.output;
        output.start(usize::MAX);
        let result = match codec {
            #[cfg(feature = "gzip")]
            Codec::GZIP => self.gzip.compress(input, output, level),
            #[cfg(feature = "snappy")]
            Codec::SNAPPY => self.snappy.compress(input, output),
            #[cfg(feature = "lz4")]
            Codec::LZ4 => self.lz4.compress(input, output, level),
            #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
            Codec::ZSTD => self.zstd.compress(input, output, level),
            _ => Err(Failure::Absent),
        };
        match (result, level) {
            (Ok(()), _) => Ok(output.filled()),
            (Err(Failure::Absent), _) if codec.name().is_none() => {
                Err(EncodeErrorKind::BadCodec { codec })
            }
            (Err(Failure::Absent), _) => Err(EncodeErrorKind::CodecDisabled { codec }),
            (Err(Failure::BadLevel), Some(level)) => {
                Err(EncodeErrorKind::BadLevel { codec, level })
            }
            // Each codec gets room for its worst case, so only memory can fail it.
            (Err(_), _) => Err(EncodeErrorKind::OutOfMemory),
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
