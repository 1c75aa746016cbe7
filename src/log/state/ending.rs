use core::fmt;
use std::path::Path;

use super::{Ending, MarkerPlace};
use crate::log::fault::{Fault, FaultKind};

impl Ending {
    /// Builds the fault for a transaction whose outcome is unknown. `remedy` says what was done.
    pub(crate) fn unknown_outcome(&self, partition: &Path, remedy: impl fmt::Display) -> Fault {
        let (producer_id, first_offset) =
            (self.transaction.producer_id(), self.transaction.first_offset());
        let last = self.last_offset;
        let cause = match &self.marker {
            MarkerPlace::Within(hole) => hole.fault.as_deref(),
            MarkerPlace::At(_) => None,
        };
        let message = format_args!(
            "the transaction of producer {producer_id} at offsets {first_offset} to {last} may have \
             lost its marker, and nothing proves how it ended; {remedy}"
        );
        let fault =
            Fault::new(FaultKind::UnknownOutcome, cause.map_or(partition, Fault::path), message);
        match cause.and_then(Fault::position) {
            Some(position) => fault.at(position),
            None => fault,
        }
    }
}
