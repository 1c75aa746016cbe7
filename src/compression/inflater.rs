//! Decompressing a step at a time, into a buffer from which read bytes are discarded.

use super::{Decompressor, Failure};
use crate::{Codec, DecodeErrorKind};

/// Decompresses a payload on demand.
pub(crate) struct Inflater<'r> {
    decompressor: &'r mut Decompressor,
    codec: Codec,
    input: &'r [u8],
    magic: u8,
    /// `None` once the input has ended, and passed its codec's checks.
    source: Option<Source<'r>>,
    /// How much of the decompressor's output has been read.
    read: usize,
}

impl<'r> Inflater<'r> {
    pub(crate) fn new(
        decompressor: &'r mut Decompressor,
        codec: Codec,
        input: &'r [u8],
        magic: u8,
    ) -> Result<Self, DecodeErrorKind> {
        let mut inflater = Self { decompressor, codec, input, magic, source: None, read: 0 };
        inflater.rewind()?;
        Ok(inflater)
    }

    pub(crate) fn rewind(&mut self) -> Result<(), DecodeErrorKind> {
        let limit = self.decompressor.limit();
        self.decompressor.output.start(limit);
        let source = Source::open(self.codec, self.input, self.magic);
        (self.source, self.read) = (Some(source.map_err(|it| self.error(it))?), 0);
        Ok(())
    }

    #[inline]
    pub(crate) fn unread(&self) -> &[u8] {
        self.decompressor.output.filled().get(self.read..).unwrap_or_default()
    }

    /// Decompresses until `size` bytes are unread, or the input ends. Memory grows with the actual
    /// output, however large `size` is.
    #[inline]
    pub(crate) fn fill(&mut self, size: usize) -> Result<&[u8], DecodeErrorKind> {
        while self.unread().len() < size && self.step()? {}
        Ok(self.unread())
    }

    /// Marks `size` bytes as read. Returns all the bytes that were unread before the call.
    #[inline]
    pub(crate) fn advance(&mut self, size: usize) -> &[u8] {
        let start = self.read;
        self.read += size;
        self.decompressor.output.filled().get(start..).unwrap_or_default()
    }

    /// Decompresses and discards the rest, so that the codec's checks run.
    pub(crate) fn skip_rest(&mut self) -> Result<(), DecodeErrorKind> {
        loop {
            self.advance(self.unread().len());
            if !self.step()? {
                return Ok(());
            }
        }
    }

    /// Decompresses one more piece. Returns false if the input had already ended or failed.
    fn step(&mut self) -> Result<bool, DecodeErrorKind> {
        let Some(mut source) = self.source.take() else { return Ok(false) };
        let output = &mut self.decompressor.output;
        let history = source.history();
        let stale = self.read.min(output.filled().len().saturating_sub(history));
        // Wait for as many stale bytes as there is history, so that a long history is not moved at
        // every step.
        if stale >= history.max(1) {
            output.discard(stale);
            self.read -= stale;
        }
        let has_more = source.step(self.decompressor).map_err(|it| self.error(it))?;
        self.source = has_more.then_some(source);
        Ok(true)
    }

    fn error(&self, failure: Failure) -> DecodeErrorKind {
        failure.to_decode_error(self.codec, self.decompressor.limit())
    }
}

/// A codec's state and position in its input.
enum Source<'a> {
    #[cfg(feature = "gzip")]
    Gzip(super::gzip::Members<'a>),
    #[cfg(feature = "snappy-core")]
    Snappy(super::snappy::Pieces<'a>),
    #[cfg(feature = "lz4-core")]
    Lz4(super::lz4::Frame<'a>),
    #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
    Zstd(super::zstd::Frames<'a>),
    #[allow(dead_code, reason = "it uses the lifetime when no codec does")]
    Unavailable(&'a [u8]),
}

#[allow(unused_variables, reason = "which codecs use them depends on the features")]
impl<'a> Source<'a> {
    fn open(codec: Codec, input: &'a [u8], magic: u8) -> Result<Self, Failure> {
        match codec {
            #[cfg(feature = "gzip")]
            Codec::GZIP => super::gzip::Members::open(input).map(Self::Gzip),
            #[cfg(feature = "snappy-core")]
            Codec::SNAPPY => Ok(Self::Snappy(super::snappy::Pieces::new(input))),
            #[cfg(feature = "lz4-core")]
            Codec::LZ4 => super::lz4::Frame::open(input, magic).map(Self::Lz4),
            #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
            Codec::ZSTD => Ok(Self::Zstd(super::zstd::Frames::new(input))),
            _ => Err(Failure::Unavailable),
        }
    }

    /// Returns how many of the last bytes of output the next step may copy from. The other codecs
    /// keep their own window, or need none between blocks.
    fn history(&self) -> usize {
        match self {
            #[cfg(feature = "snappy-core")]
            Self::Snappy(pieces) => pieces.history(),
            _ => 0,
        }
    }

    /// Adds some output, and returns whether there may be more.
    fn step(&mut self, with: &mut Decompressor) -> Result<bool, Failure> {
        match self {
            #[cfg(feature = "gzip")]
            Self::Gzip(members) => members.step(&mut with.gzip, &mut with.output),
            #[cfg(feature = "snappy-core")]
            Self::Snappy(pieces) => pieces.step(&mut with.output),
            #[cfg(feature = "lz4-core")]
            Self::Lz4(frame) => frame.step(&mut with.output, super::lz4::fastest_decompress),
            #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
            Self::Zstd(frames) => frames.step(&mut with.zstd, &mut with.output),
            Self::Unavailable(_) => Err(Failure::Unavailable),
        }
    }
}
