//! Varints of one size, which the branch predictor learns, and of mixed sizes, which it cannot.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput};
use kafka_records::varint;

use crate::common::random::Random;

const COUNT: usize = 50_000;

pub(crate) fn bench(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("varint");
    group.throughput(Throughput::Elements(COUNT as u64));
    for (name, smallest, largest) in
        [("1-byte", 1, 1), ("2-bytes", 2, 2), ("3-bytes", 3, 3), ("9-bytes", 9, 9), ("mixed", 1, 5)]
    {
        let mut random = Random(1);
        let mut value = || {
            let size = smallest + random.below(largest - smallest + 1);
            (1 << (7 * size - 2)) + random.below(32) as i64
        };
        let values: Vec<i64> = (0..COUNT).map(|_| value()).collect();
        let mut bytes = Vec::new();
        encode(&values, &mut bytes);
        assert_eq!(decode(&bytes), values.iter().fold(0, |sum, value| sum ^ value));

        group.bench_function(BenchmarkId::new("decode", name), |bencher| {
            bencher.iter(|| decode(black_box(&bytes)));
        });
        group.bench_function(BenchmarkId::new("encode", name), |bencher| {
            bencher.iter(|| encode(&values, black_box(&mut bytes)));
        });
        group.bench_function(BenchmarkId::new("size", name), |bencher| {
            bencher
                .iter(|| black_box(&values).iter().copied().map(varint::size_i64).sum::<usize>());
        });
    }
}

fn decode(mut bytes: &[u8]) -> i64 {
    let mut sum = 0;
    while !bytes.is_empty() {
        let (value, size) = varint::decode_i64(bytes).expect("a whole varint");
        sum ^= value;
        bytes = &bytes[size..];
    }
    sum
}

fn encode(values: &[i64], bytes: &mut Vec<u8>) {
    bytes.clear();
    for &value in values {
        bytes.extend_from_slice(varint::encode_i64(value).as_bytes());
    }
}
