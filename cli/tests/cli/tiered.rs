//! Buckets, given as any other path. `tiered/tests` has the ways in which one can go wrong.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const PLUGINS: [&str; 2] = ["testdata/tiered/aiven", "testdata/tiered/local"];
const AIVEN: &str = PLUGINS[0];

/// What Kafka's consumer got.
fn consumed(plugin: &str, answer: &str) -> Vec<Value> {
    json_lines(&read(format!("{plugin}/answers/{answer}.jsonl")))
}

/// The records of one topic, with the fields that the answers have.
fn records_of(output: &Output, topic: &str) -> Vec<Value> {
    let lines =
        output.json().into_iter().filter(|it| it["topic"].as_str().is_none_or(|it| it == topic));
    let fields = |it: Value| json!({"offset": it["offset"], "timestamp": it["timestamp"], "key": it["key"], "value": it["value"]});
    lines.map(fields).collect()
}

/// The folder of the objects of `orders-0`, in a bucket of Aiven's.
fn orders_in(bucket: impl AsRef<Path>) -> PathBuf {
    let topics = entries(bucket.as_ref().join("prod"));
    topics.iter().find(|it| it.to_string_lossy().contains("tiered-orders")).unwrap().join("0")
}

/// A copy of Aiven's bucket, its folder of `orders-0`, and the segments in that.
fn copy_of_bucket() -> (TempDir, PathBuf, Vec<PathBuf>) {
    let dir = TempDir::new().unwrap();
    let orders = orders_in(copy_into(dir.path(), format!("{AIVEN}/bucket")));
    let objects = segments(&orders);
    (dir, orders, objects)
}

#[test]
fn cat_gives_the_consumers_records_from_a_bucket_and_the_disks() {
    for plugin in PLUGINS {
        for (isolation, suffix) in [("read-uncommitted", ""), ("read-committed", ".committed")] {
            let paths = format!("{plugin}/broker-2 {plugin}/bucket {plugin}/broker-3");
            let output = cli("cat --format jsonl --isolation").arg(isolation).args(&paths).exits(0);
            for topic in ["clicks", "orders", "payments"] {
                let expected = consumed(plugin, &format!("{topic}-0{suffix}"));
                assert_eq!(records_of(&output, topic), expected, "{plugin} {topic} {isolation}");
            }
            assert_contains(&output.stderr, "were replaced after an unclean election");
            assert!(!output.stderr.contains("stopped before"), "{}", output.stderr);
        }
    }
}

#[test]
fn threads_read_objects_that_overlap_as_one_thread_does() {
    for plugin in PLUGINS {
        let mut cat = cli("cat --format jsonl --isolation read-committed").arg(plugin);
        cat.command.env("KAFKA_RECORDS_THREADS", "3").env("KAFKA_RECORDS_PART_SIZE", "700");
        assert_eq!(records_of(&cat.exits(0), "orders"), consumed(plugin, "orders-0.committed"));
    }
}

#[test]
fn read_committed_reports_where_a_bucket_lacks_a_marker() {
    let orders = orders_in(format!("{AIVEN}/bucket"));
    for follow in ["", "--follow"] {
        let output =
            cli("cat --format jsonl --isolation read-committed").args(follow).arg(&orders).exits(0);
        let (records, all) = (records_of(&output, "orders"), consumed(AIVEN, "orders-0.committed"));
        assert!(all.starts_with(&records) && records.len() < all.len());
        let next = output.offsets().last().unwrap() + 1;
        assert_contains(&output.stderr, &format!("orders-0: stopped before offset {next}, "));
    }
}

#[test]
fn cat_opens_only_the_topic_that_is_wanted_and_finds_its_tail() {
    let (dir, orders, _) = copy_of_bucket();
    let manifest =
        &entries(orders).into_iter().find(|it| it.extension().unwrap() == "rsm-manifest");
    fs::remove_file(manifest.as_ref().unwrap()).unwrap();
    let cat = cli("cat --format jsonl --topic clicks --tail 200 --to-offset 240");
    let output = cat.arg(dir.path()).exits(0);
    let mut expected = consumed(AIVEN, "clicks-0");
    expected.retain(|record| record["offset"].as_i64() <= Some(240));
    assert_eq!(records_of(&output, "clicks"), expected[expected.len() - 200..]);
    assert_eq!((&output.json()[0]["topic"], &output.stderr[..]), (&json!("clicks"), ""));
}

#[test]
fn one_object_can_be_sought_in_and_batches_names_it() {
    let object = &segments(orders_in(format!("{AIVEN}/bucket")))[0];
    let output = cli("cat --format jsonl --from-offset 20 --to-offset 25").arg(object).exits(0);
    assert_eq!(records_of(&output, "orders"), consumed(AIVEN, "orders-0")[20..=25]);
    let batches = cli("batches --format jsonl").arg(object.parent().unwrap()).exits(0).json();
    assert_eq!(batches[0]["file"], object.to_str().unwrap());
}

#[test]
fn ls_stats_and_verify_count_each_offset_once() {
    for plugin in PLUGINS {
        let count = |topic| consumed(plugin, &format!("{topic}-0")).len();
        let paths = format!("{plugin}/bucket {plugin}/broker-3");
        let lines = cli("ls --format jsonl").args(&paths).exits(0).json();
        let [_, orders, _] = &lines[..] else { panic!("{lines:?}") };
        assert_eq!((&orders["topic"], &orders["startOffset"]), (&json!("orders"), &json!(0)));
        let listed = orders["segments"].as_array().unwrap();
        assert!(listed.len() > 1);
        assert!(listed.windows(2).all(|pair| pair[0]["endOffset"] == pair[1]["startOffset"]));
        assert!(listed.iter().all(|it| root().join(it["file"].as_str().unwrap()).is_file()));
        let alone = cli("ls --format jsonl").arg(format!("{plugin}/bucket")).exits(0).json();
        assert!(orders["topicId"].is_string() && alone[1]["topicId"] == orders["topicId"]);

        let stats = cli("stats --format jsonl").args(&paths).exits(0).json();
        assert_eq!(stats[1]["records"], count("orders"));
        let total = count("clicks") + count("orders") + count("payments");
        assert_contains(
            cli("verify").args(&paths).exits(0).text(),
            &format!("sound: {total} records"),
        );
    }
}

#[test]
fn an_unfinished_upload_is_a_note_and_a_hole_a_fault() {
    let (_dir, orders, objects) = copy_of_bucket();
    fs::remove_file(objects[4].with_extension("rsm-manifest")).unwrap();
    for command in ["cat", "verify", "ls"] {
        let note = format!("note: {}: the upload is unfinished", objects[4].display());
        assert_contains(&cli(command).arg(&orders).exits(0).stderr, &note);
    }
    fs::remove_file(objects[0].with_extension("rsm-manifest")).unwrap();
    cli("verify").arg(&orders).exits(0);

    let (_dir, orders, objects) = copy_of_bucket();
    fs::remove_file(objects[3].with_extension("rsm-manifest")).unwrap();
    for command in ["cat", "batches", "ls", "stats"] {
        assert_contains(&cli(command).arg(&orders).exits(1).stderr, "the bucket has a hole");
    }
    let report = cli("verify").arg(&orders).exits(1);
    assert_contains(report.text(), &format!("lost: {}: offsets ", orders.display()));
}

#[test]
fn a_wrong_chunk_is_a_fault_with_no_repair_but_a_damaged_disk_still_has_one() {
    let (dir, orders, objects) = copy_of_bucket();
    let disk = copy_into(dir.path(), format!("{AIVEN}/broker-3"));
    corrupt_byte(&objects[3], 0);
    let report = cli("verify").arg(&orders).arg(&disk).exits(1);
    assert_contains(report.text(), &format!("{}, byte 0: ", objects[3].display()));
    assert_contains(report.text(), "chunk 0, at byte 0 of the object, does not decompress");
    assert_contains(report.text(), "no fix is known: objects in a bucket are not repaired");
    assert!(!report.text().contains("kafka-records repair"), "{}", report.text());

    corrupt_byte(&segments(disk.join("orders-0"))[0], 100);
    let report = cli("verify").arg(&orders).arg(&disk).exits(1);
    assert_contains(
        report.text(),
        &format!("kafka-records repair {}", disk.join("orders-0").display()),
    );
}

#[test]
fn verify_compares_each_upload_with_its_manifest() {
    fn lower_timestamp(bytes: &mut Vec<u8>) {
        let mut manifest: Value = serde_json::from_slice(bytes).unwrap();
        manifest["remoteLogSegmentMetadata"]["maxTimestampMs"] = json!(0);
        *bytes = manifest.to_string().into();
    }
    type Edit = fn(&mut Vec<u8>);
    let edits: [(&str, Edit, &str); 5] = [
        ("indexes", Vec::clear, "it has 0 bytes, and its manifest says "),
        ("indexes", |bytes| bytes.truncate(bytes.len() - 1), "and its manifest says "),
        ("indexes", |bytes| *bytes.last_mut().unwrap() = b'x', ".indexes#leader_epoch_checkpoint"),
        ("log", |bytes| bytes.push(0), "and its manifest says "),
        ("rsm-manifest", lower_timestamp, "its largest timestamp is 0"),
    ];
    for (extension, edit, message) in edits {
        let (_dir, orders, objects) = copy_of_bucket();
        let path = objects[0].with_extension(extension);
        let mut bytes = fs::read(&path).unwrap();
        edit(&mut bytes);
        fs::write(&path, bytes).unwrap();
        let report = cli("verify").arg(&orders).exits(1);
        assert_contains(report.text(), path.to_str().unwrap());
        assert_contains(report.text(), message);
    }
}

#[test]
fn encrypted_objects_are_refused_by_that_name() {
    let (_dir, orders, objects) = copy_of_bucket();
    for manifest in objects.iter().map(|object| object.with_extension("rsm-manifest")) {
        let text = read(&manifest).replacen('{', r#"{"encryption":{"dataKey":"k:AA=="},"#, 1);
        fs::write(manifest, text).unwrap();
    }
    for command in ["cat", "batches", "ls", "stats"] {
        assert_contains(&cli(command).arg(&orders).exits(1).stderr, "the object is encrypted");
    }
    let report = cli("verify").arg(&orders).exits(1);
    assert_contains(report.text(), "the object is encrypted");
    assert!(!report.text().contains("repair") && !report.text().contains("damaged"));
}

#[test]
fn a_plain_object_with_nothing_beside_it_is_still_a_file_of_batches() {
    let dir = TempDir::new().unwrap();
    let folder = &entries(format!("{}/bucket/kafka-tiered-storage", PLUGINS[1]))[1];
    let object = copy_into(dir.path(), &segments(folder)[0]);
    let output = cli("cat --format jsonl").arg(object).exits(0);
    assert!(consumed(PLUGINS[1], "orders-0").starts_with(&records_of(&output, "orders")));
    assert!(output.offsets().len() > 10 && output.stderr.is_empty());
}

#[test]
fn the_commands_that_write_refuse_a_bucket() {
    let (dir, orders, objects) = copy_of_bucket();
    let pinterest = copy_into(dir.path(), ORDERS);
    for name in ["leader-epoch-checkpoint", "partition.metadata"] {
        fs::remove_file(pinterest.join(name)).unwrap();
    }
    fs::write(pinterest.join("offset.wm"), "433").unwrap();
    let out = dir.path().join("out");
    for path in [&dir.path().join("bucket"), &orders, &objects[0], &pinterest] {
        let repair = cli("repair").arg(path).arg("--out").arg(&out);
        let rewrite = cli("rewrite --drop-offset 1").arg(path).arg("--out").arg(&out);
        let from_bucket =
            cli("repair").arg(FLIPPED_BIT).arg("--from").arg(path).arg("--out").arg(&out);
        let append = cli("write --append").arg(path).stdin(r#"{"value":"v"}"#);
        for command in [repair, rewrite, from_bucket, append, cli("diff").arg(ORDERS).arg(path)] {
            assert_contains(&command.exits(2).stderr, "this is tiered storage");
        }
    }
    assert!(!out.exists());
}
