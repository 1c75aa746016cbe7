//! gzip (RFC 1952) as the JDK reads it: members are concatenated, and bytes after the last are
//! ignored.

#[cfg(feature = "libdeflate")]
mod libdeflate;
#[cfg(feature = "libdeflate")]
mod whole;

use zlib_rs::crc32::crc32;
use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Inflate, InflateFlush, Status};

use super::Failure;
use super::buffer::Buffer;
use super::input::{require, take, take_array};

/// The header that the JDK writes: magic, deflate, no flags, no time, no extra flags, unknown
/// system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const TRAILER_SIZE: usize = 8;
const HAS_HEADER_CRC: u8 = 0x02;
const HAS_EXTRA: u8 = 0x04;
const HAS_NAME: u8 = 0x08;
const HAS_COMMENT: u8 = 0x10;
const WINDOW_BITS: u8 = 15;
/// The bits of the window, and zlib's memory level, which sizes the block that is being built.
const DEFAULT_MEMORY: (u8, i32) = (WINDOW_BITS, 8);
const SMALL_MEMORY: (u8, i32) = (11, 4);
const DEFAULT_LEVEL: i32 = 6;
const STEP: usize = 32 << 10;

pub(super) struct Decoder {
    context: Option<Inflate>,
    #[cfg(feature = "libdeflate")]
    pub(super) fast: whole::Decoder,
}

impl Decoder {
    pub(super) const fn new() -> Self {
        Self {
            context: None,
            #[cfg(feature = "libdeflate")]
            fast: whole::Decoder::new(),
        }
    }

    pub(super) fn decompress(&mut self, input: &[u8], output: &mut Buffer) -> Result<(), Failure> {
        let mut members = Members::open(input)?;
        #[cfg(feature = "libdeflate")]
        if self.fast.inflate(members.rest, output).is_some() {
            return Ok(());
        }
        while members.step(self, output)? {}
        Ok(())
    }
}

/// The input that is still to be read, from within a member.
pub(super) struct Members<'a> {
    rest: &'a [u8],
    /// The CRC of the member's output so far, or `None` before its first step.
    crc: Option<u32>,
}

impl<'a> Members<'a> {
    pub(super) fn open(mut rest: &'a [u8]) -> Result<Self, Failure> {
        skip_header(&mut rest)?;
        Ok(Self { rest, crc: None })
    }

    /// Adds some output, and returns whether there may be more.
    pub(super) fn step(
        &mut self,
        decoder: &mut Decoder,
        output: &mut Buffer,
    ) -> Result<bool, Failure> {
        let inflate = decoder.context.get_or_insert_with(|| Inflate::new(false, WINDOW_BITS));
        let crc = self.crc.get_or_insert_with(|| {
            inflate.reset(false);
            0
        });
        let before = (inflate.total_in(), inflate.total_out());
        let status = output.write_with(STEP, |room| {
            let status = inflate.decompress(self.rest, room, InflateFlush::NoFlush);
            let written = (inflate.total_out() - before.1) as usize;
            *crc = crc32(*crc, room.get(..written).unwrap_or_default());
            (written, status)
        })?;
        take(&mut self.rest, (inflate.total_in() - before.0) as usize)?;
        if status != Ok(Status::StreamEnd) {
            let has_moved = (inflate.total_in(), inflate.total_out()) != before;
            return require(status.is_ok() && has_moved).map(|()| true);
        }
        let expected = trailer(*crc, inflate.total_out());
        require(take(&mut self.rest, TRAILER_SIZE)? == expected.as_flattened())?;
        self.crc = None;
        Ok(self.rest.len() > HEADER.len() + TRAILER_SIZE && skip_header(&mut self.rest).is_ok())
    }
}

fn skip_header(input: &mut &[u8]) -> Result<(), Failure> {
    let start = *input;
    let [a, b, method, flags, ..] = take_array::<10>(input)?;
    require(HEADER.starts_with(&[a, b, method]))?;
    if flags & HAS_EXTRA != 0 {
        let size = u16::from_le_bytes(take_array(input)?);
        take(input, size.into())?;
    }
    for _ in 0..(flags & (HAS_NAME | HAS_COMMENT)).count_ones() {
        let end = input.iter().position(|&byte| byte == 0).ok_or(Failure::Corrupt)?;
        take(input, end + 1)?;
    }
    if flags & HAS_HEADER_CRC != 0 {
        let header = start.get(..start.len() - input.len()).unwrap_or_default();
        require(u16::from_le_bytes(take_array(input)?) == crc32(0, header) as u16)?;
    }
    Ok(())
}

fn trailer(crc: u32, size: u64) -> [[u8; 4]; 2] {
    [crc.to_le_bytes(), (size as u32).to_le_bytes()]
}

pub(super) struct Encoder {
    /// The context, and the level that it was made for.
    context: Option<(Deflate, i32)>,
    is_small: bool,
    #[cfg(feature = "libdeflate")]
    fast: whole::Encoder,
}

impl Encoder {
    pub(super) const fn new(is_small: bool) -> Self {
        Self {
            context: None,
            is_small,
            #[cfg(feature = "libdeflate")]
            fast: whole::Encoder::new(),
        }
    }

    pub(super) fn compress(
        &mut self,
        mut input: &[u8],
        output: &mut Buffer,
        level: Option<i32>,
    ) -> Result<(), Failure> {
        let level = level.filter(|&level| level != -1);
        let trailer = trailer(crc32(0, input), input.len() as u64);
        output.put(&HEADER)?;
        #[cfg(feature = "libdeflate")]
        if !self.is_small && self.fast.deflate(input, output, level).is_some() {
            return output.put(trailer.as_flattened());
        }

        let level = level.unwrap_or(DEFAULT_LEVEL);
        let (window_bits, mem_level) = if self.is_small { SMALL_MEMORY } else { DEFAULT_MEMORY };
        // Negative window bits select raw deflate, with no zlib header.
        let window_bits = -i32::from(window_bits);
        let config = DeflateConfig { level, window_bits, mem_level, ..DeflateConfig::default() };
        self.context.take_if(|(_, made_for)| *made_for != level);
        let (deflate, _) =
            self.context.get_or_insert_with(|| (Deflate::new_with_config(config), level));
        deflate.reset();

        // The bound is guaranteed only for the default window, so a small one may need a second
        // round.
        loop {
            let room = output.room(zlib_rs::compress_bound(input.len()))?;
            let before = (deflate.total_in(), deflate.total_out());
            let status = deflate.compress(input, room, DeflateFlush::Finish);
            take(&mut input, (deflate.total_in() - before.0) as usize)?;
            output.advance((deflate.total_out() - before.1) as usize);
            if status != Ok(Status::Ok) {
                require(status == Ok(Status::StreamEnd))?;
                return output.put(trailer.as_flattened());
            }
        }
    }
}
