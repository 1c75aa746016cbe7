//! Batches framed as Kafka's tool frames them: by their length alone.
//!
//! The library's readers stop at a header that cannot be right. The tool prints it and goes on.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;

use kafka_records::{Batch, BatchHeader, Codec, DecodeError, Decompressor, Records};

use super::input::Input;
use crate::failure::Failure;

const LENGTH: Range<usize> = 8..12;
const LEGACY_CRC: Range<usize> = 12..16;
const MAGIC: usize = 16;
/// The length of an empty message of magic 0.
const MIN_LENGTH: i32 = 14;
const BUFFER_SIZE: usize = 64 << 10;

/// A `.log` or a `.checkpoint`, open for reading.
pub(super) struct LogFile {
    input: Input,
    reader: BufReader<File>,
    /// Where `reader` stands.
    position: u64,
    end: u64,
    batch: Vec<u8>,
}

/// What lies at a position.
pub(super) enum Found {
    Batch(Frame),
    /// Nothing, or less than a batch.
    End,
    BadLength(i32),
}

/// Where a batch lies, and how it starts.
pub(super) struct Frame {
    pub(super) position: u64,
    pub(super) size: u64,
    /// As stored. The header is read as that of the nearest magic that exists.
    pub(super) magic: i8,
    /// With a magic and a length that the library accepts.
    header: [u8; BatchHeader::SIZE],
}

impl Frame {
    pub(super) fn header(&self) -> Result<BatchHeader<'_>, DecodeError> {
        BatchHeader::parse(&self.header)
    }

    pub(super) fn end(&self) -> u64 {
        self.position + self.size
    }

    /// Whether `bytes`, from [`LogFile::load`], match their CRC. A legacy one covers the magic.
    pub(super) fn is_valid(&self, bytes: &[u8]) -> bool {
        self.magic >= 0 && Batch::parse(bytes).is_ok()
    }
}

/// The records of a batch, whatever its CRC. Kafka shows a compressed one whole or not at all.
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

/// The CRC stored in a message of magic 0 or 1, however damaged the rest of it is.
pub(super) fn legacy_crc(message: &[u8]) -> u32 {
    message.get(LEGACY_CRC).and_then(|crc| crc.try_into().ok()).map_or(0, u32::from_be_bytes)
}

impl LogFile {
    /// Opens the first `limit` bytes. What a broker appends from now on is not seen.
    pub(super) fn open(input: &Input, limit: Option<u64>) -> Result<Self, Failure> {
        let file = File::open(input.path()).map_err(|error| input.failure(error))?;
        let length = file.metadata().map_err(|error| input.failure(error))?.len();
        Ok(Self {
            input: input.clone(),
            reader: BufReader::with_capacity(BUFFER_SIZE, file),
            position: 0,
            end: length.min(limit.unwrap_or(u64::MAX)),
            batch: Vec::new(),
        })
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

    /// All the bytes of a batch.
    pub(super) fn load(&mut self, frame: &Frame) -> Result<&[u8], Failure> {
        let bytes = self.read(frame.position, frame.size)?;
        if let Some(magic) = bytes.get_mut(MAGIC) {
            *magic = frame.header[MAGIC];
        }
        Ok(bytes)
    }

    /// Whether the file holds only zeros from `position` on, as a preallocated one does.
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
        // Unlike `seek`, this keeps what is buffered.
        self.reader.seek_relative(position.wrapping_sub(self.position).cast_signed())?;
        self.batch.clear();
        let result = self.reader.by_ref().take(size).read_to_end(&mut self.batch);
        self.position = position + self.batch.len() as u64;
        if (result? as u64) < size { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}
