//! What counts as a difference between two records at one offset.

use super::outcome::DifferenceKind;
use crate::{Batch, Record};

/// Returns how two records differ, if they do. Each is passed with its batch.
pub(super) fn difference(
    (ours, our_batch): (&Record<'_>, &Batch<'_>),
    (theirs, their_batch): (&Record<'_>, &Batch<'_>),
) -> Option<DifferenceKind> {
    let (is_same_record, is_same_producer) = match (ours.marker(), theirs.marker()) {
        // A repair that restores a lost marker knows neither its timestamp nor its epochs.
        (Some(ours), Some(theirs)) => (
            ours.control_type() == theirs.control_type(),
            our_batch.producer_id() == their_batch.producer_id(),
        ),
        _ => {
            let origin = |record: &Record<'_>, batch: &Batch<'_>| {
                (batch.producer_id() >= 0)
                    .then(|| (batch.producer_id(), batch.producer_epoch(), record.sequence()))
            };
            // A copy that was written from the records alone has no producer ids.
            let origins = origin(ours, our_batch).zip(origin(theirs, their_batch));
            (
                our_batch.is_control() == their_batch.is_control()
                    && (ours.timestamp(), ours.key(), ours.value())
                        == (theirs.timestamp(), theirs.key(), theirs.value())
                    && ours.headers().eq(theirs.headers()),
                our_batch.is_transactional() == their_batch.is_transactional()
                    && origins.is_none_or(|(ours, theirs)| ours == theirs),
            )
        }
    };
    match (is_same_record, is_same_producer) {
        (false, _) => Some(DifferenceKind::Record),
        (true, false) => Some(DifferenceKind::Producer),
        (true, true) => None,
    }
}
