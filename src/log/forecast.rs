//! What a broker will do about a fault.

/// What a broker does when it starts with a fault in its files, ordered from mildest to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum BrokerOutcome {
    /// The broker starts, and serves every intact record.
    ServesCorrectly,
    /// The broker starts, but consumers fail, miss records, or receive records that they should
    /// not.
    ServesWrongly,
    /// The broker deletes intact records.
    Deletes,
    /// The broker renames the partition's directory to end in `-stray`, and serves an empty
    /// partition.
    SetsAside,
    /// The broker does not start. If it has other disks, it takes this disk offline instead.
    Halts,
}

impl BrokerOutcome {
    /// Returns a stable name for programs, such as `sets-aside`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::ServesCorrectly => "serves-correctly",
            Self::ServesWrongly => "serves-wrongly",
            Self::Deletes => "deletes",
            Self::SetsAside => "sets-aside",
            Self::Halts => "halts",
        }
    }

    pub(crate) const fn because(self, reason: &'static str) -> Forecast {
        Forecast { outcome: self, reason }
    }
}

/// A prediction of what Kafka 4 will do about a [`Fault`](super::Fault) at its next start, and why.
/// [`Fault::forecast`](super::Fault::forecast) returns it.
///
/// ```
/// use kafka_records::log::{BrokerOutcome, LogDir, ReadOptions};
///
/// # let scratch = tempfile::tempdir()?;
/// # let logs = scratch.path();
/// std::fs::write(logs.join("meta.properties"), "version=1\nnode.id=1\ncluster.id=c\n")?;
/// std::fs::create_dir(logs.join("orders-0.bak"))?;
///
/// let mut forecasts = Vec::new();
/// LogDir::open(logs)?.verify(ReadOptions::new(), |fault| forecasts.extend(fault.forecast()));
/// assert_eq!(forecasts[0].outcome(), BrokerOutcome::Halts);
/// assert_eq!(forecasts[0].reason(), "it cannot parse the name");
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Forecast {
    outcome: BrokerOutcome,
    reason: &'static str,
}

impl Forecast {
    /// Returns what the broker will do.
    pub const fn outcome(&self) -> BrokerOutcome {
        self.outcome
    }

    /// Returns an explanation for people, in which "it" is the broker.
    pub const fn reason(&self) -> &'static str {
        self.reason
    }
}
