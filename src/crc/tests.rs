use alloc::vec::Vec;
use std::io::Write;

use super::portable::{self, CASTAGNOLI, IEEE};
use super::{Crc32c, Hardware, Kernel, arch, crc32_ieee, model};

/// Bytes with no period, so that a kernel which swaps or skips blocks is caught.
fn noise(length: usize) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    core::iter::successors(Some(1), next).map(|state| (state >> 56) as u8).take(length).collect()
}

#[track_caller]
fn assert_kernels_agree_with_oracle(bytes: &[u8]) {
    let expected = crc32c::crc32c(bytes);
    for kernel in Kernel::available() {
        assert_eq!(kernel.checksum(bytes), expected, "{kernel:?} on {} bytes", bytes.len());
    }
}

#[test]
fn every_short_length() {
    let bytes = noise(2200);
    for length in 0..=bytes.len() {
        assert_kernels_agree_with_oracle(&bytes[..length]);
    }
}

#[test]
fn input_in_pieces() {
    let bytes = noise(9000);
    for kernel in Kernel::available() {
        for piece in [1, 7, 64, 150, 1000, 4099] {
            let mut crc = Crc32c::with_kernel(kernel);
            bytes.chunks(piece).for_each(|piece| crc.update(piece));
            assert_eq!(crc.value(), crc32c::crc32c(&bytes), "{kernel:?} in pieces of {piece}");
        }
    }
}

#[test]
fn the_table_for_microcontrollers() {
    let bytes = noise(1000);
    assert_eq!(!portable::by_nibbles::<CASTAGNOLI>(!0, &bytes), crc32c::crc32c(&bytes));
    assert_eq!(!portable::by_nibbles::<IEEE>(!0, &bytes), crc32_ieee(&bytes));
}

#[test]
fn published_values_of_crc32() {
    assert_eq!(crc32_ieee(b""), 0);
    assert_eq!(crc32_ieee(b"123456789"), 0xcbf4_3926);
    assert_eq!(crc32_ieee(b"The quick brown fox jumps over the lazy dog"), 0x414f_a339);
}

#[test]
fn every_alignment() {
    let bytes = noise(4096);
    for start in 0..=64 {
        for length in [1, 7, 8, 9, 63, 64, 65, 165, 500, 1536, 3500] {
            assert_kernels_agree_with_oracle(&bytes[start..][..length]);
        }
    }
}

/// The three-stream kernel takes blocks of 3072 and 384 bytes, and the fused kernels at most 384.
#[test]
fn around_the_ends_of_blocks() {
    let bytes = noise(1 << 20);
    for end in [3072, 3072 + 384, 2 * 3072, 5 * 3072 + 768] {
        for length in end - 100..end + 100 {
            assert_kernels_agree_with_oracle(&bytes[..length]);
        }
    }
    assert_kernels_agree_with_oracle(&bytes);
}

/// Every length of head and every count of units up to a second group, on both sides of the length
/// at which the kernel changes its unit.
#[test]
fn the_avx512_kernel_in_a_model() {
    let bytes = noise(5000);
    let lengths = (0..200).chain((200..1000).step_by(31)).chain(1530..1640).chain([1900, 5000]);
    for (length, before) in lengths.zip((0..).step_by(0x0101_0101 / 5)) {
        let expected = crc32c::crc32c_append(before, &bytes[..length]);
        assert_eq!(!model::fused_512(!before, &bytes[..length]), expected, "on {length} bytes");
    }
}

#[test]
fn kernels_run_from_portable_to_best() {
    // Write straight to stderr, because the harness hides what a passing test prints.
    for Hardware { name, .. } in arch::KERNELS.iter().skip(arch::usable().into()) {
        let note = alloc::format!("\nNOT TESTED: this processor cannot run the {name} kernel\n");
        std::io::stderr().write_all(note.as_bytes()).unwrap();
    }
    assert_eq!(Kernel::available().next(), Some(Kernel::PORTABLE));
    assert_eq!(Kernel::available().last(), Some(Kernel::best()));
}

#[test]
#[cfg(all(target_arch = "x86_64", not(miri)))]
fn cpuid_finds_what_the_standard_library_finds() {
    use std::is_x86_feature_detected as has;
    let needs = [
        ("portable", true),
        ("sse4.2", has!("sse4.2")),
        ("pclmulqdq", has!("pclmulqdq")),
        ("avx2-vpclmulqdq", has!("avx2") && has!("vpclmulqdq")),
        ("avx512-vpclmulqdq", has!("avx512f") && has!("avx512vl")),
    ];
    let expected: Vec<_> = needs.iter().map_while(|&(name, met)| met.then_some(name)).collect();
    assert_eq!(Kernel::available().map(Kernel::name).collect::<Vec<_>>(), expected);
}
