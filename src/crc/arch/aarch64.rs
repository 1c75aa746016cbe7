//! The AArch64 kernels.

use core::arch::aarch64::__crc32cd;

use super::{Hardware, streams};

/// Soft-float targets forbid vector registers, whatever the processor has.
pub(super) const KERNELS: &[Hardware] = &[
    Hardware { name: "crc", update: three_streams },
    #[cfg(target_feature = "neon")]
    Hardware { name: "pmull", update: fused_128 },
];

/// Returns how many of [`KERNELS`] this processor can run. Rust counts PMULL as part of `aes`.
#[inline]
pub(super) fn usable() -> u8 {
    #[cfg(feature = "std")]
    let (crc, pmull) = (
        std::arch::is_aarch64_feature_detected!("crc"),
        std::arch::is_aarch64_feature_detected!("aes"),
    );
    // The feature registers are privileged, so run-time detection needs the operating system.
    #[cfg(not(feature = "std"))]
    let (crc, pmull) = (cfg!(target_feature = "crc"), cfg!(target_feature = "aes"));
    u8::from(crc) + u8::from(crc && pmull && cfg!(target_feature = "neon"))
}

#[target_feature(enable = "crc")]
fn three_streams(state: u32, bytes: &[u8]) -> u32 {
    streams::three(|state, word| crc(state, word), state, bytes)
}

#[inline]
#[target_feature(enable = "crc")]
#[allow(unused_unsafe, reason = "the intrinsic is safe in newer versions of Rust")]
fn crc(state: u64, word: u64) -> u64 {
    // SAFETY: this function has the target feature that the instruction needs.
    unsafe { __crc32cd(state as u32, word) }.into()
}

#[cfg(target_feature = "neon")]
#[target_feature(enable = "crc,aes")]
fn fused_128(state: u32, bytes: &[u8]) -> u32 {
    use core::arch::aarch64::*;

    use super::fused::{self, Instructions};

    let pair = |low, high| vcombine_u64(vcreate_u64(low), vcreate_u64(high));
    let instructions = Instructions {
        crc: |state, word| crc(state, word),
        load: |words: &[streams::Word; 2], state| {
            // SAFETY: `words` is 16 bytes long, and a load of bytes needs no alignment.
            let vector = unsafe { vld1q_u8(words.as_ptr().cast()) };
            veorq_u64(vreinterpretq_u64_u8(vector), pair(state, 0))
        },
        carry: |vector, [low, high]: [u64; 2], onto| {
            let factors = vreinterpretq_p64_u64(pair(low, high));
            let high = vmull_high_p64(vreinterpretq_p64_u64(vector), factors);
            let low = vmull_p64(vgetq_lane_u64::<0>(vector), low);
            veorq_u64(veorq_u64(onto, vreinterpretq_u64_p128(low)), vreinterpretq_u64_p128(high))
        },
        finish: |vector| crc(crc(0, vgetq_lane_u64::<0>(vector)), vgetq_lane_u64::<1>(vector)),
    };
    fused::update::<2, _, _>(instructions, state, bytes)
}
