//! Segments that a broker has copied to tiered storage.

use alloc::string::String;
use alloc::sync::Arc;
use core::ops::Range;
use std::path::{Path, PathBuf};

use crate::log::store::Store;

/// A [`Store`] that presents a bucket's objects as the files that a broker uploaded. See
/// [`RemoteLog`](crate::log::RemoteLog).
pub trait RemoteStore: Store {
    /// Returns the path of a segment's `index`, `timeindex` or `txnindex`, or of the producer
    /// `snapshot` at the segment's end.
    fn side_file(&self, segment: &Path, extension: &str) -> PathBuf;

    /// Returns the cause of the damage in these bytes of a segment, if the store knows it.
    fn explain_damage(&self, _segment: &Path, _bytes: Range<u64>) -> Option<String> {
        None
    }
}

/// One object of a [`RemoteLog`](crate::log::RemoteLog).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RemoteSegment {
    /// The path of its batches in the store.
    pub path: PathBuf,
    /// The offsets to read from the object. They begin at its start, and may stop before its end.
    pub offsets: Range<i64>,
    /// The offset after the whole object, if that is known.
    pub end_offset: Option<i64>,
    /// The largest timestamp, if that is known. A seek to a later time does not open the object.
    pub max_timestamp: Option<i64>,
    /// Whether the store has the producer snapshot at its end.
    pub has_snapshot: bool,
}

impl RemoteSegment {
    /// Creates a segment with no known end offset, largest timestamp or snapshot.
    pub fn new(path: impl Into<PathBuf>, offsets: Range<i64>) -> Self {
        let path = path.into();
        Self { path, offsets, end_offset: None, max_timestamp: None, has_snapshot: false }
    }
}

/// What is known about a remote [`Segment`](super::Segment), which has no neighbouring files.
#[derive(Clone, Debug)]
pub(crate) struct Remote {
    pub(crate) store: Arc<dyn RemoteStore>,
    /// The offset after the whole object.
    pub(crate) end: Option<i64>,
    /// The first of its offsets that is read from elsewhere, or belongs to another leader's
    /// history.
    pub(crate) cut: Option<i64>,
    pub(crate) max_timestamp: Option<i64>,
    /// Whether a broker uploaded it with its snapshot. A broker then serves it by its indexes,
    /// without checking them.
    pub(crate) is_served: bool,
    /// The producer snapshot of the previous object, if that object ends where this one starts.
    pub(crate) start_snapshot: Option<PathBuf>,
}
