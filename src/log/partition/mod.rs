//! Partitions and log directories: finding, listing, walking, following and read committed.

mod abort_index;
mod committed;
mod cursor;
mod discover;
mod listing;
mod log_dir;
mod missing;
mod open;
mod reader;
mod remote;
mod split;
mod tracker;

pub(crate) use cursor::Cursor;
pub use discover::{Source, discover, discover_in, discover_paths_in};
pub use listing::SnapshotFile;
pub(crate) use listing::incomplete;
pub use log_dir::{LogDir, PartitionDir};
pub use open::Partition;
pub use reader::PartitionReader;
pub use remote::RemoteLog;
pub(crate) use tracker::{Event, LostMarker, Tracker};
