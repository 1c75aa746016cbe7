//! Reads the intact batches of a log in rising order.

use crate::Decompressor;
use crate::log::error::Error;
use crate::log::options::ReadOptions;
use crate::log::partition::{Cursor, Partition};
use crate::log::recover::Span;
use crate::log::segment::{Entry, Segment};

/// A forward-only cursor, so any number of requests costs one pass, with or without indexes.
pub(super) struct IntactBatches {
    cursor: Cursor,
    current: Option<Span>,
    is_exhausted: bool,
    /// The offset after the last loss that it has found.
    pub(super) lost_until: i64,
    decompressor: Decompressor,
}

impl IntactBatches {
    pub(super) fn new(partition: &Partition, options: ReadOptions) -> Self {
        let (cursor, decompressor) =
            (Cursor::new(partition.clone(), options), options.decompressor());
        Self { cursor, current: None, is_exhausted: false, lost_until: 0, decompressor }
    }

    /// Moves to the first batch that starts at or above `offset`, skipping unreadable data.
    pub(super) fn move_to(&mut self, offset: i64) -> Result<Option<Span>, Error> {
        let next_base = |span: Span| {
            let segments = self.cursor.partition().segments();
            segments.get(segments.partition_point(|it| it.base() <= span.first)).map(Segment::base)
        };
        if self
            .current
            .filter(|it| it.end() < offset)
            .and_then(next_base)
            .is_some_and(|base| base < offset)
        {
            self.cursor.seek(offset, None);
        }
        while !self.is_exhausted && self.current.is_none_or(|span| span.first < offset) {
            self.current = None;
            match self.cursor.advance() {
                Ok(true) => {
                    self.current = self
                        .cursor
                        .entry()?
                        .map(|it| Span::of(&it.batch(), &mut self.decompressor));
                }
                Ok(false) => self.is_exhausted = true,
                Err(error) => {
                    let lost = self.cursor.offsets_to_skip(error.fault());
                    let end = lost.map_or(0, |lost| lost.end().unwrap_or(i64::MAX));
                    self.lost_until = self.lost_until.max(end);
                    self.cursor.skip_unreadable();
                }
            }
        }
        Ok(self.current)
    }

    pub(super) fn partition(&self) -> &Partition {
        self.cursor.partition()
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    /// Returns the current batch.
    pub(super) fn batch(&self) -> Result<Option<(Entry<'_>, &Segment, Span)>, Error> {
        let Some(span) = self.current else { return Ok(None) };
        let placed = self.cursor.entry()?.zip(self.cursor.segment());
        Ok(placed.map(|(entry, segment)| (entry, segment, span)))
    }
}
