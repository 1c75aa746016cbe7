//! Checkpoints and the other text files, as Kafka writes them and as people save them.

use std::fmt::Debug;
use std::fs;

use kafka_records::log::{
    Error, FaultKind, LeaderEpochs, MetaProperties, OffsetCheckpoint, Partition, PartitionMetadata,
};

use crate::support::*;

fn assert_survives_editors<T: PartialEq + Debug>(
    clean: &str,
    parse: fn(&[u8]) -> Result<T, Error>,
) {
    let saved = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \n\n"),
        format!("\u{feff}{clean}"),
        format!("\n{clean}\n"),
        clean.trim_end().into(),
    ];
    for text in saved {
        assert_eq!(parse(text.as_bytes()).unwrap(), parse(clean.as_bytes()).unwrap(), "{text:?}");
    }
}

#[test]
fn text_as_people_save_it_reads_as_clean_text() {
    assert_survives_editors("0\n2\n0 0\n3 194\n", LeaderEpochs::parse);
    assert_survives_editors("0\n2\na.b 0 5\nc 11 0\n", OffsetCheckpoint::parse);
    assert_survives_editors(
        "version: 0\ntopic_id: 3_QE2LSM9pGcUEHoWhsVBg",
        PartitionMetadata::parse,
    );
    assert_survives_editors("#Mon\nversion=1\nnode.id=2\ncluster.id=x\n", MetaProperties::parse);
}

#[test]
fn the_corpus_files_read() {
    let orders = Partition::open(partition("orders-0")).unwrap();
    let epochs: Vec<_> = orders.leader_epochs().unwrap().unwrap().iter().collect();
    assert_eq!(epochs, [(0, 0), (3, 194), (4, 335), (5, 434), (6, 440)]);
    assert_eq!(orders.metadata().unwrap().unwrap().topic_id(), "3_QE2LSM9pGcUEHoWhsVBg");
    assert_eq!(LeaderEpochs::parse(b"").unwrap().iter().len(), 0);
}

#[test]
fn properties_of_both_eras_read() {
    let old = MetaProperties::parse(b"#Mi M\xe4r 02\nbroker.id = 4\nfuture.key: 1\n").unwrap();
    assert_eq!((old.version(), old.node_id(), old.cluster_id()), (0, Some(4), None));
    let new =
        MetaProperties::parse(b"version=1\nnode.id=1\ncluster.id=ab\\=\ndirectory.id=d\n").unwrap();
    assert_eq!((new.version(), new.cluster_id(), new.directory_id()), (1, Some("ab="), Some("d")));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let cases: [(&[u8], &str); 8] = [
        (b"1\n0\n", "line 1: expected version 0, found \"1\""),
        (b"0\n", "line 2: expected the number of entries, found nothing"),
        (b"0\n3\n0 0\n", "line 2: the count is 3, but 1 follow"),
        (b"0\n1\n\n0 x\n", "line 4: expected an offset, found \"x\""),
        (b"0\n1\n0 0 0\n", "line 3: expected an epoch and an offset, found \"0 0 0\""),
        (b"0\n2\n4 0\n4 9\n", "line 4: the entry does not follow the one before it"),
        (b"0\n1\n\xff\n", "line 3: the text is not UTF-8"),
        (b"\xff\xfe0\0", "line 1: the text is UTF-16; save it as UTF-8"),
    ];
    for (text, message) in cases {
        assert_eq!(LeaderEpochs::parse(text).unwrap_err().fault().message(), message);
    }
    assert!(PartitionMetadata::parse(b"version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAAA").is_err());
    assert!(MetaProperties::parse(b"version=1\nnode.id=1\n").is_err());
}

#[test]
fn a_damaged_checkpoint_is_reported_while_the_rest_is_read() {
    let scratch = Scratch::of("orders-0");
    let path = scratch.dir.join("leader-epoch-checkpoint");
    fs::write(&path, [0; 32]).unwrap();
    let [fault] = &verify(&scratch.dir)[..] else { panic!() };
    assert_eq!((fault.kind(), fault.path()), (FaultKind::Checkpoint, &*path));
    assert_eq!(records(&scratch.dir, COMMITTED), expected("orders-0", "committed"));
}

/// `BufferedReader.readLine` and `Properties.load` take all three line ends in one file.
#[test]
fn line_ends_may_be_mixed() {
    let epochs = LeaderEpochs::parse(b"0\r2\n0 0\r\n3 194\r").unwrap();
    assert_eq!(epochs.iter().collect::<Vec<_>>(), [(0, 0), (3, 194)]);

    let meta = MetaProperties::parse(b"# a comment\rbroker.id=7\n").unwrap();
    assert_eq!(meta.node_id(), Some(7));

    let error = LeaderEpochs::parse(b"0\r\n2\r0 0\nx 194\n").unwrap_err();
    assert!(error.to_string().contains("line 4"), "{error}");
}
