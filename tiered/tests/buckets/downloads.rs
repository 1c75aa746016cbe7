//! What an interrupted download or a sync tool leaves of a bucket.

use std::path::{Path, PathBuf};

use kafka_records::log::FaultKind;
use kafka_records_tiered::Search;

use crate::support::*;

/// An object is missing, or only this many halves of it have arrived.
const MISHAPS: [Option<usize>; 3] = [None, Some(0), Some(1)];

fn spoil(fixture: &Fixture, object: &Path, halves: Option<usize>) {
    let bytes = fixture.read(object);
    match halves {
        Some(halves) => fixture.write(object, &bytes[..bytes.len() * halves / 2]),
        None => fixture.remove(object),
    }
}

/// The one upload of the leader that the unclean election chose.
fn elected_upload(fixture: &Fixture) -> PathBuf {
    fixture.log(BUCKET, "payments").partition().segments()[0].path().into()
}

#[test]
fn a_lost_segment_of_the_new_leader_does_not_bring_replaced_records_back() {
    for (plugin, mishap) in PLUGINS.into_iter().flat_map(|it| MISHAPS.map(|mishap| (it, mishap))) {
        let fixture = Fixture::of(plugin);
        let object = elected_upload(&fixture);
        spoil(&fixture, &object, mishap);
        // This disk is of the replaced lineage.
        for paths in [BUCKET, &["/bucket", "/broker-2"]] {
            let scan = fixture.scan(&fixture.log(paths, "payments"), ALL, false);
            let consumed = fixture.consumed("payments", ALL, false);
            assert!(consumed.starts_with(&scan.records), "{plugin} {mishap:?} {paths:?}");
            assert_eq!(scan.faults[0].path(), object);
        }
    }
}

#[test]
fn a_manifest_that_may_have_replaced_others_is_an_error_unless_a_disk_tells() {
    let fixture = Fixture::of("aiven");
    let manifest = elected_upload(&fixture).with_extension("rsm-manifest");
    spoil(&fixture, &manifest, Some(1));
    let found = Search::new(fixture.store.clone()).topics(["payments"]).find(BUCKET);
    let [error] = &found.errors[..] else { panic!("{:?}", found.errors) };
    assert_eq!((error.kind(), error.path()), (FaultKind::Manifest, &*manifest));

    let scan = fixture.scan(&fixture.log(EVERYTHING, "payments"), ALL, false);
    let consumed = fixture.consumed("payments", ALL, false);
    assert!(scan.records.iter().all(|record| consumed.contains(record)) && !scan.faults.is_empty());
}

#[test]
fn of_two_copies_the_one_that_arrived_whole_is_read() {
    for (plugin, topic) in [("aiven", "orders"), ("aiven", "clicks"), ("local", "orders")] {
        for (index, mishap) in [2, 4].into_iter().flat_map(|it| MISHAPS.map(|mishap| (it, mishap)))
        {
            let fixture = Fixture::of(plugin);
            let expected = fixture.consumed(topic, 0..264, false);
            let first = &fixture.objects(topic, "log")[index];
            let name = format!("{:020}-zzzzzzzzzzzzzzzzzzzzzw.log", start_of(first));
            for object in fixture.upload_of(first) {
                let retry = first.with_file_name(&name).with_extension(object.extension().unwrap());
                fixture.write(retry, fixture.read(&object));
            }
            spoil(&fixture, first, mishap);
            let log = fixture.log(BUCKET, topic);
            assert_eq!(fixture.scan(&log, ALL, false).whole(), expected);
            assert!(verify(&log).iter().any(|fault| fault.path() == first));
        }
    }
}

#[test]
fn a_cut_object_is_missed_even_where_the_one_before_reaches_further() {
    let fixture = Fixture::of("local");
    let objects = fixture.objects("orders", "log");
    objects[3..].iter().flat_map(|it| fixture.upload_of(it)).for_each(|it| fixture.remove(&it));
    fixture.write(&objects[2], &fixture.read(&objects[2])[..400]);
    let scan = fixture.scan(&fixture.log(BUCKET, "orders"), ALL, false);
    assert!(fixture.consumed("orders", ALL, false).starts_with(&scan.records));
    assert_eq!(scan.faults[0].path(), objects[2]);
}

#[test]
fn a_lost_side_file_is_a_fault_that_costs_no_record() {
    let epochs = MISHAPS.map(|mishap| ("leader_epoch_checkpoint", mishap));
    for (extension, mishap) in epochs.into_iter().chain([("index", None), ("timeindex", None)]) {
        let fixture = Fixture::of("local");
        let object = &fixture.objects("orders", extension)[4];
        spoil(&fixture, object, mishap);
        let log = fixture.log(EVERYTHING, "orders");
        assert_eq!(fixture.scan(&log, ALL, true).whole(), fixture.consumed("orders", ALL, true));
        assert_eq!(verify(&log)[0].path(), object);
    }
}

#[test]
fn a_lost_transaction_index_is_a_fault() {
    let fixture = Fixture::of("local");
    fixture.remove(&fixture.objects("orders", "txnindex")[0]);
    let log = fixture.log(EVERYTHING, "orders");
    assert_eq!(fixture.scan(&log, ALL, true).whole(), fixture.consumed("orders", ALL, true));
    assert_eq!(kinds(&verify(&log)), [FaultKind::TransactionIndex]);
}

#[test]
fn segments_with_none_of_their_last_objects_are_no_empty_log() {
    for (plugin, last) in [("aiven", "rsm-manifest"), ("local", "snapshot")] {
        let fixture = Fixture::of(plugin);
        fixture.objects("orders", last).iter().for_each(|object| fixture.remove(object));
        let one = &fixture.objects("orders", "log")[..1];
        let logs = [BUCKET, EVERYTHING].map(|paths| fixture.log(paths, "orders"));
        for log in logs.into_iter().chain([fixture.log(one, "orders")]) {
            assert_eq!(kinds(&fixture.scan(&log, ALL, false).faults), [FaultKind::Refused]);
        }
    }
}

#[test]
fn a_file_of_no_upload_is_a_note_and_hides_no_object() {
    for fixture in PLUGINS.map(Fixture::of) {
        let (folder, last) = (fixture.folder("orders"), &fixture.objects("orders", "log")[4]);
        let strays = [folder.join(format!("{:020}.log", 0)), last.with_extension("log_.gstmp")];
        strays.iter().for_each(|stray| fixture.write(stray, fixture.read(last)));
        fixture
            .upload_of(last)
            .iter()
            .filter(|it| **it != strays[1])
            .for_each(|it| fixture.remove(it));
        fixture.write(folder.join(".DS_Store"), "junk");

        let log = fixture.log(BUCKET, "orders");
        let expected = fixture.consumed("orders", 0..start_of(last), false);
        assert_eq!(fixture.scan(&log, ALL, false).whole(), expected);
        assert_eq!(log.notes().iter().map(|note| note.path()).collect::<Vec<_>>(), strays);
    }
}

#[test]
fn objects_that_have_swapped_names_are_an_error() {
    let fixture = Fixture::of("local");
    let objects = fixture.objects("orders", "log");
    let (earlier, later) = (fixture.read(&objects[2]), fixture.read(&objects[3]));
    fixture.write(&objects[2], later);
    fixture.write(&objects[3], earlier);
    let found = Search::new(fixture.store.clone()).topics(["orders"]).find(BUCKET);
    assert_eq!(found.errors[0].path(), objects[3]);
}
