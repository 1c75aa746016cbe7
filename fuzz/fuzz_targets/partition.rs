//! Input: a partition directory with damage in its log and its indexes. Checks that a seek agrees
//! with a scan while the log is intact, whatever the index says, and that a repaired copy verifies.

#![no_main]

use std::fs;
use std::path::Path;

use arbitrary::Arbitrary;
use kafka_records::Batch;
use kafka_records::fuzzing::ValidLog;
use kafka_records::log::{
    FaultKind, Partition, PartitionReader, PartitionWriter, ReadOptions, WriteOptions,
};
use kafka_records_fuzz::{Damage, LIMIT};
use libfuzzer_sys::fuzz_target;

const OPTIONS: ReadOptions = ReadOptions::new().max_decompressed_size(2 * LIMIT);

#[derive(Arbitrary, Debug)]
struct Input<'a> {
    target: u8,
    /// Each item picks a file by its index in the sorted directory.
    damage: [Option<(u8, Damage<'a>)>; 3],
    log: ValidLog<'a>,
}

fuzz_target!(|input: Input<'_>| {
    let scratch = tempfile::tempdir().unwrap();
    let (dir, copy) = (scratch.path().join("topic-0"), scratch.path().join("copy-0"));
    let options = WriteOptions::new().segment_size(2000).index_interval(100);
    let mut writer = PartitionWriter::create(&dir, options.allow_open_transactions(true)).unwrap();
    for batch in input.log.batches() {
        writer.append(&Batch::parse(batch.as_bytes()).unwrap()).unwrap();
    }
    writer.finish().unwrap();
    assert_sound(&dir);

    let mut files: Vec<_> =
        fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut log_is_intact = true;
    for (file, damage) in input.damage.iter().flatten() {
        let path = &files[usize::from(*file) % files.len()];
        let mut bytes = fs::read(path).unwrap();
        damage.apply(&mut bytes);
        // Backdate the file, or the reader would take it for a live broker's and wait for more.
        fs::write(path, bytes).unwrap();
        fs::File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        log_is_intact &= path.extension().is_none_or(|extension| extension != "log");
    }

    let partition = Partition::open(&dir).unwrap();
    let records: Vec<_> = input.log.batches().iter().flat_map(|batch| batch.records()).collect();
    if let Some(target) = records.get(usize::from(input.target) % records.len().max(1)) {
        let mut reader = partition.reader(OPTIONS);
        reader.seek_to_offset(target.offset());
        let found = offsets(reader);
        let expected = records.iter().map(|it| it.offset()).filter(|&it| it >= target.offset());
        assert!(!log_is_intact || expected.eq(found));

        let mut reader = partition.reader(OPTIONS.read_committed(true));
        reader.seek_to_timestamp(target.timestamp());
        let found = offsets(reader);
        assert!(!log_is_intact || found.is_sorted_by(|a, b| a < b));
    }

    let verified = partition.verify(OPTIONS, |fault| assert!(!fault.to_string().is_empty()));
    let repaired = match partition.repair(&copy, OPTIONS, |_| {}) {
        Ok(repaired) => repaired,
        Err(error) => {
            assert!([FaultKind::Refused, FaultKind::Foreign].contains(&error.kind()), "{error}");
            return assert!(!log_is_intact && !copy.exists(), "{error}");
        }
    };
    assert!(repaired.is_sound() || !verified.is_sound(), "verify missed what repair found");
    if log_is_intact {
        // A wrong index can look like evidence of a lost end, which the copy then marks.
        assert!(
            repaired.unrepaired() > 0 || repaired.batches() == input.log.batches().len() as u64
        );
        let copied = offsets(Partition::open(&copy).unwrap().reader(OPTIONS));
        assert!(copied.starts_with(&records.iter().map(|it| it.offset()).collect::<Vec<_>>()));
    }
    assert_sound(&copy);
});

fn offsets(mut reader: PartitionReader) -> Vec<i64> {
    let (mut offsets, mut decompressor) = (Vec::new(), OPTIONS.decompressor());
    loop {
        match reader.next_batch() {
            Ok(Some(entry)) => {
                let records = entry.records(&mut decompressor).into_iter().flatten().flatten();
                offsets.extend(records.map(|record| record.offset()));
            }
            Ok(None) => return offsets,
            Err(_) => reader.skip_damage(),
        }
    }
}

#[track_caller]
fn assert_sound(dir: &Path) {
    Partition::open(dir)
        .unwrap()
        .verify(OPTIONS, |fault| assert!(fault.kind().is_note(), "{fault}"));
}
