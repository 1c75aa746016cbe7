//! Every entry point of the library that needs no allocator.

#![no_std]
#![no_main]

use core::hint::black_box;

use kafka_records::crc::Crc32c;
use kafka_records::index::{
    Indexer, OffsetEntry, OffsetIndex, ProducerEntry, ProducerSnapshot, TimeEntry, TimeIndex,
    TransactionEntry, TransactionIndex, snapshot_size, write_snapshot,
};
use kafka_records::{
    Batch, BatchBuilder, BatchHeader, BatchMut, BatchOptions, Batches, Codec, Compressor,
    Decompressor, Headers, Marker, NewRecord, ProduceRules, PushDecoder, Record, TimestampType,
    varint,
};
use kafka_records_firmware::{decode, encode, link_without_panic};

link_without_panic!(
    encode,
    decode,
    varints,
    checksum,
    framing,
    header,
    batch,
    record,
    builder,
    patch,
    rewrite,
    indexes,
    callbacks,
    compression,
    pieces,
    shortcuts,
    indexer,
);

/// Stops the optimiser from removing the computation of each value.
macro_rules! keep {
    ($($value:expr),* $(,)?) => {{ $(let _ = black_box($value);)* }};
}

fn varints(bytes: &[u8], value: i64) {
    keep!(varint::decode_i32(bytes), varint::decode_i64(bytes), varint::decode_u32(bytes));
    keep!(varint::encode_i32(value as i32).as_bytes(), varint::size_i32(value as i32));
    keep!(varint::encode_u32(value as u32).as_bytes(), varint::size_u32(value as u32));
    keep!(varint::encode_i64(value).as_bytes(), varint::size_i64(value));
    #[cfg(feature = "planted-panic")]
    keep!(bytes[3]);
}

fn checksum(crc: &mut Crc32c, bytes: &[u8]) {
    crc.update(bytes);
    keep!(crc.value());
}

fn framing(bytes: &[u8], batches: &mut Batches<'_>) {
    keep!(Batch::parse(bytes), Batch::parse_without_crc_check(bytes), BatchHeader::parse(bytes));
    keep!(batches.next(), batches.tail());
}

fn header(it: BatchHeader<'_>) {
    keep!(it.size(), it.magic(), it.crc(), it.attributes(), it.codec(), it.record_count());
    keep!(it.base_offset(), it.last_offset(), it.next_offset(), it.partition_leader_epoch());
    keep!(it.timestamp_type(), it.base_timestamp(), it.max_timestamp(), it.delete_horizon());
    keep!(it.producer_id(), it.producer_epoch(), it.base_sequence(), it.last_sequence());
    keep!(it.is_transactional(), it.is_control());
}

fn batch(it: Batch<'_>, payload: &[u8], rules: &ProduceRules, decompressor: &mut Decompressor) {
    keep!(it.check_crc(), it.control_type(decompressor), it.marker(decompressor));
    keep!(it.records_in(payload).map(Iterator::last), it.validate_produce(rules, decompressor));
}

fn record(it: Record<'_>, headers: &mut Headers<'_>) {
    keep!(it.offset(), it.timestamp(), it.sequence(), it.control_type(), it.marker());
    keep!(NewRecord::from(it), headers.next().map(|header| header.key_str()));
}

fn builder(
    it: &mut BatchBuilder<&mut [u8]>,
    options: BatchOptions,
    record: NewRecord<'_>,
    marker: Marker,
) {
    keep!(options.batch_size([record; 2]), it.size_with(record));
    keep!(it.push(record), it.push_marker(black_box(0), marker));
    keep!(it.finish(), it.finish_compressed(&mut Compressor::new()));
    keep!(it.start_next(options), it.set_codec(black_box(Codec::NONE)), it.last_offset());
    it.set_producer(black_box(0), black_box(0), black_box(0));
    keep!(it.finished_batches());
    it.clear(options);
}

type Serialiser = fn(&mut [u8]) -> Result<usize, ()>;
type OwnCompressor = fn(&[u8]) -> Result<&'static [u8], ()>;

fn callbacks(
    it: &mut BatchBuilder<&mut [u8]>,
    (record, size, write): (NewRecord<'_>, usize, Serialiser),
    (codec, compress): (Codec, OwnCompressor),
) {
    keep!(it.push_with(record, size, write), it.finish_with(codec, compress));
}

fn compression(builder: &mut BatchBuilder<&mut [u8]>, batch: Batch<'_>, scratch: &mut [u8]) {
    keep!(builder.finish_with_scratch(scratch), batch.payload_into(scratch));
    keep!(batch.codec().compress_into(batch.as_bytes(), scratch));
}

fn pieces(it: &mut PushDecoder<&mut [u8]>, input: &mut &[u8]) {
    keep!(it.feed(input), it.finish());
}

fn shortcuts(builder: &mut BatchBuilder<&mut [u8]>, batch: Batch<'_>, bytes: &mut [u8]) {
    keep!(builder.push_batch(&batch, &mut Decompressor::new()), Batch::reseal(bytes));
    keep!(batch.is_resendable(), BatchOptions::resending(&batch), builder.options().checked());
}

fn patch(bytes: &mut [u8], offset: i64, epoch: i32, kind: TimestampType, timestamp: i64) {
    if let Ok((mut batch, rest)) = BatchMut::parse(bytes) {
        batch.set_base_offset(offset);
        batch.set_partition_leader_epoch(epoch);
        batch.set_max_timestamp(kind, timestamp);
        keep!(batch.set_producer(offset, epoch as i16, epoch), batch.set_transactional(epoch > 0));
        keep!(batch.as_batch(), rest);
    }
}

fn rewrite(it: Batch<'_>, sink: &mut [u8], options: BatchOptions, keep: fn(&Record<'_>) -> bool) {
    keep!(BatchOptions::like(&it));
    keep!(it.rewrite_data(sink, options, &mut Decompressor::new(), &mut Compressor::new(), keep));
}

fn indexes(bytes: &[u8], base_offset: i64, target: i64) {
    keep!(OffsetIndex::new(base_offset, bytes).lookup(target));
    keep!(TimeIndex::new(base_offset, bytes).lookup(target));
    keep!(TransactionIndex::new(bytes).entries().next_back());
    keep!(ProducerSnapshot::parse(bytes).map(|snapshot| snapshot.entries().next_back()));
}

fn indexer(
    it: &mut Indexer,
    batch: BatchHeader<'_>,
    (offset, time, transaction): (OffsetEntry, TimeEntry, TransactionEntry),
    producers: &[ProducerEntry],
    buffer: &mut [u8],
) {
    keep!(it.append(&batch), it.close(), transaction.to_bytes());
    keep!(offset.to_bytes(black_box(0)), time.to_bytes(black_box(0)));
    keep!(snapshot_size(producers.len()), write_snapshot(producers.iter().copied(), buffer));
}
