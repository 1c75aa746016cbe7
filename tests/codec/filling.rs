//! Limits on the compressed size: filling a batch, and splitting one.

use kafka_records::EncodeErrorKind::*;
use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, record};

/// JSON events of 50 to about 600 bytes.
fn events(count: usize) -> Vec<Vec<u8>> {
    let event = |random: &[u8]| {
        let item = |n: &u8| format!(r#"{{"sku":"A-{}","quantity":{}}}"#, u32::from(*n) * 37, n % 5);
        let items: Vec<_> = random[4..][..usize::from(random[0] % 20)].iter().map(item).collect();
        let id = u32::from_le_bytes(random[..4].try_into().unwrap());
        format!(r#"{{"order":"{id:08x}","state":"paid","items":[{}]}}"#, items.join(",")).into()
    };
    noise(count * 24).chunks(24).map(event).collect()
}

fn records(values: &[Vec<u8>]) -> impl Iterator<Item = NewRecord<'_>> + Clone {
    values.iter().map(|value| NewRecord::new(1000).value(value))
}

fn fill_all(values: &[Vec<u8>], options: BatchOptions) -> Vec<Vec<u8>> {
    let (mut builder, mut compressor) = (BatchBuilder::new(Vec::new(), options), Compressor::new());
    let (mut waiting, mut batches) = (values, Vec::new());
    while !waiting.is_empty() {
        let taken = builder.fill(records(waiting), &mut compressor).unwrap();
        assert!(taken > 0 && builder.is_finished());
        waiting = &waiting[taken..];
        batches.push(builder.finish().unwrap().to_vec());
        builder.reset(options);
    }
    let found = batches.iter().flat_map(|batch| read(batch, |it| it.value().unwrap().to_vec()));
    assert!(found.eq(values.iter().cloned()));
    batches
}

fn assert_nearly_full(sizes: &[usize], limit: usize) {
    let (last, full) = sizes.split_last().unwrap();
    let nearly_full = limit * 9 / 10..=limit;
    assert!(!full.is_empty() && *last <= limit, "{sizes:?}");
    assert!(full.iter().all(|size| nearly_full.contains(size)), "{sizes:?} of {limit}");
}

fn split(bytes: &[u8], max_size: usize) -> Result<Vec<u8>, RewriteError> {
    let (decompressor, compressor) = (&mut Decompressor::new(), &mut Compressor::new());
    let mut output = b"before".to_vec();
    let size = Batch::parse(bytes).unwrap().split(&mut output, max_size, decompressor, compressor);
    assert_eq!(output.len(), 6 + size.unwrap_or(0));
    size.map(|_| output.split_off(6))
}

#[test]
fn json_events_fill_nine_tenths_of_the_limit_and_never_pass_it() {
    let values = events(1200);
    for codec in CODECS {
        for limit in [8 << 10, 20_000] {
            let batches =
                fill_all(&values, BatchOptions::new().codec(codec).max_compressed_size(limit));
            assert_nearly_full(&batches.iter().map(Vec::len).collect::<Vec<_>>(), limit);
            assert_eq!(Batch::parse(&batches[0]).unwrap().codec(), codec);
        }
    }
}

#[test]
fn the_limit_is_kept_when_the_ratio_varies() {
    let random = noise(200 * 100);
    let mut values = vec![vec![0; 300]; 600];
    values.splice(400..400, random.chunks(100).map(Vec::from));
    for codec in CODECS {
        let batches = fill_all(&values, BatchOptions::new().codec(codec).max_compressed_size(4000));
        assert_nearly_full(&batches.iter().map(Vec::len).collect::<Vec<_>>(), 4000);
    }
}

#[test]
fn the_other_limits_still_count_the_plain_size() {
    let options = BatchOptions::new().codec(Codec::LZ4).max_compressed_size(1000);
    let (values, compressor) = (vec![vec![0; 50]; 100], &mut Compressor::new());
    let plain_size = |count| 61 + 57 * count;
    let mut builder = BatchBuilder::new(Vec::new(), options.max_size(plain_size(30)));
    assert_eq!(builder.fill(records(&values), compressor), Ok(30));
    let mut builder = BatchBuilder::new([0; 61 + 57 * 20], options);
    assert_eq!(builder.fill(records(&values), compressor), Ok(20));

    let mut builder = BatchBuilder::new(Vec::new(), options);
    let pushed = records(&values).take_while(|&record| builder.push(record).is_ok()).count();
    assert!((plain_size(pushed)..plain_size(pushed + 1)).contains(&1000));
    assert_eq!(builder.fill(records(&values[pushed..]), compressor), Ok(100 - pushed));
}

#[test]
fn a_fill_that_fails_changes_nothing() {
    let options = BatchOptions::new().codec(Codec::GZIP).max_compressed_size(500);
    let (mut builder, compressor) =
        (BatchBuilder::new(Vec::new(), options), &mut Compressor::new());
    let large = [noise(600)];
    let error = builder.fill(records(&large), compressor).unwrap_err();
    assert_matches!(error.kind(), RecordTooLarge { needed: 670, limit: 500, .. });

    let one = NewRecord::new(1000).value(b"one");
    builder.push(one).unwrap();
    let error = builder.fill([one, one.offset(1)], compressor).unwrap_err();
    assert_matches!(error.kind(), BadOffset { offset: 1, .. });
    assert_eq!(builder.options(), options);
    assert_eq!(builder.fill(records(&large), compressor), Ok(0));
    assert_eq!(builder.finish().unwrap(), build(options, &[one]));
    assert_eq!(builder.fill([one], compressor), Err(Finished.into()));
}

#[test]
fn a_refused_record_ends_the_batch_and_fails_the_next() {
    let (options, compressor) = (BatchOptions::new().codec(Codec::LZ4), &mut Compressor::new());
    let records = [5, 6, -2, 7].map(NewRecord::new);
    assert_eq!(BatchBuilder::new(Vec::new(), options).fill(records, compressor), Ok(2));
    let error = BatchBuilder::new(Vec::new(), options).fill(records[2..].to_vec(), compressor);
    assert_matches!(error.unwrap_err().kind(), BadTimestamp { timestamp: -2, .. });
}

#[test]
fn a_slice_needs_room_only_for_the_compressed_parts() {
    let values = events(200);
    let whole = build(BatchOptions::new().codec(Codec::LZ4), &records(&values).collect::<Vec<_>>());
    let expected = split(&whole, 4000).unwrap();
    let (mut exact, batch) = (vec![0; expected.len()], Batch::parse(&whole).unwrap());
    let size = batch.split(&mut exact[..], 4000, &mut Decompressor::new(), &mut Compressor::new());
    assert!(size == Ok(expected.len()) && exact == expected);
}

#[test]
fn the_parts_of_a_split_batch_share_out_its_offsets_and_sequences() {
    let part = |base_offset, last_offset_delta, sequence, deltas: &[i64]| Raw {
        base_offset,
        last_offset_delta,
        leader_epoch: 2,
        attributes: 0x10,
        producer: (7, 1, sequence),
        ..Raw::of(&deltas.iter().map(|&delta| record(delta, 0, b"v")).collect::<Vec<_>>())
    };
    let whole = part(40, 19, i32::MAX - 4, &[1, 3, 7, 8, 12]).bytes();
    let parts =
        [part(40, 3, i32::MAX - 4, &[1, 3]), part(44, 4, i32::MAX, &[3, 4]), part(49, 10, 4, &[3])];
    assert_eq!(split(&whole, 61 + 2 * 8), Ok(parts.map(|part| part.bytes()).concat()));
    assert_eq!(split(&whole, whole.len()).as_ref(), Ok(&whole));
}

#[test]
fn splitting_keeps_the_records_of_every_kind_of_batch() {
    for case in ["mixed-magic", "timestamps", "transactions", "compacted"] {
        let (mut parts, mut count) = (Vec::new(), 0);
        for batch in Batches::new(&valid(case)).map(Result::unwrap) {
            let largest = map_records(&batch, |it| it.as_bytes().len()).unwrap().into_iter().max();
            let limit = 80 + largest.unwrap_or(0);
            let bytes = split(batch.as_bytes(), limit).unwrap();
            assert!(Batches::new(&bytes).all(|it| it.unwrap().size() <= limit));
            assert_eq!(
                Batches::new(&bytes).flatten().last().unwrap().last_offset(),
                batch.last_offset()
            );
            parts.extend(bytes);
            count += 1;
        }
        assert!(Batches::new(&parts).count() > count, "{case}");
        let expected = json_lines(&corpus("valid").join(case).join("expected.jsonl"));
        assert!(data_records(&parts).0 == expected, "{case}");
    }
}

#[test]
fn a_record_that_fits_no_part_leaves_the_sink_unchanged() {
    let bytes = Raw::of(&[record(0, 0, b"a"), record(1, 0, b"b"), record(2, 0, &[0; 50])]).bytes();
    assert_matches!(split(&bytes, 70), Err(RewriteError::Encode(error))
        if matches!(error.kind(), RecordTooLarge { needed: 118, limit: 70, .. }));
}

#[test]
fn a_rewrite_under_a_limit_gives_batches_that_a_producer_can_send() {
    let values = events(1200);
    let source = build(BatchOptions::new().base_offset(40), &records(&values).collect::<Vec<_>>());
    let source = Batch::parse(&source).unwrap();
    let (decompressor, compressor) = (&mut Decompressor::new(), &mut Compressor::new());
    for codec in CODECS {
        let options = BatchOptions::resending(&source).producer(8, 0, 5).codec(codec);
        let (mut output, mut asked) = (Vec::new(), 0);
        let keep = |_: &Record<'_>| {
            asked += 1;
            asked % 4 != 0
        };
        let options = options.max_compressed_size(10_000);
        source.rewrite_data(&mut output, options, decompressor, compressor, keep).unwrap();
        assert_eq!(asked, values.len());

        let parts: Vec<_> = Batches::new(&output).map(Result::unwrap).collect();
        assert_nearly_full(&parts.iter().map(Batch::size).collect::<Vec<_>>(), 10_000);
        let rules = ProduceRules::new();
        assert!(parts.iter().all(|part| part.validate_produce(&rules, decompressor).is_ok()));
        let seen = |it: Record<'_>| (it.sequence(), it.value().unwrap().to_vec());
        let kept = values.chunks(4).flat_map(|four| four[..3].to_vec());
        assert!(parts.iter().flat_map(|it| map_records(it, seen).unwrap()).eq((5..).zip(kept)));
    }
}
