//! Copies with records dropped, the tail cut or another codec. Each must contain what Kafka read
//! from the original, minus the records to remove.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, Engine};
use kafka_records::index::ProducerSnapshot;
use kafka_records::log::{FaultKind, Partition, RewriteEvent, RewriteSummary, Rewriter};
use kafka_records::{Batch, BatchBuilder, BatchOptions, Batches, Codec, Marker, NewRecord};
use serde_json::Value;

use crate::support::{
    ALL, COMMITTED, PARTITIONS, Scratch, alarms, batch, build, contents, copy_dir, corpus, edit,
    entries, expected, files, json_lines, marker, name_of, offset_of, partition, producers,
    records, time_of, transactional,
};

const CODECS: [Codec; 5] = [Codec::NONE, Codec::GZIP, Codec::SNAPPY, Codec::LZ4, Codec::ZSTD];

/// Rewrites a partition and verifies the copy. Also returns the offsets reported as dropped.
#[track_caller]
fn rewrite(
    dir: &Path,
    ask: impl FnOnce(Rewriter) -> Rewriter,
) -> (Scratch, RewriteSummary, Vec<i64>) {
    let (copy, mut dropped) = (Scratch::new(), Vec::new());
    let rewritten = ask(Partition::open(dir).unwrap().rewriter(ALL)).run(&copy.dir, |event| {
        if let RewriteEvent::Dropped { offset, .. } = event {
            dropped.push(offset);
        }
    });
    let rewritten = rewritten.unwrap();
    assert_eq!(alarms(&copy.dir), []);
    let verified = copy.open().verify(ALL, drop);
    let amounts =
        |it: &kafka_records::log::Summary| (it.segments(), it.batches(), it.records(), it.size());
    assert_eq!(amounts(&rewritten.kept), amounts(&verified));
    assert_eq!(rewritten.end_offset, copy.open().end_offset().unwrap());
    (copy, rewritten, dropped)
}

fn joined(dir: &Path, extension: &str) -> Vec<u8> {
    files(dir, extension).iter().flat_map(|path| fs::read(path).unwrap()).collect()
}

fn batches_in(bytes: &[u8]) -> Vec<Batch<'_>> {
    Batches::new(bytes).map_while(Result::ok).collect()
}

/// The first offset, the last, and the number of records.
fn outline(dir: &Path) -> Vec<(i64, i64, i32)> {
    let outline =
        |it: &Batch<'_>| (it.base_offset().unwrap(), it.last_offset(), it.record_count().unwrap());
    batches_in(&joined(dir, "log")).iter().map(outline).collect()
}

fn only(records: Vec<Value>, is_kept: impl Fn(i64) -> bool) -> Vec<Value> {
    records.into_iter().filter(|record| is_kept(offset_of(record))).collect()
}

fn broker(name: &str) -> PathBuf {
    corpus("../broker/logs").join(name)
}

/// The producer, its last sequence number, and where its open transaction began.
fn last_snapshot(dir: &Path) -> Vec<(i64, i32, Option<i64>)> {
    let bytes = fs::read(files(dir, "snapshot").last().unwrap()).unwrap();
    let snapshot = ProducerSnapshot::parse(bytes).unwrap();
    let entries = snapshot.entries();
    let mut found: Vec<_> = entries
        .map(|it| (it.producer_id(), it.last_sequence(), it.transaction_first_offset()))
        .collect();
    found.sort();
    found
}

#[test]
fn dropping_records_changes_nothing_else() {
    for name in PARTITIONS {
        let (dir, all) = (partition(name), expected(name, "expected"));
        let key = all.iter().rev().find_map(|record| record["key"].as_str()).unwrap();
        // All of the second segment goes, and with it whole batches and transactions.
        let second = Partition::open(&dir).unwrap().segments()[1].base_offset().unwrap();
        let range = second - 9..=second + 230;
        let is_dropped = |it: &&Value| it["key"] == key || range.contains(&offset_of(it));
        let gone: Vec<_> = all.iter().filter(is_dropped).map(offset_of).collect();
        let (copy, rewritten, dropped) = rewrite(&dir, |it| {
            it.drop_key(BASE64_STANDARD.decode(key).unwrap()).drop_offsets(range.clone())
        });

        assert_eq!((&dropped, rewritten.dropped_records), (&gone, gone.len() as u64));
        for (view, options) in [("expected", ALL), ("committed", COMMITTED)] {
            let wanted = only(expected(name, view), |offset| !gone.contains(&offset));
            assert_eq!(records(&copy.dir, options), wanted, "{name}, {view}");
        }
        assert_eq!(rewritten.end_offset, Partition::open(&dir).unwrap().end_offset().unwrap());
        // The compacted partition's index also lists aborts whose batches the cleaner has removed.
        if name != "inventory-1" {
            assert_eq!(joined(&copy.dir, "txnindex"), joined(&dir, "txnindex"), "{name}");
        }
        let snapshots = files(&dir, "snapshot");
        assert!(!snapshots.is_empty(), "{name}");
        for snapshot in snapshots {
            assert_eq!(producers(&copy.dir.join(name_of(&snapshot))), producers(&snapshot));
        }
        for file in ["leader-epoch-checkpoint", "partition.metadata"] {
            assert_eq!(fs::read(copy.dir.join(file)).unwrap(), fs::read(dir.join(file)).unwrap());
        }
        let bytes = joined(&copy.dir, "log");
        let copied: Vec<_> = batches_in(&bytes).iter().map(Batch::as_bytes).collect();
        for file in files(&dir, "log") {
            for batch in batches_in(&fs::read(file).unwrap()) {
                let offsets = batch.base_offset().unwrap()..=batch.last_offset();
                let is_touched = gone.iter().any(|offset| offsets.contains(offset));
                assert_eq!(copied.contains(&batch.as_bytes()), !is_touched, "{name}, {offsets:?}");
            }
        }
    }
}

#[test]
fn a_copy_with_nothing_to_change_has_the_brokers_own_files() {
    for name in ["events-0", "events-2", "orders-0", "inventory-0", "trimmed-0"] {
        let (copy, rewritten, _) = rewrite(&broker(name), |it| {
            it.drop_key("nobody")
                .drop_offsets(9000..=9005)
                .drop_offsets(9003..=9009)
                .cut_after(8000)
        });
        assert_eq!(rewritten.unmatched_keys, [b"nobody"]);
        assert_eq!(rewritten.unmatched_offsets, [9000..=9009]);
        assert_eq!(rewritten.changed_batches + rewritten.cut_records, 0);
        let copied = contents(&copy.dir);
        for (file, bytes) in contents(&broker(name)) {
            // The cleaner indexes several batches at once.
            let is_index = file.ends_with(".index") || file.ends_with(".timeindex");
            assert!(is_index || copied[&file] == bytes, "{name}/{file}");
        }
    }
}

#[test]
fn a_cut_anywhere_leaves_every_transaction_as_it_ended() {
    let dir = partition("orders-0");
    let (all, committed) = (expected("orders-0", "expected"), expected("orders-0", "committed"));
    let epochs = Partition::open(&dir).unwrap().leader_epochs().unwrap().unwrap();
    let mut markers = 0;
    for last in (0..556).step_by(17).chain([207, 208, 546, 555]) {
        let (copy, rewritten, _) = rewrite(&dir, |it| it.cut_after(last));
        let kept = only(all.clone(), |offset| offset <= last);
        assert_eq!(rewritten.cut_records as usize, all.len() - kept.len());
        assert_eq!(records(&copy.dir, ALL), kept);
        assert_eq!(records(&copy.dir, COMMITTED), only(committed.clone(), |it| it <= last));

        let open = copy.open().open_transactions(ALL).unwrap();
        let open: Vec<_> = open.iter().map(|it| it.first_offset()).collect();
        assert_eq!(open, Vec::from_iter((last >= 546).then_some(546)), "cut at {last}");
        let end = rewritten.end_offset;
        assert_eq!(end == last + 1, rewritten.markers_after_cut == 0);
        assert_eq!(files(&copy.dir, "snapshot").pop(), Some(copy.file(end, "snapshot")));
        let listed = copy.open().leader_epochs().unwrap().unwrap();
        assert!(listed.iter().eq(epochs.iter().filter(|&(_, start)| start < end)));
        markers += rewritten.markers_after_cut;
    }
    assert!(markers > 0);
}

fn idempotent(producer: i64, sequence: i32, offset: i64) -> Vec<u8> {
    build(BatchOptions::new().producer(producer, 0, sequence), offset, &[b"a", b"b", b"c"])
}

#[test]
fn a_cut_through_a_batch_ends_its_offsets_and_sequences_there() {
    let original = Scratch::with_segments(&[(0, &[idempotent(7, 40, 0), idempotent(7, 43, 3)])]);
    let (copy, ..) = rewrite(&original.dir, |it| it.cut_after(3));
    assert_eq!(outline(&copy.dir), [(0, 2, 3), (3, 3, 1)]);
    assert_eq!(last_snapshot(&copy.dir), [(7, 43, None)]);
}

#[test]
fn a_cut_in_a_gap_reuses_no_offset() {
    let options = BatchOptions::new().partition_leader_epoch(2);
    let batches = [build(options, 0, &[b"a"]), build(options, 9, &[b"b"])];
    let (copy, ..) = rewrite(&Scratch::with_segments(&[(0, &batches)]).dir, |it| it.cut_after(5));
    assert_eq!(outline(&copy.dir), [(0, 0, 1), (5, 5, 0)]);
}

/// `Cleaner.cleanInto` retains a producer's last batch of data and the last batch that it cleans.
#[test]
fn an_emptied_batch_stays_where_the_cleaner_would_keep_it() {
    let original = Scratch::with_segments(&[
        (0, &[idempotent(7, 0, 0), batch(3..5)]),
        (5, &[idempotent(7, 3, 5), transactional(8, 8), transactional(8, 9)]),
        (10, &[batch(10..12)]),
        (12, &[marker(8, 12, Marker::abort(0)), batch(13..15), batch(15..17)]),
    ]);
    let (copy, rewritten, dropped) = rewrite(&original.dir, |it| it.drop_offsets(0..=99));
    assert_eq!(outline(&copy.dir), [(5, 7, 0), (9, 9, 0), (12, 12, 1), (15, 16, 0)]);
    assert_eq!((dropped.len(), rewritten.emptied_batches), (16, 3));
    assert_eq!(last_snapshot(&copy.dir), [(7, 5, None), (8, 0, None)]);
    // The log starts where it did, and no empty segment stops a broker's seek by time.
    assert_eq!(files(&copy.dir, "log"), [0, 10].map(|base| copy.file(base, "log")));

    let (_, rewritten, _) = rewrite(&original.dir, |it| it.drop_offsets(12..=12));
    assert_eq!(rewritten.unmatched_offsets, [12..=12]);
}

#[test]
fn producers_and_aborts_of_deleted_segments_survive() {
    let whole = Scratch::with_segments(&[
        (0, &[idempotent(7, 40, 0), transactional(8, 3)]),
        (4, &[batch(4..6), batch(6..8), marker(8, 8, Marker::abort(0)), batch(9..11)]),
    ]);
    let (original, ..) = rewrite(&whole.dir, |it| it);
    for extension in ["log", "index", "timeindex"] {
        fs::remove_file(original.file(0, extension)).unwrap();
    }
    for has_early_snapshot in [true, false] {
        if !has_early_snapshot {
            fs::remove_file(original.file(4, "snapshot")).unwrap();
        }
        for last in [6, 99] {
            let (copy, ..) = rewrite(&original.dir, |it| it.drop_offsets(4..=5).cut_after(last));
            assert_eq!(last_snapshot(&copy.dir), [(7, 42, None), (8, 0, None)]);
            assert_eq!(joined(&copy.dir, "txnindex"), joined(&original.dir, "txnindex"));
        }
    }
}

#[test]
fn every_writers_batches_take_drops_and_every_codec_in_their_own_magic() {
    for (index, case) in entries(&corpus("valid")).iter().enumerate() {
        let all = json_lines(&case.join("expected.jsonl"));
        let gone: Vec<_> = all.iter().map(offset_of).step_by(3).collect();
        let bytes = joined(case, "log");
        let magic_at = |offset| {
            batches_in(&bytes).iter().find(|it| it.last_offset() >= offset).unwrap().magic()
        };
        // The old formats have a writer of their own, so they get every codec.
        let has_legacy = batches_in(&bytes).iter().any(|it| it.magic() < 2);
        let codecs = CODECS.into_iter().filter(|&it| has_legacy || it == CODECS[index % 5]);
        for codec in codecs.map(Some).chain([None]) {
            let (copy, rewritten, dropped) = rewrite(&files(case, "log")[0], |it| {
                let it = gone.iter().fold(it, |it, &offset| it.drop_offsets(offset..=offset));
                codec.into_iter().fold(it, Rewriter::codec)
            });
            assert_eq!(dropped, gone);
            let wanted = only(all.clone(), |offset| gone.binary_search(&offset).is_err());
            assert_eq!(records(&copy.dir, ALL), wanted, "{case:?}, {codec:?}");
            assert_eq!(rewritten.end_offset, batches_in(&bytes).last().unwrap().next_offset());

            let is_upgraded = codec == Some(Codec::ZSTD);
            assert_eq!(rewritten.upgraded_batches > 0, is_upgraded && has_legacy);
            let copied = joined(&copy.dir, "log");
            for batch in batches_in(&copied).iter().filter(|it| it.record_count() != Some(0)) {
                assert!(batch.is_control() || codec.is_none_or(|it| it == batch.codec()));
                if has_legacy {
                    let magic = if is_upgraded { 2 } else { magic_at(batch.last_offset()) };
                    assert_eq!(batch.magic(), magic);
                }
            }
        }
    }
}

#[test]
fn lz4_under_magic_0_has_the_header_that_kafka_gave_it() {
    let header = |bytes: &[u8]| {
        let start = bytes.windows(4).position(|it| it == [0x04, 0x22, 0x4d, 0x18]).unwrap();
        bytes[start..][..7].to_vec()
    };
    let case = corpus("valid/java-v0");
    let (copy, ..) = rewrite(&files(&case, "log")[0], |it| it.codec(Codec::LZ4).cut_after(0));
    assert_eq!(header(&joined(&copy.dir, "log")), header(&joined(&case, "log")));
}

#[test]
fn no_byte_of_a_dropped_record_is_in_any_file() {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().producer(7, 0, 0));
    let headers = [kafka_records::Header::new(b"private header", b"private too")];
    builder
        .push(NewRecord::new(5).key(b"private key").value(b"private").headers(&headers))
        .unwrap();
    builder.push(NewRecord::new(6).key(b"public")).unwrap();
    builder.push(NewRecord::new(7).key(b"private key")).unwrap();
    let bytes = builder.finish().unwrap().to_vec();
    let original = Scratch::with_segments(&[(3, &[batch(3..5)])]);
    for extension in ["log.swap", "log.deleted", "log", "log.bak"] {
        fs::write(original.file(0, extension), &bytes).unwrap();
    }

    let (copy, mut notes) = (Scratch::new(), 0);
    let count = |event| notes += usize::from(matches!(event, RewriteEvent::Note(_)));
    original.open().rewriter(ALL).drop_key("private key").run(&copy.dir, count).unwrap();
    assert_eq!(outline(&copy.dir), [(0, 2, 1), (3, 4, 2)]);
    assert_eq!(entries(copy.root.path()), std::slice::from_ref(&copy.dir));
    for (name, bytes) in contents(&copy.dir) {
        assert!(!bytes.windows(7).any(|window| window == b"private"), "{name}");
    }
    assert!(notes > 0, "the leftovers are named");
}

#[test]
fn a_batch_keeps_its_codec_where_the_new_one_would_make_it_too_large() {
    let gzip = BatchOptions::new().codec(Codec::GZIP);
    let large = vec![0; 600_000];
    let batches = [build(gzip, 0, &[&large, &large, b"gone"]), build(gzip, 3, &[&large])];
    let original = Scratch::with_segments(&[(0, &batches)]);
    for (limit, oversized, codecs) in [
        (Rewriter::DEFAULT_MAX_MESSAGE_SIZE, 1, [Codec::GZIP, Codec::NONE]),
        (2 << 20, 0, [Codec::NONE, Codec::NONE]),
    ] {
        let (copy, rewritten, _) = rewrite(&original.dir, |it| {
            it.codec(Codec::NONE).max_message_size(limit).drop_offsets(2..=2)
        });
        let bytes = joined(&copy.dir, "log");
        assert_eq!(Vec::from_iter(batches_in(&bytes).iter().map(Batch::codec)), codecs);
        assert_eq!((rewritten.oversized_batches, rewritten.kept.records()), (oversized, 3));
    }
}

#[test]
fn a_timestamp_that_only_other_clients_send_is_kept() {
    let mut bytes = batch(0..2);
    bytes[27..35].copy_from_slice(&(-50_i64).to_be_bytes());
    Batch::reseal(&mut bytes).unwrap();
    let original = Scratch::with_segments(&[(0, &[bytes])]);
    let (copy, ..) = rewrite(&original.dir, |it| it.drop_offsets(0..=0));
    assert_eq!(records(&copy.dir, ALL)[0]["timestamp"], -49);
}

#[test]
fn a_dropped_record_from_the_future_no_longer_delays_retention() {
    let now = || UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().producer(8, 0, 0));
    builder.push(NewRecord::new(now() * 1000).offset(3)).unwrap();
    let batches = [idempotent(7, 0, 0), builder.finish().unwrap().to_vec()];
    let (original, start) = (Scratch::with_segments(&[(0, &batches)]), now());
    let (copy, ..) = rewrite(&original.dir, |it| it.drop_offsets(0..=3));
    let bytes = joined(&copy.dir, "log");
    let times = Vec::from_iter(batches_in(&bytes).iter().map(Batch::max_timestamp));
    assert_eq!(times[0], time_of(2));
    assert!((start..=now()).contains(&times[1]), "{times:?}");
    assert_eq!(last_snapshot(&copy.dir), [(7, 2, None), (8, 0, None)]);
}

#[test]
fn progress_adds_up_to_the_size_of_the_original() {
    let original = Partition::open(partition("orders-0")).unwrap();
    for last in [20, 9000] {
        let mut total = 0;
        let add = |event| {
            if let RewriteEvent::Progress { bytes, .. } = event {
                total += bytes;
            }
        };
        original.rewriter(ALL).cut_after(last).run(Scratch::new().dir, add).unwrap();
        assert_eq!(total, joined(original.path(), "log").len() as u64);
    }
}

#[test]
fn what_is_refused_leaves_nothing() {
    let refusal = |dir: &Path, last| {
        let copy = Scratch::new();
        let rewriter = Partition::open(dir).unwrap().rewriter(ALL).cut_after(last);
        let error = rewriter.run(&copy.dir, drop).unwrap_err();
        assert_eq!(entries(copy.root.path()), Vec::<PathBuf>::new());
        error.kind()
    };
    for case in entries(&corpus("damaged")) {
        assert!(refusal(&case, i64::MAX).is_damage(), "{case:?}");
    }
    let damaged = Scratch::of("orders-0");
    edit(&damaged.file(433, "log"), |bytes| bytes[100] ^= 1);
    assert_eq!(refusal(&damaged.dir, 5), FaultKind::Crc);

    assert_eq!(refusal(&broker("trimmed-0"), 332), FaultKind::Refused);
    let (metadata_log, renamed) = (broker("__cluster_metadata-0"), Scratch::new());
    copy_dir(&metadata_log, &renamed.dir);
    renamed.remove(&["checkpoint"]);
    for path in [&metadata_log, &files(&metadata_log, "log")[0], &renamed.dir] {
        assert_eq!(refusal(path, 9000), FaultKind::Refused, "{path:?}");
    }
}
