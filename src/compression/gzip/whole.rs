//! The fast path for ordinary gzip streams, through libdeflate. Any stream that it does not accept
//! goes to zlib-rs, so only zlib-rs rejects a stream.

use zlib_rs::crc32::crc32;

use super::libdeflate::{Deflater, Inflater};
use super::{TRAILER_SIZE, trailer};
use crate::compression::buffer::Buffer;

/// At this level, the output is within 3% of zlib's at Kafka's default level of 6.
const DEFAULT_LEVEL: i32 = 5;
/// The size in a trailer is trusted only up to this many times the compressed size.
const MAX_TRUSTED_RATIO: usize = 32;

pub(in crate::compression) struct Decoder {
    context: Option<Inflater>,
    pub(in crate::compression) is_off: bool,
}

impl Decoder {
    pub(super) const fn new() -> Self {
        Self { context: None, is_off: false }
    }

    /// Decompresses `member`, which follows a gzip header, if it is valid and nothing follows it.
    pub(super) fn inflate(&mut self, member: &[u8], output: &mut Buffer) -> Option<()> {
        let (stream, stored) = member.split_last_chunk::<TRAILER_SIZE>()?;
        let size = u32::from_le_bytes(*stored.last_chunk()?) as usize;
        if self.is_off
            || size / MAX_TRUSTED_RATIO > stream.len()
            || !starts_with_valid_dynamic_block(stream)
        {
            return None;
        }
        if self.context.is_none() {
            self.context = Inflater::new();
        }
        let room = output.exact_room(size).ok()?;
        let is_valid = self.context.as_mut()?.inflate_exactly(stream, room)
            && trailer(crc32(0, room), size as u64).as_flattened() == stored;
        is_valid.then(|| output.advance(size))
    }
}

/// Returns whether the first block has dynamic Huffman codes, and none for the four symbols that
/// the format reserves. libdeflate accepts those symbols, and zlib rejects them.
fn starts_with_valid_dynamic_block(stream: &[u8]) -> bool {
    const DYNAMIC: u16 = 2;
    let Some(&bytes) = stream.first_chunk() else { return false };
    let bits = u16::from_le_bytes(bytes);
    let (kind, length_codes, distance_codes) =
        (bits >> 1 & 3, 257 + (bits >> 3 & 31), 1 + (bits >> 8 & 31));
    kind == DYNAMIC && length_codes <= 286 && distance_codes <= 30
}

/// The context, and the level that it was made for.
pub(super) struct Encoder(Option<(Deflater, i32)>);

impl Encoder {
    pub(super) const fn new() -> Self {
        Self(None)
    }

    pub(super) fn deflate(
        &mut self,
        plain: &[u8],
        output: &mut Buffer,
        level: Option<i32>,
    ) -> Option<()> {
        let level = level.unwrap_or(DEFAULT_LEVEL);
        self.0.take_if(|(_, made_for)| *made_for != level);
        if self.0.is_none() {
            self.0 = Some((Deflater::new(level)?, level));
        }
        let room = output.room(zlib_rs::compress_bound(plain.len())).ok()?;
        let size = self.0.as_mut()?.0.deflate(plain, room)?;
        output.advance(size);
        Some(())
    }
}
