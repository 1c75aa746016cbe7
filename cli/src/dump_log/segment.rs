//! The lines of a `.log` or a `.checkpoint`: one for each batch, and one for each record.

use std::io::{self, Write};

use kafka_records::{
    Batch, BatchHeader, ControlType, DecodeErrorKind, Decompressor, Record, TimestampType,
};
use kafka_records_metadata::Message;

use super::dump::{Dump, OptionalLong};
use super::findings::Finding;
use super::input::Input;
use super::log_file::{self, Found, Frame, LogFile};
use crate::failure::Failure;

impl Dump<'_> {
    pub(super) fn segment(&mut self, input: &Input) -> Result<(), Failure> {
        if let Some(offset) = input.base_offset() {
            writeln!(self.console, "Log starting offset: {offset}")?;
        }
        self.batches(input)
    }

    pub(super) fn metadata_snapshot(&mut self, input: &Input) -> Result<(), Failure> {
        if input.name() == "bootstrap.checkpoint" {
            writeln!(self.console, "KRaft bootstrap snapshot")?;
        } else if let Some((offset, epoch)) = input.snapshot_id() {
            writeln!(self.console, "Snapshot end offset: {offset}, epoch: {epoch}")?;
        }
        self.batches(input)
    }

    fn batches(&mut self, input: &Input) -> Result<(), Failure> {
        let mut file = LogFile::open(input, self.args.max_bytes())?;
        let mut decompressor = Decompressor::with_limit(self.args.max_decompressed_size);
        let is_deep = self.args.deep_iteration || self.decoder.is_some();
        let (mut position, mut last_offset) = (0, -1_i64);
        while let Some(frame) = self.frame_at(position, &mut file, input)? {
            let damage = |kind| input.damage(position, kind);
            let header = frame.header().map_err(|error| damage(error.kind()))?;
            self.batch_line(&frame, &header, file.is_valid(&frame)?)?;
            if frame.magic < 0 {
                let reason = format_args!("the magic byte is {}, not 0, 1 or 2", frame.magic);
                return Err(input.bad_batch(position, reason));
            } else if header.codec().name().is_none() {
                let reason = format!("unknown compression codec {}", header.codec().id());
                return Err(input.bad_batch(position, reason));
            }
            if is_deep {
                let bytes = file.load(&frame, self.args.max_batch_size)?;
                let undecodable = |error| frame.damage(input, bytes, error);
                for record in log_file::records(bytes, &mut decompressor).map_err(undecodable)? {
                    let record = record.map_err(undecodable)?;
                    if record.offset() != last_offset.wrapping_add(1) {
                        self.findings.add(Finding::OffsetGap, input, last_offset, record.offset());
                    }
                    last_offset = record.offset();
                    self.record_line(&header, &record)?.map_err(damage)?;
                }
            }
            position = frame.end();
        }
        Ok(())
    }

    /// Returns the next batch. At the end, reports any leftover bytes and returns `None`.
    fn frame_at(
        &mut self,
        position: u64,
        file: &mut LogFile,
        input: &Input,
    ) -> Result<Option<Frame>, Failure> {
        let left = file.bytes_after(position);
        match file.find(position)? {
            Found::Batch(frame) => return Ok(Some(frame)),
            Found::BadLength(0) if file.is_zero_from(position)? => {
                self.console
                    .note(format_args!("{}: the last {left} bytes are zeros", input.path()));
            }
            Found::BadLength(length) => {
                return Err(input.bad_length(position, length));
            }
            Found::End if left > 0 && self.args.max_bytes().is_none() => {
                write!(self.console, "Found {left} invalid bytes at the end of ")?;
                self.line(input.name())?;
            }
            Found::End => {}
        }
        Ok(None)
    }

    fn batch_line(
        &mut self,
        frame: &Frame,
        header: &BatchHeader,
        is_valid: bool,
    ) -> io::Result<()> {
        if header.magic() < 2 {
            write!(self.console, "offset: {}", header.last_offset())?;
        } else {
            write!(
                self.console,
                "baseOffset: {} lastOffset: {} count: {} baseSequence: {} lastSequence: {} \
                 producerId: {} producerEpoch: {} partitionLeaderEpoch: {} isTransactional: {} \
                 isControl: {} deleteHorizonMs: {}",
                header.base_offset().unwrap_or_default(),
                header.last_offset(),
                header.record_count().unwrap_or_default(),
                header.base_sequence(),
                header.last_sequence(),
                header.producer_id(),
                header.producer_epoch(),
                header.partition_leader_epoch(),
                header.is_transactional(),
                header.is_control(),
                OptionalLong(header.delete_horizon()),
            )?;
        }
        writeln!(
            self.console,
            " position: {} {}: {} size: {} magic: {} compresscodec: {} crc: {} isvalid: {is_valid}",
            frame.position,
            timestamp_type(header),
            header.max_timestamp(),
            frame.size,
            frame.magic,
            header.codec(),
            header.crc(),
        )
    }

    /// Prints a whole line, even for a control record that then turns out to be damaged.
    fn record_line(
        &mut self,
        header: &BatchHeader,
        record: &Record,
    ) -> io::Result<Result<(), DecodeErrorKind>> {
        let has_metadata = !self.args.skip_record_metadata;
        if has_metadata {
            self.record_metadata(header, record)?;
        }
        let mut outcome = Ok(());
        match (header.is_control(), self.decoder) {
            (true, _) if has_metadata => match describe_control(record) {
                Some(description) => self.text(&description)?,
                None => outcome = Err(DecodeErrorKind::BadControlRecord),
            },
            (false, Some(decoder)) => {
                self.contents(decoder, record, if has_metadata { " " } else { "| " })?;
            }
            _ => {}
        }
        writeln!(self.console)?;
        Ok(outcome)
    }

    fn record_metadata(&mut self, header: &BatchHeader, record: &Record) -> io::Result<()> {
        let size = |bytes: Option<&[u8]>| bytes.map_or(-1, |bytes| bytes.len() as i64);
        write!(
            self.console,
            "| offset: {} {}: {} keySize: {} valueSize: {}",
            record.offset(),
            timestamp_type(header),
            record.timestamp(),
            size(record.key()),
            size(record.value()),
        )?;
        if header.magic() < 2 {
            // A legacy record is laid out as a batch, with a CRC of its own.
            let message = record.as_bytes();
            let (is_valid, crc) = (Batch::parse(message).is_ok(), log_file::legacy_crc(message));
            return write!(self.console, " isValid: {is_valid} crc: {crc}");
        }
        write!(self.console, " sequence: {} headerKeys: [", record.sequence())?;
        for (index, header) in record.headers().enumerate() {
            self.console.write_all(if index == 0 { b"" } else { b"," })?;
            self.utf8(header.key())?;
        }
        self.console.write_all(b"]")
    }
}

fn timestamp_type(header: &BatchHeader) -> &'static str {
    header.timestamp_type().map_or("NoTimestampType", TimestampType::name)
}

/// Returns the end of a control record's line, or `None` if the record is malformed.
fn describe_control(record: &Record) -> Option<String> {
    let control_type = record.control_type()?;
    let label = match control_type {
        ControlType::ABORT | ControlType::COMMIT => {
            let epoch = record.marker()?.coordinator_epoch();
            return Some(format!(" endTxnMarker: {control_type} coordinatorEpoch: {epoch}"));
        }
        ControlType::LEADER_CHANGE => "LeaderChange:",
        ControlType::SNAPSHOT_HEADER => "SnapshotHeader",
        ControlType::SNAPSHOT_FOOTER => "SnapshotFooter",
        ControlType::KRAFT_VERSION => "KRaftVersion",
        ControlType::KRAFT_VOTERS => "KRaftVoters",
        _ => return Some(format!(" controlType: UNKNOWN({})", control_type.id())),
    };
    match Message::decode_control(control_type, record.value()?) {
        Ok(message) => Some(format!(" {label} {}", message.data().json())),
        Err(error) => error.is_unknown().then(|| format!(" {label} {error}")),
    }
}
