//! The summaries that follow the last file, on standard error.

use std::collections::BTreeMap;
use std::iter;

use super::input::Input;
use crate::output::Console;

/// Pairs stay in memory until the end of the run. This many take 64 MiB.
const MAX_PAIRS: u64 = 1 << 22;

/// A kind of mismatch between two numbers. The kinds are printed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Finding {
    OffsetMismatch,
    TimestampMismatch,
    TimestampOutOfOrder,
    OffsetNotFound,
    OffsetGap,
}

impl Finding {
    fn heading(self) -> &'static str {
        match self {
            Self::OffsetMismatch => "Mismatches in :",
            Self::TimestampMismatch => "Found timestamp mismatch in :",
            Self::TimestampOutOfOrder => "Found out of order timestamp in :",
            Self::OffsetNotFound => "The following indexed offsets are not found in :",
            Self::OffsetGap => "Non-consecutive offsets in ",
        }
    }

    fn line(self, (first, second): (i64, i64)) -> String {
        match self {
            Self::OffsetMismatch => format!("  Index offset: {first}, log offset: {second}"),
            Self::TimestampMismatch => {
                format!("  Index timestamp: {first}, log timestamp: {second}")
            }
            Self::TimestampOutOfOrder => {
                format!("  Index timestamp: {first}, Previously indexed timestamp: {second}")
            }
            Self::OffsetNotFound => format!("Indexed offset: {first}, found log offset: {second}"),
            Self::OffsetGap => format!("  {first} is followed by {second}"),
        }
    }

    /// Orders the pairs as Kafka does. It keeps two of the kinds in sorted maps, where a later pair
    /// replaces an earlier one.
    fn arrange(self, pairs: Vec<(i64, i64)>) -> Vec<(i64, i64)> {
        match self {
            Self::OffsetMismatch => BTreeMap::from_iter(pairs).into_iter().rev().collect(),
            Self::OffsetGap => BTreeMap::from_iter(pairs).into_iter().collect(),
            _ => pairs,
        }
    }
}

#[derive(Default)]
pub(super) struct Findings {
    /// By kind and then by file.
    pairs: BTreeMap<Finding, BTreeMap<Input, Vec<(i64, i64)>>>,
    count: u64,
    left_out: u64,
}

impl Findings {
    pub(super) fn add(&mut self, finding: Finding, input: &Input, first: i64, second: i64) {
        self.count += 1;
        let files = self.pairs.entry(finding).or_default();
        // A file's first pair is kept even past the limit, so that every file is listed.
        match files.get_mut(input) {
            Some(_) if self.count > MAX_PAIRS => self.left_out += 1,
            Some(pairs) => pairs.push((first, second)),
            None => drop(files.insert(input.clone(), vec![(first, second)])),
        }
    }

    pub(super) fn print(self, console: &mut Console) {
        for (finding, files) in self.pairs {
            for (input, pairs) in files {
                let heading = format!("{}{}", finding.heading(), input.absolute_path());
                let lines = finding.arrange(pairs).into_iter().map(|pair| finding.line(pair));
                console.eprint_lines(iter::once(heading).chain(lines));
            }
        }
        if self.left_out > 0 {
            console.note(format_args!(
                "the summaries are limited to {MAX_PAIRS} lines, and leave out {} more",
                self.left_out
            ));
        }
    }
}
