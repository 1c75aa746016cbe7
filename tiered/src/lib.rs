//! Apache Kafka's tiered storage, read as partitions without a broker.
//!
//! A [`Search`] scans buckets and brokers' log directories in any
//! [`Store`](kafka_records::log::Store). It returns one [`Log`] for each partition, in which every
//! offset appears once. It supports the layouts of Aiven's plugin, Kafka's `LocalTieredStorage` and
//! Pinterest's uploader. A log can be divided into [`Split`]s for other machines to read.
//!
//! ```
//! use kafka_records::log::{LocalStore, ReadOptions};
//! use kafka_records_tiered::Search;
//! use std::sync::Arc;
//!
//! let paths = ["../testdata/tiered/aiven/bucket", "../testdata/tiered/aiven/broker-3"];
//! let found = Search::new(Arc::new(LocalStore)).topics(["orders"]).find(paths);
//! assert!(found.errors.is_empty());
//!
//! let mut reader = found.logs[0].partition().reader(ReadOptions::new());
//! let mut next_offset = 0;
//! while let Some(entry) = reader.next_batch()? {
//!     assert_eq!(entry.batch().base_offset(), Some(next_offset));
//!     next_offset = entry.batch().next_offset();
//! }
//! assert!(next_offset > 100);
//! # Ok::<(), kafka_records::log::Error>(())
//! ```

mod audit;
mod cache;
mod chunks;
mod fetch;
mod lineage;
mod log;
mod manifest;
mod names;
mod parallel;
mod plan;
mod replica;
mod search;
mod split;
mod store;
mod upload;
mod walk;

pub use log::Log;
pub use search::{Found, Search};
pub use split::Split;
pub use walk::{contains_objects, is_object_dir};
