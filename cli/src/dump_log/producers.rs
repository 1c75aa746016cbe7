//! `.txnindex` and `.snapshot`: aborted transactions, and the state of each producer.

use std::io::Write;

use kafka_records::index::{ProducerSnapshot, SnapshotError, TransactionIndex};

use super::dump::{Dump, OptionalLong};
use super::input::Input;
use crate::failure::Failure;

impl Dump<'_> {
    pub(super) fn transaction_index(&mut self, input: &Input) -> Result<(), Failure> {
        // A segment without aborts has no such file, and Kafka treats a missing file as empty.
        if input.is_missing() {
            self.console.note(format_args!("{}: no such file", input.path()));
            return Ok(());
        }
        let index = TransactionIndex::new(input.read(self.args.max_side_file_size)?);
        if let Some(entry) = index.entries().find(|entry| entry.version() != 0) {
            return Err(input.failure(format_args!("an entry has version {}", entry.version())));
        }
        for entry in index.entries() {
            writeln!(
                self.console,
                "version: 0 producerId: {} firstOffset: {} lastOffset: {} lastStableOffset: {}",
                entry.producer_id(),
                entry.first_offset(),
                entry.last_offset(),
                entry.last_stable_offset(),
            )?;
        }
        Ok(())
    }

    pub(super) fn producer_snapshot(&mut self, input: &Input) -> Result<(), Failure> {
        let snapshot = match ProducerSnapshot::parse(input.read(self.args.max_side_file_size)?) {
            Ok(snapshot) => snapshot,
            Err(error) => {
                self.console.eprint_lines([error_message(error)]);
                return Ok(());
            }
        };
        for entry in snapshot.entries() {
            let timestamp = entry.timestamp();
            write!(
                self.console,
                "producerId: {} producerEpoch: {} coordinatorEpoch: {} currentTxnFirstOffset: {} \
                 lastTimestamp: {timestamp}",
                entry.producer_id(),
                entry.producer_epoch(),
                entry.coordinator_epoch(),
                OptionalLong(entry.transaction_first_offset()),
            )?;
            if let Some(last_offset) = entry.last_offset() {
                write!(
                    self.console,
                    " firstSequence: {} lastSequence: {} lastOffset: {last_offset} offsetDelta: {} \
                     timestamp: {timestamp}",
                    entry.base_sequence(),
                    entry.last_sequence(),
                    entry.last_offset_delta(),
                )?;
            }
            writeln!(self.console)?;
        }
        Ok(())
    }
}

fn error_message(error: SnapshotError) -> String {
    const INVALID: &str = "Snapshot failed schema validation";
    match error {
        SnapshotError::CrcMismatch { stored, computed, .. } => format!(
            "Snapshot is corrupt (CRC is no longer valid). Stored crc: {stored}. Computed crc: \
             {computed}"
        ),
        SnapshotError::BadVersion { version, .. } => {
            format!("{INVALID}: Snapshot contained an unknown file version {version}")
        }
        _ => format!("{INVALID}: {error}"),
    }
}
