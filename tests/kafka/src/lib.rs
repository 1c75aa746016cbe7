//! What the suites share: Kafka's jars, a broker made from them, and the `kafka-records` binary.
//!
//! This is test support, so every failure is a panic that says what went wrong.

mod broker;
mod files;
mod java;
mod process;

pub use broker::Broker;
pub use files::{copy_folder, file_names};
pub use java::Java;
pub use process::{Process, cli, free_port, repository, stdout_of, wait_for};
