//! A broker's append path: check a produced batch, assign its offsets, and store it.
//!
//! ```text
//! cargo run --example leader --features alloc
//! ```

use std::error::Error;

use kafka_records::{
    Batch, BatchBuilder, BatchMut, BatchOptions, Decompressor, ErrorCode, NewRecord, ProduceError,
    ProduceRules, TimestampType,
};

#[derive(Default)]
pub(crate) struct Leader {
    pub(crate) rules: ProduceRules,
    pub(crate) epoch: i32,
    pub(crate) next_offset: i64,
    pub(crate) log: Vec<u8>,
    pub(crate) decompressor: Decompressor,
}

impl Leader {
    /// Stores a batch. Returns its base offset, or the error code for the Produce response.
    pub(crate) fn append(&mut self, produced: &mut [u8]) -> Result<i64, ErrorCode> {
        let (mut batch, max_timestamp) = self.check(produced)?;
        let base_offset = self.next_offset;
        batch.set_base_offset(base_offset);
        batch.set_partition_leader_epoch(self.epoch);
        batch.set_max_timestamp(TimestampType::CreateTime, max_timestamp);

        let batch: Batch<'_> = batch.as_batch();
        self.log.extend_from_slice(batch.as_bytes());
        self.next_offset = batch.next_offset();
        Ok(base_offset)
    }

    fn check<'a>(&mut self, produced: &'a mut [u8]) -> Result<(BatchMut<'a>, i64), ErrorCode> {
        let (batch, rest) =
            BatchMut::parse(produced).map_err(|it| ProduceError::from(it).code())?;
        if !rest.is_empty() {
            return Err(ErrorCode::INVALID_RECORD);
        }
        let checked = batch.as_batch().validate_produce(&self.rules, &mut self.decompressor);
        Ok((batch, checked.map_err(|error| error.code())?))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut leader = Leader { rules: ProduceRules::new().compacted(true), ..Leader::default() };
    for key in [Some(&b"a"[..]), None, Some(b"b")] {
        let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
        builder.push(NewRecord::new(1_700_000_000_000).key_opt(key))?;
        builder.finish()?;
        println!("{:?}", leader.append(&mut builder.into_inner()));
    }
    Ok(())
}
