//! LZ4 and snappy in the caller's buffers, compared with the path that uses the heap.

use kafka_records::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::outcomes::check_cases;
use crate::support::*;
use crate::wire;

const HEAPLESS: [Codec; 2] = [Codec::SNAPPY, Codec::LZ4];

/// Asserts that a buffer of `limit` bytes and a decompressor with that limit agree, and returns
/// their outcome.
fn assert_reads_alike(batch: &Batch<'_>, limit: usize) -> &'static str {
    use DecodeErrorKind::{BufferTooSmall, PayloadTooLarge};

    let (mut buffer, mut decompressor) = (vec![0; limit], Decompressor::with_limit(limit));
    let (found, expected) = (batch.payload_into(&mut buffer), batch.payload(&mut decompressor));
    if expected.is_err_and(|error| matches!(error.kind(), PayloadTooLarge { .. })) {
        assert_matches!(found.unwrap_err().kind(), BufferTooSmall { limit: it, .. } if it == limit);
        return "too large";
    }
    assert!(found == expected, "{:?}, not {:?}", found.err(), expected.err());
    if found.is_ok() { "read" } else { "corrupt" }
}

#[test]
fn the_corpus_is_read_as_with_a_heap() {
    let mut seen = std::collections::BTreeSet::new();
    for case in entries(&corpus("valid")).iter().filter(|path| path.is_dir()) {
        let bytes = log_bytes(case);
        for batch in Batches::new(&bytes).flatten().filter(|it| HEAPLESS.contains(&it.codec())) {
            let size = batch.payload(&mut Decompressor::new()).unwrap().len();
            assert_eq!(assert_reads_alike(&batch, size), "read");
            assert_eq!(assert_reads_alike(&batch, size - 1), "too large");
            seen.insert((batch.codec().id(), batch.magic()));
        }
    }
    assert_eq!(seen.len(), 6, "both codecs under each magic");
}

#[test]
fn an_uncompressed_batch_needs_no_buffer() {
    let bytes = wire::Raw::one().bytes();
    let payload = Batch::parse(&bytes).unwrap().payload_into(&mut []).unwrap();
    assert_eq!(payload.as_ptr_range(), bytes[61..].as_ptr_range());
}

#[test]
fn other_codecs_are_refused() {
    let write = |codec: Codec| codec.compress_into(b"plain", &mut [0; 99]).unwrap_err().kind();
    let read = |codec| {
        let bytes = batch_with(codec, b"body");
        Batch::parse(&bytes).unwrap().payload_into(&mut [0; 99]).unwrap_err().kind()
    };
    for codec in [Codec::GZIP, Codec::ZSTD] {
        assert_matches!(write(codec), EncodeErrorKind::NeedsHeap { .. });
        assert_matches!(read(codec), DecodeErrorKind::NeedsHeap { .. });
    }
    assert_matches!(write(Codec::NONE), EncodeErrorKind::BadCodec { .. });
    assert_matches!(write(Codec::from_id(5)), EncodeErrorKind::BadCodec { .. });
    assert_matches!(read(Codec::from_id(5)), DecodeErrorKind::BadCodec { .. });
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn output_needs_room_only_for_the_result(
        plain in mixed_bytes(150),
        codec in select(&HEAPLESS[..]),
        less: Index,
    ) {
        let mut room = vec![0; 2 * plain.len() + 99];
        let stream = codec.compress_into(&plain, &mut room).unwrap().to_vec();
        let bytes = batch_with(codec, &stream);
        prop_assert!(Batch::parse(&bytes).unwrap().payload(&mut Decompressor::new()) == Ok(&plain));

        prop_assert!(codec.compress_into(&plain, &mut room[..stream.len()]) == Ok(&stream));
        for size in [stream.len() - 1, less.index(stream.len())] {
            let error = codec.compress_into(&plain, &mut room[..size]).unwrap_err();
            prop_assert_eq!(error.kind(), EncodeErrorKind::Full);
        }
    }
}

#[test]
fn corrupt_streams_read_the_same_with_and_without_a_heap() {
    let check = |(plain, codec, corruption): (Vec<u8>, Codec, Corruption)| {
        let stream = Compressor::new().compress(codec, None, &plain).unwrap().to_vec();
        let bytes = batch_with(codec, &corruption.apply(stream));
        [plain.len() / 2, plain.len(), plain.len() + (70 << 10)]
            .map(|limit| assert_reads_alike(&Batch::parse(&bytes).unwrap(), limit))
    };
    let inputs = (mixed_bytes(40), select(&HEAPLESS[..]), Corruption::any());
    check_cases(128, inputs, check, &[("read", 100), ("too large", 50), ("corrupt", 30)]);
}
