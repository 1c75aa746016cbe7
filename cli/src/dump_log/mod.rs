//! `dump-log`: the flags, standard output and exit codes of Kafka's `kafka-dump-log.sh`.
//!
//! Scripts depend on every byte printed here. `docs/dump-log.md` lists the differences from Kafka.

mod args;
mod contents;
mod dump;
mod findings;
mod indexes;
mod input;
mod log_file;
mod producers;
mod remote;
mod search;
mod segment;

use std::io::Write;

pub(crate) use args::{Args, parse_as_kafka};

use crate::failure::{Failure, Status};
use crate::output::Console;
use dump::Dump;
use findings::Findings;
use input::Input;

pub(crate) fn run(args: &Args, console: &mut Console) -> Result<(), Failure> {
    if let Some(first) = args.ignored.first().map(|word| word.display()) {
        console.note(format_args!("ignoring {first}: --files takes one list, joined by commas"));
    }
    let mut dump = Dump { args, decoder: args.decoder()?, console, findings: Findings::default() };
    for input in args.files().map(|name| Input::new(&name)) {
        match dump.file(&input) {
            Err(failure) if failure.status() == Status::DataFault => dump.console.report(failure),
            // Any other error is from standard output, and ends the run.
            result => result?,
        }
    }
    dump.findings.print(dump.console);
    Ok(())
}

impl Dump<'_> {
    fn file(&mut self, input: &Input) -> Result<(), Failure> {
        self.console.write_all(b"Dumping ")?;
        self.line(input.path())?;
        match input.extension() {
            Some("log") => self.segment(input),
            Some("checkpoint") => self.metadata_snapshot(input),
            Some("index") => self.offset_index(input),
            Some("timeindex") => self.time_index(input),
            Some("txnindex") => self.transaction_index(input),
            Some("snapshot") => self.producer_snapshot(input),
            _ => {
                self.console.eprint_lines([format!("Ignoring unknown file {}", input.path())]);
                Ok(())
            }
        }
    }
}
