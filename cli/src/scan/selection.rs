//! The flags that choose what to read.

use clap::ValueEnum;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use kafka_records::{Batch, Record};

/// Which part of each partition is read.
#[derive(Clone, Copy, Default, clap::Args)]
#[command(next_help_heading = "Selection")]
pub(crate) struct Selection {
    /// Start at this offset
    #[arg(long, value_name = "OFFSET", value_parser = clap::value_parser!(i64).range(0..))]
    pub(crate) from_offset: Option<i64>,

    /// End with this offset (inclusive)
    #[arg(long, value_name = "OFFSET", value_parser = clap::value_parser!(i64).range(0..))]
    pub(crate) to_offset: Option<i64>,

    /// Start at the first record at or after this time, like Kafka's lookup by timestamp
    ///
    /// A time is epoch milliseconds, RFC 3339, or a date (meaning 00:00). Without a zone it is UTC.
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub(crate) from_time: Option<i64>,

    /// Only records at or before this time (inclusive)
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub(super) to_time: Option<i64>,

    /// Only the batches that this producer wrote
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    pub(crate) producer_id: Option<i64>,

    /// Whether aborted and open transactions are read
    #[arg(long, value_enum, value_name = "LEVEL", default_value_t)]
    pub(crate) isolation: Isolation,

    /// Keep printing new data as it is written, across segment rolls, compaction and new partitions
    #[arg(long, short)]
    pub(crate) follow: bool,

    /// Continue after a damaged batch; it is still reported, and the exit code is still 1
    #[arg(long)]
    pub(crate) skip_damaged: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Isolation {
    /// Everything
    #[default]
    #[value(alias = "read_uncommitted")]
    ReadUncommitted,
    /// Nothing aborted, and nothing from the first open transaction on
    #[value(alias = "read_committed")]
    ReadCommitted,
}

impl Selection {
    /// Selects every intact batch.
    pub(crate) fn all_intact() -> Self {
        Self { skip_damaged: true, ..Self::default() }
    }

    /// Selects every intact batch from the start of this selection on.
    pub(crate) fn start_only(self) -> Self {
        Self { from_offset: self.from_offset, from_time: self.from_time, ..Self::all_intact() }
    }

    /// Returns whether each input is read once from its start, so that progress can be shown.
    pub(crate) fn is_one_pass(&self) -> bool {
        !self.follow && self.from_offset.or(self.from_time).is_none()
    }

    /// Returns whether a batch is from the selected producer.
    #[inline]
    pub(super) fn wants(&self, batch: &Batch<'_>) -> bool {
        self.producer_id.is_none_or(|id| id == batch.producer_id())
    }

    /// Returns whether a record is within `--to-time`. The reader applies `--to-offset`.
    #[inline]
    pub(super) fn accepts(&self, record: &Record<'_>) -> bool {
        self.to_time.is_none_or(|to| record.timestamp() <= to)
    }

    /// Like [`accepts`](Self::accepts), for a batch that compaction has emptied.
    pub(super) fn accepts_empty(&self, batch: &Batch<'_>) -> bool {
        let is_cut_off = self.to_offset.is_some_and(|to| to < batch.last_offset());
        (batch.record_count() == Some(0) || !is_cut_off)
            && self.to_time.is_none_or(|to| batch.max_timestamp() <= to)
    }
}

fn parse_time(text: &str) -> Result<i64, &'static str> {
    if let Ok(milliseconds) = text.parse() {
        return Ok(milliseconds);
    }
    // A zone's name, as in `12:00[Europe/Paris]`, would be parsed and then ignored.
    let as_utc = || {
        let time: civil::DateTime = text.parse().ok().filter(|_| !text.contains('['))?;
        TimeZone::UTC.to_timestamp(time).ok()
    };
    let time = text.parse::<Timestamp>().ok().or_else(as_utc);
    time.map(Timestamp::as_millisecond).ok_or(
        "expected epoch milliseconds, a time like 2026-03-01T14:30:00+01:00, or a date like 2026-03-01",
    )
}
