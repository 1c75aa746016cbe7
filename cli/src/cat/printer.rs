//! Prints or counts the selected records, up to the limit.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Arc;

use kafka_records_metadata::InternalTopic;

use super::decode::{self, Field};
use super::filter::Filter;
use super::printable::{Origin, OwnedRecord, Printable};
use super::template::Template;
use super::{json, text};
use crate::encoding::Encoding;
use crate::failure::Failure;
use crate::input::Input;
use crate::output::Console;
use crate::scan::{DecodedBatch, Visitor};

#[derive(Clone)]
pub(super) enum Layout {
    Text,
    Json,
    Template(Template),
    /// Prints only the number of records, at the end.
    Count {
        is_json: bool,
    },
}

/// How records are formatted.
#[derive(Clone)]
pub(super) struct Style {
    pub(super) layout: Layout,
    pub(super) encoding: Encoding,
    pub(super) decode: Option<Option<InternalTopic>>,
    pub(super) needs_names: bool,
}

/// The offsets that an earlier pass over the input has chosen.
#[derive(Clone)]
pub(super) enum Chosen {
    UpTo(i64),
    /// Sorted in ascending order.
    Listed(Arc<Vec<i64>>),
}

impl Chosen {
    pub(super) const ALL: Self = Self::UpTo(i64::MAX);

    #[inline]
    fn contains(&self, offset: i64) -> bool {
        match self {
            Self::UpTo(last) => offset <= *last,
            Self::Listed(offsets) => offsets.binary_search(&offset).is_ok(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Printer {
    style: Style,
    pub(super) filter: Filter,
    pub(super) chosen: Chosen,
    limit: u64,
    printed: u64,
    /// What each line of the current batch starts with.
    prefix: Vec<u8>,
}

impl Printer {
    pub(super) fn new(style: Style, filter: Filter, limit: Option<u64>) -> Self {
        let limit = limit.unwrap_or(u64::MAX);
        Self { style, filter, chosen: Chosen::ALL, limit, printed: 0, prefix: Vec::new() }
    }

    pub(super) fn printed(&self) -> u64 {
        self.printed
    }

    pub(super) fn is_full(&self) -> bool {
        self.printed >= self.limit
    }

    /// Calls `print` on each input in turn, until the limit is reached.
    pub(super) fn for_each_input(
        &mut self,
        inputs: &[Input],
        mut print: impl FnMut(&Input, &mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        inputs.iter().try_for_each(|input| if self.is_full() { Ok(()) } else { print(input, self) })
    }

    /// Prints records that have passed the filter already.
    pub(super) fn print_owned(
        &mut self,
        console: &mut Console,
        input: &Input,
        records: impl IntoIterator<Item = OwnedRecord>,
    ) -> io::Result<()> {
        let name = input.name();
        let origin = Origin { name: name.as_ref(), file: input.path() };
        let topic = self.style.begin(&mut self.prefix, console, origin)?;
        for (record, printed) in records.into_iter().zip(self.printed..self.limit) {
            self.style.print(console, &self.prefix, origin, topic, &record)?;
            self.printed = printed + 1;
        }
        Ok(())
    }

    pub(super) fn finish(self, console: &mut Console) -> io::Result<()> {
        match self.style.layout {
            Layout::Count { is_json: true } => writeln!(console, r#"{{"count":{}}}"#, self.printed),
            Layout::Count { is_json: false } => writeln!(console, "{}", self.printed),
            _ => Ok(()),
        }
    }
}

impl Visitor for Printer {
    // Smaller than the default, since a part's output is buffered until the earlier parts are
    // printed.
    const PART_SIZE: usize = 1 << 20;

    fn visit(
        &mut self,
        console: &mut Console,
        batch: &DecodedBatch<'_>,
    ) -> io::Result<ControlFlow<()>> {
        let Self { style, filter, chosen, limit, printed, prefix } = self;
        let end = if let Layout::Count { .. } = style.layout {
            filter.find_map(batch, |record| {
                *printed += u64::from(chosen.contains(record.offset()));
                (printed >= limit).then_some(Ok(()))
            })
        } else {
            let origin = Origin { name: batch.name, file: batch.entry.path() };
            let topic = style.begin(prefix, console, origin)?;
            filter.find_map(batch, |record| {
                if !chosen.contains(record.offset()) {
                    return None;
                }
                *printed += 1;
                let result = style.print(console, prefix, origin, topic, &record);
                (result.is_err() || printed >= limit).then_some(result)
            })
        };
        Ok(end.transpose()?.map_or(ControlFlow::Continue(()), ControlFlow::Break))
    }

    fn fork(&self) -> Option<Self> {
        Some(Self { printed: 0, ..self.clone() })
    }

    fn can_join(&self, fork: &Self) -> bool {
        fork.printed < self.limit - self.printed
    }

    fn join(&mut self, fork: Self) {
        self.printed += fork.printed;
    }
}

impl Style {
    /// Sets `prefix` for the records from `origin`, and returns the internal topic to decode them
    /// as.
    fn begin(
        &self,
        prefix: &mut Vec<u8>,
        console: &Console,
        origin: Origin<'_>,
    ) -> io::Result<Option<InternalTopic>> {
        prefix.clear();
        match self.layout {
            Layout::Json if self.needs_names => json::write_name(prefix, origin.name)?,
            Layout::Text if self.needs_names => text::write_name(prefix, console, origin)?,
            Layout::Count { .. } => return Ok(None),
            _ => {}
        }
        Ok(self.decode.and_then(|named| named.or_else(|| decode::topic_of(origin))))
    }

    #[inline(always)]
    fn print(
        &self,
        console: &mut Console,
        prefix: &[u8],
        origin: Origin<'_>,
        topic: Option<InternalTopic>,
        record: &impl Printable,
    ) -> io::Result<()> {
        let fields = match topic {
            Some(topic) => decode::fields(topic, origin, record, console)?,
            None => [record.key(), record.value()].map(Field::Bytes),
        };
        match &self.layout {
            Layout::Text => text::print(console, prefix, record, &fields, self.encoding)?,
            Layout::Json => json::print(console, prefix, record, &fields, self.encoding)?,
            Layout::Template(template) => {
                template.print(console, origin.name, record, &fields, self.encoding)?;
            }
            Layout::Count { .. } => {}
        }
        console.flush_if_full()
    }
}
