//! Seeded properties of the builder and the readers.

use kafka_records::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::outcomes::check_cases;
use crate::support::*;
use crate::wire;

type Bytes = Option<Vec<u8>>;

#[derive(Clone, Debug, PartialEq)]
struct Model {
    offset: i64,
    timestamp: i64,
    key: Bytes,
    value: Bytes,
    headers: Vec<(Vec<u8>, Bytes)>,
}

impl Model {
    fn of(record: Record<'_>) -> Self {
        let own = |bytes: Option<&[u8]>| bytes.map(<[u8]>::to_vec);
        Self {
            offset: record.offset(),
            timestamp: record.timestamp(),
            key: own(record.key()),
            value: own(record.value()),
            headers: record.headers().map(|it| (it.key().to_vec(), own(it.value()))).collect(),
        }
    }

    /// Pushes the record, and checks the size that the builder predicted.
    fn push_to(&self, builder: &mut BatchBuilder<impl Sink>) -> Result<(), EncodeError> {
        let headers: Vec<_> =
            self.headers.iter().map(|(k, v)| Header::new_opt(k, v.as_deref())).collect();
        let record = NewRecord::new(self.timestamp).offset(self.offset).headers(&headers);
        let record = record.key_opt(self.key.as_deref()).value_opt(self.value.as_deref());
        let (before, predicted) = (builder.size(), builder.size_with(record));
        let result = builder.push(record);
        assert_eq!(Ok(builder.size()), if result.is_ok() { predicted } else { Ok(before) });
        result
    }

    fn wire(&self, first: &Self) -> Vec<u8> {
        let mut body = vec![0];
        body.extend(wire::varint(self.timestamp.wrapping_sub(first.timestamp)));
        body.extend(wire::varint(self.offset - first.offset));
        body.extend([&self.key, &self.value].iter().flat_map(|it| wire::nullable(it.as_deref())));
        body.extend(wire::varint(self.headers.len() as i64));
        for (key, value) in &self.headers {
            body.extend([wire::nullable(Some(key)), wire::nullable(value.as_deref())].concat());
        }
        wire::record_of(&[&body])
    }
}

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![12 => 0..40_usize, 6 => 40..140_usize, 1 => 8150..8200_usize].prop_map(noise)
}

fn models() -> impl Strategy<Value = Vec<Model>> {
    let nullable = || proptest::option::weighted(0.8, bytes());
    let timestamp = (0..=i64::MAX, prop_oneof![0..64_u32, 40..64_u32])
        .prop_map(|(time, shift): (i64, u32)| (time >> shift) - 1);
    let gap = prop_oneof![4 => Just(1_i64), 1 => 1..100_i64, 1 => 1..3_000_000_i64];
    let record = (gap, timestamp, nullable(), nullable(), vec((bytes(), nullable()), 0..3));
    vec(record, 1..10).prop_map(|records| {
        let mut offset = 0;
        let model = |(gap, timestamp, key, value, headers)| {
            offset += gap;
            Model { offset, timestamp, key, value, headers }
        };
        records.into_iter().map(model).collect()
    })
}

fn build_models(sink: impl Sink, codec: Codec, models: &[Model]) -> Vec<u8> {
    let mut builder = BatchBuilder::new(sink, BatchOptions::new().codec(codec));
    models.iter().for_each(|model| model.push_to(&mut builder).unwrap());
    builder.finish().unwrap().to_vec()
}

const BAD_FRAMING: &str = "not parsed: the length or the magic is wrong";
const BAD_RECORDS: &str = "not read: the records are corrupt";
const NO_RECORDS: &str = "not rebuilt: there are no records";
const BAD_TIMESTAMP: &str = "not rebuilt: a timestamp is below -1";
const BAD_OFFSET: &str = "not rebuilt: the offsets do not rise within the batch's range";
const BAD_PRODUCER: &str = "not rebuilt: the producer fields do not fit together";
const BAD_CONTROL_KEY: &str = "not rebuilt: a control record has a malformed key";
const REBUILT: &str = "rebuilt with the same records";
const CONVERTED: &str = "converted to magic 2 with the same records";

/// Returns whether `bytes` have the length and the magic of exactly one batch.
fn is_framed(bytes: &[u8]) -> bool {
    let min_size = match bytes.get(16) {
        Some(0 | 1) => 26,
        Some(2) => 61,
        _ => return false,
    };
    bytes.len() >= min_size && bytes[8..12] == (bytes.len() as i32 - 12).to_be_bytes()
}

/// Parses, reads and rebuilds a mutant, and returns how far it got. A mutant may stop early only
/// for a reason that its bytes confirm.
fn check_mutant(bytes: &[u8]) -> &'static str {
    use DecodeErrorKind::{BadLength, BadMagic, CrcMismatch, Truncated};

    let batch = match Batch::parse(bytes) {
        Ok(batch) => batch,
        Err(error) => {
            // The checksum was recomputed, so it can fail only if the length field is wrong.
            assert!(!is_framed(bytes), "{error}");
            assert_matches!(
                error.kind(),
                BadLength { .. } | BadMagic { .. } | Truncated { .. } | CrcMismatch { .. }
            );
            return BAD_FRAMING;
        }
    };
    let decompressor = &mut Decompressor::new();
    let marker = batch.marker(decompressor);
    assert!(batch.is_control() || marker == Ok(None), "{marker:?}");
    let produced = batch.validate_produce(&ProduceRules::new(), decompressor);
    match map_records(&batch, Model::of) {
        Ok(records) => {
            assert!(batch.record_count().is_none_or(|count| count as usize == records.len()));
            check_rebuild(&batch, &records)
        }
        Err(error) => {
            assert!(error.is_damage() && produced.is_err(), "{error}");
            BAD_RECORDS
        }
    }
}

fn check_rebuild(batch: &Batch<'_>, records: &[Model]) -> &'static str {
    // Another leader epoch forces a rebuild. Otherwise most batches would just be copied.
    let epoch = batch.partition_leader_epoch().wrapping_add(1);
    let options = BatchOptions::like(batch).codec(Codec::NONE).partition_leader_epoch(epoch);
    let (decompressor, compressor) = (&mut Decompressor::new(), &mut Compressor::new());
    let mut copy = Vec::new();
    let (outcome, is_confirmed) =
        match batch.rewrite(&mut copy, options, decompressor, compressor, |_| true) {
            Ok(0) => (NO_RECORDS, records.is_empty()),
            Ok(_) => {
                assert_eq!(read(&copy, Model::of), records);
                return if batch.magic() == 2 { REBUILT } else { CONVERTED };
            }
            Err(RewriteError::Encode(error)) => explain(error.kind(), batch, records),
            Err(error) => panic!("the records were read once, but not twice: {error}"),
        };
    assert!(is_confirmed && copy.is_empty(), "{outcome}: {batch:?}");
    outcome
}

/// Returns the outcome for a builder's error, and whether the batch really has that fault.
fn explain(kind: EncodeErrorKind, batch: &Batch<'_>, records: &[Model]) -> (&'static str, bool) {
    match kind {
        EncodeErrorKind::BadTimestamp { .. } => {
            (BAD_TIMESTAMP, records.iter().any(|record| record.timestamp < -1))
        }
        EncodeErrorKind::BadOffset { .. } => {
            let range = batch.base_offset().unwrap_or(i64::MIN)..=batch.last_offset();
            let is_valid = records.is_sorted_by(|a, b| a.offset < b.offset)
                && records.iter().all(|record| range.contains(&record.offset));
            (BAD_OFFSET, !is_valid)
        }
        EncodeErrorKind::BadProducer => {
            let lacks_sequence = batch.base_sequence() < 0 && !batch.is_control();
            let is_invalid = match batch.producer_id() {
                -1 => batch.is_transactional(),
                _ => batch.producer_epoch() == -1 || lacks_sequence,
            };
            (BAD_PRODUCER, is_invalid)
        }
        EncodeErrorKind::ControlMismatch => {
            let is_malformed =
                |it: &Model| !matches!(it.key.as_deref(), Some([..0x80, _, _, _, ..]));
            (BAD_CONTROL_KEY, batch.is_control() && records.iter().any(is_malformed))
        }
        other => panic!("no mutant may cause this error: {other}"),
    }
}

fn mutate(mut bytes: Vec<u8>, changes: &[(Index, u8)], cut: Option<Index>) -> Vec<u8> {
    if let Some(cut) = cut {
        bytes.truncate(12 + cut.index(bytes.len() - 11));
        let length = bytes.len() as i32 - 12;
        bytes[8..12].copy_from_slice(&length.to_be_bytes());
    }
    changes.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
    wire::reseal(&mut bytes);
    bytes
}

/// Bytes to overwrite, and where to truncate the batch.
type Changes = (Vec<(Index, u8)>, Option<Index>);

fn changes() -> impl Strategy<Value = Changes> {
    let byte = prop_oneof![any::<u8>(), select(&[0, 1, 0x7f, 0x80, 0xff][..])];
    (vec((any::<Index>(), byte), 0..4), proptest::option::weighted(0.3, any::<Index>()))
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn records_come_back_under_every_codec(models in models(), codec in select(&CODECS[..])) {
        prop_assert_eq!(read(&build_models(Vec::new(), codec, &models), Model::of), models);
    }

    #[test]
    fn the_bytes_are_the_formats_and_fit_a_slice_exactly(models in models()) {
        let bytes = build_models(Vec::new(), Codec::NONE, &models);
        let expected: Vec<_> = models.iter().flat_map(|model| model.wire(&models[0])).collect();
        prop_assert_eq!(&bytes[61..], expected);
        prop_assert_eq!(&build_models(&mut vec![9; bytes.len()][..], Codec::NONE, &models), &bytes);

        // A byte of a vector's spare capacity that was not written would show as junk.
        let mut used = vec![0xaa; bytes.len()];
        used.clear();
        prop_assert_eq!(build_models(used, Codec::NONE, &models), bytes);
    }
}

#[test]
fn a_failed_push_changes_nothing() {
    let check = |(models, limit): (Vec<Model>, usize)| {
        let (mut slice, mut vector) = (vec![9; limit], Vec::new());
        let mut fixed = BatchBuilder::new(&mut slice[..], BatchOptions::new());
        let mut growing = BatchBuilder::new(&mut vector, BatchOptions::new().max_size(limit));
        let (mut accepted, mut outcomes) = (Vec::new(), Vec::new());
        for model in models {
            let result = model.push_to(&mut fixed);
            assert_eq!(model.push_to(&mut growing), result);
            outcomes.push(match result.map_err(|error| error.kind()) {
                Ok(()) => "pushed",
                Err(EncodeErrorKind::Full) => "full",
                Err(EncodeErrorKind::RecordTooLarge { .. }) => "too large",
                Err(other) => panic!("{other}"),
            });
            accepted.extend(result.ok().map(|()| model));
        }
        let expected = build_models(Vec::new(), Codec::NONE, &accepted);
        assert_eq!(fixed.finish(), Ok(&expected[..]));
        assert_eq!(growing.finish(), Ok(&expected[..]));
        assert!(slice[expected.len()..].iter().all(|&byte| byte == 9));
        assert_eq!(vector, expected);
        outcomes
    };
    let minimums = [("pushed", 100), ("full", 50), ("too large", 100)];
    check_cases(128, (models(), 0..900_usize), check, &minimums);
}

#[test]
fn mutants_of_our_batches_are_rebuilt_or_rejected_for_a_reason() {
    let check = |(models, codec, trials): (Vec<Model>, Codec, Vec<Changes>)| {
        let bytes = build_models(Vec::new(), codec, &models);
        trials
            .into_iter()
            .map(move |(edits, cut)| check_mutant(&mutate(bytes.clone(), &edits, cut)))
    };
    let minimums = [
        (REBUILT, 200),
        (BAD_FRAMING, 20),
        (BAD_RECORDS, 200),
        (BAD_TIMESTAMP, 0),
        (BAD_OFFSET, 0),
        (BAD_PRODUCER, 0),
        (BAD_CONTROL_KEY, 0),
        (NO_RECORDS, 0),
        (CONVERTED, 0),
    ];
    check_cases(128, (models(), select(&CODECS[..]), vec(changes(), 8)), check, &minimums);
}

#[test]
fn mutants_of_the_corpus_are_rebuilt_or_rejected_for_a_reason() {
    let check = |(case, trials): (&str, Vec<(Index, Changes)>)| {
        let log = valid(case);
        let batches: Vec<_> = Batches::new(&log).map(Result::unwrap).collect();
        let outcomes = trials.into_iter().map(|(batch, (edits, cut))| {
            check_mutant(&mutate(batch.get(&batches).as_bytes().to_vec(), &edits, cut))
        });
        outcomes.collect::<Vec<_>>()
    };
    let minimums = [
        (REBUILT, 300),
        (CONVERTED, 100),
        (BAD_FRAMING, 100),
        (BAD_RECORDS, 200),
        (BAD_TIMESTAMP, 0),
        (BAD_OFFSET, 1),
        (BAD_PRODUCER, 1),
        (BAD_CONTROL_KEY, 0),
        (NO_RECORDS, 1),
    ];
    let cases = select(&["mixed-magic", "python-v0-v1", "transactions", "compacted"][..]);
    check_cases(128, (cases, vec((any::<Index>(), changes()), 16)), check, &minimums);
}
