//! Errors and their exit codes.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;
use std::process::ExitCode;

use kafka_records::log::{self, Fault, FaultKind};

/// The exit code. A run exits with the highest one that occurred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Success = 0,
    /// Damage, a torn tail, or an exceeded size limit.
    DataFault = 1,
    /// Bad usage, or an I/O error.
    UsageOrIo = 2,
}

impl From<FaultKind> for Status {
    fn from(kind: FaultKind) -> Self {
        match kind {
            FaultKind::Io => Self::UsageOrIo,
            _ if kind.is_note() => Self::Success,
            _ => Self::DataFault,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// A message for standard error. A command returns one to stop, or
/// [reports](crate::output::Console::report) one and continues.
#[derive(Debug)]
pub(crate) struct Failure {
    status: Status,
    message: String,
}

impl Failure {
    pub(crate) fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }

    /// Returns the error for a failed system call on `path`.
    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        Self::new(Status::UsageOrIo, format_args!("{}: {error}", path.display()))
    }

    pub(crate) fn status(&self) -> Status {
        self.status
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<&Fault> for Failure {
    fn from(fault: &Fault) -> Self {
        Self::new(fault.kind().into(), with_flag_names(fault, &fault.to_string()))
    }
}

impl From<log::Error> for Failure {
    fn from(error: log::Error) -> Self {
        error.fault().into()
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(Status::UsageOrIo, error)
    }
}

/// The library functions that error messages mention, each with its equivalent flag.
const FLAGS: [(&str, &str); 5] = [
    ("Decompressor::with_limit", "--max-decompressed-size"),
    ("max_batch_size", "--max-batch-size"),
    ("Repairer::replica", "--from"),
    ("Repairer::metadata", "--topic-id"),
    ("Repairer::end_transaction", "--end-transaction"),
];

/// Returns `text` with the library functions in the fault's message replaced by flags.
pub(crate) fn with_flag_names(fault: &Fault, text: &str) -> String {
    let message = fault.message();
    if !FLAGS.iter().any(|(call, _)| message.contains(call)) {
        return text.into();
    }
    let with_flag = |message: String, (call, flag): &(&str, &str)| message.replace(call, flag);
    text.replace(message, &FLAGS.iter().fold(message.into(), with_flag))
}
