//! Decoding batches as their bytes arrive, with room for only one record.

mod body;

use core::fmt;

use super::layout::{HEADER_SIZE, Legacy, MAGIC, MAGIC_POSITION};
use super::{BatchHeader, framing};
use crate::Record;
use crate::error::{DecodeError, DecodeErrorKind, Location};
use body::{Body, copy};

/// Decodes uncompressed magic 2 batches that arrive in pieces of any size, through a buffer as
/// large as their largest record. It needs no allocator.
///
/// **The checksum is checked last.** A header or a record may be corrupt until
/// [`Decoded::Verified`] follows it, so do nothing irreversible with it before then.
///
/// ```
/// use kafka_records::{Decoded, PushDecoder};
/// # use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
/// # let mut builder = BatchBuilder::new([0; 2048], BatchOptions::new());
/// # (0..100).try_for_each(|_| builder.push(NewRecord::new(0).value(b"71.5")))?;
/// # let received = builder.finish()?;
///
/// let mut decoder = PushDecoder::new([0; 16]);
/// let (mut pending, mut total) = (0, 0);
/// for mut piece in received.chunks(7) {
///     while let Some(decoded) = decoder.feed(&mut piece)? {
///         match decoded {
///             Decoded::UnverifiedHeader(_) => pending = 0,
///             Decoded::UnverifiedRecord(record) => pending += record.value().map_or(0, <[u8]>::len),
///             Decoded::Verified => total += pending,
///         }
///     }
/// }
/// decoder.finish()?;
/// assert_eq!(total, 400);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct PushDecoder<B> {
    buffer: B,
    progress: Progress,
}

/// An event from a [`PushDecoder`]. Each batch yields a header, its records, and then either
/// `Verified` or an error. The enum is exhaustive, so that no match can overlook `Verified`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoded<'a> {
    /// A batch starts.
    UnverifiedHeader(BatchHeader<'a>),
    /// The batch's next record, which may be a control record.
    UnverifiedRecord(Record<'a>),
    /// The batch has ended and its checksum matches. The checksum covers the records and the
    /// header, except for the base offset and the leader epoch.
    Verified,
}

impl<B: AsMut<[u8]>> PushDecoder<B> {
    /// Creates a decoder that expects the start of a batch. `buffer` must be large enough for the
    /// largest record as it is [stored](Record::as_bytes).
    pub const fn new(buffer: B) -> Self {
        Self { buffer, progress: Progress::at(0) }
    }

    /// Consumes bytes from the front of `input`, and returns the next event. Returns `None` when
    /// `input` is used up and more bytes are needed.
    ///
    /// An error within a batch is reported at the batch's end, after the checksum is checked.
    ///
    /// - If the error is [not damage](DecodeError::is_damage), as for a compressed batch, the
    ///   decoder continues with the next batch.
    /// - If it is damage, every later call repeats it, because the start of the next batch is
    ///   unknown. Fetch again, and use a new decoder.
    pub fn feed(&mut self, input: &mut &[u8]) -> Result<Option<Decoded<'_>>, DecodeError> {
        let progress = &mut self.progress;
        let body = match &mut progress.stage {
            Stage::Failed(error) => return Err(*error),
            Stage::Header { .. } => return progress.read_header(input),
            Stage::Body(body) => body,
        };
        match body.read_record(self.buffer.as_mut(), input) {
            Some(record) => Ok(Some(Decoded::UnverifiedRecord(record))),
            None => progress.read_to_end(input),
        }
    }

    /// Checks that the input ended after a whole batch, with no damage. Call it when no more input
    /// will come. A fetch often ends inside a batch, and the error is then
    /// [`Truncated`](DecodeErrorKind::Truncated).
    pub fn finish(&self) -> Result<(), DecodeError> {
        let kind = match &self.progress.stage {
            Stage::Header { filled: 0 } => return Ok(()),
            Stage::Failed(error) => return Err(*error),
            Stage::Header { filled } => {
                let start = self.progress.header.get(..*filled).unwrap_or_default();
                framing::whole(start).err().unwrap_or(DecodeErrorKind::Truncated { needed: 1 })
            }
            Stage::Body(body) if body.unread == 0 && body.remaining == 0 => return body.result(),
            Stage::Body(body) => DecodeErrorKind::Truncated { needed: body.unread.max(1) },
        };
        Err(Location::unframed(self.progress.position).error(kind))
    }
}

impl<B> fmt::Debug for PushDecoder<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PushDecoder")
            .field("position", &self.progress.position)
            .finish_non_exhaustive()
    }
}

#[derive(Clone)]
struct Progress {
    /// Where the current batch starts in all the input.
    position: u64,
    header: [u8; HEADER_SIZE],
    stage: Stage,
}

#[derive(Clone)]
enum Stage {
    Header { filled: usize },
    Body(Body),
    Failed(DecodeError),
}

impl Progress {
    const fn at(position: u64) -> Self {
        Self { position, header: [0; HEADER_SIZE], stage: Stage::Header { filled: 0 } }
    }

    fn read_header(&mut self, input: &mut &[u8]) -> Result<Option<Decoded<'_>>, DecodeError> {
        let Stage::Header { filled } = &mut self.stage else { return Ok(None) };
        // Every batch is at least as long as a legacy header, which includes the magic.
        gather(&mut self.header, filled, size_of::<Legacy>(), input);
        if self.header.get(MAGIC_POSITION) == Some(&MAGIC)
            && let Ok(size) = framing::claimed_size(&self.header)
        {
            gather(&mut self.header, filled, size.min(HEADER_SIZE), input);
        }
        let start = self.header.get(..*filled).unwrap_or_default();
        match framing::header(start) {
            Ok((layout, size)) => {
                let header = BatchHeader { layout };
                self.stage = Stage::Body(Body::new(header, start, size, self.position));
                Ok(Some(Decoded::UnverifiedHeader(header)))
            }
            Err(DecodeErrorKind::Truncated { .. }) => Ok(None),
            Err(kind) => {
                let error = Location::unframed(self.position).error(kind);
                self.stage = Stage::Failed(error);
                Err(error)
            }
        }
    }

    /// Skips the rest of a batch that has no more records to return, and checks its checksum.
    fn read_to_end(&mut self, input: &mut &[u8]) -> Result<Option<Decoded<'static>>, DecodeError> {
        let Stage::Body(body) = &mut self.stage else { return Ok(None) };
        if body.remaining > 0 {
            return Ok(None);
        }
        body.take(input, usize::MAX);
        if body.unread > 0 {
            return Ok(None);
        }
        let (result, size) = (body.result(), body.location.size);
        match result {
            Err(error) if error.is_damage() => self.stage = Stage::Failed(error),
            _ => *self = Self::at(self.position.saturating_add(size.into())),
        }
        result.map(|()| Some(Decoded::Verified))
    }
}

/// Moves bytes from `input` to `header` until `filled` reaches `wanted`.
fn gather(header: &mut [u8], filled: &mut usize, wanted: usize, input: &mut &[u8]) {
    let room = header.get_mut(*filled..wanted).unwrap_or_default();
    let bytes = input.split_off(..room.len().min(input.len())).unwrap_or_default();
    *filled += copy(room, bytes);
}
