//! The batches of one input, from where the selection starts.

use std::io::{self, StdinLock};
use std::path::Path;

use kafka_records::log::{self, Entry, Partition, PartitionReader, ReadOptions, Reader};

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
        let options = options.log_start_offset(floor);
        match input {
            Input::Stdin if is_committed => {
                let reason =
                    "--isolation read-committed reads twice, so it needs a file, not a pipe";
                Err(Failure::new(Status::Trouble, reason))
            }
            Input::Stdin => {
                let reader = Reader::from_stream(io::stdin().lock(), options).named(STDIN);
                Ok(Self::Stream(reader.into()))
            }
            Input::Partition(partition) => {
                let options = options.read_committed(is_committed).follow(selection.follow);
                let mut reader = partition.reader(options);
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

    pub(super) fn skip_damage(&mut self) {
        match self {
            Self::Stream(reader) => reader.skip_damage(),
            Self::Partition(reader) => reader.skip_damage(),
        }
    }

    /// At the end: where the last file's preallocated zeros begin.
    pub(super) fn zero_tail(&self) -> Option<u64> {
        match self {
            Self::Stream(reader) => reader.zero_tail(),
            Self::Partition(reader) => reader.zero_tail(),
        }
    }
}

/// The base offset of the segment that comes after `file`.
pub(super) fn offset_after(partition: &Partition, file: &Path) -> Option<i64> {
    let mut segments = partition.segments().iter().skip_while(|segment| segment.path() != file);
    segments.nth(1)?.base_offset()
}
