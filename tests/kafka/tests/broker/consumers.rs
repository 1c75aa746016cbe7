//! Reading a topic back with the codec, and with librdkafka.

use std::process::Command;

use kafka_proof::OwnedRecord;
use kafka_records::{AbortedTransaction, Batches, Decompressor, ReadCommitted, Tail};

use crate::connection::Connection;

#[derive(Default)]
pub struct Fetched {
    pub records: Vec<OwnedRecord>,
    /// How many responses ended inside a batch.
    pub cut_responses: usize,
}

pub fn fetch_all(connection: &mut Connection, topic: &str, limit: i32, committed: bool) -> Fetched {
    let (mut fetched, mut decompressor, mut offset) = (Fetched::default(), Decompressor::new(), 0);
    loop {
        let response = connection.fetch(topic, offset, limit, committed);
        if offset == if committed { response.last_stable_offset } else { response.high_watermark } {
            return fetched;
        }
        let aborted = response.aborted_transactions.iter().flatten();
        let mut filter = ReadCommitted::new(
            aborted.map(|it| AbortedTransaction::new(it.producer_id.0, it.first_offset)),
        );
        let bytes = response.records.unwrap();
        let mut batches = Batches::new(&bytes);
        for batch in &mut batches {
            let batch = batch.unwrap();
            if filter.admit(&batch, &mut decompressor).unwrap() && !batch.is_control() {
                let records = batch.records(&mut decompressor).unwrap();
                fetched.records.extend(records.map(|record| OwnedRecord::from(record.unwrap())));
            }
            offset = batch.next_offset();
        }
        assert!(batches.position() > 0, "a response holds at least one whole batch");
        match batches.tail() {
            Tail::Clean => {}
            Tail::Partial { .. } => fetched.cut_responses += 1,
            // The first bytes of a small offset are zeros, and a response may end there.
            Tail::Zeros if batches.remainder().len() < 8 => fetched.cut_responses += 1,
            tail => panic!("{topic} ends in {tail:?} at offset {offset}"),
        }
    }
}

pub fn assert_kcat_reads(address: &str, topic: &str, committed: bool, expected: &[OwnedRecord]) {
    let isolation = if committed { "read_committed" } else { "read_uncommitted" };
    let output = Command::new("kcat")
        .args(["-C", "-e", "-q", "-b", address, "-t", topic, "-p", "0", "-o", "beginning"])
        .args(["-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10"])
        .args(["-X", &format!("isolation.level={isolation}"), "-f", "%o %T %K %k %S %s %h\n"])
        .output()
        .expect("kcat is installed");
    assert!(output.status.success(), "kcat: {}", String::from_utf8_lossy(&output.stderr));

    let mut rest = &output.stdout[..];
    for record in expected {
        rest = rest.strip_prefix(&kcat_line(record)[..]).unwrap_or_else(|| {
            let found = rest[..rest.len().min(300)].escape_ascii();
            panic!("kcat, {topic}, {isolation}: expected {record:?}, found {found}")
        });
    }
    assert!(rest.is_empty(), "kcat, {topic}, {isolation}: too many records");
}

fn kcat_line(record: &OwnedRecord) -> Vec<u8> {
    let sized = |bytes: &Option<Vec<u8>>| match bytes {
        Some(bytes) => [format!("{} ", bytes.len()).as_bytes(), bytes].concat(),
        None => b"-1 ".to_vec(),
    };
    let headers: Vec<_> = (record.headers.iter())
        .map(|(key, value)| [key, &b"="[..], value.as_deref().unwrap_or(b"NULL")].concat())
        .collect();
    let start = format!("{} {}", record.offset, record.timestamp).into_bytes();
    let mut line =
        [start, sized(&record.key), sized(&record.value), headers.join(&b',')].join(&b' ');
    line.push(b'\n');
    line
}
