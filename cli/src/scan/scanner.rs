//! Reading an input batch by batch, and handling the batches that cannot be read.

use std::collections::VecDeque;
use std::io;

use kafka_records::log::{self, FaultKind, PartitionName, ReadOptions};

use super::decoded::Decoder;
use super::feed::Feed;
use super::selection::Selection;
use super::topics::Topics;
use super::visitor::Visitor;
use crate::failure::{Failure, Status};
use crate::input::Input;
use crate::output::Console;
use crate::parallel;

/// One command's pass over its inputs.
pub(crate) struct Scan {
    pub(super) selection: Selection,
    options: ReadOptions,
    decoder: Decoder,
    /// The topics whose new partitions are followed.
    pub(super) topics: Topics,
    /// For each input that has yet to be opened, an offset that replaces the selection's start.
    starts: VecDeque<Option<i64>>,
    has_notes: bool,
    has_reports: bool,
    saw_fault: bool,
    pub(super) threads: usize,
}

/// The position of the scan in one input.
pub(super) struct Cursor {
    pub(super) input: Input,
    pub(super) name: Option<PartitionName>,
    pub(super) feed: Feed,
    pub(super) is_stream: bool,
    is_following: bool,
    /// Whether `--from-time` has yet to be reached.
    is_seeking: bool,
    /// The log start offset, until the first batch has been compared with it.
    log_start: Option<i64>,
    /// The bytes of the batches that this thread has read.
    pub(super) size_read: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    More,
    /// The input has nothing more for now.
    Idle,
    /// The input has ended.
    End,
    /// The visitor wants no more of any input.
    Quit,
}

impl Scan {
    pub(crate) fn new(selection: Selection, options: ReadOptions) -> Self {
        Self {
            selection,
            options,
            decoder: Decoder::new(options.decompressor()),
            topics: Topics::default(),
            starts: VecDeque::new(),
            has_notes: true,
            has_reports: true,
            saw_fault: false,
            threads: parallel::threads(),
        }
    }

    /// Suppresses notes.
    pub(crate) fn without_notes(self) -> Self {
        Self { has_notes: false, ..self }
    }

    /// Suppresses notes and errors, for a pass whose faults another pass reports.
    pub(crate) fn silent(self) -> Self {
        Self { has_reports: false, ..self.without_notes() }
    }

    /// Follows new partitions only if they belong to these topics.
    pub(crate) fn following_only(self, topics: Topics) -> Self {
        Self { topics, ..self }
    }

    /// Starts the inputs, in their order, at these offsets within the selection.
    pub(crate) fn starting_at(self, starts: impl IntoIterator<Item = Option<i64>>) -> Self {
        Self { starts: starts.into_iter().collect(), ..self }
    }

    /// Returns whether anything could not be read.
    pub(crate) fn saw_fault(&self) -> bool {
        self.saw_fault
    }

    pub(super) fn open(&mut self, input: Input) -> Result<Cursor, Failure> {
        let (mut selection, start) = (self.selection, self.starts.pop_front().flatten());
        let has_time = selection.from_time.is_some();
        selection.from_time.take_if(|_| start.is_some());
        let log_start = match &input {
            Input::Partition(partition) if partition.name().is_some() => {
                // Records can be read without the checkpoint, so only `verify` reports its faults.
                partition.log_start_offset().ok().filter(|&start| start > input.base_offset())
            }
            _ => None,
        };
        // Kafka's lookup by time never lands below the log start.
        let floor = selection.from_offset.max(log_start.filter(|_| has_time));
        let first = floor.max(start).unwrap_or(i64::MIN);
        let feed = Feed::open(&input, &selection, self.options, first)?;
        let log_start = log_start.filter(|&it| self.has_notes && floor.is_none() && first < it);
        let (name, is_stream, is_following) =
            (input.name(), input.is_stream(), self.selection.follow);
        Ok(Cursor {
            input,
            name,
            feed,
            is_stream,
            is_following,
            is_seeking: selection.from_time.is_some(),
            log_start,
            size_read: 0,
        })
    }

    pub(super) fn read_batches(
        &mut self,
        cursor: &mut Cursor,
        batches: usize,
        console: &mut Console,
        visitor: &mut impl Visitor,
    ) -> Result<Step, Failure> {
        for _ in 0..batches {
            let step = match self.step(cursor, console, visitor)? {
                Ok(step) => step,
                Err(error) => {
                    visitor.print_pending(console)?;
                    self.recover(cursor, &error, console)
                }
            };
            if step != Step::More {
                return Ok(step);
            }
        }
        Ok(Step::More)
    }

    /// Reads and visits one batch. The outer error is from the output, and the inner from the
    /// input.
    #[inline]
    fn step(
        &mut self,
        cursor: &mut Cursor,
        console: &mut Console,
        visitor: &mut impl Visitor,
    ) -> io::Result<Result<Step, log::Error>> {
        let is_stream = matches!(cursor.feed, Feed::Stream(_));
        let entry = match cursor.feed.next_batch() {
            Ok(Some(entry)) => entry,
            Ok(None) => return self.reach_end(cursor, console, visitor).map(Ok),
            Err(error) => return Ok(Err(error)),
        };
        let (batch, selection) = (entry.batch(), &self.selection);
        console.advance(batch.size() as u64);
        cursor.size_read += batch.size() as u64;
        if let Some(start) = cursor.log_start.take() {
            let title = cursor.input.title();
            console.note(format_args!(
                "{title}: the records below offset {start} are deleted but still on disk; \
                 --from-offset {start} leaves them out"
            ));
        }
        // Only a stream is searched here: a partition's reader has used its indexes.
        let sought_time = selection.from_time.filter(|_| cursor.is_seeking && is_stream);
        cursor.is_seeking = sought_time.is_some();
        let is_wanted = selection.wants(&batch);
        if !is_wanted && !cursor.is_seeking {
            return Ok(Ok(Step::More));
        }
        let mut decoded = match self.decoder.check(entry, cursor.name.as_ref(), selection) {
            Ok(decoded) => decoded,
            Err(error) => return Ok(Err(error)),
        };
        cursor.is_seeking = sought_time.is_some_and(|time| !decoded.seek(time));
        let is_shown = is_wanted && !cursor.is_seeking && decoded.is_selected();
        let is_last = is_shown && visitor.visit(console, &decoded)?.is_break();
        Ok(Ok(if is_last { Step::Quit } else { Step::More }))
    }

    fn reach_end(
        &self,
        cursor: &mut Cursor,
        console: &mut Console,
        visitor: &mut impl Visitor,
    ) -> io::Result<Step> {
        if cursor.is_following && cursor.is_stream {
            cursor.is_following = false;
            cursor.feed.stop_following();
            return Ok(Step::More);
        }
        if cursor.is_following && !cursor.feed.is_finished() {
            return Ok(Step::Idle);
        }
        if let Some(position) = cursor.feed.zero_tail().filter(|_| self.has_notes) {
            let file =
                cursor.input.segments().last().map_or(cursor.input.path(), log::Segment::path);
            visitor.print_pending(console)?;
            let file = file.display();
            console.note(format_args!("{file}, byte {position}: the rest is preallocated zeros"));
        }
        // A consumer of this partition may get more records, so say that this is not the log's end.
        let is_noted = self.has_notes && cursor.input.is_tiered();
        if let Some(offset) = cursor.feed.first_unstable_offset().filter(|_| is_noted) {
            visitor.print_pending(console)?;
            let title = cursor.input.title();
            console.note(format_args!(
                "{title}: stopped before offset {offset}, where a transaction is open whose \
                 marker is not in these files; a broker's disk may have it by now"
            ));
        }
        Ok(Step::End)
    }

    /// Reports `error`, and skips past it if that is allowed.
    #[cold]
    fn recover(&mut self, cursor: &mut Cursor, error: &log::Error, console: &mut Console) -> Step {
        let fault = error.fault();
        self.saw_fault = true;
        if self.has_reports {
            console.report(fault);
        }
        if Status::from(fault.kind()) == Status::UsageOrIo {
            if !cursor.feed.skip_unreadable() {
                return Step::End;
            }
        } else if self.selection.skip_damaged {
            cursor.feed.skip_damage();
        } else {
            if self.has_reports && error.is_damage() && fault.kind() != FaultKind::TornTail {
                let title = cursor.input.title();
                console.note(format_args!("{title}: stopped here; --skip-damaged reads on"));
            }
            return Step::End;
        }
        Step::More
    }
}
