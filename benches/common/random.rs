//! Reproducible random numbers.

/// A linear congruential generator. A crate's generator could change its output between versions.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (((self.0 >> 32) * limit as u64) >> 32) as usize
    }

    pub(crate) fn letters(&mut self, length: usize) -> &'static [u8] {
        (0..length).map(|_| b'a' + self.below(26) as u8).collect::<Vec<_>>().leak()
    }
}
