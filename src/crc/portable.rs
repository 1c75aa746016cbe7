//! Table-driven kernels for any processor, shared by both polynomials.
//!
//! Polynomials and states are bit-reflected: bit 31 is the coefficient of x⁰.

/// The polynomial of CRC-32C, the checksum of record batches.
pub(super) const CASTAGNOLI: u32 = 0x82f6_3b78;
/// The polynomial of CRC-32, the checksum of legacy messages.
pub(super) const IEEE: u32 = 0xedb8_8320;

/// Feeds `bytes` to a CRC with the given polynomial. Only the table that is used gets linked.
pub(super) fn update<const POLYNOMIAL: u32>(state: u32, bytes: &[u8]) -> u32 {
    if crate::SMALL_TARGET {
        by_nibbles::<POLYNOMIAL>(state, bytes)
    } else {
        by_slices::<POLYNOMIAL>(state, bytes)
    }
}

/// Multiplies `state` by x to the power of `bits`, as feeding it that many zero bits would.
const fn shift(polynomial: u32, mut state: u32, mut bits: usize) -> u32 {
    while bits > 0 {
        state = (state >> 1) ^ (polynomial * (state & 1));
        bits -= 1;
    }
    state
}

/// Returns x to the power of `exponent`, modulo the polynomial of CRC-32C.
pub(super) const fn power_of_x(exponent: usize) -> u32 {
    shift(CASTAGNOLI, 1 << 31, exponent)
}

/// Feeds `bytes` four bits per step, with a table of 64 bytes.
pub(super) fn by_nibbles<const POLYNOMIAL: u32>(state: u32, bytes: &[u8]) -> u32 {
    let table: &[u32; 16] = &const { table(POLYNOMIAL, 4) };
    let step = |state: u32| (state >> 4) ^ table[(state & 0xf) as usize];
    bytes.iter().fold(state, |state, &byte| step(step(state ^ u32::from(byte))))
}

/// Feeds `bytes` with sixteen independent look-ups per step, and 16 KiB of tables.
fn by_slices<const POLYNOMIAL: u32>(mut state: u32, bytes: &[u8]) -> u32 {
    let tables = &const { slice_tables(POLYNOMIAL) };
    let (blocks, rest) = bytes.as_chunks::<16>();
    for &[a, b, c, d, ref tail @ ..] in blocks {
        let head = (state ^ u32::from_le_bytes([a, b, c, d])).to_le_bytes();
        // The tail does not depend on the state, so its look-ups overlap the previous step's.
        state = look_up(&tables[4..], tail) ^ look_up(tables, &head);
    }
    let [.., last] = tables;
    rest.iter().fold(state, |state, &byte| (state >> 8) ^ last[usize::from(state as u8 ^ byte)])
}

#[inline(always)]
fn look_up(tables: &[[u32; 256]], bytes: &[u8]) -> u32 {
    tables.iter().zip(bytes).fold(0, |sum, (table, &byte)| sum ^ table[usize::from(byte)])
}

/// Returns what each value of `N` adds to the state once it has been shifted by `bits`.
const fn table<const N: usize>(polynomial: u32, bits: usize) -> [u32; N] {
    let mut table = [0; N];
    let mut value = 1;
    while value < N {
        // A CRC is linear, so only single bits need shifting.
        let rest = value & (value - 1);
        table[value] = match rest {
            0 => shift(polynomial, value as u32, bits),
            _ => table[rest] ^ table[value - rest],
        };
        value += 1;
    }
    table
}

/// Returns one table for each position in a block of 16 bytes.
const fn slice_tables(polynomial: u32) -> [[u32; 256]; 16] {
    let mut tables = [[0; 256]; 16];
    let mut position = 0;
    while position < 16 {
        tables[position] = table(polynomial, 8 * (16 - position));
        position += 1;
    }
    tables
}
