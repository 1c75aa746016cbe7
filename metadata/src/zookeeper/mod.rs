//! The metadata of a cluster that keeps it in ZooKeeper, as Kafka could up to release 3.9.
//!
//! This module needs the `zookeeper` feature. The `zookeeper-tls` feature adds TLS.
//!
//! A [`Client`] reads the nodes that Kafka wrote, in every version of their payloads, and writes
//! what a broker or an admin tool would. The winner of [`Client::become_controller`] gets a
//! [`ControllerTerm`], whose writes ZooKeeper refuses once there is a newer controller.
//!
//! ```no_run
//! use kafka_records_metadata::zookeeper::{Client, Error, Options};
//!
//! # async fn example() -> Result<(), Error> {
//! let client = Client::connect("zk1:2181,zk2:2181/kafka", Options::new()).await?;
//! for (name, topic) in client.view().await?.cluster.topics {
//!     println!("{name} has {} partitions", topic.partitions.len());
//! }
//! client.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! - It works with any executor, because each session runs its connection on its own thread.
//! - Reading a node that does not exist returns an empty result, not an error.
//! - A request is retried across lost connections until [`Options::request_timeout`]. A write
//!   succeeds if it finds its own result already stored.
//! - Each request emits a `tracing` event at the debug level, with the fields `operation`, `path`,
//!   `latency_us`, `attempts` and `error`. [`Client::latency`] returns a histogram.

mod address;
mod client;
mod connect;
mod controller;
mod epoch;
mod error;
mod grouped;
mod latency;
mod node;
mod notification;
mod options;
mod path;
mod payload;
mod read;
mod request;
mod session;
#[cfg(feature = "zookeeper-tls")]
mod tls;
mod transaction;
mod view;
mod watch;
mod write;

pub use client::Client;
pub use controller::ControllerTerm;
pub use epoch::ControllerEpoch;
pub use error::{Error, ErrorKind};
pub use latency::Latency;
pub use node::Node;
pub use notification::Notification;
pub use options::Options;
pub use path::Path;
#[cfg(fuzzing)]
pub use payload::fuzz::check_payloads;
pub use payload::{Assignment, PartitionState, Reassignments};
pub use session::ConnectionState;
#[cfg(feature = "zookeeper-tls")]
pub use tls::Tls;
pub use view::View;
pub use watch::Watch;
