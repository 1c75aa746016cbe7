use core::fmt;
use core::panic::{RefUnwindSafe, UnwindSafe};

use super::Failure;
#[cfg(feature = "alloc")]
use super::buffer::Buffer;
use crate::{Codec, DecodeErrorKind};

/// The buffers and codec contexts for reading compressed batches. Keep one, and reuse it.
///
/// It allocates nothing until it reads a compressed batch. The type exists even with no codec
/// compiled in, so that the same code builds under every set of features.
///
/// ```
/// use kafka_records::Decompressor;
///
/// assert_eq!(Decompressor::new().limit(), 256 << 20);
/// let frugal = Decompressor::with_limit(64 << 10);
/// ```
pub struct Decompressor {
    limit: usize,
    #[cfg(feature = "alloc")]
    pub(super) output: Buffer,
    #[cfg(feature = "gzip")]
    pub(super) gzip: super::gzip::Decoder,
    #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
    pub(super) zstd: super::zstd::Decoder,
}

impl Decompressor {
    /// The limit of [`new`](Self::new): 256 MiB.
    pub const DEFAULT_LIMIT: usize = 256 << 20;

    /// Creates a decompressor with the default limit.
    #[inline]
    pub const fn new() -> Self {
        Self::with_limit(Self::DEFAULT_LIMIT)
    }

    /// Creates a decompressor that fails once a batch's decompressed records exceed `limit` bytes.
    #[inline]
    pub const fn with_limit(limit: usize) -> Self {
        Self {
            limit,
            #[cfg(feature = "alloc")]
            output: Buffer::new(),
            #[cfg(feature = "gzip")]
            gzip: super::gzip::Decoder::new(),
            #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
            zstd: super::zstd::Decoder::new(),
        }
    }

    /// Returns the largest allowed size of one batch's decompressed records, in bytes.
    pub const fn limit(&self) -> usize {
        self.limit
    }

    /// Calls `run` with libdeflate off, because it accepts a few malformed streams that Java
    /// rejects.
    #[inline(always)]
    pub(crate) fn strictly<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        #[cfg(feature = "libdeflate")]
        let was_off = core::mem::replace(&mut self.gzip.fast.is_off, true);
        let result = run(self);
        #[cfg(feature = "libdeflate")]
        {
            self.gzip.fast.is_off = was_off;
        }
        result
    }

    #[cfg(not(feature = "alloc"))]
    #[inline]
    pub(crate) fn decompress(
        &mut self,
        codec: Codec,
        _: &[u8],
        _: u8,
    ) -> Result<&[u8], DecodeErrorKind> {
        Err(Failure::Unavailable.to_decode_error(codec, self.limit))
    }

    #[cfg(feature = "alloc")]
    #[inline]
    pub(crate) fn decompress(
        &mut self,
        codec: Codec,
        input: &[u8],
        magic: u8,
    ) -> Result<&[u8], DecodeErrorKind> {
        self.decompress_within(self.limit, codec, input, magic)
    }

    #[cfg(feature = "alloc")]
    #[allow(unused_variables, reason = "which codecs use them depends on the features")]
    pub(crate) fn decompress_within(
        &mut self,
        limit: usize,
        codec: Codec,
        input: &[u8],
        magic: u8,
    ) -> Result<&[u8], DecodeErrorKind> {
        let output = &mut self.output;
        output.start(limit);
        let result = match codec {
            #[cfg(feature = "gzip")]
            Codec::GZIP => self.gzip.decompress(input, output),
            #[cfg(feature = "snappy-core")]
            Codec::SNAPPY => super::snappy::decompress(input, output),
            #[cfg(feature = "lz4-core")]
            Codec::LZ4 => {
                super::lz4::decompress(input, output, magic, super::lz4::fastest_decompress)
            }
            #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
            Codec::ZSTD => self.zstd.decompress(input, output),
            _ => Err(Failure::Unavailable),
        };
        result.map(|()| output.filled()).map_err(|failure| failure.to_decode_error(codec, limit))
    }
}

impl Default for Decompressor {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Decompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decompressor").field("limit", &self.limit).finish_non_exhaustive()
    }
}

// These traits are implemented under every feature, so that turning a codec on cannot break a
// build. Each use resets its context, so a panic leaves no bad state behind.
impl Drop for Decompressor {
    #[inline]
    fn drop(&mut self) {}
}

impl UnwindSafe for Decompressor {}

impl RefUnwindSafe for Decompressor {}
