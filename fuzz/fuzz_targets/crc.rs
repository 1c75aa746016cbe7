//! Every kernel agrees with the `crc32c` crate, at any length, alignment and split.

#![no_main]

use kafka_records::crc::{Crc32c, Kernel};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|input: (u8, u16, u16, &[u8])| {
    let (skipped, length, split, pattern) = input;
    let (skipped, length) = (usize::from(skipped), usize::from(length) % 20_000);
    let pattern = if pattern.is_empty() { &[1] } else { pattern };
    // The bytes end where their allocation does, so that the sanitizer sees a read past them.
    let memory: Box<[u8]> =
        pattern.repeat((skipped + length) / pattern.len() + 1)[..skipped + length].into();
    let bytes = &memory[skipped..];
    let (front, back) = bytes.split_at(usize::from(split) % (length + 1));

    let expected = crc32c::crc32c(bytes);
    for kernel in Kernel::available() {
        let mut crc = Crc32c::with_kernel(kernel);
        crc.update(front);
        crc.update(back);
        assert_eq!((kernel.checksum(bytes), crc.value()), (expected, expected), "{kernel:?}");
    }
});
