//! Which codecs this build has, and which levels Kafka allows each.

use crate::{Codec, EncodeErrorKind};

impl Codec {
    /// Returns whether [`Compressor`](crate::Compressor) and [`Decompressor`](crate::Decompressor)
    /// handle the codec in this build. [`NONE`](Self::NONE) needs neither, and counts as enabled.
    /// `lz4-core` and `snappy-core` count only together with `alloc`.
    ///
    /// ```
    /// use kafka_records::Codec;
    ///
    /// let codec = if Codec::ZSTD.is_enabled() { Codec::ZSTD } else { Codec::NONE };
    /// assert!(codec.is_enabled() && !Codec::from_id(7).is_enabled());
    /// ```
    #[allow(clippy::match_like_matches_macro, reason = "the arms depend on the features")]
    #[inline]
    pub const fn is_enabled(self) -> bool {
        match self {
            Self::NONE => true,
            Self::GZIP => cfg!(feature = "gzip"),
            Self::SNAPPY => cfg!(all(feature = "alloc", feature = "snappy-core")),
            Self::LZ4 => cfg!(all(feature = "alloc", feature = "lz4-core")),
            Self::ZSTD => cfg!(any(feature = "zstd", feature = "zstd-pure")),
            _ => false,
        }
    }

    /// Checks that this build can write this codec at this level. Codecs that have no levels ignore
    /// `level`.
    #[inline]
    pub(crate) fn check_level(self, level: Option<i32>) -> Result<(), EncodeErrorKind> {
        if !self.is_enabled() {
            return Err(self.unavailable());
        }
        let Some(level) = level else { return Ok(()) };
        let is_known = match self {
            Self::GZIP => matches!(level, -1 | 1..=9),
            Self::LZ4 => matches!(level, 1..=17),
            Self::ZSTD => matches!(level, -131_072..=22),
            _ => true,
        };
        if is_known { Ok(()) } else { Err(EncodeErrorKind::BadLevel { codec: self, level }) }
    }

    /// Returns the error for a codec that this build cannot compress with.
    #[inline]
    pub(super) fn unavailable(self) -> EncodeErrorKind {
        if self == Self::NONE || self.name().is_none() {
            EncodeErrorKind::BadCodec { codec: self }
        } else {
            EncodeErrorKind::CodecDisabled { codec: self }
        }
    }
}
