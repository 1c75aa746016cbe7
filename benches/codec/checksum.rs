//! Each CRC-32C kernel that this processor can run, beside the `crc32c` crate.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use kafka_records::crc::Kernel;

use crate::common::random::Random;

pub(crate) fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("crc");
    for size in [64, 150, 1 << 10, 16 << 10, 1 << 20] {
        let bytes = Random(1).letters(size);
        group.throughput(Throughput::Bytes(size as u64));
        for kernel in Kernel::available() {
            group.bench_function(BenchmarkId::new(kernel.name(), size), |bencher| {
                bencher.iter(|| kernel.checksum(black_box(bytes)));
            });
        }
        group.bench_function(BenchmarkId::new("crc32c-crate", size), |bencher| {
            bencher.iter(|| crc32c::crc32c(black_box(bytes)));
        });
    }
}
