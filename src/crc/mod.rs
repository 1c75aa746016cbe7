//! CRC-32C (Castagnoli), the checksum of a record batch.
//!
//! [`crc32c`] uses the fastest [`Kernel`] that the processor can run.
//! [`Crc32c`] takes its input in pieces.
//!
//! | Kernel | Processor | Method |
//! |---|---|---|
//! | `portable` | any | tables of 16 KiB, or of 64 bytes on a microcontroller |
//! | `sse4.2` | x86-64 | three streams of the CRC instruction; no vector registers |
//! | `pclmulqdq`, `avx2-vpclmulqdq`, `avx512-vpclmulqdq` | x86-64 | the CRC instruction and carry-less multiplication at once |
//! | `crc` | AArch64 | as `sse4.2` |
//! | `pmull` | AArch64 | as `pclmulqdq` |
//!
//! On x86-64 the processor's features are detected at the first call. On AArch64, detection needs
//! the `std` feature. Without it, the build's target features decide (`-C
//! target-feature=+crc,+aes`).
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

#![allow(unsafe_code, reason = "instructions beyond the target's baseline need it")]

#[cfg_attr(
    all(target_arch = "x86_64", not(any(miri, target_env = "sgx"))),
    path = "arch/x86_64.rs"
)]
#[cfg_attr(
    all(target_arch = "aarch64", target_endian = "little", not(miri)),
    path = "arch/aarch64.rs"
)]
mod arch;
#[allow(dead_code, reason = "not every target has the instructions")]
mod fused;
#[cfg(test)]
mod model;
mod portable;
#[allow(dead_code, reason = "not every target has the instruction")]
mod streams;
#[cfg(test)]
mod tests;

use core::fmt;

/// Returns the CRC-32C of `bytes`, by the best kernel.
///
/// ```
/// assert_eq!(kafka_records::crc::crc32c(&[0; 32]), 0x8a91_36aa);
/// ```
#[inline]
#[must_use]
pub fn crc32c(bytes: &[u8]) -> u32 {
    Kernel::best().checksum(bytes)
}

/// Returns the CRC-32 (IEEE) of `bytes`, the checksum of a message of magic 0 or 1.
///
/// ```
/// assert_eq!(kafka_records::crc::crc32_ieee(b"123456789"), 0xcbf4_3926);
/// ```
#[must_use]
pub fn crc32_ieee(bytes: &[u8]) -> u32 {
    extend_crc32_ieee(0, bytes)
}

/// Returns the CRC-32 (IEEE) of some input whose checksum is `crc`, with `bytes` appended.
pub(crate) fn extend_crc32_ieee(crc: u32, bytes: &[u8]) -> u32 {
    !portable::update::<{ portable::IEEE }>(!crc, bytes)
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

    /// Returns the checksum of the input so far. More may follow.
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

/// An implementation of CRC-32C that this processor can run. All kernels return the same checksums.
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
pub struct Kernel {
    /// Zero for the portable kernel, else one more than its index in `arch::KERNELS`. Never
    /// above `arch::usable()`.
    rank: u8,
}

/// A kernel that needs extra instructions, including all those that kernels of lower rank need.
struct Hardware {
    name: &'static str,
    update: unsafe fn(u32, &[u8]) -> u32,
}

impl Kernel {
    /// Table look-ups, which need no special instruction.
    pub const PORTABLE: Self = Self { rank: 0 };

    /// Returns the fastest kernel that this processor can run.
    #[inline]
    #[must_use]
    pub fn best() -> Self {
        Self { rank: arch::usable() }
    }

    /// Returns every kernel that this processor can run, from [`PORTABLE`](Self::PORTABLE) to the
    /// [best](Self::best).
    pub fn available() -> impl Iterator<Item = Self> + Clone {
        (0..=arch::usable()).map(|rank| Self { rank })
    }

    /// Returns a short name for logs and benchmarks, such as `portable`.
    #[must_use]
    pub fn name(self) -> &'static str {
        self.hardware().map_or("portable", |hardware| hardware.name)
    }

    /// Returns the CRC-32C of `bytes`.
    #[inline]
    #[must_use]
    pub fn checksum(self, bytes: &[u8]) -> u32 {
        !self.update(!0, bytes)
    }

    #[inline]
    fn update(self, state: u32, bytes: &[u8]) -> u32 {
        match self.hardware() {
            // SAFETY: a kernel of this rank exists only if the processor has what it needs.
            Some(hardware) => unsafe { (hardware.update)(state, bytes) },
            None => portable::update::<{ portable::CASTAGNOLI }>(state, bytes),
        }
    }

    #[inline]
    fn hardware(self) -> Option<&'static Hardware> {
        arch::KERNELS.get(usize::from(self.rank).wrapping_sub(1))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
