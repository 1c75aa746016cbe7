use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, gzip, message, record};

fn rewrite(
    bytes: &[u8],
    change: impl Fn(BatchOptions) -> BatchOptions,
    keep: impl FnMut(&Record<'_>) -> bool,
) -> Result<Vec<u8>, RewriteError> {
    let (batch, mut output) = (Batch::parse(bytes).unwrap(), b"before".to_vec());
    let options = change(BatchOptions::like(&batch));
    let result =
        batch.rewrite(&mut output, options, &mut Decompressor::new(), &mut Compressor::new(), keep);
    assert_eq!(output.len(), 6 + result.unwrap_or(0));
    result.map(|_| output.strip_prefix(b"before").unwrap().to_vec())
}

fn three() -> Raw {
    let records = Raw::of(&[0, 1, 2].map(|delta| record(delta, delta * 10, b"v")));
    let (attributes, producer) = (0x10, (7, 1, 30));
    Raw { base_offset: 40, leader_epoch: 2, attributes, producer, max_timestamp: 1020, ..records }
}

#[test]
fn a_filtered_batch_keeps_its_boundaries_and_producer() {
    let middle = Raw { count: 1, body: record(1, 0, b"v"), base_timestamp: 1010, ..three() };
    let filtered = rewrite(&three().bytes(), |it| it, |it| it.offset() == 41);
    assert_eq!(filtered, Ok(Raw { max_timestamp: 1010, ..middle }.bytes()));
}

#[test]
fn a_batch_that_loses_all_is_dropped_or_kept_empty() {
    let empty = Raw { count: 0, body: vec![], base_timestamp: -1, ..three() }.bytes();
    for bytes in [three().bytes(), empty.clone()] {
        assert_eq!(rewrite(&bytes, |it| it, |_| false), Ok(vec![]));
        assert_eq!(rewrite(&bytes, |it| it.keep_empty(true), |_| false).as_ref(), Ok(&empty));
    }
}

#[test]
fn a_batch_that_loses_nothing_is_copied_even_if_it_could_not_be_built() {
    let odd =
        Raw { attributes: 0x8000, ..Raw::of(&[record(1, -5000, b""), record(0, 0, b"")]) }.bytes();
    assert_eq!(rewrite(&odd, |it| it.keep_empty(true).max_size(76), |_| true).as_ref(), Ok(&odd));

    let refusal = |result| match result {
        Err(RewriteError::Encode(error)) => error.kind(),
        other => panic!("{other:?}"),
    };
    let too_large = refusal(rewrite(&odd, |it| it.max_size(74), |_| true));
    assert_matches!(too_large, EncodeErrorKind::RecordTooLarge { needed: 76, limit: 74, .. });
    let bad_time = refusal(rewrite(&odd, |it| it.codec(Codec::LZ4), |_| true));
    assert_matches!(bad_time, EncodeErrorKind::BadTimestamp { timestamp: -4000, .. });
}

#[test]
fn damage_leaves_the_sink_as_it_was() {
    let bytes = Raw { count: 4, ..three() }.bytes();
    assert_eq!(rewrite(&bytes, |it| it, |_| true), Err(RewriteError::Decode(fault(&bytes))));
}

#[test]
fn a_wrapper_becomes_a_batch_that_starts_at_its_first_kept_record() {
    let inner = [0, 1, 5].map(|offset| message(offset, Some(1000), 0, Some(b"one"))).concat();
    let wrapper = message(45, Some(1000), 1, Some(&gzip(&inner)));
    let converted = rewrite(&wrapper, |it| it.codec(Codec::NONE), |it| it.offset() == 41);
    assert_eq!(converted, Ok(Raw { base_offset: 41, ..Raw::one() }.bytes()));

    let emptied = rewrite(&wrapper, |it| it.keep_empty(true), |_| false).unwrap();
    assert_eq!(Batch::parse(&emptied).unwrap().next_offset(), 46);
}

#[test]
fn records_of_every_magic_survive_every_codec() {
    for case in ["mixed-magic", "python-v0-v1", "timestamps", "transactions", "compacted"] {
        let expected = json_lines(&corpus("valid").join(case).join("expected.jsonl"));
        for codec in CODECS {
            let convert = |batch: Result<Batch<'_>, _>| {
                rewrite(batch.unwrap().as_bytes(), |it| it.codec(codec), |_| true).unwrap()
            };
            let bytes: Vec<_> = Batches::new(&valid(case)).flat_map(convert).collect();
            assert!(
                Batches::new(&bytes).flatten().all(|it| (it.magic(), it.codec()) == (2, codec))
            );
            assert!(data_records(&bytes).0 == expected, "{case} {codec}");
        }
    }
}
