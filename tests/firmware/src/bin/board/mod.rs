//! What the programs that run on a board share. They report through semihosting, and a failed check
//! ends QEMU with exit code 1.

use core::panic::PanicInfo;

use cortex_m_rt::STACK_PAINT_VALUE;
use cortex_m_semihosting::{debug, heprintln};
use kafka_records::{BatchOptions, Header, NewRecord, Record};

pub const OPTIONS: BatchOptions = BatchOptions::new().producer(5_000_000_000, 3, 40);
const HEADERS: [Header<'_>; 2] = [Header::new(b"unit", b"celsius"), Header::new_opt(b"ok", None)];
const SAMPLES: [u8; 100] = [0xa5; 100];

pub fn reading(index: usize) -> NewRecord<'static> {
    NewRecord::new(1_700_000_000_000 + 250 * index as i64)
        .key_opt((index % 3 != 1).then_some(b"boiler"))
        .value(&SAMPLES[..index * 13 % 100])
        .headers(&HEADERS[..index % 3])
}

pub fn assert_is_reading(record: &Record<'_>, index: usize) {
    let sent = reading(index);
    assert_eq!((record.offset(), record.timestamp()), (index as i64, sent.get_timestamp()));
    assert_eq!((record.key(), record.value()), (sent.get_key(), sent.get_value()));
    assert!(record.headers().eq(sent.get_headers()));
}

#[inline(always)]
pub fn stack_pointer() -> usize {
    cortex_m::register::msp::read() as usize
}

/// Returns the start-up code paints the stack, which grows down towards the end of the static data.
pub fn deepest_stack_address() -> usize {
    let mut word = cortex_m_rt::heap_start();
    // SAFETY: there is RAM from the end of the static data up to this function's own frame, where
    // the paint has been overwritten.
    while unsafe { word.read_volatile() } == STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    word as usize
}

pub fn succeed() -> ! {
    exit(debug::EXIT_SUCCESS)
}

#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    heprintln!("{}", info);
    exit(debug::EXIT_FAILURE)
}

fn exit(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}
