//! Buckets with something missing or wrong.

use std::path::Path;

use kafka_records::log::{Fault, FaultKind};
use serde_json::{Value, json};

use crate::support::*;

/// Checks that a read reports one fault, at `path`, and returns all the records that the fault does
/// not list as lost.
#[track_caller]
fn only_fault(fixture: &Fixture, paths: &[&str], topic: &str, path: &Path) -> Fault {
    let log = fixture.log(paths, topic);
    let scan = fixture.scan(&log, ALL, false);
    let [fault] = scan.faults.try_into().unwrap();
    assert_eq!(fault.path(), path);
    assert!(verify(&log).iter().any(|found| found.kind() == fault.kind() && found.path() == path));

    let (lost, end) = (fault.lost_offsets().unwrap(), log.partition().end_offset().unwrap());
    let after = lost.last().map_or(end, |last| last + 1);
    let kept = [0..lost.first(), after..end].map(|it| fixture.consumed(topic, it, false));
    assert_eq!(scan.records, kept.concat(), "{fault}");

    let committed = fixture.consumed(topic, ALL, true);
    let reader =
        log.partition().reader(kafka_records::log::ReadOptions::new().read_committed(true));
    assert!(Scan::of(reader).records.iter().all(|record| committed.contains(record)));
    fault
}

#[test]
fn an_unfinished_upload_is_a_note() {
    for (plugin, last) in [("aiven", "rsm-manifest"), ("local", "snapshot")] {
        let fixture = Fixture::of(plugin);
        let object = fixture.objects("orders", "log").pop().unwrap();
        fixture.remove(&object.with_extension(last));
        let log = fixture.log(BUCKET, "orders");
        assert_eq!(
            (kinds(log.notes()), log.notes()[0].path()),
            ([FaultKind::Ignored].into(), &*object)
        );
        let expected = fixture.consumed("orders", 0..start_of(&object), false);
        assert_eq!(fixture.scan(&log, ALL, false).whole(), expected);
        assert_eq!(verify(&log), []);
    }
}

#[test]
fn a_disk_shows_that_the_first_object_is_missing() {
    let fixture = Fixture::of("aiven");
    let first = &fixture.objects("orders", "log")[0];
    fixture.upload_of(first).iter().for_each(|object| fixture.remove(object));
    assert_eq!(fixture.log(BUCKET, "orders").notes(), []);
    let log = fixture.log(&["/bucket", "/broker-3"], "orders");
    assert_eq!(kinds(log.notes()), [FaultKind::OffsetGap]);
}

#[test]
fn a_hole_is_a_fault_with_its_offsets() {
    for fixture in PLUGINS.map(Fixture::of) {
        let objects = fixture.objects("orders", "log");
        fixture.upload_of(&objects[3]).iter().for_each(|object| fixture.remove(object));
        let fault = only_fault(&fixture, EVERYTHING, "orders", &fixture.folder("orders"));
        let lost = fault.lost_offsets().unwrap();
        assert_eq!(fault.kind(), FaultKind::MissingRecords);
        assert_eq!(
            (lost.first(), lost.last()),
            (start_of(&objects[3]), Some(start_of(&objects[4]) - 1))
        );
    }
}

#[test]
fn a_segment_that_is_gone_from_a_finished_upload_is_a_fault_even_at_either_end() {
    for (plugin, index) in PLUGINS.into_iter().flat_map(|it| [(it, 0), (it, 2), (it, 4)]) {
        let fixture = Fixture::of(plugin);
        let object = &fixture.objects("orders", "log")[index];
        fixture.remove(object);
        assert_eq!(
            only_fault(&fixture, BUCKET, "orders", object).kind(),
            FaultKind::MissingRecords
        );
    }
}

#[test]
fn a_wrong_chunk_costs_only_its_own_batches() {
    let fixture = Fixture::of("aiven");
    let objects = fixture.objects("orders", "log");
    let sound = fixture.read(&objects[3]);
    let frames =
        sound.windows(4).enumerate().filter(|(_, bytes)| *bytes == [0x28, 0xb5, 0x2f, 0xfd]);
    let frames: Vec<_> = frames.map(|(position, _)| position).collect();
    assert!(frames.len() > 3);
    for (number, position) in frames.into_iter().enumerate() {
        let mut bytes = sound.clone();
        bytes[position] = 0;
        fixture.write(&objects[3], bytes);
        let fault = only_fault(&fixture, EVERYTHING, "orders", &objects[3]);
        let lost = fault.lost_offsets().unwrap();
        assert!(fault.kind().is_damage() && lost.last().unwrap() - lost.first() < 24, "{fault}");
        assert!(
            fault.message().contains(&format!("chunk {number}, at byte {position} ")),
            "{fault}"
        );
    }
}

#[test]
fn an_object_that_is_cut_short_is_a_fault_wherever_it_ends() {
    for (plugin, topic) in [("aiven", "orders"), ("aiven", "clicks"), ("local", "orders")] {
        let fixture = Fixture::of(plugin);
        let last = fixture.objects(topic, "log").pop().unwrap();
        let sound = fixture.read(&last);
        let first_batch = kafka_records::Batch::parse(&sound).map_or(100, |batch| batch.size());
        for size in [0, first_batch, sound.len() / 2, sound.len() - 1] {
            fixture.write(&last, &sound[..size]);
            let log = fixture.log(BUCKET, topic);
            let scan = fixture.scan(&log, ALL, false);
            assert!(fixture.consumed(topic, ALL, false).starts_with(&scan.records));
            assert!(
                scan.faults[0].kind().is_damage(),
                "{plugin} {topic} {size}: {:?}",
                scan.faults
            );
            assert_eq!(scan.faults[0].path(), last);
        }
    }
}

#[test]
fn a_hostile_manifest_is_refused() {
    let edits: [(&str, Value); 14] = [
        ("/chunkIndex/originalChunkSize", json!(0)),
        ("/chunkIndex/originalChunkSize", json!(1)),
        ("/chunkIndex/originalFileSize", json!(u32::MAX)),
        ("/chunkIndex/originalFileSize", json!(-1)),
        ("/chunkIndex/transformedChunks", json!("KLUv/Q==")),
        (
            "/chunkIndex",
            json!({
                "originalChunkSize": 1 << 28, "originalFileSize": u32::MAX,
                "transformedChunkSize": 1, "finalTransformedChunkSize": 1,
            }),
        ),
        ("/remoteLogSegmentMetadata/startOffset", json!(7)),
        ("/remoteLogSegmentMetadata/endOffset", json!(i64::MAX)),
        ("/remoteLogSegmentMetadata/segmentLeaderEpochs", json!({})),
        ("/remoteLogSegmentMetadata/segmentLeaderEpochs", json!({"0": 131})),
        ("/remoteLogSegmentMetadata/segmentLeaderEpochs", json!({"2147483647": 131})),
        (
            "/remoteLogSegmentMetadata/remoteLogSegmentId/topicIdPartition/topicPartition/topic",
            json!("../x y"),
        ),
        ("/segmentIndexes", json!("x".repeat(100_000))),
        ("", json!([[[[]]]])),
    ];
    for (pointer, value) in edits {
        let fixture = Fixture::of("aiven");
        let manifest = &fixture.objects("orders", "rsm-manifest")[3];
        fixture.edit_manifest(manifest, |manifest| *manifest.pointer_mut(pointer).unwrap() = value);
        let fault = only_fault(&fixture, EVERYTHING, "orders", manifest);
        assert!(fault.kind() == FaultKind::Manifest && fault.message().len() < 300, "{fault}");
    }
}

#[test]
fn the_size_of_a_plain_object_must_fit_its_chunks() {
    for size in [0, 2530, u32::MAX] {
        let fixture = Fixture::of("aiven");
        let manifest = &fixture.objects("clicks", "rsm-manifest")[4];
        fixture.edit_manifest(manifest, |it| it["chunkIndex"]["originalFileSize"] = json!(size));
        assert_eq!(only_fault(&fixture, BUCKET, "clicks", manifest).kind(), FaultKind::Manifest);
    }
}

#[test]
fn a_topic_whose_every_manifest_is_malformed_is_still_found_behind_the_prefix() {
    let fixture = Fixture::of("aiven");
    fixture.objects("orders", "rsm-manifest").iter().for_each(|path| fixture.write(path, "{"));
    for paths in [BUCKET, EVERYTHING] {
        let scan = fixture.scan(&fixture.log(paths, "orders"), ALL, false);
        assert_eq!(kinds(&scan.faults), [FaultKind::Manifest; 5]);
    }
}

#[test]
fn a_huge_manifest_is_not_read() {
    let fixture = Fixture::of("aiven");
    let manifest = &fixture.objects("orders", "rsm-manifest")[4];
    fixture.write(manifest, vec![b' '; 5 << 20]);
    assert_eq!(only_fault(&fixture, BUCKET, "orders", manifest).kind(), FaultKind::Limit);
}

#[test]
fn a_manifest_that_claims_more_than_its_object_holds_is_found_out() {
    for topic in ["orders", "clicks"] {
        let fixture = Fixture::of("aiven");
        let last = fixture.objects(topic, "log").pop().unwrap();
        fixture
            .edit_manifest(&last, |it| it["remoteLogSegmentMetadata"]["endOffset"] = json!(9999));
        let log = fixture.log(BUCKET, topic);
        assert_eq!(kinds(&fixture.scan(&log, ALL, false).faults), [FaultKind::MissingRecords]);
    }
}

#[test]
fn an_encrypted_object_is_refused_by_that_name() {
    let fixture = Fixture::of("aiven");
    let object = &fixture.objects("orders", "log")[0];
    fixture
        .edit_manifest(object, |it| it["encryption"] = json!({"dataKey": "k:AA==", "aad": "AA=="}));
    let fault = only_fault(&fixture, EVERYTHING, "orders", object);
    assert!(fault.kind() == FaultKind::Refused && fault.message().contains("encrypted"));
    assert_eq!(fixture.log(BUCKET, "orders").partition().log_start_offset().unwrap(), 0);
}

#[test]
fn the_records_can_be_read_without_their_indexes() {
    for (index, wreck) in [(1, true), (4, true), (4, false)] {
        let fixture = Fixture::of("aiven");
        let indexes = &fixture.objects("orders", "indexes")[index];
        match wreck {
            true => fixture.write(indexes, vec![0x55; fixture.read(indexes).len()]),
            false => fixture.remove(indexes),
        }
        let log = fixture.log(EVERYTHING, "orders");
        assert_eq!(fixture.scan(&log, ALL, true).whole(), fixture.consumed("orders", ALL, true));
        let faults = verify(&log);
        let is_named =
            |fault: &Fault| fault.path().to_str().unwrap().starts_with(indexes.to_str().unwrap());
        assert!(!faults.is_empty() && faults.iter().all(is_named), "{faults:?}");
    }
}
