//! The race of CRC-32C implementations.

use anyhow::{Context, Result};
use kafka_records::crc::{Kernel, crc32c};

use crate::common::workload::Random;
use crate::job::Source;
use crate::race::{Race, US, expect_number};

pub(crate) const SIZES: [&str; 10] =
    ["64", "100", "150", "256", "512", "1k", "4k", "16k", "64k", "1m"];

/// The number of bytes in one of [`SIZES`].
pub(crate) fn bytes_in(size: &str) -> Result<usize> {
    let (digits, shift) = (size.strip_suffix('k').map(|digits| (digits, 10)))
        .or(size.strip_suffix('m').map(|digits| (digits, 20)))
        .unwrap_or((size, 0));
    Ok(digits.parse::<usize>().context("a bad size")? << shift)
}

pub(crate) fn race(size: &str) -> Result<Race> {
    let size = bytes_in(size)?;
    // As in a batch, what is checked starts 21 bytes in, and so is not aligned.
    let stride = 21 + size;
    let calls = 16_384_usize.div_ceil(stride);
    let source = Source { bytes: Random(1).letters(calls * stride).into(), copies: 1 };
    let portable = |bytes: &[u8]| Kernel::PORTABLE.checksum(bytes);

    let mut race = Race::new(calls as u64, expect_number(sum(&source.bytes, stride, portable)));
    race.enter(US, source.job(move |bytes| sum(bytes, stride, crc32c)));
    for kernel in Kernel::available().filter(|&kernel| kernel != Kernel::best()) {
        let job = source.job(move |bytes| sum(bytes, stride, |bytes| kernel.checksum(bytes)));
        race.enter(US, job).variant(kernel.name());
    }
    #[cfg(feature = "peers")]
    {
        race.enter("crc32c", source.job(move |bytes| sum(bytes, stride, crc32c::crc32c)));
        race.enter("crc-fast", source.job(move |bytes| sum(bytes, stride, crc_fast::crc32_iscsi)));
    }
    Ok(race)
}

fn sum(bytes: &[u8], stride: usize, checksum: impl Fn(&[u8]) -> u32) -> i64 {
    bytes.chunks(stride).map(|batch| i64::from(checksum(&batch[21..]))).sum()
}
