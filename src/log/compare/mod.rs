//! Compares two replicas of a partition.
//!
//! `side` reads each replica once, `sweep` pairs their batches by offset, and `rules` decides
//! whether two records differ.

mod cursor;
mod outcome;
mod replicas;
mod rules;
mod sweep;

pub use outcome::{Comparison, Difference, DifferenceKind, ReplicaSummary, ReplicaVerdict, Side};
