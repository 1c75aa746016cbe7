//! Checks that varints decode as in a plain loop, and are encoded in their shortest form.

#![no_main]

use kafka_records::varint;
use kafka_records_fuzz::naive;
use libfuzzer_sys::fuzz_target;

type Decoded<T> = Result<(T, usize), kafka_records::DecodeError>;

/// `take` is the oracle for one type, and the rest are the library's functions for it.
fn check<T: Copy + PartialEq + std::fmt::Debug>(
    bytes: &[u8],
    take: fn(&mut &[u8]) -> Option<T>,
    decode: fn(&[u8]) -> Decoded<T>,
    encode: fn(T) -> varint::Encoded,
    size: fn(T) -> usize,
) {
    let oracle = |bytes: &[u8]| {
        let mut rest = bytes;
        take(&mut rest).map(|value| (value, bytes.len() - rest.len()))
    };
    assert_eq!(decode(bytes).ok(), oracle(bytes));
    if let Ok((value, read)) = decode(bytes) {
        assert_eq!(oracle(encode(value).as_bytes()), Some((value, size(value))));
        assert!(size(value) <= read);
    }
}

fuzz_target!(|bytes: &[u8]| {
    let unsigned = |input: &mut &[u8]| naive::varint(input, 5).map(|value| value as u32);
    check(bytes, unsigned, varint::decode_u32, varint::encode_u32, varint::size_u32);
    check(bytes, naive::varint_32, varint::decode_i32, varint::encode_i32, varint::size_i32);
    check(bytes, naive::varint_64, varint::decode_i64, varint::encode_i64, varint::size_i64);
});
