//! A read-committed consumer's handling of a fetch, keeping values without copying them.
//!
//! ```text
//! cargo run --example consumer --features bytes,compression [PRODUCER:FIRST_OFFSET]... < SEGMENT.log
//! ```

use std::error::Error;
use std::io::{self, Read};

use bytes::Bytes;
use kafka_records::{AbortedTransaction, Batches, DecodeError, Decompressor, ReadCommitted};

pub(crate) struct Message {
    pub(crate) offset: i64,
    pub(crate) value: Option<Bytes>,
}

pub(crate) struct Consumer {
    /// The offset to fetch from next.
    pub(crate) position: i64,
    pub(crate) decompressor: Decompressor,
}

impl Consumer {
    /// Returns the messages of one Fetch response. `aborted` is the response's list of
    /// transactions.
    pub(crate) fn receive(
        &mut self,
        fetched: &Bytes,
        aborted: &[AbortedTransaction],
    ) -> Result<Vec<Message>, DecodeError> {
        let mut filter = ReadCommitted::new(aborted.iter().copied());
        let (mut messages, mut position) = (Vec::new(), self.position);
        // A truncated last batch ends the loop with no error, and the next fetch returns it again.
        for batch in Batches::new(fetched) {
            let batch = batch?;
            if filter.admit(&batch, &mut self.decompressor)? {
                let payload = batch.shared_payload(fetched, &mut self.decompressor)?;
                for record in batch.records_in(&payload)? {
                    let record = record?;
                    // The first batch may begin before the offset that was asked for.
                    if record.offset() >= position {
                        let value = record.value().map(|value| payload.slice_ref(value));
                        messages.push(Message { offset: record.offset(), value });
                    }
                }
            }
            position = position.max(batch.next_offset());
        }
        self.position = position;
        Ok(messages)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut aborted = Vec::new();
    for argument in std::env::args().skip(1) {
        let (producer, first) = argument.split_once(':').ok_or("expected PRODUCER:FIRST_OFFSET")?;
        aborted.push(AbortedTransaction::new(producer.parse()?, first.parse()?));
    }
    let mut fetched = Vec::new();
    io::stdin().read_to_end(&mut fetched)?;

    let mut consumer = Consumer { position: 0, decompressor: Decompressor::new() };
    for message in consumer.receive(&fetched.into(), &aborted)? {
        println!("{} {:?}", message.offset, message.value);
    }
    println!("next fetch from {}", consumer.position);
    Ok(())
}
