//! The fused kernel with vectors of 128, 256 and 512 bits.

use core::arch::x86_64::*;

use crate::crc::fused::{self, Instructions, halve};
use crate::crc::streams::Word;

#[target_feature(enable = "sse4.2,pclmulqdq")]
pub(super) fn fused_128(state: u32, bytes: &[u8]) -> u32 {
    let instructions = Instructions {
        crc: |state, word| _mm_crc32_u64(state, word),
        load: |words: &[Word; 2], state| {
            prefetch(words, 0);
            // SAFETY: `words` is 16 bytes long, and the load needs no alignment.
            let vector = unsafe { _mm_loadu_si128(words.as_ptr().cast()) };
            _mm_xor_si128(vector, _mm_cvtsi64_si128(state as i64))
        },
        carry: |vector, factors, onto| carry_128(vector, factors, onto),
        finish: |vector| finish_128(vector),
    };
    fused::update::<4, _, _>(instructions, state, bytes)
}

#[target_feature(enable = "avx2,vpclmulqdq")]
pub(super) fn fused_256(state: u32, bytes: &[u8]) -> u32 {
    let instructions = Instructions {
        crc: |state, word| _mm_crc32_u64(state, word),
        load: |words: &[Word; 4], state| {
            prefetch(words, 0);
            // SAFETY: `words` is 32 bytes long, and the load needs no alignment.
            let vector = unsafe { _mm256_loadu_si256(words.as_ptr().cast()) };
            _mm256_xor_si256(vector, _mm256_zextsi128_si256(_mm_cvtsi64_si128(state as i64)))
        },
        carry: |vector, factors, onto| carry_256(vector, factors, onto),
        finish: |vector| finish_256(vector),
    };
    fused::update::<4, _, _>(instructions, state, bytes)
}

#[target_feature(enable = "avx512f,avx512vl,vpclmulqdq")]
pub(super) fn fused_512(state: u32, bytes: &[u8]) -> u32 {
    let instructions = Instructions {
        crc: |state, word| _mm_crc32_u64(state, word),
        load: |words: &[Word; 8], state| {
            prefetch(words, 0);
            // A unit is longer than a cache line.
            prefetch(words, 48);
            // SAFETY: `words` is 64 bytes long, and the load needs no alignment.
            let vector = unsafe { _mm512_loadu_si512(words.as_ptr().cast()) };
            _mm512_xor_si512(vector, _mm512_zextsi128_si512(_mm_cvtsi64_si128(state as i64)))
        },
        carry: |vector, factors, onto| {
            let factors = _mm512_broadcast_i32x4(lane(factors));
            let low = _mm512_clmulepi64_epi128::<0x00>(vector, factors);
            let high = _mm512_clmulepi64_epi128::<0x11>(vector, factors);
            _mm512_xor_si512(_mm512_xor_si512(onto, low), high)
        },
        finish: |vector| {
            let (low, high) =
                (_mm512_castsi512_si256(vector), _mm512_extracti64x4_epi64::<1>(vector));
            finish_256(halve(|half, factors, onto| carry_256(half, factors, onto), low, high))
        },
    };
    fused::update_512(instructions, state, bytes)
}

/// Prefetches memory that the checksum will soon reach, even past the input's end, where the next
/// batch is. Every cache line must be prefetched: doing only some is slower than doing none.
#[inline(always)]
#[allow(unused_unsafe, reason = "the intrinsic is safe in newer versions of Rust")]
fn prefetch(words: &[Word], further: usize) {
    const DISTANCE: usize = 1024;
    let ahead = words.as_ptr().cast::<i8>().wrapping_add(DISTANCE + further);
    // SAFETY: a prefetch reads nothing and cannot fault, whatever its address.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(ahead) }
}

#[inline]
#[target_feature(enable = "sse2")]
fn lane([low, high]: [u64; 2]) -> __m128i {
    _mm_set_epi64x(high as i64, low as i64)
}

#[inline]
#[target_feature(enable = "pclmulqdq")]
fn carry_128(vector: __m128i, factors: [u64; 2], onto: __m128i) -> __m128i {
    let low = _mm_clmulepi64_si128::<0x00>(vector, lane(factors));
    let high = _mm_clmulepi64_si128::<0x11>(vector, lane(factors));
    _mm_xor_si128(_mm_xor_si128(onto, low), high)
}

#[inline]
#[target_feature(enable = "avx2,vpclmulqdq")]
fn carry_256(vector: __m256i, factors: [u64; 2], onto: __m256i) -> __m256i {
    let factors = _mm256_broadcastsi128_si256(lane(factors));
    let low = _mm256_clmulepi64_epi128::<0x00>(vector, factors);
    let high = _mm256_clmulepi64_epi128::<0x11>(vector, factors);
    _mm256_xor_si256(_mm256_xor_si256(onto, low), high)
}

#[inline]
#[target_feature(enable = "sse4.2")]
fn finish_128(vector: __m128i) -> u64 {
    let state = _mm_crc32_u64(0, _mm_cvtsi128_si64(vector) as u64);
    _mm_crc32_u64(state, _mm_extract_epi64::<1>(vector) as u64)
}

#[inline]
#[target_feature(enable = "avx2,pclmulqdq")]
fn finish_256(vector: __m256i) -> u64 {
    let (low, high) = (_mm256_castsi256_si128(vector), _mm256_extracti128_si256::<1>(vector));
    finish_128(halve(|half, factors, onto| carry_128(half, factors, onto), low, high))
}
