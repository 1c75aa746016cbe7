//! The `kafka-records` command: arguments and printing, on the libraries' public API.
#![allow(dead_code, unused_imports)]

mod args;
mod cluster;
mod failure;
mod groups;
mod output;
mod replay;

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
  0  All is well
  1  Data cannot be read: damage, a torn tail, a size limit passed
  2  Bad usage, or an I/O error";

/// Read, check and mend Apache Kafka's log directories without a broker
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
    let cli = Cli::parse();
    let mut console = Console::new(cli.color);
    let result = cli.command.run(&mut console);
    console.finish(result).into()
}
