use kafka_records::TimestampType::*;
use kafka_records::*;

use crate::wire::{Raw, message};

fn patched(raw: &Raw, patch: impl FnOnce(&mut BatchMut<'_>)) -> Vec<u8> {
    let mut bytes = [raw.bytes(), b"rest".to_vec()].concat();
    let (mut batch, rest) = BatchMut::parse(&mut bytes).unwrap();
    assert_eq!(rest, b"rest");
    patch(&mut batch);
    let (view, stored) = (batch.as_batch(), Batch::parse(batch.as_batch().as_bytes()).unwrap());
    assert_eq!((view.base_offset(), view.crc()), (stored.base_offset(), stored.crc()));
    bytes.strip_suffix(b"rest").unwrap().to_vec()
}

#[test]
fn each_patch_changes_its_field_alone() {
    let raw = Raw { attributes: 0x8010, ..Raw::one() };
    let expect = |changed: Raw, patch: fn(&mut BatchMut<'_>)| {
        assert_eq!(patched(&raw, patch), changed.bytes());
    };
    expect(Raw { base_offset: 1 << 40, ..raw.clone() }, |it| it.set_base_offset(1 << 40));
    expect(Raw { leader_epoch: 4, ..raw.clone() }, |it| it.set_partition_leader_epoch(4));
    expect(raw.clone(), |it| it.set_max_timestamp(CreateTime, 1000));
    expect(Raw { attributes: 0x18, ..raw.clone() }, |it| it.set_max_timestamp(LogAppendTime, 1000));
    expect(Raw { attributes: 0x10, max_timestamp: 5, ..raw.clone() }, |it| {
        it.set_max_timestamp(LogAppendTime, 5);
        it.set_max_timestamp(CreateTime, 4);
        it.set_max_timestamp(CreateTime, 5);
    });
}

#[test]
fn damage_is_never_given_a_new_crc_and_legacy_messages_are_refused() {
    let mut bytes = Raw::one().bytes();
    bytes[69] ^= 1;
    assert!(BatchMut::parse(&mut bytes).unwrap_err().is_damage());

    let error = BatchMut::parse(&mut message(0, Some(0), 0, None)).unwrap_err();
    assert_eq!((error.kind(), error.is_damage()), (DecodeErrorKind::LegacyFormat, false));
}
