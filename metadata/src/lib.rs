//! What Apache Kafka keeps about itself.

pub mod cluster;
mod uuid;

pub use uuid::{ParseUuidError, Uuid};
