//! Computes the checksum of any range of a file in constant time.
//!
//! A file can be full of headers that each claim a long body, and checking them one by one would
//! take quadratic time. But a CRC is linear: `crc(a ++ b) = shift(crc(a), len(b)) ^ crc(b)`. So one
//! pass records the running checksum at every block boundary, and a range then costs two partial
//! blocks and two shifts.

use alloc::collections::VecDeque;
use core::ops::Range;
use std::io::{self, Read};

use crate::crc;
use crate::log::store::Window;

const BLOCK: u64 = 1024;

/// The running values of one CRC over a range of the file.
#[derive(Debug)]
pub(crate) struct Checksums {
    algorithm: &'static Algorithm,
    /// The block boundary, counted in blocks, that `running` starts at.
    first_block: u64,
    running: VecDeque<u32>,
}

impl Checksums {
    pub(crate) fn castagnoli() -> Self {
        static ALGORITHM: Algorithm = Algorithm::new(0x82f6_3b78, crc::crc32c);
        Self { algorithm: &ALGORITHM, first_block: 0, running: VecDeque::new() }
    }

    pub(crate) fn ieee() -> Self {
        static ALGORITHM: Algorithm = Algorithm::new(0xedb8_8320, crc::crc32_ieee);
        Self { algorithm: &ALGORITHM, first_block: 0, running: VecDeque::new() }
    }

    pub(crate) fn clear(&mut self) {
        self.running.clear();
    }

    /// Drops the running values before `position`. Later ranges must not start before it.
    pub(crate) fn start_at(&mut self, position: u64) {
        let block = position.div_ceil(BLOCK);
        let passed = block.wrapping_sub(self.first_block).min(self.running.len() as u64);
        self.running.drain(..passed as usize);
        self.first_block = block;
    }

    /// Returns the checksum of `range`, or `None` if the file ends before the range does.
    pub(crate) fn of<R: Read>(
        &mut self,
        window: &mut Window<R>,
        range: Range<u64>,
    ) -> io::Result<Option<u32>> {
        let (first, last) = (range.start.div_ceil(BLOCK), range.end / BLOCK);
        if first >= last {
            return self.directly(window, range);
        }
        let Some(tail) = self.directly(window, last * BLOCK..range.end)? else { return Ok(None) };
        if !window.reaches(range.end)? {
            return Ok(None);
        }
        let parts = (
            self.directly(window, range.start..first * BLOCK)?,
            self.running_at(window, first)?,
            self.running_at(window, last)?,
        );
        let (Some(head), Some(before), Some(through)) = parts else { return Ok(None) };
        let blocks = self.algorithm.shift(head ^ before, (last - first) * BLOCK) ^ through;
        Ok(Some(self.algorithm.shift(blocks, range.end % BLOCK) ^ tail))
    }

    fn directly<R: Read>(
        &self,
        window: &mut Window<R>,
        range: Range<u64>,
    ) -> io::Result<Option<u32>> {
        let len = range.end.saturating_sub(range.start) as usize;
        let bytes = window.peek(range.start, len)?;
        Ok((bytes.len() == len).then(|| (self.algorithm.checksum)(bytes)))
    }

    fn running_at<R: Read>(
        &mut self,
        window: &mut Window<R>,
        block: u64,
    ) -> io::Result<Option<u32>> {
        let Some(index) = block.checked_sub(self.first_block) else { return Ok(None) };
        while self.running.len() as u64 <= index {
            let value = match self.running.back() {
                None => 0,
                Some(&previous) => {
                    let end = (self.first_block + self.running.len() as u64) * BLOCK;
                    let Some(own) = self.directly(window, end - BLOCK..end)? else { break };
                    self.algorithm.shift(previous, BLOCK) ^ own
                }
            };
            self.running.push_back(value);
        }
        Ok(self.running.get(index as usize).copied())
    }
}

/// A reflected 32-bit CRC.
#[derive(Debug)]
struct Algorithm {
    polynomial: u32,
    checksum: fn(&[u8]) -> u32,
    /// Entry `i` is x^(8 * 2^i): the factor that appends 2^i bytes.
    powers: [u32; 64],
}

impl Algorithm {
    const fn new(polynomial: u32, checksum: fn(&[u8]) -> u32) -> Self {
        let mut powers = [1 << (31 - 8); 64];
        let mut i = 1;
        while i < powers.len() {
            powers[i] = multiply(powers[i - 1], powers[i - 1], polynomial);
            i += 1;
        }
        Self { polynomial, checksum, powers }
    }

    fn shift(&self, mut value: u32, mut bytes: u64) -> u32 {
        while let Some(&power) = self.powers.get(bytes.trailing_zeros() as usize) {
            value = multiply(value, power, self.polynomial);
            bytes &= bytes - 1;
        }
        value
    }
}

/// Multiplies two polynomials modulo a third. Bit 31 is the coefficient of x^0.
const fn multiply(mut a: u32, mut b: u32, polynomial: u32) -> u32 {
    let mut product = 0;
    while a != 0 {
        product ^= b * (a >> 31);
        b = (b >> 1) ^ (polynomial * (b & 1));
        a <<= 1;
    }
    product
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;
    use std::io::Cursor;

    use super::*;

    #[test]
    fn any_range_equals_the_plain_checksum() {
        let bytes: Vec<u8> = (0..9000_u32).map(|i| (i * i / 7) as u8).collect();
        let edges = [0, 1, 1023, 1024, 1025, 2048, 3000, 8191, 8192, 9000];
        for mut checksums in [Checksums::castagnoli(), Checksums::ieee()] {
            let mut window = Window::seekable(Cursor::new(&bytes));
            for start in edges {
                checksums.start_at(start);
                for end in edges.into_iter().filter(|&end| end >= start) {
                    let plain =
                        (checksums.algorithm.checksum)(&bytes[start as usize..end as usize]);
                    assert_eq!(checksums.of(&mut window, start..end).unwrap(), Some(plain));
                }
                assert_eq!(checksums.of(&mut window, start..9216).unwrap(), None);
            }
        }
    }
}
