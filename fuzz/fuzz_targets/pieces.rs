//! Input: any bytes, in pieces of any size. Checks that the push decoder returns the same records
//! and errors as the whole-batch decoder, and needs no more room than the largest record.

#![no_main]

use kafka_records::{
    Batch, Codec, DecodeError, DecodeErrorKind, Decoded, Decompressor, PushDecoder,
};
use kafka_records_fuzz::{OwnedRecord, read, wire};
use libfuzzer_sys::fuzz_target;

/// Decodes the first batch in pieces. Returns `None` for empty input.
fn in_pieces(
    bytes: &[u8],
    piece_size: usize,
    room: usize,
) -> Option<Result<Vec<OwnedRecord>, DecodeError>> {
    let (mut decoder, mut records) = (PushDecoder::new(vec![0; room]), Vec::new());
    for mut piece in bytes.chunks(piece_size) {
        while let Some(decoded) = decoder.feed(&mut piece).transpose() {
            match decoded {
                Ok(Decoded::UnverifiedHeader(_)) => assert!(records.is_empty()),
                Ok(Decoded::UnverifiedRecord(record)) => records.push(OwnedRecord::from(record)),
                Ok(Decoded::Verified) => return Some(Ok(records)),
                Err(error) => return Some(Err(error)),
            }
        }
    }
    decoder.finish().err().map(Err)
}

fuzz_target!(|input: &[u8]| {
    let mut bytes = input.to_vec();
    if !input.len().is_multiple_of(8) {
        wire::seal(&mut bytes);
    }
    let piece_size = 1 + usize::from(input.last().copied().unwrap_or(0));
    let Some(found) = in_pieces(&bytes, piece_size, bytes.len()) else {
        return assert!(bytes.is_empty());
    };
    let batch = match Batch::parse(&bytes) {
        Ok(batch) => batch,
        Err(error) => return assert_eq!(found, Err(error)),
    };
    match found.as_ref().map_err(DecodeError::kind) {
        Err(DecodeErrorKind::LegacyFormat) => assert!(batch.magic() < 2),
        Err(DecodeErrorKind::Compressed { .. }) => assert_ne!(batch.codec(), Codec::NONE),
        _ => assert_eq!(found, read(&batch)),
    }
    if found.is_ok() {
        let decompressor = &mut Decompressor::new();
        let sizes = batch.records(decompressor).unwrap().flatten().map(|it| it.as_bytes().len());
        assert_eq!(in_pieces(&bytes, 1, sizes.max().unwrap_or(0)), Some(found));
    }
});
