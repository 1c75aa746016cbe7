//! The comparisons of decoders and of encoders.

use std::io::Write;
use std::iter;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use kafka_records::crc::{Kernel, crc32c};
use kafka_records::{BatchOptions, Batches, Codec, Compressor, Decompressor};
use tempfile::NamedTempFile;

use crate::common::with_kafka_records as ours;
use crate::common::workload::Workload;
use crate::comparison::{Check, Comparison, expect_number};
use crate::figure::{GO, JAVA, OURS};
use crate::job::{self, Job, Source};
use crate::options::{Options, Output};
use crate::tools;

/// Returns the names of the compressed workloads, such as `gzip-events` and `zstd-16k`.
pub(crate) fn compressed_names() -> Vec<&'static str> {
    let in_each_codec =
        |name| ["gzip", "snappy", "lz4", "zstd"].map(|codec| &*format!("{codec}-{name}").leak());
    ["events", "bare", "short", "trickle", "16k", "1m"]
        .into_iter()
        .flat_map(in_each_codec)
        .collect()
}

/// The number of batches that `--check` uses from each workload.
const BATCHES_TO_CHECK: usize = 8;

/// Several times the largest cache that one core can use.
const COLD_BYTES: usize = 256 << 20;

const LENGTH_AT: usize = 8;
const CRC_AT: usize = 17;
const CRC_COVERS_FROM: usize = 21;

/// A workload, and the codec to compress it with.
struct Case {
    workload: Workload,
    codec: Codec,
}

impl Case {
    fn named(name: &str) -> Self {
        let (codec, workload) = match name.split_once('-') {
            Some((codec, size @ ("16k" | "1m"))) => {
                (codec, Workload::named(&format!("json-{size}")))
            }
            Some((codec, name)) => (codec, Workload::named(name)),
            None => ("none", Workload::named(name)),
        };
        Self { workload, codec: Codec::from_name(codec).expect("a known codec") }
    }

    fn for_run(name: &str, options: &Options) -> Self {
        let mut case = Self::named(name);
        if options.output == Output::Check {
            case.workload.batches.truncate(BATCHES_TO_CHECK);
        }
        case
    }

    fn source(&self, cold: bool) -> Source {
        let bytes = ours::encode(&self.workload, self.codec);
        Source { copies: if cold { COLD_BYTES / bytes.len() } else { 1 }, bytes: bytes.into() }
    }

    fn our_slice_encoder(&self) -> Box<dyn Job> {
        let (encoder, size) = (ours::Encoder::new(&self.workload), self.source(false).bytes.len());
        job::writing(move |output: &mut Vec<u8>| {
            output.resize(size, 0);
            encoder.encode_into_slice(output);
        })
    }

    fn our_encoder(&self) -> Box<dyn Job> {
        let (mut encoder, codec) = (ours::Encoder::new(&self.workload), self.codec);
        job::writing(move |output| encoder.encode_into_vec(output, codec))
    }
}

fn our_decoder(source: &Source) -> Box<dyn Job> {
    let mut decompressor = Decompressor::new();
    source.job(move |bytes| ours::decode(Batches::new(bytes), &mut decompressor))
}

/// Returns a job that rewrites each batch with a filter that keeps every record.
fn our_rewriter(source: &Source) -> Box<dyn Job> {
    let (mut decompressor, mut compressor) = (Decompressor::new(), Compressor::new());
    let mut output = Vec::new();
    source.job(move |bytes| {
        let mut size = 0;
        for batch in Batches::new(bytes) {
            let batch = batch.expect("a valid batch");
            let (options, keep) =
                (BatchOptions::like(&batch), |it: &kafka_records::Record<'_>| it.offset() >= 0);
            output.clear();
            let written =
                batch.rewrite_data(&mut output, options, &mut decompressor, &mut compressor, keep);
            size += written.expect("valid records") as i64;
        }
        size
    })
}

/// Returns the job that the build without LTO runs as a worker.
pub(crate) fn our_job(operation: &str, workload: &str) -> Result<Box<dyn Job>> {
    let case = Case::named(workload);
    match operation {
        "decode" => Ok(our_decoder(&case.source(false))),
        "encode" => Ok(case.our_encoder()),
        _ => anyhow::bail!("a worker cannot run {operation}"),
    }
}

pub(crate) fn decoding(
    operation: &'static str,
    name: &'static str,
    options: &Options,
) -> Result<Comparison> {
    let case = Case::for_run(name, options);
    let source = case.source(operation.ends_with("-cold"));
    let mut comparison =
        Comparison::new(case.workload.record_count(), expect_number(case.workload.sum()));
    comparison.add(OURS, our_decoder(&source));
    if operation == "decode" {
        comparison
            .add_process(OURS, move || tools::worker_without_lto(operation, name))
            .variant("no-lto");
        let mut decompressor = Decompressor::new();
        let portable = source.job(move |bytes| {
            ours::decode(Batches::new(bytes).with_kernel(Kernel::PORTABLE), &mut decompressor)
        });
        comparison.add(OURS, portable).variant("portable-crc");
        let size = expect_number(source.bytes.len() as i64);
        comparison.add(OURS, our_rewriter(&source)).variant("rewrite").check(size);
    }
    #[cfg(feature = "peers")]
    crate::rust_peers::add_decoders(&mut comparison, &case.workload, &source);
    add_java_and_go(&mut comparison, "decode", &source.bytes, source.copies.to_string())?;
    if case.codec == Codec::NONE {
        let stored = split(&source.bytes).map(|batch| i64::from(field(batch, CRC_AT))).sum();
        let floor = source.job(|bytes| {
            split(bytes).map(|batch| i64::from(crc32c(&batch[CRC_COVERS_FROM..]))).sum()
        });
        comparison.add("floor-crc", floor).check(expect_number(stored));
    }
    Ok(comparison)
}

pub(crate) fn encoding(
    operation: &'static str,
    name: &'static str,
    options: &Options,
) -> Result<Comparison> {
    let case = Case::for_run(name, options);
    let plain = ours::encode(&case.workload, Codec::NONE);
    let mut comparison =
        Comparison::new(case.workload.record_count(), expect_batches(&case, plain.clone()));
    comparison.add(OURS, case.our_encoder());
    if operation == "encode" {
        comparison
            .add_process(OURS, move || tools::worker_without_lto(operation, name))
            .variant("no-lto");
        comparison.add(OURS, case.our_slice_encoder()).variant("into-slice");
        let mut encoder = ours::Encoder::new(&case.workload).with_own_offsets();
        let own_offsets = job::writing(move |output| encoder.encode_into_vec(output, Codec::NONE));
        comparison.add(OURS, own_offsets).variant("own-offsets");
    }
    #[cfg(feature = "peers")]
    crate::rust_peers::add_encoders(&mut comparison, &case.workload, case.codec);
    add_java_and_go(&mut comparison, "encode", &plain, case.codec.to_string())?;
    if case.codec == Codec::NONE {
        comparison.add("floor-copy-crc", job::writing(move |output| copy_with_crc(&plain, output)));
    }
    Ok(comparison)
}

fn add_java_and_go(
    comparison: &mut Comparison,
    operation: &'static str,
    batches: &[u8],
    parameter: String,
) -> Result<()> {
    let mut file = NamedTempFile::new()?;
    file.write_all(batches)?;
    let java = Rc::new((file, parameter));
    let go = Rc::clone(&java);
    comparison.add_process(JAVA, move || tools::java_worker(operation, java.0.path(), &java.1));
    comparison.add_process(GO, move || tools::go_worker(operation, go.0.path(), &go.1));
    Ok(())
}

/// Checks that uncompressed batches equal ours, and that compressed ones have the same records.
fn expect_batches(case: &Case, plain: Vec<u8>) -> Check {
    let (codec, sum) = (case.codec, case.workload.sum());
    Box::new(move |bytes| {
        if codec == Codec::NONE {
            ensure!(bytes == plain, "the batches differ from ours");
            return Ok(None);
        }
        for batch in Batches::new(bytes) {
            ensure!(batch.context("a bad batch")?.codec() == codec, "the wrong codec");
        }
        ensure!(
            ours::decode(Batches::new(bytes), &mut Decompressor::new()) == sum,
            "wrong records"
        );
        Ok(Some(plain.len() as f64 / bytes.len() as f64))
    })
}

fn field(batch: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(*batch[at..].first_chunk().expect("a whole header"))
}

/// Splits valid input into batches.
fn split(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let size = (!bytes.is_empty()).then(|| LENGTH_AT + 4 + field(bytes, LENGTH_AT) as usize)?;
        bytes.split_off(..size)
    })
}

/// Copies the batches and computes their CRCs: the minimum work of any encoder.
fn copy_with_crc(batches: &[u8], output: &mut Vec<u8>) {
    output.clear();
    for batch in split(batches) {
        let start = output.len();
        output.extend_from_slice(batch);
        let crc = crc32c(&output[start + CRC_COVERS_FROM..]);
        output[start + CRC_AT..start + CRC_COVERS_FROM].copy_from_slice(&crc.to_be_bytes());
    }
}
