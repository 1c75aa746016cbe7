//! The x86-64 kernels, and finding out by CPUID which of them can run.

#[cfg(target_feature = "sse2")]
mod x86_64_vector;

use core::arch::asm;
use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv};
use core::sync::atomic::{AtomicU8, Ordering};

use super::{Hardware, streams};

/// Targets without SSE2 (kernels, UEFI) forbid vector registers, whatever the processor has.
pub(super) const KERNELS: &[Hardware] = &[
    Hardware { name: "sse4.2", update: three_streams },
    #[cfg(target_feature = "sse2")]
    Hardware { name: "pclmulqdq", update: x86_64_vector::fused_128 },
    #[cfg(target_feature = "sse2")]
    Hardware { name: "avx2-vpclmulqdq", update: x86_64_vector::fused_256 },
    #[cfg(target_feature = "sse2")]
    Hardware { name: "avx512-vpclmulqdq", update: x86_64_vector::fused_512 },
];

/// Returns how many of [`KERNELS`] this processor can run.
#[inline]
pub(super) fn usable() -> u8 {
    const UNKNOWN: u8 = u8::MAX;
    static USABLE: AtomicU8 = AtomicU8::new(UNKNOWN);
    match USABLE.load(Ordering::Relaxed) {
        UNKNOWN => {
            // Threads that race here store the same number.
            let usable = detect();
            USABLE.store(usable, Ordering::Relaxed);
            usable
        }
        usable => usable,
    }
}

#[cold]
#[allow(unused_unsafe, reason = "the CPUID intrinsics are safe in newer versions of Rust")]
fn detect() -> u8 {
    const SSE4_2: u32 = 1 | (1 << 9) | (1 << 19) | (1 << 20); // with SSE3, SSSE3 and SSE4.1
    const PCLMULQDQ: u32 = 1 << 1;
    const AVX: u32 = (1 << 27) | (1 << 28); // with OSXSAVE
    const FMA_F16C: u32 = (1 << 12) | (1 << 29); // which Rust takes AVX-512 to imply
    const AVX2: u32 = 1 << 5;
    const AVX512: u32 = (1 << 16) | (1 << 31); // F and VL
    const VPCLMULQDQ: u32 = 1 << 10;
    const SAVES_YMM: u32 = 0b110;
    const SAVES_ZMM: u32 = 0b1110_0000;
    let has = |register: u32, bits: u32| register & bits == bits;

    // SAFETY: every x86-64 processor has CPUID, and SGX enclaves do not compile this module.
    let (last_leaf, basic, extended) =
        unsafe { (__cpuid(0).eax, __cpuid(1).ecx, __cpuid_count(7, 0)) };
    // Wide registers are usable only if the operating system saves them.
    // SAFETY: OSXSAVE says that XGETBV is enabled.
    let saved = if has(basic, AVX) { (unsafe { _xgetbv(0) }) as u32 } else { 0 };
    let needs_met = [
        has(basic, SSE4_2),
        has(basic, PCLMULQDQ),
        last_leaf >= 7
            && has(saved, SAVES_YMM)
            && has(extended.ebx, AVX2)
            && has(extended.ecx, VPCLMULQDQ),
        has(saved, SAVES_ZMM) && has(basic, FMA_F16C) && has(extended.ebx, AVX512),
    ];
    needs_met.into_iter().take(KERNELS.len()).take_while(|&met| met).count() as u8
}

/// # Safety
///
/// The processor must have SSE4.2.
unsafe fn three_streams(state: u32, bytes: &[u8]) -> u32 {
    // Assembly, because enabling SSE4.2 for the intrinsic would also let the compiler use vector
    // registers.
    let crc = |mut state: u64, word: u64| {
        // SAFETY: the caller guarantees SSE4.2, and the instruction touches only these registers.
        unsafe {
            asm!(
                "crc32 {}, {}",
                inout(reg) state,
                in(reg) word,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        state
    };
    streams::three(crc, state, bytes)
}
