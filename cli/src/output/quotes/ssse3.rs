//! The routine for x86-64, which takes 16 bytes at a time.
//!
//! Its output equals that of [`portable`](super::portable). It reads only through slices, and
//! writes only into spare capacity that it has reserved. The vector's length never covers an
//! unwritten byte.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::found::Found;

const BLOCK: usize = 16;
const SPACES: u128 = u128::from_le_bytes([b' '; BLOCK]);

/// Shuffles for eight input bytes followed by eight backslashes, indexed by the mask of bytes to
/// escape: the source of each output byte, and the output's length.
static SHUFFLES: ([[u8; BLOCK]; 256], [u8; 256]) = {
    let (mut orders, mut lengths, mut mask) = ([[8; BLOCK]; 256], [0; 256], 0);
    while mask < 256 {
        let (mut from, mut to) = (0, 0);
        while from < 8 {
            to += mask >> from & 1;
            orders[mask][to] = from;
            (from, to) = (from + 1, to + 1);
        }
        lengths[mask] = to as u8;
        mask += 1;
    }
    (orders, lengths)
};

/// Implements [`escape`](super::escape), or returns `None` if the processor lacks SSSE3.
#[inline]
pub(super) fn escape(bytes: &[u8], out: &mut Vec<u8>) -> Option<Found> {
    // SAFETY: the feature has just been detected.
    is_x86_feature_detected!("ssse3").then(|| unsafe { escape_blocks(bytes, out) })
}

#[target_feature(enable = "ssse3")]
fn escape_blocks(bytes: &[u8], out: &mut Vec<u8>) -> Found {
    let (blocks, rest) = bytes.as_chunks::<BLOCK>();
    out.reserve((blocks.len() + 1) * 2 * BLOCK);
    let room = out.spare_capacity_mut().as_mut_ptr();
    let (mut written, mut all) = (0, _mm_setzero_si128());
    let mut put = |block: [u8; BLOCK]| {
        let block = vector(block);
        let equal_to = |byte: u8| _mm_cmpeq_epi8(block, _mm_set1_epi8(byte as i8));
        let is_low = _mm_cmpeq_epi8(block, _mm_min_epu8(block, _mm_set1_epi8(0x1f)));
        if _mm_movemask_epi8(_mm_or_si128(is_low, equal_to(0x7f))) != 0 {
            return None;
        }
        all = _mm_or_si128(all, block);
        let quotes = _mm_movemask_epi8(_mm_or_si128(equal_to(b'"'), equal_to(b'\\')));
        let backslashes = _mm_set1_epi8(b'\\' as i8);
        for (half, mask) in [
            (_mm_unpacklo_epi64(block, backslashes), usize::from(quotes as u8)),
            (_mm_unpackhi_epi64(block, backslashes), usize::from((quotes >> 8) as u8)),
        ] {
            let escaped = _mm_shuffle_epi8(half, vector(SHUFFLES.0[mask]));
            // SAFETY: `BLOCK` bytes are reserved for each half, and no earlier half used more.
            unsafe { _mm_storeu_si128(room.add(written).cast(), escaped) };
            written += usize::from(SHUFFLES.1[mask]);
        }
        Some(())
    };
    let last = padded_end(bytes, rest.len());
    if blocks.iter().try_for_each(|&block| put(block)).and_then(|()| put(last)).is_none() {
        return Found::Control;
    }
    // SAFETY: the stores have filled `written` bytes, of which the padding is the last.
    unsafe { out.set_len(out.len() + written - (BLOCK - rest.len())) };
    if _mm_movemask_epi8(all) == 0 { Found::Ascii } else { Found::HighBytes }
}

/// Returns the last `count` bytes, fewer than a block, padded with spaces. Overlapping loads avoid
/// a loop of unpredictable length.
#[inline]
fn padded_end(bytes: &[u8], count: usize) -> [u8; BLOCK] {
    let end = match (bytes.last_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(&block), _) => u128::from_le_bytes(block) >> 8 >> (8 * (BLOCK - 1 - count)),
        (None, Some((&front, &back))) => {
            let [front, back] = [front, back].map(|word| u128::from(u64::from_le_bytes(word)));
            front | back << (8 * (count - 8))
        }
        (None, None) => bytes.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte)),
    };
    (end | SPACES << (8 * count)).to_le_bytes()
}

#[inline]
fn vector(bytes: [u8; BLOCK]) -> __m128i {
    // SAFETY: both are 16 bytes, of which any value is valid.
    unsafe { transmute(bytes) }
}
