//! `--latest`: each key's last record.
//!
//! One pass finds the offsets of these records and another prints them, so that no value is kept in
//! memory.

use std::collections::{HashMap, HashSet};
use std::io;
use std::ops::ControlFlow;
use std::slice;

use kafka_records::Record;
use kafka_records::log::ReadOptions;

use super::filter::Filter;
use super::printable::OwnedRecord;
use super::printer::{Chosen, Printer};
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::{Console, Count};
use crate::scan::{DecodedBatch, Isolation, Scan, Selection, Visitor, can_seek};

pub(super) struct Latest {
    /// How many records to print from the end of each input.
    pub(super) tail: usize,
    pub(super) selection: Selection,
    pub(super) options: ReadOptions,
}

/// Prints a note if a partition is among the inputs twice, as replicas or as files with a gap
/// between them. The later input may have a newer value of a key.
pub(super) fn note_repeats(inputs: &[Input], console: &mut Console) {
    let (mut seen, mut noted) = (HashSet::new(), HashSet::new());
    for name in inputs.iter().filter_map(Input::name).map(|name| name.to_string()) {
        if !seen.insert(name.clone()) && noted.insert(name.clone()) {
            console.note(format_args!(
                "{name} is given more than once or in pieces, and --latest treats each as a \
                 separate log"
            ));
        }
    }
}

impl Latest {
    pub(super) fn print(
        &self,
        input: &Input,
        console: &mut Console,
        printer: &mut Printer,
    ) -> Result<(), Failure> {
        if !can_seek(input) {
            // Offsets may repeat in such an input, so records are ordered by their position in it.
            let copy = |number, record: &Record<'_>| (number, OwnedRecord::from(record));
            let (records, _) = self.find(input, &printer.filter, console, copy, |it| it.0)?;
            return Ok(printer.print_owned(console, input, records.into_iter().map(|it| it.1))?);
        }
        let (offsets, saw_fault) =
            self.find(input, &printer.filter, console, |_, record| record.offset(), |it| *it)?;
        let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else { return Ok(()) };
        let mut selection = Selection::all_intact();
        // A read from a different offset could skip a different range around the damage.
        selection.from_offset = if saw_fault { self.selection.from_offset } else { Some(first) };
        selection.to_offset = Some(last);
        let expected = printer.printed() + offsets.len() as u64;
        printer.chosen = Chosen::Listed(offsets.into());
        Scan::new(selection, self.options).silent().run(
            slice::from_ref(input),
            console,
            printer,
        )?;
        printer.chosen = Chosen::ALL;
        if printer.printed() != expected && !printer.is_full() {
            let message = format!(
                "{}: the log changed between the two reads, so these records are not the latest; \
                 if a broker has just compacted it, try again",
                input.title()
            );
            console.report(Failure::new(Status::UsageOrIo, message));
        }
        Ok(())
    }

    /// Returns the result of `keep` for each record to print, and whether any fault was found.
    fn find<T: Send + Sync, Order: Ord>(
        &self,
        input: &Input,
        filter: &Filter,
        console: &mut Console,
        keep: fn(u64, &Record<'_>) -> T,
        order: fn(&T) -> Order,
    ) -> Result<(Vec<T>, bool), Failure> {
        let mut selection = self.selection;
        // Another producer's record replaces a value too.
        let producer_id = selection.producer_id.take();
        let (live, seen, keyless, has_transactions) = Default::default();
        let mut keys =
            LiveKeys { filter, producer_id, keep, live, seen, keyless, has_transactions };
        let mut scan = Scan::new(selection, self.options);
        scan.run(slice::from_ref(input), console, &mut keys)?;

        let mut note = |text: &str| console.note(format_args!("{}: {text}", input.title()));
        if scan.saw_fault() && !selection.skip_damaged {
            note(
                "nothing is printed, since the unreadable records may replace any value; \
                 --skip-damaged prints the latest readable values",
            );
            return Ok((Vec::new(), true));
        }
        if scan.saw_fault() {
            note("the unreadable records may have replaced or deleted these values");
        }
        if keys.keyless > 0 {
            note(&format!("--latest leaves out {} with no key", Count(keys.keyless, "record")));
        }
        if keys.has_transactions && selection.isolation == Isolation::ReadUncommitted {
            note("aborted and open transactions count too, unless --isolation is read-committed");
        }
        let mut kept: Vec<_> = keys.live.into_values().collect();
        kept.sort_unstable_by_key(order);
        kept.drain(..kept.len().saturating_sub(self.tail));
        Ok((kept, scan.saw_fault()))
    }
}

/// The keys whose last record so far passes the filters and is not a tombstone.
struct LiveKeys<'a, T> {
    filter: &'a Filter,
    producer_id: Option<i64>,
    keep: fn(u64, &Record<'_>) -> T,
    live: HashMap<Box<[u8]>, T>,
    seen: u64,
    keyless: u64,
    has_transactions: bool,
}

impl<T: Send + Sync> Visitor for LiveKeys<'_, T> {
    fn visit(
        &mut self,
        _: &mut Console,
        decoded: &DecodedBatch<'_>,
    ) -> io::Result<ControlFlow<()>> {
        let batch = decoded.entry.batch();
        if batch.is_control() {
            return Ok(ControlFlow::Continue(()));
        }
        self.has_transactions |= batch.is_transactional();
        let is_from_producer = self.producer_id.is_none_or(|id| id == batch.producer_id());
        let mut batch_filter = self.filter.for_batch(decoded);
        decoded.for_each(|record| {
            self.seen += 1;
            let Some(key) = record.key() else { return self.keyless += 1 };
            if !(is_from_producer && record.value().is_some() && batch_filter.accepts(&record)) {
                return drop(self.live.remove(key));
            }
            let kept = (self.keep)(self.seen, &record);
            match self.live.get_mut(key) {
                Some(earlier) => *earlier = kept,
                None => drop(self.live.insert(key.into(), kept)),
            }
        });
        Ok(ControlFlow::Continue(()))
    }
}
