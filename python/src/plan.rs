//! Finds the logs under some paths, and divides them into splits.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use kafka_records::log::{Error, Partition, ReadOptions};
use kafka_records_tiered::Search;
use pyo3::exceptions::{PyInterruptedError, PyValueError};
use pyo3::prelude::*;

use crate::cancellation::Cancellation;
use crate::faults::{Losses, Name, name_of, to_exception, to_python};
use crate::store::Files;

/// A split's JSON, its first offset, the offset after its last, and its size.
type Split = (String, i64, i64, u64);

/// Finds one log for each partition that passes the filters.
#[pyfunction]
pub(crate) fn find(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    mounts: Vec<Bound<'_, PyAny>>,
    topics: Option<Vec<String>>,
    partitions: Option<Vec<i32>>,
    threads: usize,
    losses: Option<Py<PyAny>>,
) -> PyResult<Vec<Log>> {
    let (cancellation, losses) = (Arc::new(Cancellation::new()), Arc::new(Losses(losses)));
    let mut search = Search::new(Files::new(&mounts, &cancellation)?).threads(threads);
    if let Some(topics) = topics {
        search = search.topics(topics);
    }
    if let Some(partitions) = partitions {
        search = search.partitions(partitions);
    }
    let found = cancellation.run_on_thread(py, || search.find(paths))?;
    found.errors.iter().try_for_each(|error| losses.report(py, error, &None))?;
    let log = |log: kafka_records_tiered::Log| Log {
        name: name_of(log.name()),
        log,
        cancellation: cancellation.clone(),
        losses: losses.clone(),
    };
    Ok(found.logs.into_iter().map(log).collect())
}

/// One partition: a bucket's objects, one replica, or both.
#[pyclass(frozen, module = "kafka_records._native")]
pub(crate) struct Log {
    log: kafka_records_tiered::Log,
    name: Name,
    cancellation: Arc<Cancellation>,
    losses: Arc<Losses>,
}

#[pymethods]
impl Log {
    #[getter]
    fn topic(&self) -> Option<&str> {
        self.name.as_ref().map(|(topic, _)| &**topic)
    }

    #[getter]
    fn partition(&self) -> Option<i32> {
        self.name.as_ref().map(|&(_, partition)| partition)
    }

    #[getter]
    fn topic_id(&self) -> Option<&str> {
        self.log.topic_id()
    }

    /// Returns the log's notes, and its faults that lose no record.
    fn notes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.log
            .notes()
            .iter()
            .chain(self.log.faults())
            .map(|note| to_python(py, note, &self.name))
            .collect()
    }

    /// Returns the first offset that a broker would serve.
    fn first_offset(&self, py: Python<'_>) -> PyResult<i64> {
        self.run(py, || self.log.partition().log_start_offset())
    }

    /// Returns the offset after the last one that is read.
    fn end_offset(&self, py: Python<'_>) -> PyResult<i64> {
        self.run(py, || self.log.partition().end_offset())
    }

    /// Returns the offset of the first record at or after `time`, as Kafka's lookup does.
    fn offset_at(&self, py: Python<'_>, time: i64) -> PyResult<Option<i64>> {
        let mut skipped = Vec::new();
        let offset = self.run(py, || self.look_up(time, &mut skipped))?;
        skipped.iter().try_for_each(|error| self.losses.report(py, error, &self.name))?;
        Ok(offset)
    }

    fn splits(
        &self,
        py: Python<'_>,
        start: i64,
        end: i64,
        size: u64,
        read_committed: bool,
    ) -> PyResult<Vec<Split>> {
        let splits = self.run(py, || {
            let start = start.max(deleted_below(self.log.partition())?);
            self.log.splits(start..end.max(start), size, read_committed)
        })?;
        let describe = |split: &kafka_records_tiered::Split| {
            let json =
                serde_json::to_string(split).map_err(|it| PyValueError::new_err(it.to_string()))?;
            let Range { start, end } = split.offsets();
            Ok((json, start, end, split.size()))
        };
        splits.iter().map(describe).collect()
    }

    /// Cancels the work on this log, and on all logs from the same `find`.
    fn cancel(&self) {
        self.cancellation.stop(PyInterruptedError::new_err("planning was cancelled"));
    }
}

impl Log {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl Send + FnOnce() -> Result<T, Error>,
    ) -> PyResult<T> {
        self.cancellation.run(py, work)?.map_err(|error| to_exception(py, &error, &self.name))
    }

    fn look_up(&self, time: i64, skipped: &mut Vec<Error>) -> Result<Option<i64>, Error> {
        let partition = self.log.partition();
        let options = ReadOptions::new().log_start_offset(deleted_below(partition)?);
        let (mut reader, mut decompressor) = (partition.reader(options), options.decompressor());
        reader.seek_to_timestamp(time);
        loop {
            let first = reader.next_batch().and_then(|entry| {
                let Some(entry) = entry else { return Ok(None) };
                Ok(entry.records(&mut decompressor)?.next().transpose()?.map(|it| it.offset()))
            });
            match first {
                Err(error) if self.losses.can_skip(&error) => skipped.push(error),
                first => return first,
            }
            reader.skip_damage();
        }
    }
}

/// Returns the log start offset if deleted records are still on disk, and `i64::MIN` otherwise. The
/// first segment's base offset is not used as a bound, because that would hide a lost segment
/// before it.
fn deleted_below(partition: &Partition) -> Result<i64, Error> {
    let start = partition.log_start_offset()?;
    let first_base = partition.segments().first().and_then(|segment| segment.base_offset());
    Ok(if start > first_base.unwrap_or(0) { start } else { i64::MIN })
}
