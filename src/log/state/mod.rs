//! The state that follows from a log's batches: next offset, leader epochs, producers and
//! transactions. Nothing here does I/O. The implementation is in `index::state`, which needs no
//! `std`.

mod ending;
mod log_state;

use alloc::sync::Arc;

use super::fault::Fault;
use crate::index::state::{outcome, transactions};

pub use log_state::LogState;
pub(crate) use outcome::Evidence;
pub(crate) use transactions::Fate;
pub use transactions::OpenTransaction;

/// The fault that caused a hole in a log.
type Cause = Arc<Fault>;

pub(crate) type Hole = outcome::Hole<Cause>;
pub(crate) type Ending = transactions::Ending<Cause>;
pub(crate) type MarkerPlace = transactions::MarkerPlace<Cause>;
#[cfg(test)]
pub(crate) type Transactions = transactions::Transactions<Cause>;
