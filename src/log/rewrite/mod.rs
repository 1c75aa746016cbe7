//! Copies an undamaged partition with only the requested changes.
//!
//! `rewriter` reads the original three times: to verify it, to find the batches that must be kept
//! even if emptied, and to copy it. In `copy`, `drops` selects the records to drop, and `edit`
//! encodes the changed batches.

mod copy;
mod drops;
mod edit;
mod legacy;
mod notes;
mod outcome;
mod rewriter;

pub use outcome::{RewriteEvent, RewriteSummary};
pub use rewriter::Rewriter;
