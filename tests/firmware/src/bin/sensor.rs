//! Firmware with no allocator that writes a batch of readings, and reads it back.

#![no_std]
#![no_main]

mod board;

use cortex_m_rt::entry;
use cortex_m_semihosting::heprintln;
use kafka_records::DecodeErrorKind;
use kafka_records_firmware::{decode, encode};

use board::{OPTIONS, assert_is_reading, reading};

/// The batch that Kafka's `MemoryRecordsBuilder` writes from the same readings, in a buffer of the
/// same size. `tests/kafka/run firmware` checks that.
const FROM_JAVA: &[u8] = include_bytes!("../../readings.batch");
const BUFFER_SIZE: usize = 1024;

#[entry]
fn main() -> ! {
    static mut BUFFER: [u8; BUFFER_SIZE] = [0; BUFFER_SIZE];

    let top = board::stack_pointer();
    let (size, offered) = fill(BUFFER);
    let batch = &mut BUFFER[..size];
    assert!(batch == FROM_JAVA, "the batch is not the one that Java writes");

    let count = read_back(batch);
    assert_eq!(count, offered - 1, "only the last reading should have been left out");
    refuse_damage(batch);

    let stack = top - board::deepest_stack_address();
    heprintln!("{} records in {} bytes, as Java writes them; stack {} bytes", count, size, stack);
    board::succeed()
}

/// Returns the size of the batch, and how many readings were offered to it.
#[inline(never)]
fn fill(buffer: &mut [u8]) -> (usize, usize) {
    let mut offered = 0;
    let size = encode(buffer, OPTIONS, &mut || {
        offered += 1;
        reading(offered - 1)
    });
    (size.unwrap(), offered)
}

#[inline(never)]
fn read_back(batch: &[u8]) -> usize {
    let mut count = 0;
    let result = decode(batch, &mut |record| {
        assert_is_reading(record, count);
        count += 1;
    });
    result.unwrap();
    count
}

/// Flips a bit in each byte from the checksum on.
#[inline(never)]
fn refuse_damage(batch: &mut [u8]) {
    for position in 17..batch.len() {
        batch[position] ^= 1 << (position % 8);
        let error = decode(batch, &mut |_| panic!("a damaged batch gave a record")).unwrap_err();
        assert!(matches!(error.kind(), DecodeErrorKind::CrcMismatch { .. }));
        batch[position] ^= 1 << (position % 8);
    }
}
