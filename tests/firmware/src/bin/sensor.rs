//! Firmware with no allocator. It reports through semihosting, and a failed check ends QEMU with
//! exit code 1.

#![no_std]
#![no_main]

use core::panic::PanicInfo;

use cortex_m_rt::{STACK_PAINT_VALUE, entry};
use cortex_m_semihosting::{debug, hprintln};
use kafka_records::{BatchOptions, DecodeErrorKind, Header, NewRecord};
use kafka_records_firmware::{decode, encode};

/// What Kafka's `MemoryRecordsBuilder` makes of the same readings in a buffer of the same size.
/// `tests/kafka/run firmware` checks that.
const FROM_JAVA: &[u8] = include_bytes!("../../readings.batch");
const BUFFER_SIZE: usize = 1024;
const OPTIONS: BatchOptions = BatchOptions::new().producer(5_000_000_000, 3, 40);
const HEADERS: [Header<'_>; 2] = [Header::new(b"unit", b"celsius"), Header::new_opt(b"ok", None)];
const SAMPLES: [u8; 100] = [0xa5; 100];

struct Reading {
    timestamp: i64,
    key: Option<&'static [u8]>,
    value: &'static [u8],
    headers: &'static [Header<'static>],
}

fn reading(index: usize) -> Reading {
    Reading {
        timestamp: 1_700_000_000_000 + 250 * index as i64,
        key: (index % 3 != 1).then_some(b"boiler"),
        value: &SAMPLES[..index * 13 % 100],
        headers: &HEADERS[..index % 3],
    }
}

#[entry]
fn main() -> ! {
    static mut BUFFER: [u8; BUFFER_SIZE] = [0; BUFFER_SIZE];

    let top = cortex_m::register::msp::read() as usize;
    let (size, offered) = fill(BUFFER);
    let batch = &mut BUFFER[..size];
    assert!(batch == FROM_JAVA, "the batch is not the one that Java writes");

    let count = read_back(batch);
    assert_eq!(count, offered - 1, "only the last reading should have been left out");
    refuse_damage(batch);

    let stack = top - deepest_stack_address();
    hprintln!("{} records in {} bytes, as Java writes them; stack {} bytes", count, size, stack);
    exit(debug::EXIT_SUCCESS)
}

/// Gives the size of the batch, and how many readings were offered to it.
#[inline(never)]
fn fill(buffer: &mut [u8]) -> (usize, usize) {
    let mut offered = 0;
    let size = encode(buffer, OPTIONS, &mut || {
        let Reading { timestamp, key, value, headers } = reading(offered);
        offered += 1;
        NewRecord::new(timestamp).key_opt(key).value(value).headers(headers)
    });
    (size.unwrap(), offered)
}

#[inline(never)]
fn read_back(batch: &[u8]) -> usize {
    let mut count = 0;
    let result = decode(batch, &mut |record| {
        let Reading { timestamp, key, value, headers } = reading(count);
        assert_eq!((record.offset(), record.timestamp()), (count as i64, timestamp));
        assert_eq!((record.key(), record.value()), (key, Some(value)));
        assert!(record.headers().eq(headers.iter().copied()));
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

/// The start-up code paints the stack, which grows down towards the end of the static data.
fn deepest_stack_address() -> usize {
    let mut word = cortex_m_rt::heap_start();
    // SAFETY: there is RAM from the end of the static data up to this function's own frame, where
    // the paint has been overwritten.
    while unsafe { word.read_volatile() } == STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    word as usize
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    hprintln!("{}", info);
    exit(debug::EXIT_FAILURE)
}

fn exit(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}
