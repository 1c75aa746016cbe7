//! Control records and transaction markers.

use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, control_record};

const EPOCH: &[u8] = &[0, 0, 0, 0, 1, 2];

type Found =
    (Result<Option<ControlType>, DecodeErrorKind>, Result<Option<Marker>, DecodeErrorKind>);

fn find(attributes: u16, key: &[u8], value: &[u8]) -> Found {
    let bytes = Raw { attributes, ..Raw::of(&[control_record(0, key, value)]) }.bytes();
    let (batch, mut decompressor) = (Batch::parse(&bytes).unwrap(), Decompressor::new());
    let control_type = batch.control_type(&mut decompressor).map_err(|error| error.kind());
    let marker = batch.marker(&mut decompressor).map_err(|error| error.kind());
    assert_eq!(read(&bytes, |it| it.marker()), [marker.ok().flatten()]);
    (control_type, marker)
}

#[test]
fn later_versions_and_unknown_types_are_tolerated() {
    let commit = (Ok(Some(ControlType::COMMIT)), Ok(Some(Marker::commit(258))));
    assert_eq!(find(0x30, &[0, 0, 0, 1], EPOCH), commit);
    assert_eq!(find(0x30, &[0, 9, 0, 1, 5], &[0, 9, 0, 0, 1, 2, 5]), commit);
    assert_eq!(find(0x20, &[0, 0, 1, 0], EPOCH), (Ok(Some(ControlType::from_id(256))), Ok(None)));
    assert_eq!(find(0x10, &[0, 0, 0, 1], EPOCH), (Ok(None), Ok(None)));
}

#[test]
fn short_fields_and_negative_versions_are_refused() {
    let bad = DecodeErrorKind::BadControlRecord;
    assert_eq!(find(0x30, &[0, 0, 0], EPOCH), (Err(bad), Err(bad)));
    assert_eq!(find(0x30, &[0x80, 0, 0, 0], EPOCH), (Err(bad), Err(bad)));
    assert_eq!(find(0x30, &[0; 4], &EPOCH[..5]), (Ok(Some(ControlType::ABORT)), Err(bad)));
}

#[test]
fn the_markers_that_kafka_wrote_are_written_again() {
    let mut written = 0;
    for batch in Batches::new(&valid("transactions")).map(Result::unwrap) {
        let Some(found) = batch.marker(&mut Decompressor::new()).unwrap() else { continue };
        let make =
            if found.control_type() == ControlType::ABORT { Marker::abort } else { Marker::commit };
        let mut builder = BatchBuilder::new([0; 78], BatchOptions::like(&batch));
        builder.push_marker(batch.base_timestamp(), make(found.coordinator_epoch())).unwrap();
        assert_eq!(builder.finish(), Ok(batch.as_bytes()));
        written += 1;
    }
    assert!(written > 4);
    assert_eq!(Marker::abort(258).coordinator_epoch(), 258);
}

#[test]
fn control_and_data_records_do_not_mix() {
    let mismatch = Err(EncodeErrorKind::ControlMismatch.into());
    let options = BatchOptions::new().producer(1, 0, 0);
    for options in [options, options.control(true), options.transactional(true)] {
        assert_eq!(BatchBuilder::new([0; 99], options).push_marker(0, Marker::abort(0)), mismatch);
    }
    let mut builder = BatchBuilder::new([0; 99], options.control(true));
    assert_eq!(builder.push(NewRecord::new(0).value(b"data")), mismatch);
    assert_eq!(builder.push(NewRecord::new(0).key(&[0, 0, 0, 3])), Ok(()));
    assert_eq!(builder.push(NewRecord::new(0).value(b"data")), mismatch);
}
