//! Kernels made of one instruction, which feeds eight bytes to a CRC-32C. They use no vector
//! register.

use super::portable::power_of_x;

/// The processor's CRC-32C instruction: takes a state and eight bytes, and returns the next state.
/// States are zero-extended to 64 bits, as in the registers.
pub(super) trait Instruction: Fn(u64, u64) -> u64 + Copy {}

impl<F: Fn(u64, u64) -> u64 + Copy> Instruction for F {}

pub(super) type Word = [u8; 8];

/// Feeds `bytes` in three parallel streams. The instruction takes three cycles, but one can start
/// in every cycle.
#[inline(always)]
pub(super) fn three(crc: impl Instruction, state: u32, bytes: &[u8]) -> u32 {
    let (head, words) = bytes.as_rchunks();
    let state = partial_word(crc, state.into(), bytes, head.len());
    let (state, words) = blocks::<128>(crc, state, words);
    let (state, words) = blocks::<16>(crc, state, words);
    whole_words(crc, state, words) as u32
}

/// Feeds the first `length` bytes in a single stream, which is fastest for short input.
#[inline(always)]
pub(super) fn one(crc: impl Instruction, state: u32, bytes: &[u8], length: usize) -> u64 {
    let (head, words) = bytes.get(..length).unwrap_or(bytes).as_rchunks();
    whole_words(crc, partial_word(crc, state.into(), bytes, head.len()), words)
}

#[inline(always)]
pub(super) fn whole_words(crc: impl Instruction, mut state: u64, words: &[Word]) -> u64 {
    for &word in words {
        state = crc(state, u64::from_le_bytes(word));
    }
    state
}

/// Feeds the first `length` bytes, fewer than eight, with no branch on their number.
#[inline(always)]
fn partial_word(crc: impl Instruction, state: u64, bytes: &[u8], length: usize) -> u64 {
    let word = match bytes.first_chunk() {
        Some(&word) => u64::from_le_bytes(word),
        None => bytes.iter().rfold(0, |word, &byte| (word << 8) | u64::from(byte)),
    };
    // Leading zeros leave a zero state unchanged. The part of the state that the bytes do not
    // consume shifts down.
    let bits = 8 * length;
    crc(0, (word ^ state) << 1 << (63 - bits)) ^ (state >> bits)
}

/// Feeds as many blocks of three times `WORDS` words as there are, and returns the rest.
#[inline(always)]
fn blocks<const WORDS: usize>(
    crc: impl Instruction,
    mut state: u64,
    mut words: &[Word],
) -> (u64, &[Word]) {
    while let ([first, second, third, ..], _) = words.as_chunks::<WORDS>() {
        let mut states = [state, 0, 0];
        for index in 0..WORDS {
            states[0] = crc(states[0], u64::from_le_bytes(first[index]));
            states[1] = crc(states[1], u64::from_le_bytes(second[index]));
            states[2] = crc(states[2], u64::from_le_bytes(third[index]));
        }
        state = skip::<WORDS>(crc, skip::<WORDS>(crc, states[0]) ^ states[1]) ^ states[2];
        words = words.get(3 * WORDS..).unwrap_or_default();
    }
    (state, words)
}

/// Returns the state after `WORDS` words of zeros: a carry-less product, which the instruction
/// reduces.
#[inline(always)]
fn skip<const WORDS: usize>(crc: impl Instruction, state: u64) -> u64 {
    // The instruction itself multiplies by x³³.
    let factor = const { power_of_x(64 * WORDS - 33) };
    let mut product = 0;
    for bit in 0..32 {
        product ^= (state << bit) * u64::from((factor >> bit) & 1);
    }
    crc(0, product)
}
