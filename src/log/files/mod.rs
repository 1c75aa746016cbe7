//! File names, and the formats of a broker's text files. Nothing here does I/O.

mod checkpoint;
mod identity;
mod lines;
pub(crate) mod name;
pub(crate) mod swap;

pub use checkpoint::{CheckpointKind, LeaderEpochs, OffsetCheckpoint};
pub(crate) use identity::check_quorum_state;
pub use identity::{MetaProperties, PartitionMetadata};
pub(crate) use lines::split_lines;
