//! The flags of `kafka-dump-log.sh`, in every spelling that its option parser accepts.

use std::ffi::{OsStr, OsString};
use std::{env, process};

use clap::{ArgAction, Args as _, Command, Parser};
use kafka_records_metadata::InternalTopic;

use crate::args::parse_size;
use crate::failure::{Failure, Status};
use crate::output::escape_usage_error;

const NAME: &str = "dump-log";

/// The names of Kafka's default decoder: since 3.8, and before.
const STRING_DECODERS: [&str; 2] =
    ["org.apache.kafka.tools.api.StringDecoder", "kafka.serializer.StringDecoder"];

const AFTER_HELP: &str = "\
Examples:
  kafka-records dump-log --print-data-log --files orders-0/00000000000000000000.log
  kafka-records dump-log --offsets-decoder --files __consumer_offsets-7/00000000000000000000.log

Exit codes, the same as Kafka's:
  0  Every file was dumped, even with a bad CRC or a torn tail: `verify` fails on those
  1  Bad usage, or a file that could not be dumped to its end";

/// Print files as kafka-dump-log.sh does, with the same flags
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP, args_override_self = true)]
#[command(version, display_name = "kafka-records")]
pub(crate) struct Args {
    /// The .log, .index, .timeindex, .txnindex, .snapshot and .checkpoint files to dump
    #[arg(long, required = true, value_name = "FILE,...", allow_hyphen_values = true)]
    files: Vec<OsString>,

    /// Print a line for each record
    #[arg(long)]
    pub(super) deep_iteration: bool,

    /// Print keys and values too; every decoder implies this
    #[arg(long)]
    print_data_log: bool,

    /// Print only the key and value on a record's line
    #[arg(long)]
    pub(super) skip_record_metadata: bool,

    /// Read only this many bytes of each .log or .checkpoint
    #[arg(long, value_name = "BYTES")]
    max_bytes: Option<u64>,

    /// The largest batch whose records are read, by its size on disk
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = parse_size)]
    pub(super) max_batch_size: usize,

    /// The largest size that one batch may decompress to
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = parse_size)]
    pub(super) max_decompressed_size: usize,

    /// The largest index or producer snapshot to read
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = parse_size)]
    pub(super) max_side_file_size: usize,

    /// Check an index against its .log without listing it
    #[arg(long, help_heading = "Indexes")]
    pub(super) verify_index_only: bool,

    /// Check only an index's length and its last entry
    #[arg(long, help_heading = "Indexes")]
    pub(super) index_sanity_check: bool,

    /// Has no effect: an index is checked against batches of any size
    #[arg(long, value_name = "BYTES", help_heading = "Indexes")]
    max_message_size: Option<u64>,

    /// Decode __consumer_offsets
    #[arg(long, help_heading = "Decoders")]
    offsets_decoder: bool,

    /// Decode __transaction_state
    #[arg(long, help_heading = "Decoders")]
    transaction_log_decoder: bool,

    /// Decode __cluster_metadata and its snapshots
    #[arg(long, help_heading = "Decoders")]
    cluster_metadata_decoder: bool,

    /// Decode __remote_log_metadata
    #[arg(long, help_heading = "Decoders")]
    remote_log_metadata_decoder: bool,

    /// Decode __share_group_state
    #[arg(long, help_heading = "Decoders")]
    share_group_state_decoder: bool,

    /// Only Kafka's default, StringDecoder, is accepted
    #[arg(long, value_name = "CLASS", help_heading = "Decoders")]
    key_decoder_class: Option<Option<String>>,

    /// Only Kafka's default, StringDecoder, is accepted
    #[arg(long, value_name = "CLASS", help_heading = "Decoders")]
    value_decoder_class: Option<Option<String>>,

    /// Arguments that belong to no flag, which Kafka ignores.
    #[arg(hide = true)]
    pub(super) ignored: Vec<OsString>,
}

/// How keys and values are printed.
#[derive(Clone, Copy)]
pub(super) enum Decoder {
    Text,
    Internal(InternalTopic),
}

impl Args {
    /// Returns the files to dump. As with Java's `split`, only trailing empty names are dropped.
    pub(super) fn files(&self) -> impl Iterator<Item = OsString> {
        self.files.iter().flat_map(|list| {
            let mut names = split_at_commas(list);
            names.truncate(names.iter().rposition(|name| !name.is_empty()).unwrap_or(0) + 1);
            names
        })
    }

    /// Returns `--max-bytes`. Kafka treats its default, the largest `int`, as an absent flag.
    pub(super) fn max_bytes(&self) -> Option<u64> {
        self.max_bytes.filter(|&bytes| bytes != i32::MAX as u64)
    }

    /// Returns how to print keys and values, or `None` if no flag asks for them.
    pub(super) fn decoder(&self) -> Result<Option<Decoder>, Failure> {
        let by_precedence = [
            (self.offsets_decoder, InternalTopic::ConsumerOffsets),
            (self.transaction_log_decoder, InternalTopic::TransactionState),
            (self.cluster_metadata_decoder, InternalTopic::ClusterMetadata),
            (self.remote_log_metadata_decoder, InternalTopic::RemoteLogMetadata),
            (self.share_group_state_decoder, InternalTopic::ShareGroupState),
        ];
        if let Some((_, topic)) = by_precedence.into_iter().find(|&(is_chosen, _)| is_chosen) {
            return Ok(Some(Decoder::Internal(topic)));
        }
        let flags = [&self.key_decoder_class, &self.value_decoder_class];
        let mut classes = flags.iter().filter_map(|flag| flag.as_ref()?.as_deref());
        if let Some(class) = classes.find(|class| !STRING_DECODERS.contains(class)) {
            let message = format!(
                "cannot load the Java class {class}; `kafka-records cat --format jsonl --encoding \
                 base64` gives the exact bytes for a decoder of your own"
            );
            return Err(Failure::new(Status::DataFault, message));
        }
        let is_wanted = self.print_data_log || flags.iter().any(|flag| flag.is_some());
        Ok(is_wanted.then_some(Decoder::Text))
    }
}

#[cfg(unix)]
fn split_at_commas(list: &OsStr) -> Vec<OsString> {
    use std::os::unix::ffi::OsStrExt;

    list.as_bytes().split(|&byte| byte == b',').map(|name| OsStr::from_bytes(name).into()).collect()
}

#[cfg(not(unix))]
fn split_at_commas(list: &OsStr) -> Vec<OsString> {
    list.to_string_lossy().split(',').map(OsString::from).collect()
}

/// Parses the command line again after clap rejected it with `error`, if the command is `dump-log`.
/// Kafka accepts more spellings, and exits with 1 on bad usage.
pub(crate) fn parse_as_kafka<P: Parser>(error: clap::Error) -> P {
    let lenient = P::command().ignore_errors(true).try_get_matches();
    if !lenient.is_ok_and(|matches| matches.subcommand_name() == Some(NAME)) {
        escape_usage_error(error).exit();
    }
    let command = Args::augment_args(Command::new(NAME));
    let words = env::args_os().map(|word| respell(&command, &word).unwrap_or(word));
    P::try_parse_from(words).unwrap_or_else(|error| {
        let error = escape_usage_error(error);
        // A failure to print the error cannot be reported.
        let _ = error.print();
        process::exit(error.use_stderr().into())
    })
}

/// Converts a flag to clap's spelling. Kafka accepts one dash or two, and ignores a value given to
/// a switch.
fn respell(command: &Command, word: &OsString) -> Option<OsString> {
    let flag = word.to_str()?.strip_prefix('-')?;
    let flag = flag.strip_prefix('-').unwrap_or(flag);
    let name = flag.split('=').next()?;
    let known = command.get_arguments().find(|argument| argument.get_long() == Some(name));
    match known.map(|argument| argument.get_action()) {
        Some(ArgAction::SetTrue) => Some(format!("--{name}").into()),
        None if !matches!(name, "help" | "version") => None,
        _ => Some(format!("--{flag}").into()),
    }
}
