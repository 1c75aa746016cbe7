//! The summaries that follow the last file, on standard error.

use std::collections::BTreeMap;
use std::iter;

use super::input::Input;
use crate::output::Console;

/// A kind of disagreement between two numbers. The order is that of printing.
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

    /// Kafka keeps two of the kinds in sorted maps, where a later pair replaces an earlier one.
    fn arrange(self, pairs: Vec<(i64, i64)>) -> Vec<(i64, i64)> {
        match self {
            Self::OffsetMismatch => BTreeMap::from_iter(pairs).into_iter().rev().collect(),
            Self::OffsetGap => BTreeMap::from_iter(pairs).into_iter().collect(),
            _ => pairs,
        }
    }
}

/// Pairs of numbers, by kind and then by file.
#[derive(Default)]
pub(super) struct Findings(BTreeMap<(Finding, Input), Vec<(i64, i64)>>);

impl Findings {
    pub(super) fn add(&mut self, finding: Finding, input: &Input, first: i64, second: i64) {
        self.0.entry((finding, input.clone())).or_default().push((first, second));
    }

    pub(super) fn print(self, console: &mut Console) {
        for ((finding, input), pairs) in self.0 {
            let heading = format!("{}{}", finding.heading(), input.absolute_path());
            let lines = finding.arrange(pairs).into_iter().map(|pair| finding.line(pair));
            console.remark(iter::once(heading).chain(lines));
        }
    }
}
