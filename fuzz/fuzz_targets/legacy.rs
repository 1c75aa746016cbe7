//! Input: any bytes, inside a wrapper of magic 0 or 1. Checks that the messages read as they do on
//! their own, except for the offset and the timestamp that come from the wrapper.

#![no_main]

use kafka_records::{Batch, Codec, Decompressor};
use kafka_records_fuzz::{OwnedRecord, naive, read, stream, wire};
use libfuzzer_sys::fuzz_target;

const LOG_APPEND_TIME: u8 = 8;

fuzz_target!(|input: &[u8]| {
    let Some((&[flags, offset @ ..], messages)) = input.split_first_chunk::<9>() else { return };
    let (offset, timestamp) = (i64::from_be_bytes(offset), (flags & 1 == 1).then_some(1234));
    let mut messages = messages.to_vec();
    wire::seal(&mut messages);
    let value = snap::raw::Encoder::new().compress_vec(&messages).unwrap();
    let bytes = wire::message(offset, flags & 0xf8 | Codec::SNAPPY.id(), timestamp, &value);

    let wrapper = Batch::parse(&bytes).unwrap();
    assert_eq!((wrapper.base_offset(), wrapper.last_offset()), (None, offset));
    assert_eq!(stream(&wrapper), read(&wrapper));
    let mut decompressor = Decompressor::new();
    let records =
        wrapper.records(&mut decompressor).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let records = match records {
        Ok(records) => records,
        Err(error) => return assert!(error.is_damage()),
    };

    let last = naive::message(records.last().unwrap().as_bytes()).unwrap();
    let is_relative = timestamp.is_some() && offset != 0;
    let shift = if is_relative { offset.wrapping_sub(last.offset) } else { 0 };
    let mut rest = &messages[..];
    for record in records {
        let stored = record.as_bytes();
        rest = rest.strip_prefix(stored).unwrap();
        let mut expected = naive::message(stored).unwrap();
        expected.offset = expected.offset.wrapping_add(shift);
        if let Some(time) = timestamp.filter(|_| flags & LOG_APPEND_TIME != 0 && stored[16] == 1) {
            expected.timestamp = time;
        }
        assert_eq!(OwnedRecord::from(record), expected);
    }
    assert!(Batch::parse(rest).is_err(), "a whole message was skipped");
});
