//! CRC-32C (Castagnoli), the checksum of a record batch.
//!
//! [`crc32c`] uses the fastest [`Kernel`] that the processor has, with or without `std`.
//! [`Crc32c`] takes its input in pieces.
//!
//! ```
//! use kafka_records::crc::{Crc32c, crc32c};
//!
//! assert_eq!(crc32c(b"123456789"), 0xe306_9283);
//!
//! let mut crc = Crc32c::new();
//! crc.update(b"1234");
//! crc.update(b"56789");
//! assert_eq!(crc.value(), 0xe306_9283);
//! ```

mod portable;
#[cfg(test)]
mod tests;

use core::fmt;

/// The CRC-32C of `bytes`, by the best kernel.
///
/// ```
/// assert_eq!(kafka_records::crc::crc32c(&[0; 32]), 0x8a91_36aa);
/// ```
#[inline]
#[must_use]
pub fn crc32c(bytes: &[u8]) -> u32 {
    Kernel::best().checksum(bytes)
}

/// The CRC-32 (IEEE) of `bytes`, the checksum of a message of magic 0 or 1.
#[allow(dead_code)]
pub(crate) fn crc32_ieee(bytes: &[u8]) -> u32 {
    !portable::update::<{ portable::IEEE }>(!0, bytes)
}

/// A CRC-32C of input that arrives in pieces. The [module's documentation](self) has an example.
#[derive(Clone, Debug)]
pub struct Crc32c {
    kernel: Kernel,
    state: u32,
}

impl Crc32c {
    /// Starts a checksum with the best kernel.
    #[inline]
    #[must_use]
    pub fn new() -> Self {
        Self::with_kernel(Kernel::best())
    }

    /// Starts a checksum with the given kernel.
    #[inline]
    #[must_use]
    pub const fn with_kernel(kernel: Kernel) -> Self {
        Self { kernel, state: !0 }
    }

    /// Appends `bytes` to the input.
    #[inline]
    pub fn update(&mut self, bytes: &[u8]) {
        self.state = self.kernel.update(self.state, bytes);
    }

    /// The checksum of the input so far. More may follow.
    #[inline]
    #[must_use]
    pub const fn value(&self) -> u32 {
        !self.state
    }
}

impl Default for Crc32c {
    fn default() -> Self {
        Self::new()
    }
}

/// A way of computing CRC-32C that this processor can run. All give the same answers.
///
/// ```
/// use kafka_records::crc::Kernel;
///
/// println!("checksums are computed by the {} kernel", Kernel::best().name());
/// for kernel in Kernel::available() {
///     assert_eq!(kernel.checksum(b"123456789"), 0xe306_9283);
/// }
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Kernel(());

impl Kernel {
    /// Table look-ups, which need no special instruction.
    pub const PORTABLE: Self = Self(());

    /// The fastest kernel that this processor can run.
    #[inline]
    #[must_use]
    pub fn best() -> Self {
        Self::PORTABLE
    }

    /// Every kernel that this processor can run, from [`PORTABLE`](Self::PORTABLE) to the
    /// [best](Self::best).
    pub fn available() -> impl Iterator<Item = Self> + Clone {
        [Self::PORTABLE].into_iter()
    }

    /// A short name for logs and benchmarks, such as `portable`.
    #[must_use]
    pub const fn name(self) -> &'static str {
        "portable"
    }

    /// The CRC-32C of `bytes`.
    #[inline]
    #[must_use]
    pub fn checksum(self, bytes: &[u8]) -> u32 {
        !self.update(!0, bytes)
    }

    #[inline]
    fn update(self, state: u32, bytes: &[u8]) -> u32 {
        portable::update::<{ portable::CASTAGNOLI }>(state, bytes)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
