//! Firmware with no allocator, at both ends of a slow link. It compresses batches and writes them
//! to the host's standard output, and it decodes a batch that is larger than its RAM.

#![no_std]
#![no_main]

mod board;

use cortex_m_rt::entry;
use cortex_m_semihosting::{heprintln, hio};
use kafka_records::{
    Batch, BatchBuilder, Codec, DecodeError, DecodeErrorKind, Decoded, PushDecoder,
};

use board::{OPTIONS, assert_is_reading, reading};

/// The batch that Kafka's `MemoryRecordsBuilder` writes from as many readings as fit in 24 KiB.
/// `tests/kafka/run firmware` checks that.
const FROM_JAVA: &[u8] = include_bytes!("../../many-readings.batch");
const RAM_SIZE: usize = 16 << 10;
const PACKET_SIZE: usize = 32;
const LARGEST_RECORD: usize = 136;
const READINGS_PER_BATCH: usize = 25;

#[entry]
fn main() -> ! {
    static mut BATCH: [u8; 2048] = [0; 2048];
    static mut SCRATCH: [u8; 2048] = [0; 2048];

    let top = board::stack_pointer();
    let sizes = [Codec::LZ4, Codec::SNAPPY].map(|codec| send(codec, BATCH, SCRATCH));

    const { assert!(FROM_JAVA.len() > RAM_SIZE) };
    let count = receive(None).unwrap();
    assert_eq!(Some(count as i32), Batch::parse(FROM_JAVA).unwrap().record_count());
    let error = receive(Some(FROM_JAVA.len() - 1)).unwrap_err();
    assert!(matches!(error.kind(), DecodeErrorKind::CrcMismatch { .. }));

    let stack = top - board::deepest_stack_address();
    heprintln!(
        "sent {:?} bytes in LZ4 and snappy; received {} records in {} bytes; stack {} bytes",
        sizes,
        count,
        FROM_JAVA.len(),
        stack
    );
    board::succeed()
}

/// Compresses a batch of readings, reads it back and sends it. Returns its size.
#[inline(never)]
fn send(codec: Codec, buffer: &mut [u8], scratch: &mut [u8]) -> usize {
    let mut builder = BatchBuilder::new(buffer, OPTIONS.codec(codec));
    (0..READINGS_PER_BATCH).try_for_each(|index| builder.push(reading(index))).unwrap();
    let batch = Batch::parse(builder.finish_with_scratch(scratch).unwrap()).unwrap();
    assert_eq!(batch.codec(), codec);

    let records = batch.records_in(batch.payload_into(scratch).unwrap()).unwrap();
    let checked = records.enumerate().map(|(index, it)| assert_is_reading(&it.unwrap(), index));
    assert_eq!(checked.count(), READINGS_PER_BATCH);
    hio::hstdout().unwrap().write_all(batch.as_bytes()).unwrap();
    batch.size()
}

/// Takes Java's batch one packet at a time, perhaps with a byte damaged, and counts its records.
#[inline(never)]
fn receive(damaged_at: Option<usize>) -> Result<usize, DecodeError> {
    let mut decoder = PushDecoder::new([0; LARGEST_RECORD]);
    let (mut unverified, mut verified) = (0, 0);
    for (number, sent) in FROM_JAVA.chunks(PACKET_SIZE).enumerate() {
        let packet = &mut [0; PACKET_SIZE][..sent.len()];
        packet.copy_from_slice(sent);
        if let Some(position) = damaged_at.filter(|it| it / PACKET_SIZE == number) {
            packet[position % PACKET_SIZE] ^= 0x40;
        }
        let mut packet = &*packet;
        while let Some(decoded) = decoder.feed(&mut packet)? {
            match decoded {
                Decoded::UnverifiedHeader(_) => unverified = 0,
                Decoded::UnverifiedRecord(record) => {
                    if damaged_at.is_none() {
                        assert_is_reading(&record, unverified);
                    }
                    unverified += 1;
                }
                Decoded::Verified => verified += unverified,
            }
        }
    }
    decoder.finish().map(|()| verified)
}
