//! What a sensor does with the codec. `sensor` runs it, and `footprint` measures it.

#![no_std]

use kafka_records::{
    BatchBuilder, BatchOptions, Batches, DecodeError, Decompressor, EncodeError, EncodeErrorKind,
    NewRecord, Record,
};

/// Writes one batch of as many records from `next` as fit in `buffer`, and returns its size.
#[inline(never)]
pub fn encode<'r>(
    buffer: &mut [u8],
    options: BatchOptions,
    next: &mut dyn FnMut() -> NewRecord<'r>,
) -> Result<usize, EncodeError> {
    let mut builder = BatchBuilder::new(buffer, options);
    loop {
        match builder.push(next()) {
            Ok(()) => {}
            Err(error) if error.kind() == EncodeErrorKind::Full => break,
            Err(error) => return Err(error),
        }
    }
    Ok(builder.finish()?.len())
}

/// Checks the batches in `bytes`, of any magic, and calls `visit` for each record.
#[inline(never)]
pub fn decode(bytes: &[u8], visit: &mut dyn FnMut(&Record<'_>)) -> Result<(), DecodeError> {
    let mut decompressor = Decompressor::new();
    for batch in Batches::new(bytes) {
        for record in batch?.records(&mut decompressor)? {
            visit(&record?);
        }
    }
    Ok(())
}

/// Builds a program that contains only these functions, compiled for any arguments. It links only
/// if the optimiser has removed every path to the panic handler.
#[macro_export]
macro_rules! link_without_panic {
    ($($function:path),* $(,)?) => {
        #[unsafe(no_mangle)]
        extern "C" fn _start() {
            $(core::hint::black_box($function as *const ());)*
        }

        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
            unsafe extern "C" {
                safe fn a_panic_is_reachable() -> !;
            }
            a_panic_is_reachable()
        }
    };
}
