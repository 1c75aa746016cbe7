//! Faults as Python objects and exceptions, whose classes are in `kafka_records._faults`.

use std::io;

use kafka_records::log::{Error, Fault, PartitionName};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

const MODULE: &str = "kafka_records._faults";

/// The topic and the partition's number.
pub(crate) type Name = Option<(String, i32)>;

pub(crate) fn name_of(name: Option<&PartitionName>) -> Name {
    name.map(|name| (name.topic().into(), name.partition()))
}

/// Escapes control characters. A file name can contain anything, and Arrow's C interface cannot
/// carry a zero byte.
pub(crate) fn printable(text: &str) -> String {
    let escape =
        |it: char| if it.is_control() { it.escape_default().collect() } else { String::from(it) };
    text.chars().map(escape).collect()
}

pub(crate) fn to_python<'py>(
    py: Python<'py>,
    fault: &Fault,
    name: &Name,
) -> PyResult<Bound<'py, PyAny>> {
    let (topic, partition) = name.clone().unzip();
    let lost = fault.lost_offsets();
    py.import(MODULE)?.getattr("Fault")?.call1((
        fault.kind().name(),
        fault.path().as_os_str(),
        fault.position(),
        topic,
        partition,
        lost.map(|lost| lost.first()),
        lost.and_then(|lost| lost.last()),
        printable(&fault.to_string()),
    ))
}

pub(crate) fn to_exception(py: Python<'_>, error: &Error, name: &Name) -> PyErr {
    let message = printable(&error.to_string());
    if let Some(cause) = error.io_error() {
        return io::Error::new(cause.kind(), message).into();
    }
    if !error.is_damage() {
        return PyOSError::new_err(message);
    }
    let fault = to_python(py, error.fault(), name);
    let raised = fault.and_then(|fault| py.import(MODULE)?.call_method1("DamageError", (fault,)));
    raised.map_or_else(|failure| failure, PyErr::from_value)
}

/// The Python list that collects skipped damage. Without a list, damage is an error.
#[derive(Debug)]
pub(crate) struct Losses(pub(crate) Option<Py<PyAny>>);

impl Losses {
    pub(crate) fn can_skip(&self, error: &Error) -> bool {
        self.0.is_some() && error.is_damage()
    }

    /// Appends the error to the list if it may be skipped, and raises it otherwise.
    pub(crate) fn report(&self, py: Python<'_>, error: &Error, name: &Name) -> PyResult<()> {
        let Some(list) = self.0.as_ref().filter(|_| self.can_skip(error)) else {
            return Err(to_exception(py, error, name));
        };
        list.call_method1(py, "append", (to_python(py, error.fault(), name)?,)).map(drop)
    }
}
