//! Input: any options and records, valid or not. Checks that a failed push changes nothing, sizes
//! are exact, every sink gets the same bytes, and a naive reader finds the accepted records.

#![no_main]

use arbitrary::Arbitrary;
use kafka_records::{
    Batch, BatchBuilder, BatchOptions, Decompressor, EncodeErrorKind, Header, NewRecord,
};
use kafka_records_fuzz::{CODECS, OwnedRecord, naive, read};
use libfuzzer_sys::fuzz_target;

#[derive(Arbitrary, Debug)]
enum Setting {
    BaseOffset(i64),
    LastOffsetDelta(i32),
    Producer(i64, i16, i32),
    Transactional,
    Control,
    LogAppendTime(i64),
    DeleteHorizon(i64),
    Codec(u8),
    Level(i8),
    KeepEmpty,
}

impl Setting {
    fn apply(options: BatchOptions, setting: &Self) -> BatchOptions {
        match *setting {
            Self::BaseOffset(offset) => options.base_offset(offset),
            Self::LastOffsetDelta(delta) => options.last_offset_delta(delta),
            Self::Producer(id, epoch, sequence) => options.producer(id, epoch, sequence),
            Self::Transactional => options.transactional(true),
            Self::Control => options.control(true),
            Self::LogAppendTime(time) => options.log_append_time(time),
            Self::DeleteHorizon(time) => options.delete_horizon(time),
            Self::Codec(id) => options.codec(CODECS[usize::from(id) % CODECS.len()]),
            Self::Level(level) => options.compression_level(i32::from(level % 11)),
            Self::KeepEmpty => options.keep_empty(true),
        }
    }
}

/// Reserves more than `value` needs, where the batch has room for that.
fn push_in_place(
    builder: &mut BatchBuilder<Vec<u8>>,
    record: NewRecord<'_>,
    value: &[u8],
    room: usize,
) {
    let spare = (room - builder.size_with(record).unwrap()).saturating_sub(2);
    let write = |buffer: &mut [u8]| std::io::Write::write(&mut &mut *buffer, value);
    builder.push_with(record, value.len() + spare, write).unwrap();
}

fuzz_target!(|input: (u16, Vec<Setting>, Vec<(bool, OwnedRecord)>)| {
    let (room, settings, records) = input;
    let room = usize::from(room) % 2048;
    let options = settings.iter().fold(BatchOptions::new(), Setting::apply);
    let mut memory = vec![0xaa; room];
    // This builder is offered every record. `in_vec` gets only those that this one accepts.
    let mut in_slice = BatchBuilder::new(&mut memory[..], options);
    // Junk in the spare capacity reveals any byte that the builder uses without writing it.
    let mut buffer = [&b"before"[..], &vec![0x55; room / 2]].concat();
    buffer.truncate(6);
    let mut in_vec = BatchBuilder::new(buffer, options.max_size(room));

    let mut accepted = Vec::new();
    for (has_offset, seen) in &records {
        let headers: Vec<_> = seen
            .headers
            .iter()
            .map(|(key, value)| Header::new_opt(key, value.as_deref()))
            .collect();
        let record = NewRecord::new(seen.timestamp)
            .key_opt(seen.key.as_deref())
            .value_opt(seen.value.as_deref())
            .headers(&headers);
        let record = if *has_offset { record.offset(seen.offset) } else { record };
        let size = in_slice.size_with(record);
        match in_slice.push(record).map_err(|error| error.kind()) {
            Ok(()) => {
                assert_eq!(size, Ok(in_slice.size()));
                match record.get_value().filter(|value| value.len() % 2 == 1) {
                    Some(value) => push_in_place(&mut in_vec, record, value, room),
                    None => in_vec.push(record).unwrap(),
                }
                accepted.push((*has_offset, seen));
            }
            Err(EncodeErrorKind::Full) => assert!(size.unwrap() > room && !accepted.is_empty()),
            Err(EncodeErrorKind::RecordTooLarge { needed, .. }) => assert!(needed > room),
            Err(_) => {}
        }
    }

    let finished = in_slice.finish().map(Vec::from);
    assert_eq!(in_vec.finish().map(Vec::from), finished);
    let bytes = finished.unwrap_or_default();
    assert_eq!(in_vec.into_inner(), [b"before", &bytes[..]].concat());
    if bytes.is_empty() {
        return;
    }
    let batch = Batch::parse(&bytes).unwrap();
    let found = read(&batch).unwrap();
    assert_eq!(
        naive::records(&bytes, batch.payload(&mut Decompressor::new()).unwrap()).as_ref(),
        Some(&found)
    );
    assert_eq!((batch.size(), found.len()), (bytes.len(), accepted.len()));

    let is_append_time =
        settings.iter().any(|setting| matches!(setting, Setting::LogAppendTime(_)));
    let mut previous = batch.base_offset().unwrap().wrapping_sub(1);
    for (found, (has_offset, pushed)) in found.iter().zip(accepted) {
        let offset = if has_offset { pushed.offset } else { previous.wrapping_add(1) };
        let timestamp = if is_append_time { batch.max_timestamp() } else { pushed.timestamp };
        assert_eq!(*found, OwnedRecord { offset, timestamp, ..pushed.clone() });
        assert!(timestamp <= batch.max_timestamp());
        previous = offset;
    }
});
