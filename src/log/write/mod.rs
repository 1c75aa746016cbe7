//! Writes a new partition in a staging directory, or changes an existing partition in place.

mod drafts;
mod existing;
mod in_place;
mod log_dir;
mod options;
mod outline;
mod recovery;
mod segment;
mod segments;
mod staging;
mod trim;
mod writer;

pub use options::WriteOptions;
pub(crate) use segments::Segments;
pub use staging::Staging;
pub use writer::PartitionWriter;
