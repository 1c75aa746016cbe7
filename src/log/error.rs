use alloc::boxed::Box;
use alloc::format;
use alloc::string::ToString;
use core::fmt;
use std::io;
use std::path::Path;

use super::fault::{Fault, FaultKind, LostOffsets};
use crate::index::SnapshotError;
use crate::{DecodeError, DecodeErrorKind, EncodeError};

/// The error of every call in this module: a [`Fault`], and the I/O or decoding error that caused
/// it, if any.
///
/// The message includes the cause, so [`source`](core::error::Error::source) returns `None`.
///
/// ```
/// use kafka_records::log::{FaultKind, Partition};
///
/// let error = Partition::open("no/such/orders-0").unwrap_err();
/// assert_eq!(error.kind(), FaultKind::Io);
/// assert_eq!(error.io_error().unwrap().kind(), std::io::ErrorKind::NotFound);
/// assert!(error.to_string().starts_with("no/such/orders-0: "));
/// ```
#[derive(Debug)]
pub struct Error(Box<Inner>);

#[derive(Debug)]
struct Inner {
    fault: Fault,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    None,
    Io(io::Error),
    Decode(DecodeError),
}

impl Error {
    fn new(fault: Fault, cause: Cause) -> Self {
        Self(Box::new(Inner { fault, cause }))
    }

    /// Converts a decoding error. `floor` is reported as the first lost offset if the batch has no
    /// base offset, as with a legacy wrapper that cannot be decompressed.
    pub(crate) fn of_batch(error: DecodeError, floor: i64) -> Self {
        let kind = match error.kind() {
            DecodeErrorKind::Truncated { .. } => FaultKind::TornTail,
            DecodeErrorKind::BadLength { .. } | DecodeErrorKind::BadMagic { .. } => {
                FaultKind::Framing
            }
            DecodeErrorKind::CrcMismatch { .. } => FaultKind::Crc,
            DecodeErrorKind::CodecDisabled { .. } => FaultKind::MissingCodec,
            DecodeErrorKind::LegacyFormat => FaultKind::Refused,
            _ if !error.is_damage() => FaultKind::Limit,
            _ => FaultKind::Records,
        };
        let message = match error.record_index() {
            Some(index) => format!("record {index} of the batch: {}", error.kind()),
            None => error.kind().to_string(),
        };
        let mut fault = Fault::new(kind, Path::new(""), message).at(error.position());
        if let (Some(range), Some(last)) = (error.batch_range(), error.last_offset()) {
            let lost = LostOffsets::new(error.base_offset().unwrap_or(floor.min(last)), Some(last));
            fault =
                fault.spanning(range.start, range.end).with_lost_offsets(lost).of_one_batch(true);
        }
        Self::new(fault, Cause::Decode(error))
    }

    /// Sets the path of the file that the error is about.
    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        self.0.fault.set_path(path);
        self
    }

    /// Returns the fault, which says what happened and where.
    pub fn fault(&self) -> &Fault {
        &self.0.fault
    }

    /// Converts the error into its fault.
    pub fn into_fault(self) -> Fault {
        self.0.fault
    }

    /// Returns the kind of the [fault](Self::fault).
    pub fn kind(&self) -> FaultKind {
        self.fault().kind()
    }

    /// Returns the file or directory. The path is empty if the bytes did not come from a file.
    pub fn path(&self) -> &Path {
        self.fault().path()
    }

    /// Returns whether stored bytes are wrong or missing.
    ///
    /// This is false for a failed system call, a size limit or a missing codec. In those cases the
    /// data may be valid, and a backup must not skip it.
    pub fn is_damage(&self) -> bool {
        self.kind().is_damage()
    }

    /// Returns the I/O error that caused this error, if any.
    pub fn io_error(&self) -> Option<&io::Error> {
        match &self.0.cause {
            Cause::Io(error) => Some(error),
            _ => None,
        }
    }

    /// Returns the decoding error that caused this error, if any.
    ///
    /// ```
    /// use kafka_records::log::Error;
    ///
    /// let cause = kafka_records::Batch::parse(b"too short").unwrap_err();
    /// assert_eq!(Error::from(cause).decode_error(), Some(cause));
    /// ```
    pub fn decode_error(&self) -> Option<DecodeError> {
        match self.0.cause {
            Cause::Decode(error) => Some(error),
            _ => None,
        }
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.io_error().is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fault().fmt(f)
    }
}

impl core::error::Error for Error {}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(fault, Cause::None)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(Fault::new(FaultKind::Io, Path::new(""), &error), Cause::Io(error))
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        Self::of_batch(error, 0)
    }
}

impl From<EncodeError> for Error {
    fn from(error: EncodeError) -> Self {
        Fault::new(FaultKind::Refused, Path::new(""), error).into()
    }
}

impl From<SnapshotError> for Error {
    fn from(error: SnapshotError) -> Self {
        Fault::new(FaultKind::Snapshot, Path::new(""), error).at(0).into()
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error.io_error() {
            Some(cause) => cause.kind(),
            None if error.is_damage() => io::ErrorKind::InvalidData,
            None => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}

/// Adds a path to an I/O error.
pub(crate) trait IoContext<T> {
    fn in_file(self, path: &Path) -> Result<T, Error>;
}

impl<T> IoContext<T> for io::Result<T> {
    #[inline]
    fn in_file(self, path: &Path) -> Result<T, Error> {
        self.map_err(|error| Error::from(error).in_file(path))
    }
}

/// Turns a "file not found" error into `None`.
pub(crate) fn unless_missing<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.is_missing() => Ok(None),
        result => result.map(Some),
    }
}
