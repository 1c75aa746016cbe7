//! Finds the batches that the entries of a `.timeindex` refer to.

use kafka_records::index::OffsetIndex;
use kafka_records::{Decompressor, NO_TIMESTAMP};

use super::args::Args;
use super::log_file::{self, Found, Frame, LogFile};
use crate::failure::Failure;

/// What the `.log` has at an offset.
#[derive(Clone, Copy)]
pub(super) enum Answer {
    /// A batch ends at the offset.
    Batch {
        largest_timestamp: i64,
    },
    /// No batch ends at the offset. `last_offset` is where the next one ends, or -1 if there is
    /// none.
    Elsewhere {
        last_offset: i64,
    },
    Unreadable,
}

/// The answer for each offset, and the first error that prevented an answer.
pub(super) struct Answers {
    offsets: Vec<i64>,
    answers: Vec<Answer>,
    pub(super) outcome: Result<(), Failure>,
}

impl Answers {
    /// Looks up each offset once, in ascending order, so that any index costs one pass over the
    /// log.
    pub(super) fn seek(
        search: Result<Search, Failure>,
        offsets: impl Iterator<Item = i64>,
    ) -> Self {
        let mut search = match search {
            Ok(search) => search,
            Err(failure) => {
                return Self { offsets: Vec::new(), answers: Vec::new(), outcome: Err(failure) };
            }
        };
        let mut offsets: Vec<_> = offsets.collect();
        offsets.sort_unstable();
        offsets.dedup();
        let mut first_failure = None;
        let answer = |&offset| {
            search.answer(offset).unwrap_or_else(|failure| {
                first_failure.get_or_insert(failure);
                Answer::Unreadable
            })
        };
        let answers = offsets.iter().map(answer).collect();
        Self { offsets, answers, outcome: first_failure.map_or(Ok(()), Err) }
    }

    pub(super) fn get(&self, offset: i64) -> Answer {
        let found = self.offsets.binary_search(&offset).ok().and_then(|at| self.answers.get(at));
        found.copied().unwrap_or(Answer::Unreadable)
    }
}

/// A forward-only search through a `.log`, which uses the `.index` to skip ahead.
pub(super) struct Search {
    file: LogFile,
    base_offset: i64,
    index: OffsetIndex<Vec<u8>>,
    position: u64,
    max_batch_size: usize,
    decompressor: Decompressor,
}

impl Search {
    pub(super) fn new(file: LogFile, base_offset: i64, index: Vec<u8>, args: &Args) -> Self {
        Self {
            file,
            base_offset,
            index: OffsetIndex::new(base_offset, index),
            position: 0,
            max_batch_size: args.max_batch_size,
            decompressor: Decompressor::with_limit(args.max_decompressed_size),
        }
    }

    fn answer(&mut self, offset: i64) -> Result<Answer, Failure> {
        self.skip_towards(offset)?;
        loop {
            let position = self.position;
            let frame = match self.file.find(position)? {
                Found::Batch(frame) => frame,
                Found::End | Found::BadLength(0) => {
                    return Ok(Answer::Elsewhere { last_offset: -1 });
                }
                Found::BadLength(length) => {
                    return Err(self.file.input().bad_length(position, length));
                }
            };
            let header = frame.header();
            let header =
                header.map_err(|error| self.file.input().damage(position, error.kind()))?;
            match header.last_offset() {
                last_offset if last_offset < offset => self.position = frame.end(),
                last_offset if last_offset > offset => {
                    return Ok(Answer::Elsewhere { last_offset });
                }
                _ => {
                    return Ok(Answer::Batch {
                        largest_timestamp: self.largest_timestamp(&frame)?,
                    });
                }
            }
        }
    }

    /// Skips ahead using the index. An index has no checksum, so an entry is used only if it points
    /// at a matching batch.
    fn skip_towards(&mut self, offset: i64) -> Result<(), Failure> {
        if let Some(entry) = self.index.lookup(offset)
            && entry.position() > self.position
            && let Found::Batch(frame @ Frame { magic: 0..=2, .. }) =
                self.file.find(entry.position())?
            && let Ok(header) = frame.header()
            && header.last_offset() >= self.base_offset
            && entry.is_confirmed_by(&header)
        {
            self.position = entry.position();
        }
        Ok(())
    }

    fn largest_timestamp(&mut self, frame: &Frame) -> Result<i64, Failure> {
        let input = self.file.input().clone();
        let bytes = self.file.load(frame, self.max_batch_size)?;
        let damage = |error| frame.damage(&input, bytes, error);
        log_file::records(bytes, &mut self.decompressor)
            .map_err(damage)?
            .try_fold(NO_TIMESTAMP, |largest, record| Ok(largest.max(record?.timestamp())))
            .map_err(damage)
    }
}
