use core::iter::FusedIterator;
use core::ops::{ControlFlow, RangeInclusive};
use std::path::Path;

use crate::log::error::Error;
use crate::{Batch, DecodeError, Decompressor, Record, Records};

/// A batch with its file and position. It borrows the reader until the next batch is read.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    batch: Batch<'a>,
    path: &'a Path,
    /// The offset after the previous batch.
    floor: i64,
    /// The requested offsets are `from..until`.
    from: i64,
    until: i64,
}

impl<'a> Entry<'a> {
    #[inline]
    pub(crate) fn new(batch: Batch<'a>, path: &'a Path, floor: i64, from: i64, until: i64) -> Self {
        Self { batch, path, floor, from, until }
    }

    /// Returns the offset after the batch or damage that precedes this batch.
    pub(crate) fn floor(&self) -> i64 {
        self.floor
    }

    pub(crate) fn error(&self, error: DecodeError) -> Error {
        located(error, self.path, self.floor)
    }

    /// Returns the batch, whose checksum is valid. It may be a control batch.
    #[inline]
    pub fn batch(&self) -> Batch<'a> {
        self.batch
    }

    /// Returns the file's path. It is empty for a reader that has no [name](super::Reader::named).
    #[inline]
    pub fn path(&self) -> &'a Path {
        self.path
    }

    /// Returns the byte position of the batch in the file.
    #[inline]
    pub fn position(&self) -> u64 {
        self.batch.position()
    }

    /// Returns the records. Their errors include the file's path.
    ///
    /// If a seek landed within this batch, the records before its target are skipped. So are the
    /// records from the [end offset](crate::log::ReadOptions::end_offset) on.
    #[inline]
    pub fn records<'r>(&self, decompressor: &'r mut Decompressor) -> Result<EntryRecords<'r>, Error>
    where
        'a: 'r,
    {
        let records = self.batch.records(decompressor).map_err(|error| self.error(error))?;
        let (from, last) = self.wanted().into_inner();
        Ok(EntryRecords { records, path: self.path, floor: self.floor, from, last })
    }

    /// Calls `visit` on each of the [`records`](Self::records) until it returns `Break`.
    ///
    /// This uses [`Batch::stream`], so a large batch needs little memory. `visit` may see some
    /// records before the batch turns out to be damaged.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// # use kafka_records::{BatchBuilder, BatchOptions, Decompressor, NewRecord, log};
    /// # let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
    /// # (10..20).try_for_each(|time| builder.push(NewRecord::new(time)))?;
    /// # let mut reader = log::Reader::from_stream(builder.finish()?, log::ReadOptions::new());
    /// # let entry = reader.next_batch()?.unwrap();
    ///
    /// let found = entry.stream_records(&mut Decompressor::new(), |record| match record.timestamp() {
    ///     ..15 => ControlFlow::Continue(()),
    ///     _ => ControlFlow::Break(record.offset()),
    /// })?;
    /// assert_eq!(found, ControlFlow::Break(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stream_records<B>(
        &self,
        decompressor: &mut Decompressor,
        mut visit: impl FnMut(Record<'_>) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>, Error> {
        let (wanted, located) = (self.wanted(), |error| self.error(error));
        let mut stream = self.batch.stream(decompressor).map_err(located)?;
        while let Some(record) = stream.next_record().map_err(located)? {
            if wanted.contains(&record.offset())
                && let ControlFlow::Break(value) = visit(record)
            {
                return Ok(ControlFlow::Break(value));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Returns the offset of the first record at or after `time`.
    pub(crate) fn offset_at(
        &self,
        time: i64,
        decompressor: &mut Decompressor,
    ) -> Result<Option<i64>, Error> {
        let (wanted, located) = (self.wanted(), |error| self.error(error));
        let find = |record: Record<'_>| match record.offset() {
            offset if record.timestamp() >= time && wanted.contains(&offset) => {
                ControlFlow::Break(offset)
            }
            _ => ControlFlow::Continue(()),
        };
        let Some(payload) = self.batch.payload_unless_large(decompressor).map_err(located)? else {
            return Ok(self.stream_records(decompressor, find)?.break_value());
        };
        for record in self.batch.records_in(payload).map_err(located)? {
            if let ControlFlow::Break(offset) = find(record.map_err(located)?) {
                return Ok(Some(offset));
            }
        }
        Ok(None)
    }

    #[inline]
    fn wanted(&self) -> RangeInclusive<i64> {
        let is_straddling = self.batch.base_offset().is_none_or(|base| base < self.from);
        let from = if is_straddling { self.from } else { i64::MIN };
        from..=if self.until == i64::MAX { i64::MAX } else { self.until.saturating_sub(1) }
    }
}

/// An iterator over the records of an [`Entry`]. It ends after the first error.
#[derive(Clone, Debug)]
#[must_use]
pub struct EntryRecords<'a> {
    records: Records<'a>,
    path: &'a Path,
    floor: i64,
    from: i64,
    last: i64,
}

impl<'a> Iterator for EntryRecords<'a> {
    type Item = Result<Record<'a>, Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.records.next()? {
                Ok(record) if record.offset() < self.from || record.offset() > self.last => {}
                Ok(record) => return Some(Ok(record)),
                Err(error) => return Some(Err(located(error, self.path, self.floor))),
            }
        }
    }
}

impl FusedIterator for EntryRecords<'_> {}

#[cold]
fn located(error: DecodeError, path: &Path, floor: i64) -> Error {
    Error::of_batch(error, floor).in_file(path)
}
