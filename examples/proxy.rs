//! A proxy's rewrite of a fetch: it drops some records and adds a header to the rest.
//!
//! ```text
//! cargo run --example proxy --features compression < SEGMENT.log > REWRITTEN.log
//! ```

use std::error::Error;
use std::io::{self, Read, Write};

use kafka_records::{
    BatchBuilder, BatchOptions, Batches, Compressor, Decompressor, Header, NewRecord,
};

/// Returns the batches of `fetched` without their tombstones, and with a `via` header on each
/// record.
pub(crate) fn rewrite(fetched: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let (mut decompressor, mut compressor) = (Decompressor::new(), Compressor::new());
    let mut output = Vec::new();
    for batch in Batches::new(fetched) {
        let batch = batch?;
        if batch.is_control() {
            output.extend_from_slice(batch.as_bytes());
            continue;
        }
        // Even a batch that loses every record must advance the consumer's offset.
        let options = BatchOptions::like(&batch).require_offsets(true).keep_empty(true);
        let mut builder = BatchBuilder::new(&mut output, options);
        for record in batch.records(&mut decompressor)? {
            let record = record?;
            if record.value().is_some() {
                let headers = record.headers().chain([Header::new(b"via", b"proxy")]);
                builder.push_with_headers(NewRecord::from_consumed(record), headers)?;
            }
        }
        builder.finish_compressed(&mut compressor)?;
    }
    Ok(output)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut fetched = Vec::new();
    io::stdin().read_to_end(&mut fetched)?;
    Ok(io::stdout().write_all(&rewrite(&fetched)?)?)
}
