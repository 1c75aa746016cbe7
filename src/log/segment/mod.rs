//! Reads the valid batches of one file, and seeks among them.

mod context;
mod entry;
mod evidence;
mod file;
mod guess;
mod part;
mod reader;
mod remote;
mod run;
mod seek;
mod step;

pub(crate) use context::PartitionContext;
pub use entry::{Entry, EntryRecords};
pub use file::Segment;
pub use part::Part;
pub(crate) use part::even_ranges;
pub use reader::Reader;
pub(crate) use remote::Remote;
pub use remote::{RemoteSegment, RemoteStore};
pub use run::BatchRun;
pub(crate) use run::Steps;
