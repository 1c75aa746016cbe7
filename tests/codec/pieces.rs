//! Batches that arrive in pieces.

use kafka_records::DecodeErrorKind::*;
use kafka_records::*;
use serde_json::Value;

use crate::support::*;
use crate::wire::{Raw, gzip, message, record};

/// Returns the records of each verified batch, or the error that a batch ended in.
fn decode(bytes: &[u8], piece_size: usize, room: usize) -> Vec<Result<Vec<Value>, DecodeError>> {
    let (mut decoder, mut results) = (PushDecoder::new(vec![0; room]), Vec::new());
    let mut records = None;
    'input: for mut piece in bytes.chunks(piece_size) {
        loop {
            match decoder.feed(&mut piece) {
                Ok(None) => break assert!(piece.is_empty()),
                Ok(Some(Decoded::UnverifiedHeader(_))) => records = Some(Vec::new()),
                Ok(Some(Decoded::UnverifiedRecord(it))) => {
                    records.as_mut().unwrap().push(record_json(it))
                }
                Ok(Some(Decoded::Verified)) => results.push(Ok(records.take().unwrap())),
                Err(error) if error.is_damage() => break 'input,
                Err(error) => results.push(Err(error)),
            }
        }
    }
    results.extend(decoder.finish().err().map(Err));
    results
}

fn three() -> Raw {
    Raw {
        base_offset: 40,
        ..Raw::of(&[0, 1, 2].map(|it| record(it, it, &[7; 70][..it as usize * 35])))
    }
}

#[test]
fn any_pieces_give_kafkas_records_through_a_buffer_of_the_largest() {
    let log = valid("java-v2-none");
    let sizes =
        Batches::new(&log).flatten().flat_map(|it| map_records(&it, |it| it.as_bytes().len()));
    let largest = sizes.flatten().max().unwrap();
    let expected = json_lines(&corpus("valid/java-v2-none/expected.jsonl"));
    for piece_size in [1, 7, 61, 1000, log.len()] {
        let records = decode(&log, piece_size, largest).into_iter().flat_map(Result::unwrap);
        assert!(records.eq(expected.iter().cloned()), "{piece_size}");
    }
    let error = decode(&log, 7, largest - 1).into_iter().find_map(Result::err).unwrap();
    assert_matches!(error.kind(), BufferTooSmall { limit, .. } if limit == largest - 1);
}

#[test]
fn damage_to_any_byte_has_the_same_result_as_for_the_whole_batch() {
    let intact = three().bytes();
    for (position, bit, resealed) in
        (0..intact.len()).flat_map(|it| [(it, 1, true), (it, 0x80, true), (it, 2, false)])
    {
        let mut bytes = intact.clone();
        bytes[position] ^= bit;
        // Resealing an earlier byte could make a valid compressed or legacy batch, which another
        // test covers.
        if resealed && position > 22 {
            crate::wire::reseal(&mut bytes);
        }
        let whole = Batch::parse(&bytes).and_then(|batch| map_records(&batch, record_json));
        for piece_size in [1, 500] {
            assert_eq!(decode(&bytes, piece_size, intact.len())[0], whole, "{position} {bit}");
        }
    }
}

#[test]
fn input_that_ends_within_a_batch_is_an_error() {
    let bytes = three().bytes();
    for size in 1..bytes.len() {
        assert_eq!(decode(&bytes[..size], 5, 100), [Err(fault(&bytes[..size]))]);
    }
    assert_eq!(decode(&[], 1, 0), []);
}

#[test]
fn an_unsupported_batch_is_checked_and_skipped() {
    let compressed = Raw { attributes: 1, body: gzip(&three().body), ..three() }.bytes();
    let batches =
        [compressed, message(0, None, 0, Some(b"old")), three().bytes(), Raw::one().bytes()];
    let results = decode(&batches.concat(), 3, 10);
    let kinds: Vec<_> =
        results.iter().map(|it| it.as_ref().map(Vec::len).map_err(DecodeError::kind)).collect();
    assert_matches!(
        &kinds[..],
        [Err(Compressed { .. }), Err(LegacyFormat), Err(BufferTooSmall { .. }), Ok(1)]
    );
    let error = results[2].as_ref().unwrap_err();
    assert_eq!(
        (error.position() as usize, error.record_index()),
        (batches[..2].concat().len(), Some(1))
    );

    for mut damaged in batches {
        *damaged.last_mut().unwrap() ^= 1;
        assert_eq!(decode(&damaged, 3, 10), [Err(fault(&damaged))]);
    }
}

#[test]
fn after_damage_nothing_more_is_read() {
    let mut bytes = Raw::one().bytes().repeat(2);
    bytes[68] ^= 1;
    let (mut decoder, mut input) = (PushDecoder::new([0; 10]), &bytes[..]);
    assert_matches!(decoder.feed(&mut input), Ok(Some(Decoded::UnverifiedHeader(it))) if it.size() == 71);
    assert_matches!(decoder.feed(&mut input), Ok(Some(Decoded::UnverifiedRecord(_))));
    for _ in 0..2 {
        assert_eq!(decoder.feed(&mut input), Err(fault(&bytes)));
    }
    assert_eq!(input.len(), 71);
}
