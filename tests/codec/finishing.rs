//! The builder's other methods: callbacks, and changes during and after the finish.

use std::panic::{AssertUnwindSafe, catch_unwind};

use kafka_records::EncodeErrorKind::*;
use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, gzip, nullable, record, record_of};

const ONE: NewRecord<'_> = NewRecord::new(1000).value(b"one");

#[test]
fn a_value_written_in_place_has_the_shortest_lengths_before_it() {
    fn check(sink: impl Sink, reserved: usize, value: &[u8]) {
        let headers = [Header::new(b"h", b"1")];
        let mut builder = BatchBuilder::new(sink, BatchOptions::new());
        for _ in 0..2 {
            let write = |room: &mut [u8]| {
                assert_eq!(room.len(), reserved);
                room.fill(0xee);
                room[..value.len()].copy_from_slice(value);
                Ok::<_, ()>(value.len())
            };
            builder.push_with(ONE.key(b"k").headers(&headers), reserved, write).unwrap();
        }
        builder.push(ONE).unwrap();
        let written = |delta| {
            record_of(&[&[0, 0, delta, 2, b'k'], &nullable(Some(value)), b"\x02\x02h\x021"])
        };
        let expected = Raw::of(&[written(0), written(2), record(2, 0, b"one")]);
        assert!(builder.finish().unwrap() == expected.bytes(), "{} of {reserved}", value.len());
    }
    let (sizes, value) = ([0, 1, 52, 53, 63, 64, 8179, 8180, 8191, 8192], noise(8192));
    for (index, &reserved) in sizes.iter().enumerate() {
        for &size in &sizes[..=index] {
            check(b"before".to_vec(), reserved, &value[..size]);
            check(&mut vec![9; 20_000][..], reserved, &value[..size]);
        }
    }
}

#[test]
fn a_serialiser_that_fails_leaves_no_trace() {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().max_size(100));
    assert_eq!(builder.push_with(ONE, 9, |_| Err("no")), Err(CallbackError::Callback("no")));
    builder.push(ONE).unwrap();
    assert_eq!(builder.push_with(ONE, 9, |_| Ok::<_, ()>(10)), Err(ValueOverrun.into()));
    assert_eq!(builder.push_with::<()>(ONE, 30, |_| unreachable!()), Err(Full.into()));
    assert_matches!(
        builder.push_with::<()>(ONE, usize::MAX, |_| unreachable!()),
        Err(CallbackError::Encode(error)) if matches!(error.kind(), RecordTooLarge { .. })
    );
    let panics = || builder.push_with::<()>(ONE, 9, |_| std::panic::resume_unwind(Box::new(())));
    assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
    builder.finish().unwrap();
    assert_eq!(builder.into_inner(), Raw::one().bytes());
}

#[test]
fn a_compressor_of_ones_own_gets_the_records_once() {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().codec(Codec::LZ4));
    let never = |_: &[u8]| -> Result<Vec<u8>, &str> { unreachable!() };
    assert_eq!(builder.finish_with(Codec::GZIP, never), Ok(&[][..]));
    builder.push(ONE).unwrap();
    assert!(builder.finish_with(Codec::from_id(5), never).is_err());
    let failed = builder.finish_with(Codec::GZIP, |_| Err::<&[u8], _>("busy"));
    assert_eq!(failed.unwrap_err().to_string(), "busy");

    let expected = Raw { attributes: 1, body: gzip(&Raw::one().body), ..Raw::one() }.bytes();
    assert_eq!(
        builder.finish_with(Codec::GZIP, |plain| Ok::<_, ()>(gzip(plain))).unwrap(),
        expected
    );
    assert_eq!(builder.finish_with(Codec::ZSTD, never).unwrap(), expected);
}

#[test]
fn with_no_heap_records_that_outgrow_the_scratch_space_stay_plain() {
    let long = ONE.value(&[0; 500]);
    let finish = |codec, room| {
        let mut builder = BatchBuilder::new([0; 600], BatchOptions::new().codec(codec));
        builder.push(long).unwrap();
        builder.finish_with_scratch(&mut vec![0; room]).map(Vec::from).map_err(|error| error.kind())
    };
    for codec in [Codec::LZ4, Codec::SNAPPY] {
        let compressed = finish(codec, 100).unwrap();
        assert_eq!(Batch::parse(&compressed).unwrap().codec(), codec);
        assert_eq!(read(&compressed, |it| it.value().map(<[u8]>::len)), [Some(500)]);
        assert_eq!(finish(codec, 10), Ok(Raw::of(&[record(0, 0, &[0; 500])]).bytes()));
    }
    assert_matches!(finish(Codec::GZIP, 600), Err(NeedsHeap { .. }));
}

#[test]
fn a_producer_set_after_the_finish_reaches_the_sink() {
    let mut output = Vec::new();
    let mut builder = BatchBuilder::new(&mut output, BatchOptions::new());
    builder.push(ONE).unwrap();
    builder.finish().unwrap();
    builder.set_producer(7, 1, 30);
    builder.set_producer(8, 1, -1);
    assert_eq!(builder.start_next(BatchOptions::new()), Err(BadProducer.into()));
    assert_eq!(output, Raw { producer: (7, 1, 30), ..Raw::one() }.bytes());
}

#[test]
fn batches_accumulate_in_every_sink() {
    fn accumulate<S: Sink>(sink: S) -> S {
        let mut builder = BatchBuilder::new(sink, BatchOptions::new().max_size(71));
        for (offset, codec) in [(1, Codec::GZIP), (2, Codec::NONE), (3, Codec::NONE)] {
            builder.push(ONE).unwrap();
            assert_eq!((builder.size(), builder.push(ONE)), (71, Err(Full.into())));
            builder.start_next(builder.options().base_offset(offset).codec(codec)).unwrap();
            builder.push(ONE.value(b"two")).unwrap();
            builder.reset(builder.options());
        }
        assert_eq!((builder.size(), builder.finished_batches().len()), (0, 3 * 71));
        builder.push(ONE).unwrap();
        builder.into_inner()
    }
    let expected = [0, 1, 2].map(|base_offset| Raw { base_offset, ..Raw::one() }.bytes()).concat();
    assert_eq!(accumulate([0; 4 * 71])[..3 * 71], expected);
    assert_eq!(*accumulate(&mut b"before".to_vec()), [b"before", &expected[..]].concat());

    let mut builder = BatchBuilder::new([0; 141], BatchOptions::new());
    builder.push(ONE).unwrap();
    builder.start_next(BatchOptions::new()).unwrap();
    assert_eq!(builder.push(ONE), Err(SinkFull.into()));
    builder.clear(BatchOptions::new());
    builder.push(ONE).unwrap();
    assert_eq!(builder.finished_batches(), b"");
    builder.finish().unwrap();
    assert_eq!(builder.finished_batches(), Raw::one().bytes());
}

#[test]
fn a_later_batch_in_the_same_sink_is_compressed_alone() {
    let (options, long) = (BatchOptions::new().codec(Codec::LZ4), ONE.value(&[0; 500]));
    let mut builder = BatchBuilder::new([0; 2000], options);
    for _ in 0..2 {
        builder.push(long).unwrap();
        builder.start_next(options).unwrap();
    }
    assert_eq!(builder.finished_batches(), build(options, &[long]).repeat(2));
}

#[test]
fn a_bad_codec_is_found_early_and_loses_no_records() {
    let plain = BatchOptions::new();
    for options in [plain.codec(Codec::from_id(5)), plain.codec(Codec::GZIP).compression_level(10)]
    {
        let mut builder = BatchBuilder::new(Vec::new(), options);
        builder.push(ONE).unwrap();
        assert_eq!(builder.finish().unwrap_err(), options.checked().unwrap_err());
        builder.set_codec(Codec::NONE).unwrap();
        assert_eq!(builder.finish().unwrap(), Raw::one().bytes());
        assert_eq!(builder.set_codec(Codec::GZIP), Err(Finished.into()));
    }
    assert_eq!(plain.checked(), Ok(plain));
}

#[test]
fn negative_fields_that_harm_a_log_are_refused() {
    for (id, epoch) in [(-2, 0), (i64::MIN, 0), (7, -2)] {
        let options = BatchOptions::new().producer(id, epoch, 0).transactional(true);
        let mut builder = BatchBuilder::new(Vec::new(), options);
        builder.push(ONE).unwrap();
        assert_eq!(builder.finish(), Err(BadProducer.into()));
    }
    let backwards = BatchOptions::new().base_offset(40).last_offset_delta(-1).keep_empty(true);
    let error = BatchBuilder::new(Vec::new(), backwards).finish().unwrap_err();
    assert_matches!(error.kind(), BadOffset { offset: 39, .. });
    assert_eq!(backwards.checked(), Err(error));
}

#[test]
fn every_kernel_gives_the_same_batch() {
    let value = noise(5000);
    let expected = Raw::of(&[record(0, 0, &value)]).bytes();
    for kernel in crc::Kernel::available() {
        assert!(build(BatchOptions::new().kernel(kernel), &[ONE.value(&value)]) == expected);
    }
}

#[test]
fn getters_return_what_was_set() {
    let headers = [Header::new(b"h", b"1")];
    let record = ONE.offset(42).key(b"k").headers(&headers);
    assert_eq!((record.get_offset(), record.get_timestamp()), (Some(42), 1000));
    assert_eq!((record.get_key(), record.get_value()), (Some(&b"k"[..]), Some(&b"one"[..])));
    assert!(record.get_headers().eq(headers));

    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
    assert_eq!((builder.last_offset(), builder.max_timestamp()), (None, NO_TIMESTAMP));
    builder.push(record).unwrap();
    builder.push(ONE.timestamp(5)).unwrap();
    assert_eq!((builder.last_offset(), builder.max_timestamp()), (Some(43), 1000));
    assert!(!builder.is_finished());
}
