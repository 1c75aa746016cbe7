//! Decodes all records of a batch first, so that no part of a damaged batch is ever printed.

use std::cell::RefCell;
use std::convert::Infallible;
use std::ops::ControlFlow;

use kafka_records::log::{self, Entry, EntryRecords, PartitionName};
use kafka_records::{DecodeErrorKind, Decompressor, Record};

use super::selection::Selection;

/// Below this size, decompressing a whole batch is faster than streaming, and takes little memory.
const STREAMING_THRESHOLD: usize = 8 << 20;

/// The memory for decoding batches.
pub(super) struct Decoder {
    /// Decompresses a normal batch in one piece, and fails on a large one.
    whole: Decompressor,
    streaming: RefCell<Decompressor>,
}

impl Decoder {
    pub(super) fn new(streaming: Decompressor) -> Self {
        let whole = Decompressor::with_limit(streaming.limit().min(STREAMING_THRESHOLD));
        Self { whole, streaming: streaming.into() }
    }

    #[inline]
    pub(super) fn check<'a>(
        &'a mut self,
        entry: Entry<'a>,
        name: Option<&'a PartitionName>,
        selection: &'a Selection,
    ) -> Result<DecodedBatch<'a>, log::Error> {
        let source = match entry.records(&mut self.whole) {
            Ok(records) => {
                records.clone().try_for_each(|record| record.map(drop))?;
                Source::Whole(records)
            }
            Err(error) if is_too_large(&error) => {
                let pass = |_: Record<'_>| ControlFlow::<Infallible>::Continue(());
                let _ = entry.stream_records(self.streaming.get_mut(), pass)?;
                Source::Streamed(&self.streaming)
            }
            Err(error) => return Err(error),
        };
        Ok(DecodedBatch { entry, name, source, first_offset: i64::MIN, selection })
    }
}

fn is_too_large(error: &log::Error) -> bool {
    matches!(
        error.decode_error().map(|it| it.kind()),
        Some(DecodeErrorKind::PayloadTooLarge { .. })
    )
}

/// A batch all of whose records can be decoded.
pub(crate) struct DecodedBatch<'a> {
    pub(crate) entry: Entry<'a>,
    /// The batch's partition, if the directory's name identifies one.
    pub(crate) name: Option<&'a PartitionName>,
    source: Source<'a>,
    first_offset: i64,
    selection: &'a Selection,
}

enum Source<'a> {
    Whole(EntryRecords<'a>),
    /// Decompressed again for each pass.
    Streamed(&'a RefCell<Decompressor>),
}

impl DecodedBatch<'_> {
    /// Calls `visit` on each selected record, until it returns `Some`.
    #[inline(always)]
    pub(crate) fn find_map<T>(&self, mut visit: impl FnMut(Record<'_>) -> Option<T>) -> Option<T> {
        self.find_in_all(
            #[inline(always)]
            |record| {
                let is_selected =
                    record.offset() >= self.first_offset && self.selection.accepts(&record);
                if is_selected { visit(record) } else { None }
            },
        )
    }

    /// Calls `visit` on every selected record.
    #[inline(always)]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(Record<'_>)) {
        self.find_map(|record| {
            visit(record);
            None::<Infallible>
        });
    }

    /// Returns whether the batch is too large to decompress in one piece.
    pub(crate) fn is_large(&self) -> bool {
        matches!(self.source, Source::Streamed(_))
    }

    /// Returns whether the batch has a selected record, or is empty and itself selected.
    #[inline]
    pub(super) fn is_selected(&self) -> bool {
        self.find_map(|_| Some(())).is_some()
            || (self.find_in_all(|_| Some(())).is_none()
                && self.selection.accepts_empty(&self.entry.batch()))
    }

    /// Skips to the first record at or after `time`, and returns whether there is one.
    pub(super) fn seek(&mut self, time: i64) -> bool {
        let first =
            self.find_in_all(|record| (record.timestamp() >= time).then(|| record.offset()));
        self.first_offset = first.unwrap_or(self.first_offset);
        first.is_some()
    }

    #[inline(always)]
    fn find_in_all<T>(&self, mut visit: impl FnMut(Record<'_>) -> Option<T>) -> Option<T> {
        match &self.source {
            Source::Whole(records) => records.clone().map_while(Result::ok).find_map(visit),
            Source::Streamed(decompressor) => {
                let visit = |record: Record<'_>| {
                    visit(record).map_or(ControlFlow::Continue(()), ControlFlow::Break)
                };
                // This decompressor has already decoded the batch once, so it cannot fail now.
                self.entry.stream_records(&mut decompressor.borrow_mut(), visit).ok()?.break_value()
            }
        }
    }
}
