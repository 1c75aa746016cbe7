use core::fmt;
use core::iter::FusedIterator;

use super::Batch;
use super::view::CrcCheck;
use crate::crc::Kernel;
use crate::error::{DecodeError, DecodeErrorKind};

/// The batches of a fetch response, or of any range of a segment that starts on a batch.
///
/// Each batch's framing and CRC are checked. Damage yields one error, which ends the iterator. A
/// truncated batch, as the last one of a fetch often is, ends the iterator with no error. Use
/// [`tail`](Self::tail) to find out how the bytes ended.
///
/// ```
/// use kafka_records::{Batches, Tail};
/// # use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
/// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new());
/// # builder.push(NewRecord::new(0).value(b"v"))?;
/// # let whole = builder.finish()?;
///
/// let fetched = [whole, &whole[..60]].concat();
/// let mut batches = Batches::new(&fetched);
/// for batch in &mut batches {
///     assert_eq!(batch?.next_offset(), 1);
/// }
/// assert_eq!(batches.position(), 69);
/// assert_eq!(batches.tail(), Tail::Partial { needed: 9 });
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Batches<'a> {
    rest: &'a [u8],
    position: u64,
    check: CrcCheck,
    ended: bool,
}

/// What follows the last valid batch in a buffer. The enum is exhaustive, so that no match can
/// overlook damage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// Nothing.
    Clean,
    /// The start of a batch. This is normal in a fetch, and in a file that is being written.
    Partial {
        /// The least number of missing bytes. It is exact once the batch's first 12 bytes are
        /// there.
        needed: usize,
    },
    /// Twelve or more bytes, all zero, as at the end of a preallocated segment.
    Zeros,
    /// Bytes that are not a valid batch.
    Damaged(DecodeError),
}

impl<'a> Batches<'a> {
    /// Creates an iterator over the batches in `bytes`.
    #[inline]
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, position: 0, check: CrcCheck::Best, ended: false }
    }

    /// Sets the file position of the first byte, so that batches and errors report file positions.
    #[inline]
    pub const fn starting_at(self, position: u64) -> Self {
        Self { position, ..self }
    }

    /// Checks each CRC-32C with `kernel` instead of the fastest kernel. This is for benchmarks.
    #[inline]
    pub const fn with_kernel(self, kernel: Kernel) -> Self {
        Self { check: CrcCheck::With(kernel), ..self }
    }

    /// Skips all checksums, like [`Batch::parse_without_crc_check`].
    #[inline]
    pub const fn without_crc_check(self) -> Self {
        Self { check: CrcCheck::Skip, ..self }
    }

    /// Returns where the last yielded batch ends: the position of the next batch, or of the tail.
    #[inline]
    pub const fn position(&self) -> u64 {
        self.position
    }

    /// Returns the bytes from [`position`](Self::position) on.
    #[inline]
    pub const fn remainder(&self) -> &'a [u8] {
        self.rest
    }

    /// Returns what follows the last valid batch. This checks any batches that were not yet read.
    pub fn tail(&self) -> Tail {
        let mut batches = self.clone();
        while !batches.rest.is_empty() {
            if let Err(error) = batches.advance() {
                return classify(batches.rest, error);
            }
        }
        Tail::Clean
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<Batch<'a>, DecodeError> {
        let batch = Batch::parse_at(self.rest, self.position, self.check)?;
        let size = batch.as_bytes().len();
        self.rest = self.rest.get(size..).unwrap_or_default();
        self.position = self.position.saturating_add(size as u64);
        Ok(batch)
    }
}

#[inline]
fn classify(rest: &[u8], error: DecodeError) -> Tail {
    match error.kind() {
        DecodeErrorKind::Truncated { needed } => Tail::Partial { needed },
        DecodeErrorKind::BadLength { .. } if rest.iter().all(|&byte| byte == 0) => Tail::Zeros,
        _ => Tail::Damaged(error),
    }
}

impl<'a> Iterator for Batches<'a> {
    type Item = Result<Batch<'a>, DecodeError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        match self.advance() {
            Ok(batch) => Some(Ok(batch)),
            Err(error) => {
                self.ended = true;
                matches!(classify(self.rest, error), Tail::Damaged(_)).then_some(Err(error))
            }
        }
    }
}

impl FusedIterator for Batches<'_> {}

impl fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches")
            .field("position", &self.position)
            .field("bytes_left", &self.rest.len())
            .finish_non_exhaustive()
    }
}
