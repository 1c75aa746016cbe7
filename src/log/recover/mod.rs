//! Finds where damage ends, and which offsets it destroyed.
//!
//! These terms are used throughout:
//!
//! - A *valid* batch has a matching checksum. Its base offset may still be corrupt.
//! - A *stray* page is a disk page that belongs elsewhere, or is stale. Its batches are strays.
//! - A *gap* is a range of offsets with no batch. A *hole* is a gap that contains damage.
//! - A *survey* reads ahead of the reader, in rounds, to decide what to keep.
//!
//! [`Scanner`] and [`Survey`] collect the facts first. Pure functions then decide:
//!
//! | Module | Decides |
//! |---|---|
//! | `diagnosis` | What is wrong with bytes that are not a valid batch |
//! | `stray` | Which valid batches the names and indexes rule out |
//! | `order` | Which valid batches belong to the log |
//! | `loss` | Which offsets each fault destroyed |
//! | `tail` | Whether records are missing from a segment's end |
//! | `foreign` | Whether the bytes were ever a Kafka log |
//! | `marker` | What a damaged transaction marker said |

mod checksums;
mod decision;
mod diagnosis;
mod embedded;
mod extent;
mod finding;
mod foreign;
mod frame;
mod gap;
mod loss;
pub(crate) mod marker;
mod order;
mod scanner;
mod search;
mod stray;
mod survey;
pub(crate) mod tail;

pub(crate) use decision::{Decision, Rejection};
pub(crate) use finding::{Bounds, Span};
pub(crate) use frame::Frame;
pub(crate) use gap::GapCheck;
pub(crate) use scanner::Scanner;
pub(crate) use survey::{EvidenceSource, Survey};
