//! A file named on the command line.

use std::env;
use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use kafka_records::DecodeErrorKind;

use crate::failure::{Failure, Status};

/// A path, as Java's `File` prints and splits it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Input {
    /// The path for printing, with U+FFFD for bytes that are not UTF-8.
    path: String,
    /// The path to open.
    exact: PathBuf,
}

impl Input {
    /// Drops repeated and trailing slashes, and keeps `.` and `..`.
    pub(super) fn new(given: &OsStr) -> Self {
        let exact = Path::new(given).components().collect();
        let given = given.to_string_lossy();
        let root = if given.starts_with('/') { "/" } else { "" };
        let parts: Vec<_> = given.split('/').filter(|part| !part.is_empty()).collect();
        Self { path: format!("{root}{}", parts.join("/")), exact }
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

    /// Returns the part of the name after the last dot.
    pub(super) fn extension(&self) -> Option<&str> {
        Some(self.name().rsplit_once('.')?.1)
    }

    /// Returns the part of the name before the first dot.
    fn stem(&self) -> &str {
        self.name().split('.').next().unwrap_or_default()
    }

    pub(super) fn base_offset(&self) -> Option<i64> {
        self.stem().parse().ok()
    }

    /// Parses the end offset and the epoch from the name of a metadata snapshot.
    pub(super) fn snapshot_id(&self) -> Option<(i64, i32)> {
        Some((self.name().get(..20)?.parse().ok()?, self.name().get(21..31)?.parse().ok()?))
    }

    /// Returns the file of the same segment with this extension.
    pub(super) fn sibling(&self, extension: &str) -> Self {
        let directory = self.path.strip_suffix(self.name()).unwrap_or_default();
        let name = format!("{}.{extension}", self.stem());
        Self { path: format!("{directory}{name}"), exact: self.exact.with_file_name(name) }
    }

    pub(super) fn is_missing(&self) -> bool {
        matches!(self.exact.try_exists(), Ok(false))
    }

    /// Opens the file, and returns it with its size.
    pub(super) fn open(&self) -> Result<(File, u64), Failure> {
        let open = || {
            // Opening a FIFO waits for a writer, and a device has no size.
            if !self.exact.metadata()?.is_file() {
                return Err(io::Error::other("not a regular file"));
            }
            let file = File::open(&self.exact)?;
            file.metadata().map(|metadata| (file, metadata.len()))
        };
        open().map_err(|error| self.failure(error))
    }

    /// Reads the whole file. Fails if it is larger than `limit` bytes.
    pub(super) fn read(&self, limit: usize) -> Result<Vec<u8>, Failure> {
        let (file, size) = self.open()?;
        if size > limit as u64 {
            return Err(self.too_large(limit));
        }
        let mut bytes = Vec::new();
        file.take(size).read_to_end(&mut bytes).map_err(|error| self.failure(error))?;
        Ok(bytes)
    }

    pub(super) fn too_large(&self, limit: usize) -> Failure {
        self.failure(format_args!("it has more than {limit} bytes; raise --max-side-file-size"))
    }

    /// Returns an error about this file. Kafka exits with 1 for all such errors, I/O errors
    /// included.
    pub(super) fn failure(&self, reason: impl Display) -> Failure {
        Failure::new(Status::DataFault, format_args!("{}: {reason}", self.path))
    }

    /// Returns the error for a batch at `position` that cannot be decoded, with advice.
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
