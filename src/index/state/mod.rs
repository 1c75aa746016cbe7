//! Tracks a log's producers and transactions. This is the crate's only such tracker:
//! [`ProducerState`] exposes it without `std`, and `log::LogState` with `std`.
//!
//! A log that is read from files may have holes. The type parameter `F` is the cause of a hole.

#![cfg_attr(
    not(feature = "std"),
    allow(dead_code, unreachable_pub, reason = "`log` uses the rest")
)]

pub(crate) mod ledger;
pub(crate) mod outcome;
mod producer_state;
mod producers;
pub(crate) mod transactions;

pub use producer_state::ProducerState;
