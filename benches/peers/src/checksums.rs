//! The comparison of CRC-32C implementations.

use anyhow::{Context, Result};
use kafka_records::crc::{Kernel, crc32c};

use crate::common::random::Random;
use crate::comparison::{Comparison, expect_number};
use crate::figure::OURS;
use crate::job::Source;

pub(crate) const SIZES: [&str; 10] =
    ["64", "100", "150", "256", "512", "1k", "4k", "16k", "64k", "1m"];

/// Returns the number of bytes in one of [`SIZES`].
pub(crate) fn bytes_in(size: &str) -> Result<usize> {
    let (digits, shift) = (size.strip_suffix('k').map(|digits| (digits, 10)))
        .or(size.strip_suffix('m').map(|digits| (digits, 20)))
        .unwrap_or((size, 0));
    Ok(digits.parse::<usize>().context("a bad size")? << shift)
}

pub(crate) fn comparison(size: &str) -> Result<Comparison> {
    let size = bytes_in(size)?;
    // As in a batch, the checksummed bytes start at position 21, so they are unaligned.
    let stride = 21 + size;
    let calls = 16_384_usize.div_ceil(stride);
    let source = Source { bytes: Random(1).letters(calls * stride).into(), copies: 1 };
    let portable = |bytes: &[u8]| Kernel::PORTABLE.checksum(bytes);

    let mut comparison =
        Comparison::new(calls as u64, expect_number(sum(&source.bytes, stride, portable)));
    comparison.add(OURS, source.job(move |bytes| sum(bytes, stride, crc32c)));
    for kernel in Kernel::available().filter(|&kernel| kernel != Kernel::best()) {
        let job = source.job(move |bytes| sum(bytes, stride, |bytes| kernel.checksum(bytes)));
        comparison.add(OURS, job).variant(kernel.name());
    }
    #[cfg(feature = "peers")]
    {
        comparison.add("crc32c", source.job(move |bytes| sum(bytes, stride, crc32c::crc32c)));
        comparison
            .add("crc-fast", source.job(move |bytes| sum(bytes, stride, crc_fast::crc32_iscsi)));
    }
    Ok(comparison)
}

fn sum(bytes: &[u8], stride: usize, checksum: impl Fn(&[u8]) -> u32) -> i64 {
    bytes.chunks(stride).map(|batch| i64::from(checksum(&batch[21..]))).sum()
}
