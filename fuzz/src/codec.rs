//! Properties that every compression framing must have.

use std::cell::RefCell;

use kafka_records::{
    Batch, BatchBuilder, BatchOptions, Codec, Compressor, DecodeErrorKind, Decompressor, NewRecord,
};

use crate::LIMIT;
use crate::wire::{self, HEADER_SIZE};

thread_local! {
    /// Reused across runs, so that state left by one input can affect the next.
    static REUSED: RefCell<(Decompressor, Compressor)> =
        const { RefCell::new((Decompressor::with_limit(LIMIT), Compressor::new())) };
}

/// Decompresses `stream`. The result must not depend on what the decompressor read before, or on
/// whether it streams or uses a heap. The limit must be exact.
pub fn decompress(codec: Codec, stream: &[u8]) -> Option<Vec<u8>> {
    let bytes = wire::batch(codec, stream);
    let batch = Batch::parse(&bytes).unwrap();
    let run = |with: &mut Decompressor| batch.payload(with).map(Vec::from).map_err(|it| it.kind());
    let within = |limit| {
        let result = run(&mut Decompressor::with_limit(limit));
        if works_without_heap(codec) {
            let in_slice = batch.payload_into(&mut vec![0; limit]).map(Vec::from);
            match (in_slice.map_err(|it| it.kind()), &result) {
                (
                    Err(DecodeErrorKind::BufferTooSmall { .. }),
                    Err(DecodeErrorKind::PayloadTooLarge { .. }),
                ) => {}
                (in_slice, result) => assert!(in_slice == *result),
            }
        }
        result
    };
    let (whole, streamed) = (crate::read(&batch), crate::stream(&batch));
    // A stream is stricter than libdeflate, and enforces a zstd frame's window.
    let is_stricter = matches!(codec, Codec::GZIP | Codec::ZSTD) && streamed.is_err();
    assert!(whole == streamed || is_stricter);

    let Ok(plain) = REUSED.with_borrow_mut(|(decompressor, _)| run(decompressor)) else {
        assert!(within(LIMIT).is_err());
        return None;
    };
    assert!(plain.len() <= LIMIT);
    assert!(within(plain.len()).as_ref() == Ok(&plain), "refused at a limit that it meets");
    if let Some(limit) = plain.len().checked_sub(1) {
        let kind = within(limit).unwrap_err();
        assert!(matches!(kind, DecodeErrorKind::PayloadTooLarge { limit: it, .. } if it == limit));
    }
    Some(plain)
}

fn works_without_heap(codec: Codec) -> bool {
    matches!(codec, Codec::LZ4 | Codec::SNAPPY)
}

/// Compresses `plain` with no heap. A buffer of exactly the result's size must be enough.
pub fn compress_into(codec: Codec, plain: &[u8]) -> Vec<u8> {
    let mut room = vec![0; 2 * plain.len() + 64];
    let stream = codec.compress_into(plain, &mut room).unwrap().to_vec();
    assert!(codec.compress_into(plain, &mut room[..stream.len()]) == Ok(&stream));
    assert!(codec.compress_into(plain, &mut room[..stream.len() - 1]).is_err());
    stream
}

/// Compresses a record made of `data`, and checks that it decompresses again. Returns the record's
/// bytes and the stream. The first byte of `data` may ask for it to be repeated, to fill several
/// blocks.
pub fn compress(codec: Codec, data: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let copies = if data.first() == Some(&0xff) { (140 << 10) / data.len() } else { 1 };
    let value = data.repeat(copies);
    let level = data.last().map_or(1, |byte| i32::from(byte % 9) + 1);
    let payload = |codec| {
        let options = BatchOptions::new().codec(codec).compression_level(level);
        let mut builder = BatchBuilder::new(Vec::new(), options);
        builder.push(NewRecord::new(0).value(&value)).unwrap();
        REUSED.with_borrow_mut(|(_, it)| {
            builder.finish_compressed(it).unwrap()[HEADER_SIZE..].to_vec()
        })
    };
    let (plain, stream) = (payload(Codec::NONE), payload(codec));
    assert!(decompress(codec, &stream).as_ref() == Some(&plain));
    assert!(crate::stream(&Batch::parse(&wire::batch(codec, &stream)).unwrap()).is_ok());
    (plain, stream)
}

/// Splits an input into a stream to decompress or, for one first byte in eight, data to compress.
pub enum Job<'a> {
    Decompress(&'a [u8]),
    Compress(&'a [u8]),
}

impl<'a> From<&'a [u8]> for Job<'a> {
    fn from(input: &'a [u8]) -> Self {
        match input {
            [0xe0..=0xff, data @ ..] => Self::Compress(data),
            [_, stream @ ..] | stream => Self::Decompress(stream),
        }
    }
}
