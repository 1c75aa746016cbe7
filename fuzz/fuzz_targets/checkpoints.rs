//! Input: any bytes, as each of the text files. Checks that whatever parses has the same meaning
//! when written back in canonical form, and that every error is damage.

#![no_main]

use std::fmt::Debug;

use kafka_records::log::{
    Error, LeaderEpochs, MetaProperties, OffsetCheckpoint, PartitionMetadata,
};
use libfuzzer_sys::fuzz_target;

fn accepted<T: Debug>(result: Result<T, Error>) -> Option<T> {
    result.inspect_err(|error| assert!(error.is_damage() && !error.to_string().is_empty())).ok()
}

fn checkpoint(lines: impl ExactSizeIterator<Item = String>) -> String {
    format!("0\r\n{}\r\n", lines.len()) + &lines.map(|line| line + "\r\n").collect::<String>()
}

fuzz_target!(|bytes: &[u8]| {
    if let Some(epochs) = accepted(LeaderEpochs::parse(bytes)) {
        assert!(epochs.iter().is_sorted_by(|a, b| a.0 < b.0 && a.1 <= b.1));
        assert!(epochs.iter().all(|(epoch, offset)| epochs.epoch_at(offset) >= Some(epoch)));
        let text = checkpoint(epochs.iter().map(|(epoch, offset)| format!("{epoch} {offset}")));
        assert_eq!(LeaderEpochs::parse(text.as_bytes()).unwrap(), epochs);
    }
    if let Some(offsets) = accepted(OffsetCheckpoint::parse(bytes)) {
        assert!(
            offsets
                .iter()
                .all(|(topic, number, offset)| offsets.get(topic, number) == Some(offset))
        );
        let text = checkpoint(
            offsets.iter().map(|(topic, number, offset)| format!("{topic} {number} {offset}")),
        );
        assert_eq!(OffsetCheckpoint::parse(text.as_bytes()).unwrap(), offsets);
    }
    if let Some(metadata) = accepted(PartitionMetadata::parse(bytes)) {
        let id = metadata.topic_id();
        assert!(id.len() == 22 && String::from_utf8_lossy(bytes).contains(id));
    }
    if let Some(properties) = accepted(MetaProperties::parse(bytes)) {
        let commented = [b"# a comment\n", bytes].concat();
        assert_eq!(MetaProperties::parse(&commented).unwrap(), properties);
    }
});
