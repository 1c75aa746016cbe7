//! Times kafka-records beside other Kafka record codecs, on the same bytes. Start it with `run`.

mod chart;
mod checksums;
mod codecs;
#[path = "../../common/mod.rs"]
mod common;
mod comparison;
mod docs;
mod figure;
mod files;
mod job;
mod options;
#[cfg(feature = "peers")]
mod rust_peers;
mod table;
mod tools;
#[cfg(feature = "peers")]
#[path = "../../common/with_kafka_protocol.rs"]
mod with_kafka_protocol;
mod worker;

use anyhow::{Result, ensure};

use crate::comparison::Comparison;
use crate::options::{Options, Output};
use crate::table::Table;

fn main() -> Result<()> {
    let options = Options::from_arguments()?;
    if let Some((operation, workload)) = &options.worker {
        return worker::serve(codecs::our_job(operation, workload)?);
    }
    if options.output == Output::Tsv {
        println!("operation\tworkload\tcontender\tns");
    }

    let mut tables = Vec::new();
    for operation in options::OPERATIONS.into_iter().filter(|name| options.wants_operation(name)) {
        let mut table = Table::new(operation);
        for workload in workloads(operation).into_iter().filter(|name| options.wants_workload(name))
        {
            eprintln!("{operation} {workload}");
            table
                .figures
                .extend(comparison(operation, workload, &options)?.run(workload, &options)?);
        }
        if table.figures.is_empty() {
            continue;
        }
        match options.output {
            Output::Tsv => print!("{}", table.to_tsv()),
            Output::Tables | Output::Docs => println!("{}", table.to_markdown()),
            Output::Check => println!("{operation}: {} results agree", table.figures.len()),
        }
        tables.push(table);
    }
    ensure!(!tables.is_empty(), "no workload of the chosen operations matches --workload");
    if options.output == Output::Docs {
        docs::rewrite(&tables)?;
    }
    Ok(())
}

fn workloads(operation: &str) -> Vec<&'static str> {
    match operation {
        "decompress" | "decompress-cold" | "compress" => codecs::compressed_names(),
        "crc" => checksums::SIZES.into(),
        "verify" | "cat" => files::SIZES.into(),
        _ => common::workload::NAMES.into(),
    }
}

fn comparison(
    operation: &'static str,
    workload: &'static str,
    options: &Options,
) -> Result<Comparison> {
    match operation {
        "encode" | "compress" => codecs::encoding(operation, workload, options),
        "crc" => checksums::comparison(workload),
        "verify" => files::verifying(workload, options),
        "cat" => files::printing(workload, options),
        _ => codecs::decoding(operation, workload, options),
    }
}
