//! Access to storage. No other part of the log layer calls the file system, reads the clock or
//! sleeps.

mod access;
mod changes;
mod checkpoints;
mod index_file;
mod local;
mod locks;
mod memory;
mod owner;
pub(crate) mod side_file;
mod traits;
mod window;

pub(crate) use access::parent_of;
pub(crate) use changes::{Watch, WriteWait};
pub(crate) use checkpoints::Checkpoints;
pub(crate) use index_file::IndexFile;
pub use local::LocalStore;
pub(crate) use local::local;
pub use memory::MemoryStore;
pub(crate) use owner::may_have_broker;
pub use traits::{FileInfo, FileKind, Lock, ReadAt, Store, WritableFile};
pub(crate) use window::Window;
