//! The `kafka-records` command: arguments and printing, on the libraries' public API.

mod advice;
mod args;
mod batches;
mod cat;
mod cluster;
mod diff;
mod dump_log;
mod encoding;
mod failure;
mod findings;
mod groups;
mod input;
mod ls;
mod output;
mod parallel;
mod repair;
mod replay;
mod rewrite;
mod scan;
mod stats;
mod verify;
mod write;

use std::io::Write;
use std::process::ExitCode;

use clap::{ColorChoice, CommandFactory, Parser, Subcommand};

use failure::Failure;
use output::Console;

const AFTER_HELP: &str = "\
Examples:
  kafka-records ls /var/lib/kafka
  kafka-records cat /var/lib/kafka/orders-0 --from-time 2026-03-01 --limit 10
  kafka-records verify /var/lib/kafka

Exit codes:
  0  Success
  1  A fault in the data: damage, a torn tail, or an exceeded size limit
  2  Bad usage, or an I/O error";

/// Read, check and repair Apache Kafka's log directories without a broker
#[derive(Parser)]
#[command(name = "kafka-records", bin_name = "kafka-records", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// When to use colour; `auto` means on a terminal, unless NO_COLOR is set
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 900)]
    color: ColorChoice,
}

#[derive(Subcommand)]
enum Command {
    Cat(cat::Args),
    Batches(batches::Args),
    Ls(ls::Args),
    Stats(stats::Args),
    Verify(verify::Args),
    Diff(diff::Args),
    Repair(repair::Args),
    Rewrite(rewrite::Args),
    Write(write::Args),
    DumpLog(dump_log::Args),
    /// Show committed offsets and lag, from __consumer_offsets
    Groups(groups::Args),
    /// Show brokers, topics, leaders, configs and ACLs, from the cluster's metadata
    Cluster(cluster::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(kafka-records completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, console: &mut Console) -> Result<(), Failure> {
        match self {
            Self::Cat(args) => cat::run(args, console),
            Self::Batches(args) => batches::run(args, console),
            Self::Ls(args) => ls::run(args, console),
            Self::Stats(args) => stats::run(args, console),
            Self::Verify(args) => verify::run(args, console),
            Self::Diff(args) => diff::run(args, console),
            Self::Repair(args) => repair::run(args, console),
            Self::Rewrite(args) => rewrite::run(args, console),
            Self::Write(args) => write::run(args, console),
            Self::DumpLog(args) => dump_log::run(&args, console),
            Self::Groups(args) => groups::run(&args, console),
            Self::Cluster(args) => cluster::run(&args, console),
            Self::Completions { shell } => {
                // The generator panics if its writer fails, so it must not see a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "kafka-records", &mut script);
                Ok(console.write_all(&script)?)
            }
        }
    }
}

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(dump_log::parse_as_kafka);
    let mut console = Console::new(cli.color);
    let result = cli.command.run(&mut console);
    console.finish(result).into()
}
