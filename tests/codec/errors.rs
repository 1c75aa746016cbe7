//! The `Display` and `Debug` output of errors and other values, and the traits that callers rely
//! on.

use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};

use kafka_records::*;

use crate::support::*;
use crate::wire::{Raw, message, record};

#[test]
fn a_message_says_where_and_why() {
    let two = Raw { base_offset: 40, ..Raw::of(&[record(0, 0, b""), vec![8, 0, 0, 0, 9 * 2]]) };
    let cases = [
        (
            two.bytes(),
            "at position 0, offsets 40 to 41, record 1: the key is malformed or runs past the end of its record",
        ),
        (
            Raw { count: -3, ..Raw::one() }.bytes(),
            "at position 0, offset 0: the record count -3 is negative",
        ),
        (
            message(9, None, 1, None),
            "at position 0, offsets up to 9: the compressed message holds no messages",
        ),
        (vec![0; 5], "at position 0: truncated: at least 7 bytes are missing"),
    ];
    for (bytes, expected) in cases {
        assert_eq!(fault(&bytes).to_string(), expected);
        assert_eq!(RewriteError::from(fault(&bytes)).to_string(), expected);
    }
}

#[test]
fn an_encode_error_keeps_its_message_when_converted() {
    let error = EncodeError::from(EncodeErrorKind::Full);
    assert_eq!(RewriteError::from(error).to_string(), "the batch is full");
    let error = io::Error::from(error);
    assert_eq!(error.to_string(), "the batch is full");
    assert_eq!(error.kind(), io::ErrorKind::InvalidInput);
}

#[test]
fn an_io_error_keeps_the_cause() {
    for (size, kind) in [(5, io::ErrorKind::UnexpectedEof), (12, io::ErrorKind::InvalidData)] {
        let cause = fault(&vec![0; size]);
        let error = io::Error::from(cause);
        assert_eq!((error.kind(), error.get_ref().unwrap().downcast_ref()), (kind, Some(&cause)));
    }
}

#[test]
fn codes_have_kafkas_names() {
    for (codec, name) in CODECS.into_iter().zip(["none", "gzip", "snappy", "lz4", "zstd"]) {
        assert_eq!((codec.name(), Codec::from_name(name)), (Some(name), Some(codec)));
    }
    assert_eq!(
        (Codec::from_name("GZIP"), Codec::from_id(5).to_string()),
        (None, "unknown(5)".into())
    );
    assert_eq!(ControlType::from_id(7).to_string(), "UNKNOWN(7)");
}

#[test]
fn debug_output_shows_values_and_not_buffers() {
    let mut bytes =
        build(BatchOptions::new(), &[NewRecord::new(5).headers(&[Header::new(b"k", b"")])]);
    let (batch, mut decompressor) = (Batch::parse(&bytes).unwrap(), Decompressor::default());
    let shown = [
        (format!("{batch:?}"), "Batch { magic: 2, size: 71,"),
        (format!("{:?}", batch.header()), "BatchHeader { magic: 2"),
        (format!("{:?}", Batches::new(&bytes)), "bytes_left: 71"),
        (format!("{:?}", batch.records(&mut decompressor).unwrap()), "bytes_left: 10"),
        (read(&bytes, |it| format!("{it:?}")).concat(), "headers: [Header { key: [107]"),
        (format!("{:?}", BatchMut::parse(&mut bytes).unwrap().0), "BatchMut(Batch {"),
        (format!("{:?}", BatchBuilder::new([0; 9], BatchOptions::new())), "record_count: 0"),
        (format!("{decompressor:?} {:?}", Compressor::default()), "268435456, .. } Compressor"),
    ];
    for (text, words) in shown {
        assert!(text.contains(words), "{text}");
    }
}

// No feature may take an auto trait away.
const _: () = {
    const fn shareable<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    shareable::<(Compressor, Decompressor, BatchBuilder<Vec<u8>>, Records<'_>, Batches<'_>)>();
    assert!(size_of::<DecodeError>() <= 64 && size_of::<EncodeError>() <= 24);
};
