//! `Batch::stream` must return the same records and the same error as `Batch::records`.

use kafka_records::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::outcomes::check_cases;
use crate::support::*;
use crate::wire::{self, Raw};

/// A stream is `Send` and `Sync` with every back end.
const _: () = {
    const fn can_cross_threads<T: Send + Sync>() {}
    can_cross_threads::<RecordStream<'static>>();
};

type Seen = (i64, i64, i32, Vec<u8>);

fn seen(record: Record<'_>) -> Seen {
    (record.offset(), record.timestamp(), record.sequence(), record.as_bytes().to_vec())
}

fn streamed(
    batch: &Batch<'_>,
    with: &mut Decompressor,
    records: &mut Vec<Seen>,
) -> Result<(), DecodeError> {
    let mut stream = batch.stream(with)?;
    loop {
        match stream.next_record() {
            Ok(Some(record)) => records.push(seen(record)),
            end => {
                let result = end.map(drop);
                assert_matches!(stream.next_record(), Ok(None));
                return result;
            }
        }
    }
}

/// Asserts that both ways of reading agree. Returns the number of records, or the error.
fn read_both_ways(batch: &Batch<'_>, limit: usize) -> Result<usize, DecodeError> {
    let (mut decompressor, mut found) = (Decompressor::with_limit(limit), Vec::new());
    let result = streamed(batch, &mut decompressor, &mut found);
    let whole = batch.records(&mut decompressor);
    if let Ok(records) = &whole {
        assert!(records.clone().flatten().map(seen).eq(found.iter().cloned()), "other records");
    }
    assert_eq!(result, whole.and_then(|mut records| records.try_for_each(|it| it.map(drop))));
    result.map(|()| found.len())
}

/// Compresses `plain`. A `codec` of `None` means one bare snappy block.
fn compress(codec: Option<Codec>, plain: &[u8]) -> Vec<u8> {
    match codec {
        Some(Codec::NONE) => plain.to_vec(),
        Some(codec) => Compressor::new().compress(codec, Some(1), plain).unwrap().to_vec(),
        None => snap::raw::Encoder::new().compress_vec(plain).unwrap(),
    }
}

/// Builds a batch of `values`. The two corruptions apply before and after compression.
fn batch_of(
    magic: u8,
    codec: Option<Codec>,
    values: &[&[u8]],
    corruptions: [Option<&Corruption>; 2],
) -> Vec<u8> {
    let timestamp = (magic == 1).then_some(1000);
    let entry = |(offset, value): (i64, &&[u8])| match magic {
        2 => wire::record(offset, offset, value),
        _ => wire::message(offset, timestamp, 0, Some(value)),
    };
    let corruption = |corruption: Option<&Corruption>, bytes: Vec<u8>| {
        corruption.map_or(bytes.clone(), |it| it.apply(bytes))
    };
    let entries: Vec<_> = (0..).zip(values).map(entry).collect();
    let body =
        corruption(corruptions[1], compress(codec, &corruption(corruptions[0], entries.concat())));
    let id = codec.unwrap_or(Codec::SNAPPY).id();
    match magic {
        2 => Raw { attributes: id.into(), body, producer: (7, 0, 5), ..Raw::of(&entries) }.bytes(),
        _ => wire::message(100_000, timestamp, id, Some(&body)),
    }
}

fn codecs() -> impl Strategy<Value = Option<Codec>> {
    select(CODECS.map(Some).into_iter().chain([None]).collect::<Vec<_>>())
}

#[test]
fn the_corpus_streams_as_it_reads() {
    let (mut records, mut faults) = (0, 0);
    for case in ["valid", "damaged"]
        .into_iter()
        .flat_map(|it| entries(&corpus(it)))
        .filter(|it| it.is_dir())
    {
        for batch in Batches::new(&log_bytes(&case)).flatten() {
            match read_both_ways(&batch, Decompressor::DEFAULT_LIMIT) {
                Ok(count) => records += count,
                Err(_) => faults += 1,
            }
        }
    }
    assert!(records > 1000 && faults > 0, "{records} records, {faults} faults");
}

#[test]
fn a_frame_larger_than_its_window_streams_up_to_the_limit() {
    let values: Vec<_> = noise(40).into_iter().map(|byte| vec![byte; 30_000]).collect();
    let values: Vec<_> = values.iter().map(Vec::as_slice).collect();
    let bytes = batch_of(2, Some(Codec::ZSTD), &values, [None; 2]);
    let batch = Batch::parse(&bytes).unwrap();
    let size = batch.payload(&mut Decompressor::new()).unwrap().len();
    assert_eq!(read_both_ways(&batch, size), Ok(40));
    assert!(!read_both_ways(&batch, size - 1).unwrap_err().is_damage());
    let mut errors = 0;
    for place in (61..bytes.len()).step_by(7) {
        let mut corrupt = bytes.clone();
        corrupt[place] ^= 0x10;
        let batch = Batch::parse_without_crc_check(&corrupt).unwrap();
        errors += usize::from(read_both_ways(&batch, 2 * size).is_err());
    }
    assert!(errors > 10, "{errors}");
}

#[test]
fn a_bare_snappy_block_may_contain_long_literals_and_far_copies() {
    let record = wire::record(0, 0, &noise(150_000));
    let literal = [&[63 << 2][..], &(record.len() as u32 - 1).to_le_bytes(), &record].concat();
    let copy = |part: &[u8]| {
        [&[(part.len() as u8 - 1) << 2 | 3][..], &(record.len() as u32).to_le_bytes()].concat()
    };
    let copies: Vec<u8> = record.repeat(4).chunks(64).flat_map(copy).collect();
    let size = varint::encode_u32(5 * record.len() as u32);
    let body = [size.as_bytes(), &literal, &copies].concat();
    assert!(snap::raw::Decoder::new().decompress_vec(&body).unwrap() == record.repeat(5));
    let bytes = Raw { attributes: 2, count: 5, body, ..Raw::one() }.bytes();
    assert_eq!(read_both_ways(&Batch::parse(&bytes).unwrap(), usize::MAX), Ok(5));
}

#[test]
fn a_wrong_count_has_the_same_error_when_streamed() {
    let entries = [wire::record(0, 0, b"a"), wire::record(1, 0, b"b")];
    for &codec in &CODECS {
        for count in [-1, 0, 1, 2, 3] {
            let body = compress(Some(codec), &entries.concat());
            let bytes = Raw { attributes: codec.id().into(), count, body, ..Raw::one() }.bytes();
            let result = read_both_ways(&Batch::parse(&bytes).unwrap(), 1000);
            assert_eq!(result.ok(), [0, 2].contains(&count).then_some(count as usize));
        }
    }
}

#[test]
fn valid_and_corrupt_batches_stream_as_they_read() {
    let corruption = || proptest::option::weighted(0.3, Corruption::any());
    let inputs = (
        mixed_bytes(250),
        select(&[40, 3000, 70_000][..]),
        select(&[0, 1, 2, 2, 2][..]),
        codecs(),
        [corruption(), corruption()],
        proptest::option::weighted(0.2, any::<Index>()),
    );
    check_cases(
        192,
        inputs,
        |(bytes, value_size, magic, codec, corruptions, limit)| {
            let values: Vec<_> = bytes.chunks(value_size).collect();
            let batch = batch_of(magic, codec, &values, corruptions.each_ref().map(Option::as_ref));
            let max_size = limit.map_or(1 << 24, |it| it.index(bytes.len() + 1));
            let is_corrupted = corruptions.iter().any(Option::is_some);
            // Legacy formats have no zstd, and a wrapper must contain a message.
            let is_illegal = magic < 2 && (codec == Some(Codec::ZSTD) || values.is_empty());
            [match read_both_ways(&Batch::parse(&batch).unwrap(), max_size) {
                Ok(_) => "read",
                Err(error) if !error.is_damage() && limit.is_some() => "over the limit",
                Err(error) if error.is_damage() && (is_corrupted || is_illegal) => "damaged",
                Err(error) => panic!("{error}"),
            }]
        },
        &[("read", 60), ("over the limit", 10), ("damaged", 20)],
    );
}
