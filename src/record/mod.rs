//! Single records: reading them, writing them, and their headers.

mod control;
mod header;
mod new;
mod read;
pub(crate) mod short;
mod view;
pub(crate) mod write;

pub use control::Marker;
pub use header::{Header, Headers};
pub(crate) use new::HeaderList;
pub use new::NewRecord;
pub(crate) use read::Fields;
pub use view::Record;
pub(crate) use view::{Base, sequence_after};
