use core::hash::{Hash, Hasher};

use super::layout::{Layout, Legacy, Modern};
use super::{BatchHeader, framing};
use crate::crc::{self, Kernel};
use crate::error::{DecodeError, DecodeErrorKind, Location};

/// A whole batch of magic 0, 1 or 2. It borrows its bytes.
///
/// A legacy message counts as a batch of one record, or of many if it is compressed.
///
/// ```
/// use kafka_records::{Batch, Decompressor};
/// # use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
/// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new().base_offset(10));
/// # builder.push(NewRecord::new(1_700_000_000_000).value(b"hello"))?;
/// # let bytes = builder.finish()?;
///
/// let batch = Batch::parse(bytes)?;
/// assert_eq!((batch.base_offset(), batch.next_offset()), (Some(10), 11));
/// for record in batch.records(&mut Decompressor::new())? {
///     assert_eq!(record?.value(), Some(&b"hello"[..]));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub(super) layout: Layout<'a>,
    pub(super) bytes: &'a [u8],
    pub(super) position: u64,
    /// Whether the caller wants checksums checked, those inside a legacy wrapper too.
    pub(super) checks_crc: bool,
}

/// How a batch's checksum is checked.
#[derive(Clone, Copy, Debug)]
pub(super) enum CrcCheck {
    Best,
    With(Kernel),
    Skip,
}

impl<'a> Batch<'a> {
    /// Reads the batch at the start of `bytes`, and checks its framing and CRC.
    ///
    /// Bytes after its [`size`](Self::size) are ignored. Use [`Batches`](crate::Batches) to read
    /// several batches.
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        Self::parse_at(bytes, 0, CrcCheck::Best)
    }

    /// Like [`parse`](Self::parse), but checks no checksum, either now or when the records are
    /// read. Use it for bytes that are known to be valid, or to inspect corrupt ones.
    #[inline]
    pub fn parse_without_crc_check(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        Self::parse_at(bytes, 0, CrcCheck::Skip)
    }

    /// Parses a batch that [`parse`](Self::parse) has already accepted, at its position in a file.
    /// The checksums inside a legacy wrapper are still checked when the records are read.
    #[cfg(feature = "std")]
    #[inline]
    pub(crate) fn parse_again(bytes: &'a [u8], position: u64) -> Result<Self, DecodeError> {
        Ok(Self { checks_crc: true, ..Self::parse_at(bytes, position, CrcCheck::Skip)? })
    }

    #[inline(always)]
    pub(super) fn parse_at(
        bytes: &'a [u8],
        position: u64,
        check: CrcCheck,
    ) -> Result<Self, DecodeError> {
        // Two calls, so that the first is compiled for magic 2 alone.
        if !crate::SMALL_TARGET
            && let Some(framed) = framing::whole_magic_2(bytes)
        {
            return Self::checked(framed, position, check);
        }
        let framed = framing::whole(bytes).map_err(|kind| Location::unframed(position).error(kind));
        Self::checked(framed?, position, check)
    }

    #[inline(always)]
    fn checked(
        (layout, bytes): (Layout<'a>, &'a [u8]),
        position: u64,
        check: CrcCheck,
    ) -> Result<Self, DecodeError> {
        let batch = Self { layout, bytes, position, checks_crc: !matches!(check, CrcCheck::Skip) };
        batch.run_check(check)?;
        Ok(batch)
    }

    /// Checks the CRC of a batch that was parsed without doing so.
    pub fn check_crc(&self) -> Result<(), DecodeError> {
        self.run_check(CrcCheck::Best)
    }

    #[inline(always)]
    fn run_check(&self, check: CrcCheck) -> Result<(), DecodeError> {
        let computed = match (self.layout, check) {
            (_, CrcCheck::Skip) => return Ok(()),
            (Layout::Modern(_), CrcCheck::Best) => crc::crc32c(Modern::checksummed(self.bytes)),
            (Layout::Modern(_), CrcCheck::With(kernel)) => {
                kernel.checksum(Modern::checksummed(self.bytes))
            }
            (Layout::Legacy(_), _) => crc::crc32_ieee(Legacy::checksummed(self.bytes)),
        };
        match self.crc() {
            stored if stored == computed => Ok(()),
            stored => Err(self.error(DecodeErrorKind::CrcMismatch { stored, computed })),
        }
    }

    /// Returns the batch as stored.
    #[inline]
    pub const fn as_bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Returns the header alone.
    #[inline]
    pub const fn header(&self) -> BatchHeader<'a> {
        BatchHeader { layout: self.layout }
    }

    /// Returns where the batch starts in the input of [`Batches`](crate::Batches); otherwise 0.
    #[inline]
    pub const fn position(&self) -> u64 {
        self.position
    }

    #[inline]
    pub(super) fn location(&self) -> Location {
        Location {
            position: self.position,
            size: self.bytes.len() as u32,
            base_offset: self.base_offset(),
            last_offset: self.last_offset(),
        }
    }

    #[inline]
    pub(super) fn error(&self, kind: DecodeErrorKind) -> DecodeError {
        self.location().error(kind)
    }
}

impl AsRef<[u8]> for Batch<'_> {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

/// Batches are equal if their bytes are equal, whatever their positions.
impl PartialEq for Batch<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Batch<'_> {}

impl Hash for Batch<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
    }
}
