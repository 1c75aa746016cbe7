use kafka_records::DecodeErrorKind::{Truncated, VarintTooLong};
use kafka_records::varint::*;

use crate::wire;

#[test]
fn every_boundary_is_encoded_sized_and_decoded() {
    let around = |bit: u32| [-1, 0, 1].map(|step| (1_i64 << bit).wrapping_add(step));
    for value in (0..64).flat_map(around).flat_map(|value| [value, value.wrapping_neg()]) {
        let bytes = wire::varint(value);
        let followed = [&bytes[..], &[0xff; 10]].concat();
        assert_eq!((encode_i64(value).as_ref(), size_i64(value)), (&bytes[..], bytes.len()));
        assert_eq!([&bytes, &followed].map(|it| decode_i64(it)), [Ok((value, bytes.len())); 2]);
        if let Ok(value) = i32::try_from(value) {
            assert_eq!((encode_i32(value).as_bytes(), size_i32(value)), (&bytes[..], bytes.len()));
            assert_eq!(decode_i32(&followed), Ok((value, bytes.len())));
        }
    }
}

#[test]
fn unsigned_values_are_not_zigzagged() {
    let cases: [(u32, &[u8]); 5] = [
        (0, &[0]),
        (127, &[0x7f]),
        (300, &[0xac, 0x02]),
        (1 << 21, &[0x80, 0x80, 0x80, 0x01]),
        (u32::MAX, &[0xff, 0xff, 0xff, 0xff, 0x0f]),
    ];
    for (value, bytes) in cases {
        assert_eq!((encode_u32(value).as_bytes(), size_u32(value)), (bytes, bytes.len()));
        assert_eq!(decode_u32(bytes), Ok((value, bytes.len())));
    }
}

#[test]
fn padding_and_surplus_bits_are_accepted_as_in_java() {
    assert_eq!(decode_i32(&[0x80, 0]), Ok((0, 2)));
    assert_eq!(decode_i32(&[0x82, 0x80, 0x80, 0x80, 0]), Ok((1, 5)));
    assert_eq!(decode_i32(&[0xff, 0xff, 0xff, 0xff, 0x7f]), Ok((i32::MIN, 5)));
    assert_eq!(decode_i64(&[[0xff; 9].as_slice(), &[0x7f]].concat()), Ok((i64::MIN, 10)));
}

#[test]
fn too_long_differs_from_cut_short() {
    let endless = [[0x80; 10].as_slice(), &[0]].concat();
    for size in 0..=endless.len() {
        let bytes = &endless[..size];
        for (error, max) in
            [(decode_i32(bytes).unwrap_err(), 5), (decode_i64(bytes).unwrap_err(), 10)]
        {
            match error.kind() {
                Truncated { needed: 1, .. } => assert!(size < max),
                kind => assert!(kind == VarintTooLong && size >= max, "{size}: {kind}"),
            }
        }
    }
}
