//! How much heap each codec takes. `docs/embedded.md` states these figures.

use kafka_records::*;

use crate::allocation::peak_of;
use crate::support::*;
use crate::wire::{self, Raw};

fn text(size: usize) -> Vec<u8> {
    std::fs::read(corpus("valid/java-v2-none/expected.jsonl")).unwrap()[..size].to_vec()
}

#[test]
fn each_codec_keeps_to_its_stated_heap() {
    let budgets = [
        (Codec::GZIP, Compressor::new(), 385, 52),
        (Codec::GZIP, Compressor::with_small_window(), 155, 52),
        (Codec::SNAPPY, Compressor::new(), 21, 5),
        (Codec::LZ4, Compressor::new(), 13, 5),
        (Codec::ZSTD, Compressor::new(), 344, 27),
    ];
    let plain = text(4096);
    for (codec, mut compressor, to_write, to_read) in budgets {
        if (codec == Codec::GZIP && cfg!(feature = "libdeflate"))
            || (codec == Codec::ZSTD && cfg!(feature = "zstd"))
        {
            // Write straight to stderr, because the harness hides what a passing test prints.
            let note = format!(
                "\nNOT TESTED: {codec}'s heap, since the allocator cannot see a C library. \
                 Run with `--features gzip,lz4,snappy,zstd-pure`.\n"
            );
            std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
            continue;
        }
        let writing = peak_of(|| assert!(compressor.compress(codec, None, &plain).is_ok()));
        let bytes = batch_with(codec, compressor.compress(codec, None, &plain).unwrap());
        let (batch, mut decompressor) =
            (Batch::parse(&bytes).unwrap(), Decompressor::with_limit(4096));
        let reading = peak_of(|| assert!(batch.payload(&mut decompressor) == Ok(&plain)));
        println!("{codec}: {writing} bytes to write, and {reading} to read");
        // The figures are in KB, with a margin of 5% for other targets and versions.
        assert!(writing <= to_write * 1050 && reading <= to_read * 1050, "{codec}");
        assert!(writing > to_write * 250 && reading > to_read * 250, "{codec}: heap use not seen");
    }
}

#[test]
fn the_callers_buffers_are_all_that_lz4_and_snappy_need() {
    let (plain, mut room) = (text(4096), [0; 4096]);
    for codec in [Codec::SNAPPY, Codec::LZ4] {
        assert_eq!(peak_of(|| assert!(codec.compress_into(&plain, &mut room).is_ok())), 0);
        let bytes = batch_with(codec, codec.compress_into(&plain, &mut room).unwrap());
        let batch = Batch::parse(&bytes).unwrap();
        assert_eq!(peak_of(|| assert!(batch.payload_into(&mut room) == Ok(&plain))), 0);
    }
}

fn peak_of_streaming(bytes: &[u8]) -> (usize, Result<usize, DecodeError>) {
    let (batch, mut count) = (Batch::parse(bytes).unwrap(), Ok(0));
    let count_records = || {
        let mut decompressor = Decompressor::new();
        let mut stream = batch.stream(&mut decompressor)?;
        std::iter::from_fn(|| stream.next_record().map(|it| it.map(drop)).transpose())
            .map(|it| it.map(|()| 1))
            .sum()
    };
    (peak_of(|| count = count_records()), count)
}

#[test]
fn a_stream_buffers_a_small_part_of_its_batch() {
    const COUNT: usize = 400;
    let value = [b'x'; 10_000];
    let records = Raw::of(&vec![wire::record(0, 0, &value); COUNT]);
    let messages = wire::message(0, Some(5), 0, Some(&value)).repeat(COUNT);
    let compress =
        |codec, plain: &[u8]| Compressor::new().compress(codec, Some(1), plain).unwrap().to_vec();
    let modern =
        |codec: Codec, body| Raw { attributes: codec.id().into(), body, ..records.clone() }.bytes();
    let mut batches =
        CODECS[1..].iter().map(|&it| modern(it, compress(it, &records.body))).collect::<Vec<_>>();
    batches.push(modern(
        Codec::SNAPPY,
        snap::raw::Encoder::new().compress_vec(&records.body).unwrap(),
    ));
    batches.push(wire::message(
        0,
        Some(5),
        Codec::LZ4.id(),
        Some(&compress(Codec::LZ4, &messages)),
    ));
    for (case, bytes) in batches.iter().enumerate() {
        let (peak, count) = peak_of_streaming(bytes);
        assert!(count == Ok(COUNT) && peak < 1 << 20, "case {case}: {count:?}, {peak} bytes");
    }
}

#[test]
fn a_stream_allocates_nothing_for_a_length_or_a_window_that_is_only_claimed() {
    let claim = [wire::varint(200 << 20), vec![0; 20]].concat();
    let bodies = [
        wire::gzip(&claim),
        wire::snappy(&claim),
        wire::lz4([0x60, 0x40, 0x82], &claim),
        wire::zstd(17 << 3, &claim),
    ];
    for (&codec, body) in CODECS[1..].iter().zip(bodies) {
        let (peak, count) = peak_of_streaming(&batch_with(codec, &body));
        assert_matches!(count.unwrap_err().kind(), DecodeErrorKind::BadRecord { .. });
        assert!(peak < 100_000, "{codec}: {peak} bytes");
    }
}
