//! A file named on the command line.

use std::fmt::Display;
use std::path::MAIN_SEPARATOR;
use std::{env, fs};

use kafka_records::DecodeErrorKind;

use crate::failure::{Failure, Status};

/// A path, as Java's `File` prints and splits it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Input {
    path: String,
}

impl Input {
    /// Drops repeated and trailing slashes, and keeps `.` and `..`.
    pub(super) fn new(given: &str) -> Self {
        let root = if given.starts_with('/') { "/" } else { "" };
        let parts: Vec<_> = given.split('/').filter(|part| !part.is_empty()).collect();
        Self { path: format!("{root}{}", parts.join("/")) }
    }

    pub(super) fn path(&self) -> &str {
        &self.path
    }

    pub(super) fn absolute_path(&self) -> String {
        env::current_dir().unwrap_or_default().join(&self.path).display().to_string()
    }

    pub(super) fn name(&self) -> &str {
        self.path.rsplit(['/', MAIN_SEPARATOR]).next().unwrap_or_default()
    }

    /// What follows the last dot of the name.
    pub(super) fn extension(&self) -> Option<&str> {
        Some(self.name().rsplit_once('.')?.1)
    }

    /// What precedes the first dot of the name.
    fn stem(&self) -> &str {
        self.name().split('.').next().unwrap_or_default()
    }

    pub(super) fn base_offset(&self) -> Option<i64> {
        self.stem().parse().ok()
    }

    /// The end offset and the epoch in the name of a metadata snapshot.
    pub(super) fn snapshot_id(&self) -> Option<(i64, i32)> {
        Some((self.name().get(..20)?.parse().ok()?, self.name().get(21..31)?.parse().ok()?))
    }

    /// Another file of the same segment.
    pub(super) fn sibling(&self, extension: &str) -> Self {
        let directory = self.path.strip_suffix(self.name()).unwrap_or_default();
        Self { path: format!("{directory}{}.{extension}", self.stem()) }
    }

    pub(super) fn read(&self) -> Result<Vec<u8>, Failure> {
        fs::read(&self.path).map_err(|error| self.failure(error))
    }

    /// Kafka has one exit code for whatever is wrong with a file, I/O errors included.
    pub(super) fn failure(&self, reason: impl Display) -> Failure {
        Failure::new(Status::Unreadable, format_args!("{}: {reason}", self.path))
    }

    /// Why the dump of a file ends at `position`, and how to get further.
    pub(super) fn damage(&self, position: u64, kind: DecodeErrorKind) -> Failure {
        match kind {
            DecodeErrorKind::PayloadTooLarge { limit, .. } => self.failure(format_args!(
                "the batch at byte {position} decompresses to more than {limit} bytes; raise \
                 --max-decompressed-size"
            )),
            _ => self.bad_batch(position, kind),
        }
    }

    pub(super) fn bad_length(&self, position: u64, length: i32) -> Failure {
        self.bad_batch(position, format_args!("the length {length} is impossible"))
    }

    pub(super) fn bad_batch(&self, position: u64, reason: impl Display) -> Failure {
        self.failure(format_args!(
            "the batch at byte {position}: {reason}; `kafka-records cat --skip-damaged` reads past it"
        ))
    }
}
