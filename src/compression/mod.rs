//! The four codecs, each in the framing that Kafka uses for it.

mod compressor;
mod decompressor;
mod fixed;
#[cfg(feature = "alloc")]
mod inflater;
mod support;

#[allow(dead_code, reason = "each codec uses only some of it")]
mod buffer;
#[allow(dead_code, reason = "each codec uses only some of it")]
mod input;
#[cfg(any(feature = "lz4-core", feature = "snappy-core"))]
mod matches;

#[cfg(feature = "gzip")]
mod gzip;
#[cfg(feature = "lz4-core")]
mod lz4;
#[cfg(feature = "snappy-core")]
mod snappy;
#[cfg(any(feature = "zstd", feature = "zstd-pure"))]
mod zstd;

pub use compressor::Compressor;
pub use decompressor::Decompressor;
#[cfg(feature = "alloc")]
pub(crate) use inflater::Inflater;

use crate::{Codec, DecodeErrorKind};

/// Why a codec failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code, reason = "which of these can happen depends on the features")]
enum Failure {
    Corrupt,
    PastLimit,
    OutOfMemory,
    /// The codec is not compiled in, or does not exist.
    Unavailable,
}

impl Failure {
    #[inline]
    fn to_decode_error(self, codec: Codec, limit: usize) -> DecodeErrorKind {
        match self {
            Self::Corrupt => DecodeErrorKind::BadCompression { codec },
            Self::PastLimit => DecodeErrorKind::PayloadTooLarge { limit },
            Self::OutOfMemory => DecodeErrorKind::OutOfMemory,
            Self::Unavailable if codec.name().is_none() => DecodeErrorKind::BadCodec { codec },
            Self::Unavailable => DecodeErrorKind::CodecDisabled { codec },
        }
    }
}
