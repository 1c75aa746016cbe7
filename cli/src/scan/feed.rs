//! The batches of one input, from where the selection starts.

use std::io::{self, StdinLock};

use kafka_records::log::{self, BatchRun, Entry, PartitionReader, ReadOptions, Reader};

use super::selection::{Isolation, Selection};
use crate::failure::{Failure, Status};
use crate::input::{Input, STDIN};

pub(super) enum Feed {
    Stream(Box<Reader<StdinLock<'static>>>),
    Partition(Box<PartitionReader>),
}

impl Feed {
    /// Opens `input` at offset `floor` or later.
    pub(super) fn open(
        input: &Input,
        selection: &Selection,
        options: ReadOptions,
        floor: i64,
    ) -> Result<Self, Failure> {
        let is_committed = selection.isolation == Isolation::ReadCommitted;
        let end = selection.to_offset.map_or(i64::MAX, |last| last.saturating_add(1));
        let options = options.log_start_offset(floor).end_offset(end);
        match input {
            Input::Stdin if is_committed => {
                let reason =
                    "--isolation read-committed reads twice, so it needs a file, not a pipe";
                Err(Failure::new(Status::UsageOrIo, reason))
            }
            Input::Stdin => {
                let options = options.follow(selection.follow);
                let reader = Reader::from_stream(io::stdin().lock(), options).named(STDIN);
                Ok(Self::Stream(reader.into()))
            }
            Input::Partition(partition) => {
                let follow = selection.follow && !input.is_stream();
                let mut reader =
                    partition.reader(options.read_committed(is_committed).follow(follow));
                if let Some(time) = selection.from_time {
                    reader.seek_to_timestamp(time);
                }
                Ok(Self::Partition(reader.into()))
            }
        }
    }

    #[inline]
    pub(super) fn next_batch(&mut self) -> Result<Option<Entry<'_>>, log::Error> {
        match self {
            Self::Stream(reader) => reader.next_batch(),
            Self::Partition(reader) => reader.next_batch(),
        }
    }

    pub(super) fn is_before_run(&self, run: &BatchRun) -> bool {
        matches!(self, Self::Partition(reader) if reader.is_before_run(run))
    }

    pub(super) fn try_skip_run(&mut self, run: &BatchRun) -> bool {
        let Self::Partition(reader) = self else { return false };
        reader.try_skip_run(run)
    }

    pub(super) fn skip_damage(&mut self) {
        match self {
            Self::Stream(reader) => reader.skip_damage(),
            Self::Partition(reader) => reader.skip_damage(),
        }
    }

    /// Skips to the next segment. Returns `false` for a stream, which has none.
    pub(super) fn skip_unreadable(&mut self) -> bool {
        let Self::Partition(reader) = self else { return false };
        reader.skip_unreadable();
        true
    }

    /// Stops following standard input, so that an incomplete batch at its end is reported as torn.
    pub(super) fn stop_following(&mut self) {
        if let Self::Stream(reader) = self {
            reader.set_follow(false);
        }
    }

    /// Returns whether no more batches can arrive. Valid only after the last batch.
    pub(super) fn is_finished(&self) -> bool {
        match self {
            Self::Stream(_) => true,
            Self::Partition(reader) => reader.is_finished(),
        }
    }

    pub(super) fn close_files(&mut self) {
        if let Self::Partition(reader) = self {
            reader.close_files();
        }
    }

    /// Returns the first offset that an open transaction hides. Valid only after the last batch.
    pub(super) fn first_unstable_offset(&self) -> Option<i64> {
        let Self::Partition(reader) = self else { return None };
        reader.first_unstable_offset()
    }

    /// Returns where the last file's preallocated zeros begin. Valid only after the last batch.
    pub(super) fn zero_tail(&self) -> Option<u64> {
        match self {
            Self::Stream(reader) => reader.zero_tail(),
            Self::Partition(reader) => reader.zero_tail(),
        }
    }
}
