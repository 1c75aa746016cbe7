//! Metadata records and files of batches, written by hand.

use std::fs;
use std::path::Path;

use kafka_records::{BatchBuilder, BatchOptions, NewRecord};

/// A record of version 0 with no tagged fields.
pub(crate) fn record(type_id: u8, fields: &[&[u8]]) -> Vec<u8> {
    [&[1, type_id, 0][..], &fields.concat(), &[0]].concat()
}

pub(crate) fn topic(name: &str, id: u128) -> Vec<u8> {
    record(2, &[&[name.len() as u8 + 1], name.as_bytes(), &id.to_be_bytes()])
}

/// Replicas 1, 2 and 3, all in sync and led by 1, with both epochs at 0.
pub(crate) fn partition(topic: u128, number: i32) -> Vec<u8> {
    let brokers = b"\x04\0\0\0\x01\0\0\0\x02\0\0\0\x03";
    let (id, number) = (topic.to_be_bytes(), number.to_be_bytes());
    record(3, &[&number, &id, brokers, brokers, b"\x01\x01\0\0\0\x01", &[0; 8]])
}

pub(crate) fn new_leader(topic: u128, number: i32, leader: i32) -> Vec<u8> {
    let (id, number) = (topic.to_be_bytes(), number.to_be_bytes());
    [&[1, 5, 0][..], &number, &id, &[1, 1, 4], &leader.to_be_bytes()].concat()
}

/// One batch with these values, the first at `offset`.
pub(crate) fn batch(offset: i64, values: &[Vec<u8>]) -> Vec<u8> {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new().base_offset(offset));
    for value in values {
        builder.push(NewRecord::new(0).value(value)).unwrap();
    }
    builder.finish().unwrap().to_vec()
}

/// Writes the first segment of a metadata log in `log_dir`.
pub(crate) fn write_log(log_dir: &Path, batches: &[Vec<u8>]) {
    let folder = log_dir.join("__cluster_metadata-0");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("00000000000000000000.log"), batches.concat()).unwrap();
}
