//! A broker's files, without the broker. Needs the `std` feature.
//!
//! | To | Use |
//! |---|---|
//! | Find what a path holds | [`discover`], [`LogDir`], [`Partition`] |
//! | Read, seek or follow a partition | [`Partition::reader`] |
//! | Read one file, or a pipe | [`Reader`] |
//! | List every fault | [`Partition::verify`], [`Segment::verify`] |
//! | Make a sound copy | [`Partition::repair`] |
//! | Write a new partition | [`PartitionWriter`] |
//!
//! Only the last two write anything. The `.log` files are the truth, and an index is a hint: one
//! that is missing, or that the log contradicts, costs time and no more. Memory depends on the
//! largest batch, not on the size of the files.
//!
//! ```
//! use kafka_records::log::{Partition, ReadOptions};
//!
//! let options = ReadOptions::new().read_committed(true);
//! let mut reader = Partition::open("testdata/corpus/partitions/orders-0")?.reader(options);
//! let mut decompressor = options.decompressor();
//! # #[cfg(feature = "compression")]
//! while let Some(entry) = reader.next_batch()? {
//!     if entry.batch().is_control() {
//!         continue;
//!     }
//!     for record in entry.records(&mut decompressor)? {
//!         assert!(record?.offset() < 546); // where an open transaction begins
//!     }
//! }
//! # Ok::<(), kafka_records::log::Error>(())
//! ```

mod cursor;
mod directory;
mod error;
mod fault;
mod index_file;
mod ledger;
mod live;
mod name;
mod options;
mod partition;
mod partition_reader;
mod reader;
mod repair;
mod salvage;
mod scout;
mod segment;
mod text;
mod verify;
mod window;
mod writer;

pub use directory::{LogDir, PartitionDir, Source, discover};
pub use error::Error;
pub use fault::{Fault, FaultKind, LostOffsets};
pub use ledger::OpenTransaction;
pub use name::{PartitionName, PartitionState};
pub use options::ReadOptions;
pub use partition::{Partition, SnapshotFile};
pub use partition_reader::PartitionReader;
pub use reader::{Entry, EntryRecords, Reader};
pub use segment::Segment;
pub use text::{CheckpointKind, LeaderEpochs, MetaProperties, OffsetCheckpoint, PartitionMetadata};
pub use verify::Summary;
pub use writer::{PartitionWriter, Staging, WriteOptions};
