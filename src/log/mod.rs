//! Reads, verifies, repairs and writes a broker's files, without a broker. Needs the `std` feature.
//!
//! | To | Use |
//! |---|---|
//! | Find the logs at a path | [`discover`], [`LogDir`], [`Partition`] |
//! | Read, seek or follow a partition | [`Partition::reader`] |
//! | Read one file, or a pipe | [`Reader`] |
//! | List every fault | [`Partition::verify`], [`Segment::verify`] |
//! | Use several threads, or machines | [`Part`], [`Partition::offset_ranges`] |
//! | Repair damage, in a copy | [`Partition::repair`], [`Repairer`] |
//! | Drop records, cut the tail or change the codec | [`Partition::rewriter`] |
//! | Compare replicas | [`Partition::compare`], [`LogDir::verify_replicas`] |
//! | Write a new partition, or append to one | [`PartitionWriter`] |
//! | Read segments in tiered storage | [`RemoteLog`] |
//! | Use storage other than a local disk | [`Store`] |
//!
//! Only repairs, rewrites and writers write anything. Records always come from the `.log` files.
//! Indexes only speed up seeks, and an entry that the log contradicts is not used.
//!
//! Memory use depends on the largest batch, not on the size of the files.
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

mod compare;
mod error;
mod fault;
mod files;
mod forecast;
mod options;
mod partition;
mod recover;
mod repair;
mod rewrite;
mod segment;
mod state;
mod store;
mod verify;
mod write;

pub use compare::{Comparison, Difference, DifferenceKind, ReplicaSummary, ReplicaVerdict, Side};
pub use error::Error;
pub use fault::{Fault, FaultKind, LostOffsets};
pub use files::name::{PartitionName, PartitionState, is_valid_topic_name};
pub use files::{
    CheckpointKind, LeaderEpochs, MetaProperties, OffsetCheckpoint, PartitionMetadata,
};
pub use forecast::{BrokerOutcome, Forecast};
pub use options::ReadOptions;
pub use partition::{
    LogDir, Partition, PartitionDir, PartitionReader, RemoteLog, SnapshotFile, Source, discover,
    discover_in, discover_paths_in,
};
pub use repair::{Repairer, TransactionOutcome};
pub use rewrite::{RewriteEvent, RewriteSummary, Rewriter};
pub use segment::{
    BatchRun, Entry, EntryRecords, Part, Reader, RemoteSegment, RemoteStore, Segment,
};
pub use state::{LogState, OpenTransaction};
pub use store::{FileInfo, FileKind, LocalStore, Lock, MemoryStore, ReadAt, Store, WritableFile};
pub use verify::{Summary, VerifiedPart};
pub use write::{PartitionWriter, Staging, WriteOptions};
