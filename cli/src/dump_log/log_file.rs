//! Splits a file into batches as Kafka's tool does: by their length fields alone.
//!
//! The library's readers stop at an invalid header, but Kafka's tool prints it and continues.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;

use kafka_records::crc::Crc32c;
use kafka_records::{Batch, BatchHeader, Codec, DecodeError, Decompressor, Records, varint};

use super::input::Input;
use crate::failure::Failure;

const LENGTH: Range<usize> = 8..12;
const LEGACY_CRC: Range<usize> = 12..16;
const MAGIC: usize = 16;
/// The first byte that the CRC of magic 2 covers. A legacy CRC starts at the magic.
const ATTRIBUTES: usize = 21;
/// The length of an empty message of magic 0.
const MIN_LENGTH: i32 = 14;
const BUFFER_SIZE: usize = 64 << 10;
/// Small, since each seek refills the buffer, and a damaged index causes a seek at every entry.
const LOOKUP_BUFFER_SIZE: usize = 2 << 10;
/// The most bytes to load of a batch whose length nothing confirms.
const MAX_UNCONFIRMED_SIZE: u64 = 8 << 20;
const LONGEST_VARINT: u64 = 5;

/// A `.log` or a `.checkpoint`, open for reading.
pub(super) struct LogFile {
    input: Input,
    reader: BufReader<File>,
    /// The position of `reader` in the file.
    position: u64,
    end: u64,
    batch: Vec<u8>,
    /// The position of the frame that is loaded in `batch`, if any.
    loaded: Option<u64>,
}

/// What a file contains at a position.
pub(super) enum Found {
    Batch(Frame),
    /// The end of the file, or an incomplete batch.
    End,
    BadLength(i32),
}

/// The position, size and header of a batch.
pub(super) struct Frame {
    pub(super) position: u64,
    pub(super) size: u64,
    /// The stored magic. An unknown one is replaced in `header` by the nearest valid one.
    pub(super) magic: i8,
    /// The header, with its magic and length replaced by values that the library accepts.
    header: [u8; BatchHeader::SIZE],
}

impl Frame {
    pub(super) fn header(&self) -> Result<BatchHeader<'_>, DecodeError> {
        BatchHeader::parse(&self.header)
    }

    pub(super) fn end(&self) -> u64 {
        self.position + self.size
    }

    /// Returns the error for records that end early in `bytes`, which are from [`LogFile::load`].
    pub(super) fn damage(&self, input: &Input, bytes: &[u8], error: DecodeError) -> Failure {
        let (size, loaded) = (self.size, bytes.len() as u64);
        if loaded == size {
            return input.damage(self.position, error.kind());
        }
        let reason = format!(
            "its CRC is wrong and nothing confirms its length, so only {loaded} of the {size} \
             bytes that it claims were read"
        );
        input.bad_batch(self.position, reason)
    }
}

/// Returns the records of a batch, ignoring its CRC. Like Kafka, it fails for a whole compressed
/// batch if any record is corrupt.
pub(super) fn records<'a>(
    bytes: &'a [u8],
    decompressor: &'a mut Decompressor,
) -> Result<Records<'a>, DecodeError> {
    let batch = Batch::parse_without_crc_check(bytes)?;
    let records = batch.records(decompressor)?;
    if batch.codec() != Codec::NONE {
        records.clone().try_for_each(|record| record.map(drop))?;
    }
    Ok(records)
}

/// Returns the CRC stored in a message of magic 0 or 1, even if the message is damaged.
pub(super) fn legacy_crc(message: &[u8]) -> u32 {
    message.get(LEGACY_CRC).and_then(|crc| crc.try_into().ok()).map_or(0, u32::from_be_bytes)
}

impl LogFile {
    /// Opens the first `limit` bytes of a file. Bytes that a broker appends later are not read.
    pub(super) fn open(input: &Input, limit: Option<u64>) -> Result<Self, Failure> {
        Self::with_buffer(input, limit, BUFFER_SIZE)
    }

    /// Opens the `.log` that an index points into.
    pub(super) fn beside(index: &Input) -> Result<Self, Failure> {
        Self::with_buffer(&index.sibling("log"), None, LOOKUP_BUFFER_SIZE)
    }

    fn with_buffer(input: &Input, limit: Option<u64>, buffer: usize) -> Result<Self, Failure> {
        let (file, length) = input.open()?;
        Ok(Self {
            input: input.clone(),
            reader: BufReader::with_capacity(buffer, file),
            position: 0,
            end: length.min(limit.unwrap_or(u64::MAX)),
            batch: Vec::new(),
            loaded: None,
        })
    }

    pub(super) fn input(&self) -> &Input {
        &self.input
    }

    pub(super) fn bytes_after(&self, position: u64) -> u64 {
        self.end.saturating_sub(position)
    }

    pub(super) fn find(&mut self, position: u64) -> Result<Found, Failure> {
        let available = self.bytes_after(position);
        if available <= MAGIC as u64 + 1 {
            return Ok(Found::End);
        }
        let mut header = [0; BatchHeader::SIZE];
        let start = self.read(position, available.min(BatchHeader::SIZE as u64))?;
        header.iter_mut().zip(start).for_each(|(to, from)| *to = *from);

        let length = i32::from_be_bytes(header[LENGTH].try_into().unwrap_or_default());
        let size = u64::from(length.unsigned_abs()) + LENGTH.end as u64;
        if length < MIN_LENGTH {
            return Ok(Found::BadLength(length));
        } else if size > available {
            return Ok(Found::End);
        }
        let magic = header[MAGIC].cast_signed();
        header[MAGIC] = magic.clamp(0, 2).cast_unsigned();
        header[LENGTH].copy_from_slice(&(BatchHeader::SIZE as i32).to_be_bytes());
        Ok(Found::Batch(Frame { position, size, magic, header }))
    }

    /// Returns whether a batch matches its CRC. A large batch is read in pieces.
    pub(super) fn is_valid(&mut self, frame: &Frame) -> Result<bool, Failure> {
        let (Ok(header), 0..) = (frame.header(), frame.magic) else { return Ok(false) };
        if frame.size <= MAX_UNCONFIRMED_SIZE {
            return Ok(Batch::parse(self.load_front(frame, frame.size)?).is_ok());
        }
        let is_legacy = header.magic() < 2;
        let from = frame.position + if is_legacy { MAGIC } else { ATTRIBUTES } as u64;
        let (mut legacy, mut modern) = (0, Crc32c::new());
        for start in (from..frame.end()).step_by(BUFFER_SIZE) {
            let piece = self.read(start, (frame.end() - start).min(BUFFER_SIZE as u64))?;
            if is_legacy {
                legacy = zlib_rs::crc32::crc32(legacy, piece);
            } else {
                modern.update(piece);
            }
        }
        Ok(header.crc() == if is_legacy { legacy } else { modern.value() })
    }

    /// Loads a batch of up to `limit` bytes. If the batch is large and nothing confirms its length,
    /// the length is probably corrupt, and only the start is loaded. That contains all the records
    /// that Kafka prints.
    pub(super) fn load(&mut self, frame: &Frame, limit: usize) -> Result<&[u8], Failure> {
        let is_unconfirmed =
            frame.size > MAX_UNCONFIRMED_SIZE && !self.is_length_confirmed(frame)?;
        let size = if is_unconfirmed { MAX_UNCONFIRMED_SIZE } else { frame.size };
        if size > limit as u64 {
            return Err(self.input.failure(format_args!(
                "the batch at byte {} has more than {limit} bytes; raise --max-batch-size",
                frame.position
            )));
        }
        self.load_front(frame, size)
    }

    /// Returns whether there is evidence for the batch's length. The CRC alone is not enough: a
    /// flipped bit in a value breaks it, and Kafka still prints every record.
    fn is_length_confirmed(&mut self, frame: &Frame) -> Result<bool, Failure> {
        Ok(self.next_batch_follows(frame)? || self.records_fill(frame)? || self.is_valid(frame)?)
    }

    /// Returns whether the batch with the next offset starts where this one claims to end.
    fn next_batch_follows(&mut self, frame: &Frame) -> Result<bool, Failure> {
        let Found::Batch(next) = self.find(frame.end())? else { return Ok(false) };
        let (Ok(header), Ok(next)) = (frame.header(), next.header()) else { return Ok(false) };
        let first_offset = next.base_offset().unwrap_or(next.last_offset());
        Ok(header.last_offset().checked_add(1) == Some(first_offset))
    }

    /// Returns whether the records of an uncompressed batch of magic 2 exactly fill its length.
    fn records_fill(&mut self, frame: &Frame) -> Result<bool, Failure> {
        let header = frame.header().ok().filter(|header| header.codec() == Codec::NONE);
        let Some(count) = header.and_then(|header| header.record_count()) else { return Ok(false) };
        let mut position = frame.position + BatchHeader::SIZE as u64;
        for _ in 0..count {
            let left = frame.end().saturating_sub(position);
            let bytes = self.read(position.min(frame.end()), left.min(LONGEST_VARINT))?;
            let Ok((length @ 1.., size)) = varint::decode_i32(bytes) else { return Ok(false) };
            position += size as u64 + u64::from(length.unsigned_abs());
        }
        Ok(position == frame.end())
    }

    /// Loads the first `size` bytes of a batch, with a length and a magic that the library accepts.
    fn load_front(&mut self, frame: &Frame, size: u64) -> Result<&[u8], Failure> {
        if self.loaded != Some(frame.position) || self.batch.len() as u64 != size {
            let bytes = self.read(frame.position, size)?;
            if let Some(start) = bytes.get_mut(..=MAGIC) {
                start[LENGTH].copy_from_slice(&(size as u32 - LENGTH.end as u32).to_be_bytes());
                start[MAGIC] = frame.header[MAGIC];
            }
            self.loaded = Some(frame.position);
        }
        Ok(&self.batch)
    }

    /// Returns whether the file has only zeros from `position` on, as a preallocated one does.
    pub(super) fn is_zero_from(&mut self, position: u64) -> Result<bool, Failure> {
        for start in (position..self.end).step_by(BUFFER_SIZE) {
            let size = self.bytes_after(start).min(BUFFER_SIZE as u64);
            if self.read(start, size)?.iter().any(|&byte| byte != 0) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn read(&mut self, position: u64, size: u64) -> Result<&mut [u8], Failure> {
        match self.fill(position, size) {
            Ok(()) => Ok(&mut self.batch),
            Err(error) => Err(self.input.failure(format_args!("at byte {position}: {error}"))),
        }
    }

    fn fill(&mut self, position: u64, size: u64) -> io::Result<()> {
        self.loaded = None;
        // Unlike `seek`, this keeps what is buffered.
        self.reader.seek_relative(position.wrapping_sub(self.position).cast_signed())?;
        self.batch.clear();
        let result = self.reader.by_ref().take(size).read_to_end(&mut self.batch);
        self.position = position + self.batch.len() as u64;
        if (result? as u64) < size { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}
