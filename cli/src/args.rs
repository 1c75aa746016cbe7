//! Arguments that several commands share.

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kafka_records::Codec;
use kafka_records::log::{self, PartitionMetadata, ReadOptions};
use kafka_records_metadata::ReplayOptions;

/// The value of `--format`.
#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// For people: aligned on a terminal, separated by tabs elsewhere
    #[default]
    Text,
    /// For programs: one JSON object per line, with exact numbers
    Jsonl,
}

/// The `--format` flag.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct FormatArg {
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl FormatArg {
    pub(crate) fn is_json(self) -> bool {
        self.format == Format::Jsonl
    }
}

/// The flags that bound memory.
#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct Limits {
    /// The largest batch to read, by its size on disk
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = parse_size)]
    pub(crate) max_batch_size: usize,

    /// The largest size that one batch may decompress to
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = parse_size)]
    pub(crate) max_decompressed_size: usize,
}

impl Limits {
    pub(crate) fn options(self) -> ReadOptions {
        ReadOptions::new()
            .max_batch_size(self.max_batch_size)
            .max_decompressed_size(self.max_decompressed_size)
    }

    pub(crate) fn replay_options(self) -> ReplayOptions {
        ReplayOptions::new()
            .max_batch_size(self.max_batch_size)
            .max_decompressed_size(self.max_decompressed_size)
    }
}

/// Parses the name of a codec.
pub(crate) fn codec_parser() -> impl TypedValueParser<Value = Codec> {
    let names = (0..).map_while(|id| Codec::from_id(id).name());
    PossibleValuesParser::new(names).try_map(|name| Codec::from_name(&name).ok_or("no such codec"))
}

/// Returns the `partition.metadata` of a topic with this id.
pub(crate) fn metadata_with(topic_id: &str) -> Result<PartitionMetadata, log::Error> {
    PartitionMetadata::parse(format!("version: 0\ntopic_id: {topic_id}").as_bytes())
}

/// Parses the value of `--topic-id`.
pub(crate) fn parse_topic_id(text: &str) -> Result<PartitionMetadata, &'static str> {
    metadata_with(text.trim())
        .map_err(|_| "expected 22 characters of URL-safe base64, like 3_QE2LSM9pGcUEHoWhsVBg")
}

/// Parses a number of bytes, with or without a unit.
pub(crate) fn parse_size(text: &str) -> Result<usize, &'static str> {
    const EXPECTED: &str = "expected a whole number of bytes, KiB, MiB or GiB, such as 512MiB";
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit: usize = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        _ => return Err(EXPECTED),
    };
    let number: usize = number.parse().map_err(|_| EXPECTED)?;
    number.checked_mul(unit).ok_or("the size is too large")
}
