//! Makes a copy of a damaged partition or log directory that a broker can use in its place.
//!
//! A partition is read twice through `source`, which fills losses from the replicas. The first pass
//! builds the `plan`, including the `markers` to write again. The second pass writes the `copy`,
//! with the original's `layout`.

mod copy;
mod epochs;
mod identity;
mod intact;
mod layout;
mod log_dir;
mod markers;
mod plan;
mod remote;
mod repairer;
mod replica;
mod source;
mod stage;

pub(crate) use identity::{Identity, is_metadata_log};
pub(crate) use layout::{Layout, segments_for_copy};
pub(crate) use plan::Plan;
pub use repairer::{Repairer, TransactionOutcome};
pub(crate) use source::has_changed;
pub(crate) use stage::{refusal, stage};
