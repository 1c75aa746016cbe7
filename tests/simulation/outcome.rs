//! What the product was asked and what it answered, as plain data that a test can falsify.

use std::fmt;
use std::ops::RangeInclusive;

use crate::broker::Files;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Start {
    #[default]
    Beginning,
    Offset(i64),
    Time(i64),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Query {
    pub(crate) committed: bool,
    pub(crate) start: Start,
    pub(crate) end: Option<i64>,
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let isolation = if self.committed { "committed" } else { "uncommitted" };
        write!(f, "{isolation} from {:?}", self.start)?;
        self.end.map_or(Ok(()), |end| write!(f, " to {end}"))
    }
}

/// A batch that a reader gave.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Seen {
    pub(crate) bytes: Vec<u8>,
    pub(crate) last: i64,
    pub(crate) records: Vec<i64>,
}

/// A fault that is more than a note.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Alarm {
    pub(crate) is_damage: bool,
    /// Whether it says that a transaction was left out, since nothing tells how it ended.
    pub(crate) is_doubt: bool,
    /// A range with no end reaches to `i64::MAX`.
    pub(crate) lost: Option<RangeInclusive<i64>>,
    pub(crate) text: String,
}

impl Alarm {
    pub(crate) fn obstacle(text: &str) -> Self {
        Self { is_damage: false, is_doubt: false, lost: None, text: text.into() }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reading {
    pub(crate) query: Query,
    pub(crate) batches: Vec<Seen>,
    pub(crate) alarms: Vec<Alarm>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Verification {
    pub(crate) batches: u64,
    pub(crate) alarms: Vec<Alarm>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Repair {
    pub(crate) alarms: Vec<Alarm>,
    /// How many of them the copy still suffers from.
    pub(crate) unrepaired: u64,
    pub(crate) files: Files,
    /// The copy, read uncommitted and committed.
    pub(crate) readings: Vec<Reading>,
    pub(crate) verification: Verification,
}

/// All that was asked of a directory at rest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outcome {
    /// The first is of the whole log, uncommitted.
    pub(crate) readings: Vec<Reading>,
    pub(crate) verification: Verification,
    pub(crate) repair: Repair,
    /// For each segment that is not as it was written, its bytes read from a file and from a pipe.
    pub(crate) bare: Vec<[Reading; 2]>,
    /// A whole read of the replica, and a repair that draws on it.
    pub(crate) with_replica: Option<(Reading, Repair)>,
}
