//! The command line.

use anyhow::{Result, bail, ensure};
use lexopt::prelude::*;

pub(crate) const OPERATIONS: [&str; 9] = [
    "decode",
    "encode",
    "decode-cold",
    "decompress",
    "decompress-cold",
    "compress",
    "crc",
    "verify",
    "cat",
];

const USAGE: &str = "\
Usage: benches/peers/run [OPTION...] [OPERATION...]
       benches/peers/run lint

Operations: decode encode decode-cold decompress decompress-cold compress crc verify cat
(default: all)

  --workload NAME   run only workloads whose name starts or ends with NAME; may be repeated
  --rust            skip contenders that are separate processes: Java, Go, no-lto, the command line
  --ours            like --rust, and do not build or run the Rust peers either
  --tsv             print operation, workload, contender and ns per record
  --docs            also rewrite the tables and the chart of docs/performance.md
  --check           compare the contenders' results without timing them";

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Output {
    #[default]
    Tables,
    Tsv,
    Docs,
    Check,
}

#[derive(Default)]
pub(crate) struct Options {
    operations: Vec<String>,
    workloads: Vec<String>,
    pub(crate) in_process_only: bool,
    pub(crate) output: Output,
    /// The operation and workload to run as a worker. The build without LTO is started this way.
    pub(crate) worker: Option<(String, String)>,
}

impl Options {
    pub(crate) fn from_arguments() -> Result<Self> {
        let mut options = Self::default();
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Value(name) if OPERATIONS.iter().any(|operation| name == *operation) => {
                    options.operations.push(name.string()?);
                }
                Long("workload") => options.workloads.push(parser.value()?.string()?),
                Long("rust" | "ours") => options.in_process_only = true,
                Long("tsv") => options.output = Output::Tsv,
                Long("docs") => options.output = Output::Docs,
                Long("check") => options.output = Output::Check,
                Long("worker") => {
                    options.worker = Some((parser.value()?.string()?, parser.value()?.string()?));
                }
                Short('h') | Long("help") => {
                    println!("{USAGE}");
                    std::process::exit(0);
                }
                _ => bail!("{}\n\n{USAGE}", argument.unexpected()),
            }
        }
        let filtered = options.in_process_only || !options.workloads.is_empty();
        ensure!(
            !(filtered && options.output == Output::Docs),
            "--docs rewrites whole tables, so it cannot be used with --rust, --ours or --workload"
        );
        Ok(options)
    }

    pub(crate) fn wants_operation(&self, name: &str) -> bool {
        self.operations.is_empty() || self.operations.iter().any(|wanted| wanted == name)
    }

    pub(crate) fn wants_workload(&self, name: &str) -> bool {
        self.workloads.is_empty()
            || self
                .workloads
                .iter()
                .any(|wanted| name.starts_with(wanted) || name.ends_with(wanted))
    }
}
