//! The faults in one partition, or in one file of a log directory.

use std::collections::BTreeSet;
use std::path::PathBuf;

use kafka_records::log::{BrokerOutcome, FaultKind as Kind, Forecast};

#[derive(Default)]
pub(super) struct PlaceFaults {
    /// The worst outcome predicted for these faults. `None` outside a broker's directory.
    pub(super) forecast: Option<Forecast>,
    pub(super) faults: BTreeSet<(Kind, PathBuf)>,
    pub(super) has_losses: bool,
}

impl PlaceFaults {
    pub(super) fn has(&self, kind: Kind) -> bool {
        self.files(kind).next().is_some()
    }

    pub(super) fn files(&self, kind: Kind) -> impl Iterator<Item = &PathBuf> {
        let rest = self.faults.range((kind, PathBuf::new())..);
        rest.take_while(move |fault| fault.0 == kind).map(|fault| &fault.1)
    }

    pub(super) fn cannot_parse(&self, name: &str) -> bool {
        self.files(Kind::Checkpoint).any(|file| file.ends_with(name))
    }

    /// Returns the kinds of the faults that editing a side file cannot fix.
    pub(super) fn faults_in_batches(&self) -> impl Iterator<Item = Kind> {
        const SIDE_FILE_FAULTS: [Kind; 11] = [
            Kind::OffsetIndex,
            Kind::TimeIndex,
            Kind::TransactionIndex,
            Kind::Snapshot,
            Kind::Checkpoint,
            Kind::Misnamed,
            Kind::RefusedText,
            Kind::MissingSnapshot,
            Kind::LogStart,
            Kind::Stray,
            Kind::RemoteEpochs,
        ];
        self.faults.iter().map(|fault| fault.0).filter(|kind| !SIDE_FILE_FAULTS.contains(kind))
    }

    /// Returns whether the only fault is a torn tail that the broker's own recovery fixes.
    pub(super) fn is_torn_by_a_crash(&self) -> bool {
        self.forecast.is_some_and(|it| it.outcome() == BrokerOutcome::ServesCorrectly)
            && self.faults.iter().all(|fault| fault.0 == Kind::TornTail)
    }
}
