//! Decoding and encoding with this crate: the ordinary API, with every check on.

use kafka_records::{
    BatchBuilder, BatchOptions, Batches, Codec, Compressor, Decompressor, NewRecord, Sink,
};

use super::input::Input;
use super::sum::field_sum;
use super::workload::Workload;

pub(crate) fn decode(batches: Batches<'_>, decompressor: &mut Decompressor) -> i64 {
    let mut sum = 0;
    for batch in batches {
        for record in batch.expect("a valid batch").records(decompressor).expect("a payload") {
            let record = record.expect("a valid record");
            sum += record.offset() + record.timestamp();
            sum += field_sum(record.key()) + field_sum(record.value());
            for header in record.headers() {
                sum += field_sum(Some(header.key())) + field_sum(header.value());
            }
        }
    }
    sum
}

/// A workload as prepared records, to be encoded repeatedly.
pub(crate) struct Encoder {
    batches: Vec<(i64, Vec<NewRecord<'static>>)>,
    compressor: Compressor,
}

impl Encoder {
    pub(crate) fn new(workload: &Workload) -> Self {
        let batch = |inputs: &Vec<Input>| {
            (inputs[0].offset, inputs.iter().map(|input| input.to_new_record()).collect())
        };
        Self {
            batches: workload.batches.iter().map(batch).collect(),
            compressor: Compressor::new(),
        }
    }

    /// Gives each record its own offset, as a proxy or a cleaner does.
    pub(crate) fn with_own_offsets(mut self) -> Self {
        for (base_offset, records) in &mut self.batches {
            (*base_offset..)
                .zip(records)
                .for_each(|(offset, record)| *record = record.offset(offset));
        }
        self
    }

    /// Encodes uncompressed batches into `output`, which must be large enough.
    pub(crate) fn encode_into_slice(&self, mut output: &mut [u8]) {
        for (base_offset, records) in &self.batches {
            let options = BatchOptions::new().base_offset(*base_offset);
            let mut builder = BatchBuilder::new(&mut *output, options);
            push_all(&mut builder, records);
            let size = builder.finish().expect("a valid batch").len();
            output = &mut output[size..];
        }
    }

    /// Clears `output` and encodes the batches into it.
    pub(crate) fn encode_into_vec(&mut self, output: &mut Vec<u8>, codec: Codec) {
        output.clear();
        for (base_offset, records) in &self.batches {
            let options = BatchOptions::new().base_offset(*base_offset).codec(codec);
            let mut builder = BatchBuilder::new(&mut *output, options);
            push_all(&mut builder, records);
            builder.finish_compressed(&mut self.compressor).expect("a valid batch");
        }
    }
}

#[inline]
fn push_all(builder: &mut BatchBuilder<impl Sink>, records: &[NewRecord<'_>]) {
    for &record in records {
        builder.push(record).expect("a valid record");
    }
}

pub(crate) fn encode(workload: &Workload, codec: Codec) -> Vec<u8> {
    let mut bytes = Vec::new();
    Encoder::new(workload).encode_into_vec(&mut bytes, codec);
    bytes
}
