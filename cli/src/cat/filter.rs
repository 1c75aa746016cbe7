//! The flags that select records by key, value or header.

use std::ffi::OsString;

use kafka_records::Record;

use super::pattern::{Pattern, Search};
use crate::encoding::Encoding;
use crate::failure::{Failure, Status};
use crate::scan::DecodedBatch;

#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub(super) struct FilterArgs {
    /// Only records with exactly this key
    #[arg(long, allow_hyphen_values = true)]
    key: Option<OsString>,

    /// The encoding of --key: auto (plain text), base64 or hex
    #[arg(long, value_enum, value_name = "ENCODING", default_value_t, requires = "key")]
    #[arg(hide_possible_values = true)]
    key_encoding: Encoding,

    /// Only records with this header; NAME alone matches any value; may be repeated
    ///
    /// If repeated, a record must have all of the headers.
    #[arg(long = "header", value_name = "NAME[=VALUE]")]
    headers: Vec<OsString>,

    /// Only records whose key or value matches this regular expression
    ///
    /// The pattern is matched against the stored bytes, whatever --encoding and --decode print;
    /// \xff matches the byte 0xff. A pattern with non-ASCII characters, or with (?u), matches UTF-8
    /// instead. (?i) ignores case, and (?s) lets a dot match a newline.
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, value_parser = Pattern::parse)]
    grep: Option<Pattern>,
}

/// The default filter accepts every record.
#[derive(Clone, Default)]
pub(super) struct Filter {
    key: Option<Vec<u8>>,
    headers: Vec<WantedHeader>,
    pattern: Option<Pattern>,
}

#[derive(Clone)]
struct WantedHeader {
    name: Vec<u8>,
    /// `None` matches any value, including null.
    value: Option<Vec<u8>>,
}

impl WantedHeader {
    fn parse(text: OsString) -> Self {
        let mut parts = text.as_encoded_bytes().splitn(2, |&byte| byte == b'=').map(Vec::from);
        Self { name: parts.next().unwrap_or_default(), value: parts.next() }
    }

    fn is_in(&self, record: &Record<'_>) -> bool {
        let mut named = record.headers().filter(|header| header.key() == self.name);
        named.any(|header| self.value.is_none() || header.value() == self.value.as_deref())
    }
}

impl Filter {
    pub(super) fn new(args: FilterArgs) -> Result<Self, Failure> {
        let key = args.key.map(|key| args.key_encoding.decode(key.into_encoded_bytes()));
        let key = key
            .transpose()
            .map_err(|why| Failure::new(Status::UsageOrIo, format_args!("--key is {why}")))?;
        let headers = args.headers.into_iter().map(WantedHeader::parse).collect();
        Ok(Self { key, headers, pattern: args.grep })
    }

    /// Calls `visit` on each matching data record, until it returns `Some`.
    #[inline(always)]
    pub(super) fn find_map<T>(
        &self,
        batch: &DecodedBatch<'_>,
        mut visit: impl FnMut(Record<'_>) -> Option<T>,
    ) -> Option<T> {
        let mut batch_filter = self.for_batch(batch);
        if batch.entry.batch().is_control()
            || batch_filter.search.as_ref().is_some_and(Search::is_exhausted)
        {
            return None;
        }
        batch.find_map(
            #[inline(always)]
            |record| if batch_filter.accepts(&record) { visit(record) } else { None },
        )
    }

    /// Calls `visit` on every matching data record.
    pub(super) fn for_each(&self, batch: &DecodedBatch<'_>, mut visit: impl FnMut(Record<'_>)) {
        self.find_map(batch, |record| {
            visit(record);
            None::<()>
        });
    }

    #[inline]
    pub(super) fn for_batch<'a>(&'a self, batch: &'a DecodedBatch<'_>) -> BatchFilter<'a> {
        BatchFilter { filter: self, search: self.pattern.as_ref().map(|it| it.search(batch)) }
    }
}

/// A filter applied to one batch. Records must be passed to it in order.
pub(super) struct BatchFilter<'a> {
    filter: &'a Filter,
    search: Option<Search<'a>>,
}

impl BatchFilter<'_> {
    #[inline(always)]
    pub(super) fn accepts(&mut self, record: &Record<'_>) -> bool {
        self.filter.key.as_deref().is_none_or(|key| record.key() == Some(key))
            && self.search.as_mut().is_none_or(|search| search.matches(record))
            && self.filter.headers.iter().all(|header| header.is_in(record))
    }
}
