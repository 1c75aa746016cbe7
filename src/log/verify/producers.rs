//! The producer snapshots, from which a starting broker learns the open transactions.

use super::broker_dir::{BrokerDir, Loading};
use super::report::Report;
use crate::log::fault::{Fault, FaultKind};
use crate::log::forecast::BrokerOutcome::ServesCorrectly;
use crate::log::options::ReadOptions;
use crate::log::partition::Partition;

impl Partition {
    pub(super) fn check_producers(&self, options: ReadOptions, report: &mut Report<'_>) {
        let mut earliest_open = None;
        for file in self.producer_snapshots() {
            match file.read_producers(self.store()) {
                Ok(snapshot) => {
                    let entries = snapshot.iter().flat_map(|snapshot| snapshot.entries());
                    earliest_open = entries.filter_map(|it| it.transaction_first_offset()).min();
                }
                Err(error) => {
                    let forecast =
                        ServesCorrectly.because("it ignores the bad snapshot and replays the log");
                    let broker = BrokerDir::serving(self.context()).filter(|_| error.is_damage());
                    report.fault(error.into_fault().with_forecast(broker.map(|_| forecast)));
                }
            }
        }
        let fault = match earliest_open {
            Some(first) => self.hanging_transaction(first, options),
            None => self.missing_snapshot(options),
        };
        fault.into_iter().for_each(|fault| report.fault(fault));
    }

    /// `first` is the start of the earliest transaction that is open in the latest snapshot.
    fn hanging_transaction(&self, first: i64, options: ReadOptions) -> Option<Fault> {
        // The log of a tiered partition starts below its segments, where the checkpoint says.
        let start = self.context().checkpointed_start().ok()?.unwrap_or(self.base_offset());
        let open = (first < start).then(|| self.open_transactions(options).ok())??;
        let open = open.first().filter(|open| open.first_offset() < start)?;
        let (producer, first) = (open.producer_id(), open.first_offset());
        let message = format_args!(
            "the transaction of producer {producer} has been open since offset {first}, before the \
             log's start at {start}; read-committed consumers get nothing until it is aborted"
        );
        Some(Fault::new(FaultKind::HangingTransaction, self.path(), message))
    }

    /// After a clean shutdown with no snapshot at all, Kafka's `rebuildProducerState` assumes an
    /// upgrade, and does not read the log. If it reindexes a segment, that creates a snapshot.
    fn missing_snapshot(&self, options: ReadOptions) -> Option<Fault> {
        let is_trusted = |segment| Loading::of(segment) == Some(Loading::Trusted);
        let is_unread = self.is_directory()
            && self.producer_snapshots().is_empty()
            && self.segments().iter().rev().all(is_trusted);
        let open = *is_unread.then(|| self.open_transactions(options).ok())??.first()?;
        let (producer, first) = (open.producer_id(), open.first_offset());
        let message = format_args!(
            "there is no producer snapshot, and the transaction of producer {producer} is open \
             from offset {first} on"
        );
        Some(Fault::new(FaultKind::MissingSnapshot, self.path(), message))
    }
}
