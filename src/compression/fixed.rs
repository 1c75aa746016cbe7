//! LZ4 and snappy in the caller's buffers, with no heap.

use super::Failure;
use super::buffer::Output;
use crate::{Codec, DecodeErrorKind, EncodeError, EncodeErrorKind};

impl Codec {
    /// Compresses `plain` into `output` in Kafka's framing, and returns the part of `output` that
    /// it used. It needs no heap, only a 1 KiB table on the stack. The result is the same on every
    /// target, and is a little larger than a [`Compressor`](crate::Compressor)'s.
    ///
    /// LZ4 needs the `lz4-core` feature, and snappy needs `snappy-core`. gzip and zstd always fail
    /// with `NeedsHeap`. `output` needs room only for the result. If that does not fit, the error
    /// is `Full`.
    ///
    /// ```
    /// use kafka_records::{Codec, EncodeErrorKind};
    ///
    /// # #[cfg(feature = "lz4-core")] {
    /// let mut output = [0; 64];
    /// assert!(Codec::LZ4.compress_into(&[b'x'; 1000], &mut output)?.len() < 40);
    /// let error = Codec::LZ4.compress_into(&[b'x'; 1000], &mut output[..20]).unwrap_err();
    /// assert_eq!(error.kind(), EncodeErrorKind::Full);
    /// # }
    /// # Ok::<(), kafka_records::EncodeError>(())
    /// ```
    #[allow(unused_mut, unused_variables, reason = "which codecs use them depends on the features")]
    #[inline]
    pub fn compress_into<'o>(
        self,
        plain: &[u8],
        output: &'o mut [u8],
    ) -> Result<&'o [u8], EncodeError> {
        let mut output = Output::over(output);
        let result = match self {
            #[cfg(feature = "snappy-core")]
            Self::SNAPPY => super::snappy::compress_on_stack(plain, &mut output),
            #[cfg(feature = "lz4-core")]
            Self::LZ4 => super::lz4::compress(plain, &mut output, super::lz4::block::compress),
            Self::GZIP | Self::ZSTD => {
                return Err(EncodeErrorKind::NeedsHeap { codec: self }.into());
            }
            _ => Err(Failure::Unavailable),
        };
        match result {
            Ok(()) => Ok(output.into_filled()),
            Err(Failure::Unavailable) => Err(self.unavailable().into()),
            Err(_) => Err(EncodeErrorKind::Full.into()),
        }
    }

    #[allow(unused_mut, unused_variables, reason = "which codecs use them depends on the features")]
    #[inline]
    pub(crate) fn decompress_into<'o>(
        self,
        input: &[u8],
        magic: u8,
        output: &'o mut [u8],
    ) -> Result<&'o [u8], DecodeErrorKind> {
        let limit = output.len();
        let mut output = Output::over(output);
        let result = match self {
            #[cfg(feature = "snappy-core")]
            Self::SNAPPY => super::snappy::decompress(input, &mut output),
            #[cfg(feature = "lz4-core")]
            Self::LZ4 => {
                super::lz4::decompress(input, &mut output, magic, super::lz4::block::decompress)
            }
            Self::GZIP | Self::ZSTD => return Err(DecodeErrorKind::NeedsHeap { codec: self }),
            _ => Err(Failure::Unavailable),
        };
        match result {
            Ok(()) => Ok(output.into_filled()),
            Err(Failure::PastLimit) => Err(DecodeErrorKind::BufferTooSmall { limit }),
            Err(failure) => Err(failure.to_decode_error(self, limit)),
        }
    }
}
