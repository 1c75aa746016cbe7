//! Reads that are shared out in parts or cut into ranges, against the read of one thread.

use std::ops::Range;
use std::sync::Arc;

use kafka_records::log::{
    BatchRun, Entry, Error, Fault, MemoryStore, Part, Partition, PartitionReader, ReadOptions,
};
use kafka_records::{BatchBuilder, BatchOptions, NewRecord};

use crate::broker::file_name;
use crate::busy_store::{BusyStore, PARTITION, put};
use crate::case::{AtRest, Case};
use crate::oracle::{self, Owed};
use crate::outcome::{Query, Reading, Seen};
use crate::product::{alarm, reader};
use crate::random::Random;

/// How the work was shared, which shows that a comparison was worth making.
#[derive(Debug, Default)]
struct Shares {
    passed_over: usize,
    read: usize,
}

/// A batch with the offsets of its records, or an error in full.
type Event = Result<Seen, Box<Fault>>;

fn cases(seeds: Range<u64>) -> impl Iterator<Item = (u64, Box<AtRest>, Partition)> {
    seeds.filter_map(|seed| {
        let Case::AtRest(case) = Case::new(seed) else { return None };
        let store = MemoryStore::new();
        put(&store, PARTITION, &case.disk.files);
        Some((seed, case, Partition::open_in(Arc::new(store), PARTITION).unwrap()))
    })
}

fn event(entry: Entry<'_>) -> Event {
    let mut decompressor = ReadOptions::new().decompressor();
    let records = entry.records(&mut decompressor);
    let offsets = records.and_then(|records| records.map(|it| Ok(it?.offset())).collect());
    let (bytes, last) = (entry.batch().as_bytes().to_vec(), entry.batch().last_offset());
    Ok(Seen { bytes, last, records: offsets.map_err(Error::into_fault)? })
}

fn next_event(reader: &mut PartitionReader) -> Option<Event> {
    match reader.next_batch() {
        Ok(entry) => entry.map(event),
        Err(error) => {
            reader.skip_unreadable();
            Some(Err(error.into_fault().into()))
        }
    }
}

fn drain(mut reader: PartitionReader) -> Vec<Event> {
    std::iter::from_fn(|| next_event(&mut reader)).collect()
}

/// The runs of a part, cut by chance, each with its batches.
fn runs(mut part: Part, random: &mut Random) -> Vec<(BatchRun, Vec<Event>)> {
    let (mut runs, mut events) = (Vec::new(), Vec::new());
    while let Some(entry) = part.next_batch() {
        events.push(event(entry));
        if random.percent(20) {
            runs.push((part.take_run(), std::mem::take(&mut events)));
        }
    }
    runs.push((part.take_run(), events));
    runs
}

fn drain_in_parts(
    mut reader: PartitionReader,
    random: &mut Random,
    shares: &mut Shares,
) -> Vec<Event> {
    let mut events = Vec::from_iter((0..random.below(3)).map_while(|_| next_event(&mut reader)));
    let parts = reader.parts(random.pick(&[300, 1_000, 4_000, 20_000]));
    let mut runs = parts.flat_map(|part| runs(part, random)).peekable();
    loop {
        while let Some((run, batches)) = runs.next_if(|(run, _)| !reader.is_before_run(run)) {
            if reader.try_skip_run(&run) {
                shares.passed_over += batches.len();
                events.extend(batches);
            }
        }
        let Some(event) = next_event(&mut reader) else { return events };
        shares.read += 1;
        events.push(event);
    }
}

#[test]
fn parts_change_nothing() {
    let mut shares: [Shares; 2] = Default::default();
    for (seed, case, partition) in cases(crate::seeds(200)) {
        let (random, options) = (&mut Random::new(seed), ReadOptions::new());
        let options = options.max_batch_size(random.pick(&[1 << 20, 1 << 20, 1 << 20, 700]));
        for &query in &case.queries {
            let reader = || reader(&partition, query, options);
            let shared =
                drain_in_parts(reader(), random, &mut shares[usize::from(query.committed)]);
            assert!(shared == drain(reader()), "seed {seed}, {query}");
        }
        for segment in partition.segments() {
            let (mut alone, mut shared) = (Vec::new(), Vec::new());
            let parts = segment.parts(random.pick(&[300, 1_000, 4_000]), options).map(Part::verify);
            let summary = segment.verify_with_parts(parts, options, |fault| shared.push(fault));
            assert_eq!(summary, segment.verify(options, |fault| alone.push(fault)), "seed {seed}");
            assert_eq!(shared, alone, "seed {seed}");
        }
    }
    assert!(shares.iter().all(|it| it.passed_over > it.read / 4), "{shares:?}");
}

#[test]
fn parts_keep_the_rules_beside_a_live_broker() {
    let mut shares = Shares::default();
    for seed in crate::seeds(400) {
        let Case::Live(case) = Case::new(seed) else { continue };
        let open = || {
            let store = BusyStore::new(&case.before.files, &case.steps, case.schedule.clone());
            Partition::open_in(Arc::new(store), PARTITION).unwrap()
        };
        let (options, mut alarms) = (ReadOptions::new(), Vec::new());
        let mut reading = Reading { query: case.query, ..Reading::default() };
        let reader = reader(&open(), case.query, options);
        for event in drain_in_parts(reader, &mut Random::new(seed), &mut shares) {
            match event {
                Ok(batch) => reading.batches.push(batch),
                Err(fault) => reading.alarms.extend(alarm(&fault)),
            }
        }
        for segment in open().segments() {
            let parts = segment.parts(1_000, options).map(Part::verify);
            segment.verify_with_parts(parts, options, |fault| alarms.extend(alarm(&fault)));
        }
        let owed = Owed::by(&case.before.truth);
        let breaches = oracle::judge_live(&case.after, owed, &reading, &alarms).breaches;
        assert_eq!(breaches.first().map(|it| &it.detail), None, "seed {seed}");
    }
    assert!(shares.passed_over > shares.read / 4, "{shares:?}");
}

/// One segment with a wrong index, of 1,000 batches whose values `value` makes from their offsets.
fn partition_of(value: impl Fn(i64) -> Vec<u8>) -> Partition {
    let log = (0..1_000).flat_map(|offset| batch(offset, &value(offset))).collect();
    let index = (1..100_u32).flat_map(|slot| [slot, 7 * slot]).flat_map(u32::to_be_bytes);
    let files = [(file_name(0, "log"), log), (file_name(0, "index"), index.collect())];
    let store = MemoryStore::new();
    put(&store, PARTITION, &files.into());
    Partition::open_in(Arc::new(store), PARTITION).unwrap()
}

fn batch(offset: i64, value: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut builder = BatchBuilder::new(&mut bytes, BatchOptions::new().base_offset(offset));
    builder.push(NewRecord::new(0).value(value)).unwrap();
    builder.finish().unwrap();
    bytes
}

#[test]
fn a_healthy_log_is_shared_out_evenly() {
    let partition = partition_of(|offset| vec![b'a'; offset as usize / 2]);
    let ranges = partition.offset_ranges(30_000);
    assert_eq!(ranges.len() as u64, partition.segments()[0].size().unwrap().div_ceil(30_000));
    for range in ranges {
        let options = ReadOptions::new().log_start_offset(range.start).end_offset(range.end);
        let events = drain(partition.reader(options));
        let size: usize = events.into_iter().map(|it| it.unwrap().bytes.len()).sum();
        assert!((26_000..30_600).contains(&size), "{range:?} has {size} bytes");
    }
    for committed in [false, true] {
        let reader = partition.reader(ReadOptions::new().read_committed(committed));
        let mut shares = Shares::default();
        drain_in_parts(reader, &mut Random::new(0), &mut shares);
        assert!(shares.read <= 1 && shares.passed_over >= 998, "{shares:?}");
    }
}

#[test]
fn batches_within_values_are_not_taken_for_the_log() {
    let inner = |offset| (0..3).flat_map(|step| batch(offset + step, b"inner")).collect();
    let (partition, mut shares) = (partition_of(inner), Shares::default());
    let reader = || partition.reader(ReadOptions::new());
    assert!(drain_in_parts(reader(), &mut Random::new(0), &mut shares) == drain(reader()));
    assert!(shares.read > 100 && shares.passed_over > 0, "{shares:?}");
}

#[test]
fn ranges_of_offsets_give_the_whole_read() {
    let (mut most_ranges, mut compared) = (0, 0);
    for (seed, _, partition) in cases(crate::seeds(60)) {
        let ranges = partition.offset_ranges(Random::new(seed).pick(&[1_500, 5_000, 20_000]));
        most_ranges = ranges.len().max(most_ranges);
        for committed in [false, true] {
            let read = |range: &Range<i64>| {
                let query = Query { committed, end: Some(range.end), ..Query::default() };
                drain(reader(&partition, query, ReadOptions::new().log_start_offset(range.start)))
            };
            let whole = read(&(i64::MIN..i64::MAX));
            let joined: Vec<_> = ranges.iter().flat_map(read).collect();
            let is_silent = |events: &[Event]| events.iter().all(Result::is_ok);
            let offsets = |events: &[Event]| -> Vec<i64> {
                events.iter().flatten().flat_map(|batch| batch.records.clone()).collect()
            };
            if is_silent(&whole) || is_silent(&joined) {
                let mut faults = whole.iter().filter_map(|event| event.as_ref().err());
                let loss = faults.find(|fault| fault.lost_offsets().is_some());
                assert!(is_silent(&joined) && loss.is_none(), "seed {seed}: {loss:?}");
                assert_eq!(offsets(&joined), offsets(&whole), "seed {seed}");
                compared += offsets(&whole).len();
            }
        }
    }
    assert!(most_ranges > 10 && compared > 1_000, "{most_ranges} ranges, {compared} offsets");
}
