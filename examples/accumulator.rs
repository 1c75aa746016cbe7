//! An idempotent producer's accumulator, in a fixed buffer and with no allocation.
//!
//! ```text
//! cargo run --example accumulator
//! ```

use kafka_records::{BatchBuilder, BatchOptions, EncodeError, EncodeErrorKind, NewRecord};

pub(crate) struct Accumulator {
    builder: BatchBuilder<[u8; 256]>,
    producer_id: i64,
    next_sequence: i32,
}

impl Accumulator {
    pub(crate) const fn new(producer_id: i64) -> Self {
        let builder = BatchBuilder::new([0; 256], BatchOptions::new());
        Self { builder, producer_id, next_sequence: 0 }
    }

    /// Adds a record. If the batch is full, sends it first.
    pub(crate) fn add(
        &mut self,
        record: NewRecord<'_>,
        send: impl FnOnce(&[u8]),
    ) -> Result<(), EncodeError> {
        match self.builder.push(record) {
            Err(error) if error.kind() == EncodeErrorKind::Full => {
                self.flush(send)?;
                self.builder.push(record)
            }
            other => other,
        }
    }

    pub(crate) fn flush(&mut self, send: impl FnOnce(&[u8])) -> Result<(), EncodeError> {
        let count = self.builder.record_count() as i32;
        if count > 0 {
            self.builder.set_producer(self.producer_id, 0, self.next_sequence);
            send(self.builder.finish()?);
            self.builder.reset(BatchOptions::new());
            self.next_sequence = self.next_sequence.wrapping_add(count) & i32::MAX;
        }
        Ok(())
    }
}

fn main() -> Result<(), EncodeError> {
    let send = |batch: &[u8]| println!("sending {} bytes", batch.len());
    let mut accumulator = Accumulator::new(4001);
    for second in 0..20 {
        let timestamp = 1_700_000_000_000 + second * 1000;
        accumulator.add(NewRecord::new(timestamp).key(b"boiler").value(b"71.5"), send)?;
    }
    accumulator.flush(send)
}
