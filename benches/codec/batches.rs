//! Decoding and encoding batches: against `kafka-protocol`, and scalar against SIMD checksums.

use std::hint::black_box;

use bytes::{Bytes, BytesMut};
use criterion::{BenchmarkId, Criterion, Throughput};
use kafka_records::crc::Kernel;
use kafka_records::{Batches, Codec, Decompressor};

use crate::common::with_kafka_records as ours;
use crate::common::workload::{NAMES, Workload};
use crate::with_kafka_protocol as theirs;

pub(crate) fn decode(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("decode");
    for name in NAMES {
        let workload = Workload::named(name);
        let bytes = Bytes::from(ours::encode(&workload, Codec::NONE));
        group.throughput(Throughput::Elements(workload.record_count()));
        let mut bench_decoder = |contender: &str, decode: &mut dyn FnMut(&Bytes) -> i64| {
            assert_eq!(decode(&bytes), workload.sum(), "{contender} on {name}");
            group.bench_function(BenchmarkId::new(contender, name), |bencher| {
                bencher.iter(|| decode(black_box(&bytes)));
            });
        };

        let mut decompressor = Decompressor::new();
        for (contender, kernel) in
            [("kafka-records-simd", Kernel::best()), ("kafka-records-scalar", Kernel::PORTABLE)]
        {
            bench_decoder(contender, &mut |bytes| {
                ours::decode(Batches::new(bytes).with_kernel(kernel), &mut decompressor)
            });
        }
        bench_decoder("kafka-protocol", &mut theirs::decode);
    }
}

pub(crate) fn encode(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("encode");
    for name in NAMES {
        let workload = Workload::named(name);
        let mut our_encoder = ours::Encoder::new(&workload);
        let their_encoder = theirs::encoder(&workload, kafka_protocol::records::Compression::None);
        let (mut our_output, mut their_output) =
            (ours::encode(&workload, Codec::NONE), BytesMut::new());
        their_encoder(&mut their_output);
        assert!(our_output == their_output, "the encoders differ on {name}");

        group.throughput(Throughput::Elements(workload.record_count()));
        group.bench_function(BenchmarkId::new("kafka-records", name), |bencher| {
            bencher.iter(|| our_encoder.encode_into_vec(black_box(&mut our_output), Codec::NONE));
        });
        group.bench_function(BenchmarkId::new("kafka-records-slice", name), |bencher| {
            bencher.iter(|| our_encoder.encode_into_slice(black_box(&mut our_output)));
        });
        let mut our_encoder = our_encoder.with_own_offsets();
        group.bench_function(BenchmarkId::new("kafka-records-own-offsets", name), |bencher| {
            bencher.iter(|| our_encoder.encode_into_vec(black_box(&mut our_output), Codec::NONE));
        });
        group.bench_function(BenchmarkId::new("kafka-protocol", name), |bencher| {
            bencher.iter(|| their_encoder(black_box(&mut their_output)));
        });
    }
}
