//! Carry-less multiplication and the CRC instruction in one loop. They run on different execution
//! ports, so their speeds add up.
//!
//! The input is cut into units of a few words and one vector. The CRC instruction reduces the words
//! to a state, which is XORed into the four bytes that follow: the first of the vector.
//! Multiplication then carries each vector forward and adds it to a later one, until one vector is
//! left. No unit's words wait for another unit, and memory is read strictly in order.

use zerocopy::{FromBytes, Immutable, KnownLayout, Unaligned};

use super::portable::power_of_x;
use super::streams::{self, Instruction, Word};

#[derive(FromBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
struct Unit<const WORDS: usize, const VECTOR_WORDS: usize> {
    words: [Word; WORDS],
    vector: [Word; VECTOR_WORDS],
}

impl<const WORDS: usize, const VECTOR_WORDS: usize> Unit<WORDS, VECTOR_WORDS> {
    /// Returns one vector that is equivalent to the whole unit and the `state` before it.
    #[inline(always)]
    fn fold_to_vector<Vector>(
        &self,
        crc: impl Instruction,
        load: impl Fn(&[Word; VECTOR_WORDS], u64) -> Vector,
        state: u64,
    ) -> Vector {
        load(&self.vector, streams::whole_words(crc, state, &self.words))
    }
}

/// What the kernel needs from an instruction set. These are closures because a closure inherits the
/// target features of the enclosing function, which a trait's method cannot.
#[derive(Clone, Copy)]
pub(super) struct Instructions<Crc, Load, Carry, Finish> {
    pub(super) crc: Crc,
    /// Loads a vector, and adds a state to its first four bytes.
    pub(super) load: Load,
    /// Multiplies the halves of each 128-bit lane by the two factors, and adds the products to a
    /// second vector.
    pub(super) carry: Carry,
    /// The state after a vector's bytes, starting from zero.
    pub(super) finish: Finish,
}

/// Returns the factors that carry the low and the high half of a lane forward by `bytes`.
const fn factors(bytes: usize) -> [u64; 2] {
    [power_of_x(8 * bytes + 31) as u64, power_of_x(8 * bytes - 33) as u64]
}

/// Folds the two halves of a vector into one equivalent half.
#[inline(always)]
pub(super) fn halve<Half>(
    carry: impl Fn(Half, [u64; 2], Half) -> Half,
    low: Half,
    high: Half,
) -> Half {
    carry(low, const { factors(size_of::<Half>()) }, high)
}

/// [`update`] with vectors of 512 bits.
#[inline(always)]
pub(super) fn update_512<Vector: Copy>(
    instructions: Instructions<
        impl Instruction,
        impl Fn(&[Word; 8], u64) -> Vector + Copy,
        impl Fn(Vector, [u64; 2], Vector) -> Vector,
        impl Fn(Vector) -> u64,
    >,
    state: u32,
    bytes: &[u8],
) -> u32 {
    // On short input the words cost more in latency than they gain in throughput.
    if bytes.len() < 1536 {
        update::<0, _, _>(instructions, state, bytes)
    } else {
        update::<4, _, _>(instructions, state, bytes)
    }
}

/// Feeds `bytes` to a CRC-32C. `WORDS` should keep the CRC instruction busy for as long as a
/// vector's two multiplications take.
#[inline(always)]
pub(super) fn update<const WORDS: usize, const VECTOR_WORDS: usize, Vector: Copy>(
    Instructions { crc, load, carry, finish }: Instructions<
        impl Instruction,
        impl Fn(&[Word; VECTOR_WORDS], u64) -> Vector + Copy,
        impl Fn(Vector, [u64; 2], Vector) -> Vector,
        impl Fn(Vector) -> u64,
    >,
    state: u32,
    bytes: &[u8],
) -> u32 {
    let units = <[Unit<WORDS, VECTOR_WORDS>]>::ref_from_suffix(bytes);
    let Ok((head, [first, units @ ..])) = units else {
        return streams::one(crc, state, bytes, bytes.len()) as u32;
    };
    let by_one = const { factors(size_of::<Unit<WORDS, VECTOR_WORDS>>()) };
    let by_two = const { factors(2 * size_of::<Unit<WORDS, VECTOR_WORDS>>()) };
    let by_four = const { factors(4 * size_of::<Unit<WORDS, VECTOR_WORDS>>()) };

    let mut sum = first.fold_to_vector(crc, load, streams::one(crc, state, bytes, head.len()));
    let mut units = units;
    if let [second, third, fourth, rest @ ..] = units {
        // Four sums hide the latency of multiplication.
        let mut sums = [
            sum,
            second.fold_to_vector(crc, load, 0),
            third.fold_to_vector(crc, load, 0),
            fourth.fold_to_vector(crc, load, 0),
        ];
        let groups;
        (groups, units) = rest.as_chunks::<4>();
        for group in groups {
            for (sum, unit) in sums.iter_mut().zip(group) {
                *sum = carry(*sum, by_four, unit.fold_to_vector(crc, load, 0));
            }
        }
        sum = carry(carry(sums[0], by_one, sums[1]), by_two, carry(sums[2], by_one, sums[3]));
    }
    for unit in units {
        sum = carry(sum, by_one, unit.fold_to_vector(crc, load, 0));
    }
    finish(sum) as u32
}
