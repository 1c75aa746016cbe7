//! Valid buckets in which it is still easy to read the wrong records.

use std::path::Path;

use kafka_records::log::{FaultKind, ReadOptions};
use kafka_records_tiered::Search;

use crate::support::*;

fn all_layouts() -> [Fixture; 3] {
    [Fixture::of("aiven"), Fixture::of("local"), Fixture::pinterest()]
}

/// Where the last leader's disk begins, and so the bucket ends.
fn bucket_end(fixture: &Fixture, topic: &str) -> i64 {
    let files = fixture.entries(format!("/broker-3/{topic}-0"));
    start_of(files.iter().find(|file| file.extension().is_some_and(|it| it == "log")).unwrap())
}

/// The first offset of the transaction that is aborted across the last roll.
fn last_abort(fixture: &Fixture, topic: &str) -> i64 {
    let committed = fixture.consumed(topic, ALL, true);
    let mut aborted = fixture.consumed(topic, ALL, false);
    aborted.retain(|record| !committed.contains(record));
    offset_of(&aborted[aborted.len() - 3])
}

#[test]
fn a_bucket_with_the_disks_gives_what_the_consumer_got() {
    for fixture in all_layouts() {
        for (topic, is_committed) in TOPICS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            for paths in [EVERYTHING, &["/"], &["/bucket", "/broker-3"]] {
                let log = fixture.log(paths, topic);
                let scan = fixture.scan(&log, ALL, is_committed);
                assert_eq!(scan.first_unstable_offset, None);
                assert_eq!(scan.whole(), fixture.consumed(topic, ALL, is_committed));
                assert_eq!(verify(&log), []);
            }
        }
    }
}

#[test]
fn a_bucket_alone_gives_each_offset_once_and_from_the_true_lineage() {
    for fixture in all_layouts() {
        for topic in TOPICS {
            let (log, end) = (fixture.log(BUCKET, topic), bucket_end(&fixture, topic));
            assert_eq!(
                fixture.scan(&log, ALL, false).whole(),
                fixture.consumed(topic, 0..end, false)
            );
            assert_eq!(log.partition().end_offset().unwrap(), end);
            let is_noted = kinds(log.notes()).contains(&FaultKind::Diverged);
            assert_eq!(is_noted, topic == "payments", "{:?}", log.notes());
            assert_eq!(verify(&log), []);
        }
    }
}

#[test]
fn the_fixtures_have_objects_that_overlap_and_of_both_kinds() {
    let fixture = Fixture::of("aiven");
    for (topic, is_compressed) in [("orders", true), ("clicks", false)] {
        let read = |path| serde_json::from_slice(&fixture.read(path)).unwrap();
        let manifests: Vec<serde_json::Value> =
            fixture.objects(topic, "rsm-manifest").iter().map(read).collect();
        let offset =
            |index: usize, name| manifests[index]["remoteLogSegmentMetadata"][name].as_i64();
        assert!(
            (1..manifests.len())
                .any(|next| offset(next, "startOffset") < offset(next - 1, "endOffset"))
        );
        assert_eq!(manifests[0]["compression"], is_compressed);
    }
}

#[test]
fn read_committed_stops_before_a_transaction_whose_marker_is_not_uploaded() {
    for fixture in all_layouts() {
        for topic in ["orders", "clicks"] {
            let first = last_abort(&fixture, topic);
            assert!(first + 3 < bucket_end(&fixture, topic));
            let scan = fixture.scan(&fixture.log(BUCKET, topic), ALL, true);
            assert_eq!(scan.first_unstable_offset, Some(first));
            assert_eq!(scan.whole(), fixture.consumed(topic, 0..first, true));
        }
    }
}

#[test]
fn any_range_of_offsets_and_any_time_is_found() {
    for fixture in all_layouts() {
        let log = fixture.log(EVERYTHING, "orders");
        for (start, is_committed) in (0..280).step_by(23).zip([false, true].into_iter().cycle()) {
            let scan = fixture.scan(&log, start..start + 40, is_committed);
            assert_eq!(scan.whole(), fixture.consumed("orders", start..start + 40, is_committed));
        }
        let marker = first_marker(&fixture);
        for record in fixture.consumed("orders", 0..marker + 20, false) {
            let time = record["timestamp"].as_i64().unwrap();
            let found = log.partition().offset_for_timestamp(time, ReadOptions::new()).unwrap();
            // A marker has the time of the run, which is later than any record's.
            assert_eq!(found, Some(offset_of(&record).min(marker)));
        }
    }
}

fn first_marker(fixture: &Fixture) -> i64 {
    let offsets = fixture.consumed("orders", ALL, false).into_iter().map(|it| offset_of(&it));
    (0..).zip(offsets).find(|(expected, offset)| expected != offset).unwrap().0
}

#[test]
fn a_retried_upload_is_read_once_and_verified_too() {
    for fixture in PLUGINS.map(Fixture::of) {
        let first = &fixture.objects("orders", "log")[0];
        let retry = first.with_file_name(format!("{:020}-zzzzzzzzzzzzzzzzzzzzzw.log", 0));
        for object in fixture.upload_of(first) {
            fixture.write(retry.with_extension(object.extension().unwrap()), fixture.read(&object));
        }
        let mut bytes = fixture.read(&retry);
        bytes[300] ^= 0xff;
        fixture.write(&retry, bytes);

        let log = fixture.log(EVERYTHING, "orders");
        assert_eq!(fixture.scan(&log, ALL, false).whole(), fixture.consumed("orders", ALL, false));
        assert_eq!(verify(&log)[0].path(), retry);
    }
}

#[test]
fn a_disk_shows_what_an_election_replaced_before_the_bucket_can() {
    for fixture in PLUGINS.map(Fixture::of) {
        // Without the new leader's one upload, the bucket is all of the old lineage.
        let uploaded = fixture.log(BUCKET, "payments").partition().segments()[0].path().to_owned();
        fixture.upload_of(&uploaded).iter().for_each(|object| fixture.remove(object));
        let log = fixture.log(&["/bucket", "/broker-3"], "payments");
        let (elected, end) = (
            log.partition().leader_epochs().unwrap().unwrap().iter().last().unwrap().1,
            bucket_end(&fixture, "payments"),
        );

        let scan = fixture.scan(&log, ALL, false);
        let expected =
            [0..elected, end..i64::MAX].map(|it| fixture.consumed("payments", it, false));
        assert_eq!(scan.records, expected.concat());
        let lost = scan.faults[0].lost_offsets().unwrap();
        assert_eq!((lost.first(), lost.last()), (elected, Some(end - 1)));
    }
}

#[test]
fn a_disk_of_the_replaced_lineage_is_left_out() {
    for fixture in all_layouts() {
        let log = fixture.log(&["/bucket", "/broker-2"], "payments");
        let expected = fixture.consumed("payments", 0..bucket_end(&fixture, "payments"), false);
        assert_eq!(fixture.scan(&log, ALL, false).whole(), expected);
        assert!(log.notes().iter().any(|note| note.path() == Path::new("/broker-2/payments-0")));
    }
}

#[test]
fn of_several_replicas_the_elected_one_is_read() {
    let fixture = Fixture::of("local");
    for paths in [["/broker-2", "/broker-3"], ["/broker-3", "/broker-2"]] {
        let log = fixture.log(&paths, "payments");
        let expected =
            fixture.consumed("payments", bucket_end(&fixture, "payments")..i64::MAX, false);
        assert_eq!(fixture.scan(&log, ALL, false).whole(), expected);
        assert_eq!(log.unread_copies()[0].path(), Path::new("/broker-2/payments-0"));
    }
}

#[test]
fn a_marker_past_the_high_watermark_ends_no_transaction() {
    for fixture in PLUGINS.map(Fixture::of) {
        // The log ends with a transaction of three records, and its marker.
        let marker = offset_of(fixture.consumed("orders", ALL, true).last().unwrap()) + 1;
        for watermark in [marker, marker - 3] {
            let checkpoint = format!("0\n1\norders 0 {watermark}\n");
            fixture.write("/broker-3/replication-offset-checkpoint", checkpoint);
            let log = fixture.log(&["/bucket", "/broker-3"], "orders");
            assert!(log.notes()[0].message().contains("high watermark"));
            assert_eq!(
                fixture.scan(&log, ALL, false).whole(),
                fixture.consumed("orders", 0..watermark, false)
            );
            assert_eq!(
                fixture.scan(&log, ALL, true).whole(),
                fixture.consumed("orders", 0..marker - 3, true)
            );
        }
    }
}

#[test]
fn two_ids_are_two_topics() {
    const ID: &str = "q1Sh-9_ISia_zwGINzRvyQ";
    for fixture in PLUGINS.map(Fixture::of) {
        let current = fixture.log(BUCKET, "orders").topic_id().unwrap().to_owned();
        for object in fixture.upload_of(&fixture.objects("orders", "log")[0]) {
            let mut bytes = fixture.read(&object);
            if object.extension().unwrap() == "rsm-manifest" {
                bytes = String::from_utf8(bytes).unwrap().replace(&current, ID).into();
            }
            fixture.write(object.to_str().unwrap().replace(&current, ID), bytes);
        }
        let logs = fixture.logs(EVERYTHING, "orders");
        assert_eq!(logs.len(), 2);
        for log in logs {
            let segments = log.partition().segments().len();
            assert_eq!(segments == 1, log.topic_id() == Some(ID));
            let note = log.notes().iter().find(|it| it.kind() == FaultKind::Diverged).unwrap();
            assert!(note.message().contains(log.topic_id().unwrap()), "{note}");
        }
    }
}

#[test]
fn two_clusters_are_two_topics() {
    let fixture = Fixture::pinterest();
    for object in fixture.entries("/bucket/tier/0110/main/orders-0") {
        fixture.write(
            object.to_str().unwrap().replace("0110/main", "1001/spare"),
            fixture.read(&object),
        );
    }
    assert_eq!(fixture.logs(BUCKET, "orders").len(), 2);
}

#[test]
fn any_folder_or_object_of_a_bucket_can_be_given() {
    for fixture in PLUGINS.map(Fixture::of) {
        let (folder, objects) = (fixture.folder("orders"), fixture.objects("orders", "log"));
        let whole = fixture.consumed("orders", 0..bucket_end(&fixture, "orders"), false);
        for path in folder.ancestors().take_while(|path| path.parent().is_some()) {
            assert_eq!(fixture.scan(&fixture.log(&[path], "orders"), ALL, false).whole(), whole);
        }
        let every_object = fixture.log(&fixture.entries(&folder), "orders");
        assert_eq!(fixture.scan(&every_object, ALL, false).whole(), whole);

        let first = fixture.scan(&fixture.log(&objects[..1], "orders"), ALL, false);
        assert_eq!(first.whole(), fixture.consumed("orders", 0..start_of(&objects[1]), false));
        let apart = fixture.log(&[&objects[0], &objects[3]], "orders");
        assert_eq!(kinds(&fixture.scan(&apart, ALL, false).faults), [FaultKind::Refused]);
    }
}

#[test]
fn a_downloaded_folder_of_aivens_may_have_any_name() {
    let fixture = Fixture::of("aiven");
    for object in fixture.entries(fixture.folder("orders")) {
        fixture
            .write(Path::new("/download").join(object.file_name().unwrap()), fixture.read(&object));
    }
    let log = fixture.log(&["/download", "/broker-3"], "orders");
    assert_eq!(fixture.scan(&log, ALL, true).whole(), fixture.consumed("orders", ALL, true));
}

#[test]
fn a_file_of_a_disk_has_the_name_of_its_directory() {
    let fixture = Fixture::of("local");
    let start = bucket_end(&fixture, "orders");
    let log = fixture.log(&[format!("/broker-3/orders-0/{start:020}.log")], "orders");
    assert_eq!(
        fixture.scan(&log, ALL, true).whole(),
        fixture.consumed("orders", start..i64::MAX, true)
    );
}

#[test]
fn a_path_with_nothing_is_an_error_and_a_filter_that_matches_nothing_is_none() {
    for fixture in all_layouts() {
        let search = Search::new(fixture.store.clone());
        assert_eq!(search.find(["/answers", "/absent"]).errors.len(), 2);
        for search in [search.clone().topics(["ders", "other"]), search.partitions([1])] {
            let found = search.find(EVERYTHING);
            assert!(found.logs.is_empty() && found.errors.is_empty(), "{found:?}");
        }
    }
}

#[test]
fn segments_that_leave_the_disk_after_planning_are_missed_aloud() {
    let fixture = Fixture::of("aiven");
    let log = fixture.log(&["/bucket", "/broker-3"], "orders");
    let (splits, end) =
        (log.splits(ALL, u64::MAX, false).unwrap(), log.partition().end_offset().unwrap());
    let dir = Path::new("/broker-3/orders-0");
    let stem = format!("{:020}", bucket_end(&fixture, "orders"));
    fixture.upload_of(&dir.join(stem)).iter().for_each(|file| fixture.remove(file));
    fixture.write(dir.join(format!("{end:020}.log")), []);

    assert_eq!(
        kinds(&Scan::of(log.partition().reader(ReadOptions::new())).faults),
        [FaultKind::Refused]
    );
    assert!(splits[1].reader(fixture.store.clone(), ReadOptions::new()).is_err());
}
