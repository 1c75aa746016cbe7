use alloc::string::ToString;

use super::*;

#[test]
fn each_kind_of_decode_error_has_its_own_message() {
    use DecodeErrorKind::*;
    let bad = |field| BadRecord { field };
    let cases = [
        (Truncated { needed: 1 }, "1 byte is"),
        (VarintTooLong, "varint"),
        (BadCodec { codec: Codec::ZSTD }, "zstd codec needs magic 2"),
        (CodecDisabled { codec: Codec::LZ4 }, "enable the `lz4` feature"),
        (CodecDisabled { codec: Codec::ZSTD }, "the `zstd` or the `zstd-pure` feature"),
        (OutOfMemory, "memory"),
        (bad(RecordField::Length), "record's length"),
        (bad(RecordField::Timestamp), "the timestamp"),
        (bad(RecordField::Offset), "the offset delta"),
        (bad(RecordField::Value), "the value"),
        (bad(RecordField::Headers), "the header list"),
        (BadControlRecord, "control record"),
        (NestedWrapper, "holds another"),
        (BadWrapperOffset, "offset is below"),
        (Compressed { codec: Codec::LZ4 }, "compressed with lz4"),
        (BufferTooSmall { limit: 64 }, "buffer of 64 bytes"),
        (NeedsHeap { codec: Codec::ZSTD }, "zstd needs a heap"),
        (CodecDisabled { codec: Codec::SNAPPY }, "`snappy-core`"),
        (LegacyFormat, "magic 0 or 1"),
    ];
    for (kind, words) in cases {
        assert!(kind.to_string().contains(words), "{kind}");
    }
}

#[test]
fn each_kind_of_encode_error_has_its_own_message() {
    use EncodeErrorKind::*;
    let cases = [
        (Full, "full"),
        (RecordTooLarge { needed: 90, limit: 80 }, "90 bytes, and the limit is 80"),
        (Finished, "reset"),
        (BadOffset { offset: 4 }, "offset 4"),
        (BadTimestamp { timestamp: -2 }, "timestamp -2"),
        (BadProducer, "producer id"),
        (ControlMismatch, "control records"),
        (MissingOffset, "no offset"),
        (SinkFull, "earlier batches"),
        (NeedsHeap { codec: Codec::GZIP }, "gzip needs a heap"),
        (ValueOverrun, "room reserved"),
        (UnstableHeaders, "headers changed"),
        (BadCodec { codec: Codec::from_id(7) }, "codec 7"),
        (CodecDisabled { codec: Codec::GZIP }, "enable the `gzip` feature"),
        (BadLevel { codec: Codec::GZIP, level: 10 }, "gzip has no compression level 10"),
        (OutOfMemory, "memory"),
    ];
    for (kind, words) in cases {
        assert!(kind.to_string().contains(words), "{kind}");
    }
}
