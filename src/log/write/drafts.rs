//! The names of the files that exist only while a writer has a partition open.
//!
//! They end in `.cleaned`, because readers ignore such files and a starting broker removes them.

use alloc::format;
use std::path::{Path, PathBuf};

use crate::log::files::name::{self, FileName, Stage};

const FLUSH_MARK: &str = "flushed";

pub(super) const INDEXES: [&str; 3] =
    [name::OFFSET_INDEX, name::TIME_INDEX, name::TRANSACTION_INDEX];

pub(super) fn final_path(dir: &Path, offset: i64, extension: &str) -> PathBuf {
    dir.join(name::file_name(offset, extension))
}

/// Returns the temporary path that a file has until it is complete.
pub(super) fn draft_path(dir: &Path, offset: i64, extension: &str) -> PathBuf {
    final_path(dir, offset, &format!("{extension}.cleaned"))
}

/// Returns the path of the flush mark: an empty file whose name says that everything below `offset`
/// is durable. It distinguishes a write that a crash interrupted from damage.
pub(super) fn flush_mark(dir: &Path, offset: i64) -> PathBuf {
    draft_path(dir, offset, FLUSH_MARK)
}

pub(super) fn is_flush_mark(file: &FileName<'_>) -> bool {
    (file.extension, file.stage) == (FLUSH_MARK, Stage::Cleaned)
}
