//! The native part of the Python package. Its types are declared in `kafka_records/_native.pyi`.

mod cancellation;
mod columns;
mod faults;
mod plan;
mod remote;
mod store;
mod stream;

use std::sync::Arc;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_schema::ffi::FFI_ArrowSchema;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use columns::Columns;

fn bad_value(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Returns the capsule for `__arrow_c_schema__`.
#[pyfunction]
fn schema(py: Python<'_>, columns: Vec<String>) -> PyResult<Bound<'_, PyCapsule>> {
    let columns = Columns::named(&columns).map_err(bad_value)?;
    let schema = FFI_ArrowSchema::try_from(&*columns.schema).map_err(bad_value)?;
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}

/// Returns the capsule for `__arrow_c_stream__`. Nothing is read until the engine asks for a batch.
#[pyfunction]
fn read<'py>(
    py: Python<'py>,
    splits: Vec<String>,
    mounts: Vec<Bound<'py, PyAny>>,
    columns: Vec<String>,
    to_time: Option<i64>,
    losses: Option<Py<PyAny>>,
    notes: Py<PyAny>,
) -> PyResult<Bound<'py, PyCapsule>> {
    let splits = splits.iter().map(|json| serde_json::from_str(json).map_err(bad_value));
    let cancellation = Arc::new(cancellation::Cancellation::new());
    let stream = stream::Stream::new(
        splits.collect::<PyResult<_>>()?,
        store::Files::new(&mounts, &cancellation)?,
        cancellation,
        Columns::named(&columns).map_err(bad_value)?,
        to_time.unwrap_or(i64::MAX),
        faults::Losses(losses),
        notes,
    );
    PyCapsule::new_with_value(
        py,
        FFI_ArrowArrayStream::new(Box::new(stream)),
        c"arrow_array_stream",
    )
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::plan::{Log, find};
    #[pymodule_export]
    use super::{read, schema};

    #[pymodule_export]
    const COLUMNS: [&str; 8] = super::columns::NAMES;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
