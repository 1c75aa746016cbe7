//! The examples do what they say.

#![allow(dead_code, reason = "a `main` that only reads standard input is not called")]

use base64::prelude::*;
use kafka_records::*;
use serde_json::json;

use crate::support::*;
use crate::wire::Raw;

#[path = "../../examples/accumulator.rs"]
mod accumulator;
#[cfg(feature = "bytes")]
#[path = "../../examples/consumer.rs"]
mod consumer;
#[path = "../../examples/leader.rs"]
mod leader;
#[cfg(all(feature = "bytes", feature = "zstd"))]
#[path = "../../examples/mirror.rs"]
mod mirror;
#[path = "../../examples/proxy.rs"]
mod proxy;

#[test]
fn the_proxy_drops_tombstones_and_keeps_every_boundary() {
    let fetched = valid("compacted");
    let mut expected = json_lines(&corpus("valid/compacted/expected.jsonl"));
    expected.retain(|record| !record["value"].is_null());
    let via = json!({"key": "via", "value": BASE64_STANDARD.encode("proxy")});
    expected.iter_mut().for_each(|it| it["headers"].as_array_mut().unwrap().push(via.clone()));

    let rewritten = proxy::rewrite(&fetched).unwrap();
    assert_eq!(data_records(&rewritten).0, expected);
    let outline =
        |it: Batch<'_>| (it.base_offset(), it.next_offset(), it.producer_id(), it.is_control());
    assert!(
        Batches::new(&rewritten)
            .flatten()
            .map(outline)
            .eq(Batches::new(&fetched).flatten().map(outline))
    );
}

#[test]
#[cfg(feature = "bytes")]
fn the_consumer_sees_what_javas_sees_through_fetches_that_are_cut_short() {
    let partition = corpus("partitions/orders-0");
    let log = bytes::Bytes::from(log_bytes(&partition));
    let is_index = |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "txnindex");
    let index: Vec<_> = entries(&partition)
        .into_iter()
        .filter(is_index)
        .flat_map(|it| std::fs::read(it).unwrap())
        .collect();
    let field = |entry: &[u8], at: usize| i64::from_be_bytes(entry[at..at + 8].try_into().unwrap());

    let mut consumer = consumer::Consumer { position: 1, decompressor: Decompressor::new() };
    let mut seen = Vec::new();
    const LAST_STABLE_OFFSET: i64 = 546;
    while consumer.position < LAST_STABLE_OFFSET {
        let find =
            |offset| Batches::new(&log).flatten().find(|it| it.last_offset() >= offset).unwrap();
        let [start, end] =
            [consumer.position, LAST_STABLE_OFFSET].map(|it| find(it).position() as usize);
        let aborted: Vec<_> = (index.chunks(34).filter(|it| field(it, 18) >= consumer.position))
            .map(|entry| AbortedTransaction::new(field(entry, 2), field(entry, 10)))
            .collect();
        let messages =
            consumer.receive(&log.slice(start..end.min(start + 3000)), &aborted).unwrap();
        seen.extend(
            messages
                .into_iter()
                .map(|it| json!([it.offset, it.value.map(|v| BASE64_STANDARD.encode(v))])),
        );
    }
    let expected = json_lines(&corpus("partitions/orders-0.committed.jsonl"));
    let expected =
        expected.iter().filter(|it| it["offset"] != 0).map(|it| json!([it["offset"], it["value"]]));
    assert_eq!(seen, expected.collect::<Vec<_>>());
}

#[test]
#[cfg(all(feature = "bytes", feature = "zstd"))]
fn the_mirror_hides_its_secret_in_values_and_not_in_deltas_with_the_same_bytes() {
    let records = [crate::wire::record(0, 0, b"a42"), crate::wire::record(25, 26, b"b")];
    assert_eq!(records[1][2..4], *b"42");
    let fetched = Raw { last_offset_delta: 25, ..Raw::of(&records) }.bytes();
    let (mut mirror, mut sent) =
        (mirror::Mirror::new((7, 0), 1000, Some(b"42".into())), Vec::new());
    let batches = mirror.receive(&fetched.into(), &[]).unwrap();
    let mut send = async |batch: &[u8]| std::io::Write::write_all(&mut sent, batch);
    mirror::run(mirror.forward(batches, &mut send)).unwrap();
    let seen = read(&sent, |it| (it.sequence(), it.timestamp(), it.value().unwrap().to_vec()));
    assert_eq!(seen, [(0, 1000, b"a**".into()), (1, 1026, b"b".into())]);
}

#[test]
fn the_accumulator_sends_every_record_once_in_sequence() {
    let (mut accumulator, mut sent) = (accumulator::Accumulator::new(7), Vec::new());
    for timestamp in 0..50 {
        let record = NewRecord::new(timestamp).value(b"0123456789");
        accumulator.add(record, |batch| sent.push(batch.to_vec())).unwrap();
    }
    assert!(accumulator.add(NewRecord::new(0).value(&[0; 200]), |_| panic!("sent")).is_err());
    accumulator.flush(|batch| sent.push(batch.to_vec())).unwrap();

    assert_eq!(sent.len(), 5);
    let records = sent.iter().flat_map(|batch| read(batch, |it| (it.timestamp(), it.sequence())));
    assert!(records.eq((0..50).map(|n| (n, n as i32))));
}

#[test]
fn the_leader_stores_valid_batches_and_answers_the_rest_with_a_code() {
    let mut leader = leader::Leader { epoch: 3, next_offset: 40, ..Default::default() };
    let produced = Raw { max_timestamp: -1, ..Raw::one() }.bytes();
    assert_eq!(leader.append(&mut produced.repeat(2)), Err(ErrorCode::INVALID_RECORD));
    assert_eq!(leader.append(&mut [1; 99]), Err(ErrorCode::INVALID_RECORD));
    assert_eq!(leader.append(&mut produced.clone()), Ok(40));
    assert_eq!(leader.append(&mut produced.clone()), Ok(41));
    let stored = |base_offset| Raw { base_offset, leader_epoch: 3, ..Raw::one() }.bytes();
    assert_eq!(leader.log, [stored(40), stored(41)].concat());
}
