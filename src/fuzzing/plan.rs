//! The contents of a generated batch: chosen from a fuzzer's input, shrunk until they fit, and
//! written.

use alloc::vec::Vec;

use arbitrary::Unstructured;

use super::choice::{below, number, one_in};
use super::record::DrawHeader;
use super::{Defect, ValidBatch, ValidRecord, legacy, near_valid};
use crate::{BatchBuilder, BatchOptions, Codec, Compressor, EncodeError, Marker};

/// Enough for an offset delta that takes two bytes.
const MAX_RECORDS: i64 = 80;
/// A time in 2023. By default a broker rejects a timestamp more than an hour ahead of its clock.
const LATEST_PRODUCED_TIME: i64 = 1_700_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    pub(super) magic: u8,
    pub(super) codec: Codec,
}

impl Format {
    pub(super) fn is_legacy(self) -> bool {
        self.magic < 2
    }
}

/// A batch's place in a log: within the `span` offsets from `first` on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) first: i64,
    pub(super) span: i64,
    pub(super) leader_epoch: i32,
}

#[derive(Debug)]
pub(super) struct Plan<'a> {
    format: Format,
    options: BatchOptions,
    append_time: Option<i64>,
    is_control: bool,
    base_offset: i64,
    next_offset: i64,
    records: Vec<ValidRecord<'a>>,
    /// The defect, and the number that chooses its details.
    pub(super) defect: Option<(Defect, u16)>,
}

impl<'a> Plan<'a> {
    /// Plans a batch of one empty record, which a producer could send if the magic is 2.
    pub(super) fn smallest(format: Format, defect: Option<Defect>) -> Self {
        Self {
            format,
            options: BatchOptions::new(),
            append_time: None,
            is_control: false,
            base_offset: 0,
            next_offset: 1,
            records: [ValidRecord::bare(0)].into(),
            defect: defect.map(|defect| (defect, 0)),
        }
    }

    /// Plans a batch as a client sends it.
    pub(super) fn produced<'i>(
        format: Format,
        header: DrawHeader<'i, 'a>,
        input: &mut Unstructured<'i>,
    ) -> Self {
        let mut plan = Self::smallest(format, None);
        plan.draw_producer(input);
        let count = record_count(input);
        plan.draw_records(count, 0, LATEST_PRODUCED_TIME, header, input);
        plan
    }

    /// Plans a batch as a leader, a coordinator or the cleaner stores it.
    pub(super) fn stored<'i>(
        format: Format,
        place: Place,
        header: DrawHeader<'i, 'a>,
        input: &mut Unstructured<'i>,
    ) -> Self {
        let mut plan = Self { base_offset: place.first, ..Self::smallest(format, None) };
        let max_gap = place.span / (MAX_RECORDS + 1) - 1;
        plan.append_time = one_in(input, 6).then(|| number(input, i64::MAX));
        if format.is_legacy() {
            let count = if format.codec == Codec::NONE { 1 } else { record_count(input) };
            plan.draw_records(count, max_gap, i64::MAX, header, input);
            return plan;
        }

        plan.options = plan.options.partition_leader_epoch(place.leader_epoch);
        plan.is_control = one_in(input, 5);
        let is_marker = plan.draw_producer(input) && plan.is_control;
        if one_in(input, 8) {
            plan.options = plan.options.delete_horizon(number(input, i64::MAX));
        }
        // A batch with no records has no codec.
        let is_empty = format.codec == Codec::NONE && one_in(input, 6);
        let count = if is_empty || is_marker { (!is_empty).into() } else { record_count(input) };
        plan.draw_records(count, max_gap, i64::MAX, header, input);
        if plan.is_control {
            plan.records.iter_mut().for_each(|record| make_control(record, is_marker, input));
        }
        if is_empty || one_in(input, 8) {
            plan.take_offset(max_gap, input);
        }
        plan
    }

    /// Chooses a producer, or none. Returns whether the batch is now transactional.
    fn draw_producer(&mut self, input: &mut Unstructured<'_>) -> bool {
        if !one_in(input, 2) {
            return false;
        }
        let is_transactional = one_in(input, 2);
        let (id, epoch) = (number(input, i64::MAX), number(input, i16::MAX.into()) as i16);
        let sequence = if self.is_control { -1 } else { number(input, i32::MAX.into()) as i32 };
        self.options = self.options.producer(id, epoch, sequence).transactional(is_transactional);
        is_transactional
    }

    fn draw_records<'i>(
        &mut self,
        count: i64,
        max_gap: i64,
        latest: i64,
        header: DrawHeader<'i, 'a>,
        input: &mut Unstructured<'i>,
    ) {
        // One long record at most, which keeps a target fast.
        let long = one_in(input, 16).then_some(count / 2);
        self.next_offset = self.base_offset;
        let draw = |index| {
            let offset = self.take_offset(max_gap, input);
            ValidRecord::draw(offset, latest, Some(index) == long, header, input)
        };
        self.records = (0..count).map(draw).collect();
    }

    /// Returns the next offset, sometimes after a gap like those that compaction leaves.
    fn take_offset(&mut self, max_gap: i64, input: &mut Unstructured<'_>) -> i64 {
        let offset = self.next_offset + if one_in(input, 8) { number(input, max_gap) } else { 0 };
        self.next_offset = offset + 1;
        offset
    }

    /// Writes the batch, halving it until it fits in `max_size`. Returns `None` if it never fits.
    pub(super) fn write_within(
        mut self,
        max_size: usize,
        compressor: &mut Compressor,
    ) -> Result<Option<ValidBatch<'a>>, EncodeError> {
        loop {
            let bytes = self.write(compressor)?;
            if bytes.len() <= max_size {
                let Self { records, next_offset, .. } = self;
                return Ok(Some(ValidBatch { bytes, records, next_offset }));
            }
            if !self.shrink() {
                return Ok(None);
            }
        }
    }

    fn shrink(&mut self) -> bool {
        if let [record] = &mut self.records[..] {
            return !self.is_control && record.shrink();
        }
        self.records.truncate(self.records.len() / 2);
        self.records.last().map(|last| self.next_offset = last.offset + 1).is_some()
    }

    /// Writes the batch, and updates the planned records to match what a reader will find.
    pub(super) fn write(&mut self, compressor: &mut Compressor) -> Result<Vec<u8>, EncodeError> {
        let Format { magic, codec } = self.format;
        if self.format.is_legacy() {
            return legacy::write(
                magic == 1,
                codec,
                self.append_time,
                &mut self.records,
                compressor,
            );
        }
        let options = self
            .append_time
            .map_or(self.options, |time| self.options.log_append_time(time))
            .base_offset(self.base_offset)
            .last_offset_delta((self.next_offset - 1 - self.base_offset) as i32)
            .control(self.is_control)
            .keep_empty(true);
        if let Some((defect, detail)) = self.defect {
            let plain = self.build(options, compressor)?;
            return near_valid::add_defect(defect, detail, &plain, codec, compressor);
        }
        let bytes = self.build(options.codec(codec), compressor)?;
        for record in &mut self.records {
            record.timestamp = self.append_time.unwrap_or(record.timestamp);
        }
        Ok(bytes)
    }

    fn build(
        &self,
        options: BatchOptions,
        compressor: &mut Compressor,
    ) -> Result<Vec<u8>, EncodeError> {
        let mut builder = BatchBuilder::new(Vec::new(), options);
        self.records.iter().try_for_each(|record| builder.push(record.into()))?;
        builder.finish_compressed(compressor)?;
        Ok(builder.into_inner())
    }
}

fn record_count(input: &mut Unstructured<'_>) -> i64 {
    1 + if one_in(input, 16) { number(input, MAX_RECORDS - 1) } else { below(input, 4) as i64 }
}

fn make_control(record: &mut ValidRecord<'_>, is_marker: bool, input: &mut Unstructured<'_>) {
    let key = if is_marker {
        let epoch = number(input, i32::MAX.into()) as i32;
        let marker = if one_in(input, 2) { Marker::commit(epoch) } else { Marker::abort(epoch) };
        record.value = Some(marker.value().into());
        marker.key()
    } else {
        // KRaft's types, and some that Kafka has yet to assign.
        [0, 0, 0, 2 + below(input, 8) as u8]
    };
    record.key = Some(key.into());
    record.headers.clear();
}
