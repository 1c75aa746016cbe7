//! Reads splits into an Arrow stream. Any thread may consume it, with or without the GIL.

use std::path::Path;
use std::sync::Arc;
use std::{io, iter, vec};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use kafka_records::Decompressor;
use kafka_records::log::{Entry, Error, Fault, FaultKind, PartitionReader, ReadOptions, Store};
use kafka_records_tiered::Split;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::cancellation::Cancellation;
use crate::columns::{Columns, Rows};
use crate::faults::{Losses, Name, name_of, printable, to_python};

/// Rows are returned after this many bytes of records, while they are still in the CPU cache.
const BYTES_AT_ONCE: usize = 1 << 20;
const ROWS_AT_ONCE: usize = 1 << 16;

type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

pub(crate) struct Stream {
    schema: SchemaRef,
    cancellation: Arc<Cancellation>,
    losses: Losses,
    /// A Python list.
    notes: Py<PyAny>,
    decoder: Decoder,
    ready: Batches,
    /// Returned again by every later call, so that a failed stream never seems to have ended
    /// normally.
    failure: Option<String>,
}

/// The part of a stream that needs no Python.
struct Decoder {
    store: Arc<dyn Store>,
    splits: vec::IntoIter<Split>,
    reader: Option<PartitionReader>,
    name: Name,
    to_time: i64,
    decompressor: Decompressor,
    rows: Rows,
    /// Why the last split ended early, if it did.
    note: Option<Fault>,
}

impl Stream {
    pub(crate) fn new(
        splits: Vec<Split>,
        store: Arc<dyn Store>,
        cancellation: Arc<Cancellation>,
        columns: Columns,
        to_time: i64,
        losses: Losses,
        notes: Py<PyAny>,
    ) -> Self {
        let schema = columns.schema.clone();
        let decoder = Decoder {
            store,
            splits: splits.into_iter(),
            reader: None,
            name: None,
            to_time,
            decompressor: ReadOptions::new().decompressor(),
            rows: Rows::new(columns),
            note: None,
        };
        let ready = Box::new(iter::empty());
        Self { schema, cancellation, losses, notes, decoder, ready, failure: None }
    }

    /// Decodes the next rows. Returns `false` at the end.
    fn step(&mut self, py: Python<'_>) -> PyResult<bool> {
        py.check_signals()?;
        let decoder = &mut self.decoder;
        let (outcome, batches) = self
            .cancellation
            .run(py, || (decoder.fill(), decoder.rows.take(decoder.name.clone(), ROWS_AT_ONCE)))?;
        self.ready = Box::new(batches.map_err(|error| PyValueError::new_err(error.to_string()))?);
        if let Some(note) = decoder.note.take() {
            self.notes.call_method1(py, "append", (to_python(py, &note, &decoder.name)?,))?;
        }
        outcome.or_else(|error| {
            self.losses.report(py, &error, &decoder.name)?;
            decoder.reader.iter_mut().for_each(PartitionReader::skip_damage);
            Ok(true)
        })
    }
}

/// Returns the message for an error, since Arrow's C interface carries only text. For Ctrl-C it
/// also raises the signal again, so that Python sees it when the engine returns.
fn message_of(py: Python<'_>, error: &PyErr) -> String {
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        drop(py.import("_thread").and_then(|module| module.call_method0("interrupt_main")));
        return "interrupted".into();
    }
    match error.is_instance_of::<PyOSError>(py) {
        true => printable(&error.value(py).to_string()),
        false => printable(&error.to_string()),
    }
}

impl Iterator for Stream {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(batch) = self.ready.next() {
                return Some(batch);
            }
            if let Some(message) = &self.failure {
                return Some(Err(ArrowError::IoError(
                    message.clone(),
                    io::ErrorKind::Other.into(),
                )));
            }
            let step = |py: Python<'_>| self.step(py).map_err(|error| message_of(py, &error));
            match Python::try_attach(step).unwrap_or_else(|| Err("Python is shutting down".into()))
            {
                Ok(true) => {}
                Ok(false) => return None,
                Err(message) => self.failure = Some(message),
            }
        }
    }
}

impl RecordBatchReader for Stream {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

impl Decoder {
    /// Adds rows from one split. Returns `false` if no split is left.
    fn fill(&mut self) -> Result<bool, Error> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            none => {
                let Some(split) = self.splits.next() else { return Ok(false) };
                self.name = name_of(split.name());
                none.insert(split.reader(self.store.clone(), ReadOptions::new())?)
            }
        };
        let mut bytes = 0;
        while bytes < BYTES_AT_ONCE {
            let Some(entry) = reader.next_batch()? else {
                self.note = reader
                    .first_unstable_offset()
                    .map(|offset| open_transaction_note(&self.name, offset));
                self.reader = None;
                break;
            };
            bytes += add_batch(&entry, self.to_time, &mut self.decompressor, &mut self.rows)
                .inspect_err(|_| self.rows.drop_batch())?;
        }
        Ok(true)
    }
}

/// Returns the note for a read that stopped at an open transaction. A consumer may get more
/// records, so this must not look like the end of the log.
fn open_transaction_note(name: &Name, offset: i64) -> Fault {
    let title = name.as_ref().map_or("the log".into(), |(topic, it)| format!("{topic}-{it}"));
    let message = format!(
        "stopped before offset {offset}, where a transaction is open whose marker is not in these \
         files"
    );
    Fault::new(FaultKind::Ignored, Path::new(&title), message)
}

/// Adds a batch's records to `rows`, and returns the number of bytes processed.
fn add_batch(
    entry: &Entry<'_>,
    to_time: i64,
    decompressor: &mut Decompressor,
    rows: &mut Rows,
) -> Result<usize, Error> {
    let (batch, mut bytes) = (entry.batch(), 0);
    if !batch.is_control() {
        for record in entry.records(decompressor)? {
            let record = record?;
            bytes += record.as_bytes().len();
            if record.timestamp() <= to_time {
                rows.push(&record);
            }
        }
        rows.end_batch(batch.timestamp_type());
    }
    Ok(batch.size().max(bytes))
}
