//! What Apache Kafka keeps about itself.

pub mod cluster;
mod decode;
mod uuid;

pub use decode::{InternalTopic, Json, Message, MessageError, MessageErrorKind, Struct, Value};
pub use uuid::{ParseUuidError, Uuid};
