//! Asking the library, and turning its answers into plain data.

use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kafka_records::log::{
    Fault, FaultKind, MemoryStore, Partition, PartitionReader, ReadOptions, Reader, Repairer, Store,
};

use crate::broker::Files;
use crate::busy_store::{BusyStore, PARTITION, put};
use crate::case::AtRest;
use crate::outcome::{Alarm, Outcome, Query, Reading, Repair, Seen, Start, Verification};
use crate::random::Random;

const REPLICA: &str = "follower/simulated-0";
/// No log here has this many faults, so a reader that reports more is going in circles.
const MOST_ALARMS: usize = 500;

pub(crate) fn at_rest(case: &AtRest) -> Outcome {
    let store = MemoryStore::new();
    let open = |dir, files| {
        put(&store, dir, files);
        Partition::open_in(Arc::new(store.clone()), dir).unwrap()
    };
    let (partition, queries) = (open(PARTITION, &case.disk.files), &case.queries);
    let repairer = || partition.repairer(ReadOptions::new());
    let with_replica = case.replica.as_ref().map(|disk| {
        store.create_dir(Path::new(REPLICA).parent().unwrap()).unwrap();
        let replica = open(REPLICA, &disk.files);
        (read(&replica, queries[0]), repair(&store, &repairer().replica(replica), "filled-0"))
    });
    let segments = case.disk.truth.segments.iter();
    let injured = segments.filter_map(|it| case.disk.log(it.base).filter(|&log| log != it.log));
    Outcome {
        readings: queries.iter().map(|&query| read(&partition, query)).collect(),
        verification: verify(&partition),
        repair: repair(&store, &repairer(), "copy-0"),
        bare: injured.map(read_bare).collect(),
        with_replica,
    }
}

fn repair(store: &MemoryStore, repairer: &Repairer, out: &str) -> Repair {
    let mut repair = Repair::default();
    let summary = repairer.run(out, |fault| repair.alarms.extend(alarm(&fault)));
    match summary.and_then(|it| Ok((it, Partition::open_in(Arc::new(store.clone()), out)?))) {
        Ok((summary, copy)) => {
            let whole = [false, true].map(|committed| Query { committed, ..Query::default() });
            repair.readings = whole.map(|query| read(&copy, query)).into();
            repair.unrepaired = summary.unrepaired();
            repair.files = files_in(store, Path::new(out));
            repair.verification = verify(&copy);
        }
        Err(error) => repair.alarms.push(Alarm::obstacle(&error.to_string())),
    }
    repair
}

/// Neither has a name or an index, so they have the same witnesses.
fn read_bare(log: &[u8]) -> [Reading; 2] {
    let options = ReadOptions::new();
    [drain(Reader::new(Cursor::new(log), options)), drain(Reader::from_stream(log, options))]
}

fn drain(mut reader: Reader<impl Read>) -> Reading {
    let mut reading = Reading::default();
    while reading.alarms.len() <= MOST_ALARMS {
        match reader.next_batch() {
            Ok(None) => break,
            Ok(Some(entry)) => {
                let (bytes, last) = (entry.batch().as_bytes().into(), entry.batch().last_offset());
                reading.batches.push(Seen { bytes, last, records: Vec::new() });
            }
            Err(error) => {
                reading.alarms.extend(alarm(error.fault()));
                reader.skip_damage();
            }
        }
    }
    reading
}

fn files_in(store: &MemoryStore, dir: &Path) -> Files {
    let names = store.list(dir).unwrap().into_iter().map(|name| name.into_string().unwrap());
    names.map(|name| (name.clone(), store.read(dir.join(name)).unwrap())).collect()
}

/// What a program does between its calls for a batch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Habits {
    pub(crate) follows: bool,
    /// In percent, the chance that it has the reader close its files.
    closing: usize,
    /// In percent, the chance that it lets the broker get ahead.
    lingering: usize,
    random: Random,
}

impl Habits {
    pub(crate) fn draw(random: &mut Random) -> Self {
        Self {
            follows: random.percent(50),
            closing: random.pick(&[0, 0, 10, 100]),
            lingering: random.pick(&[0, 10, 50]),
            random: Random::new(random.next()),
        }
    }
}

/// Reads while the broker works. A follower goes on until the broker is done.
pub(crate) fn read_live(store: &BusyStore, query: Query, mut habits: Habits) -> Reading {
    let Habits { follows, closing, lingering, ref mut random } = habits;
    let mut reading = Reading { query, ..Reading::default() };
    let mut reader = match Partition::open_in(Arc::new(store.clone()), PARTITION) {
        Ok(partition) => reader(&partition, query, ReadOptions::new().follow(follows)),
        Err(error) => {
            return Reading { alarms: alarm(error.fault()).into_iter().collect(), ..reading };
        }
    };
    let mut is_last_round = false;
    loop {
        if !call(&mut reader, &mut reading) {
            if !follows || is_last_round {
                return reading;
            }
            // The end that it has just met may be one that it saw when it read ahead.
            is_last_round = store.is_done();
            store.sleep(Duration::from_millis(random.pick(&[1, 100, 3_000])));
            store.take_steps(random.below(4));
        } else if random.percent(lingering) {
            store.take_steps(random.below(12));
        }
        if random.percent(closing) {
            reader.close_files();
        }
    }
}

pub(crate) fn verify_live(store: &BusyStore) -> Vec<Alarm> {
    match Partition::open_in(Arc::new(store.clone()), PARTITION) {
        Ok(partition) => verify(&partition).alarms,
        Err(error) => alarm(error.fault()).into_iter().collect(),
    }
}

pub(crate) fn alarm(fault: &Fault) -> Option<Alarm> {
    (!fault.kind().is_note()).then(|| Alarm {
        is_damage: fault.kind().is_damage(),
        is_doubt: fault.kind() == FaultKind::UnknownOutcome,
        lost: fault.lost_offsets().map(|lost| lost.first()..=lost.last().unwrap_or(i64::MAX)),
        text: format!("{}: {fault}", fault.kind()),
    })
}

fn verify(partition: &Partition) -> Verification {
    let mut alarms = Vec::new();
    let summary = partition.verify(ReadOptions::new(), |fault| alarms.extend(alarm(&fault)));
    Verification { batches: summary.batches(), alarms }
}

pub(crate) fn reader(partition: &Partition, query: Query, options: ReadOptions) -> PartitionReader {
    let options = options.read_committed(query.committed);
    let mut reader = partition.reader(options.end_offset(query.end.unwrap_or(i64::MAX)));
    match query.start {
        Start::Beginning => {}
        Start::Offset(offset) => reader.seek_to_offset(offset),
        Start::Time(time) => reader.seek_to_timestamp(time),
    }
    reader
}

/// A whole read by a library that believes every offset.
pub(crate) fn read_without_order(files: &Files) -> Reading {
    let store = MemoryStore::new();
    put(&store, PARTITION, files);
    let partition = Partition::open_in(Arc::new(store), PARTITION).unwrap();
    read_with(&partition, Query::default(), ReadOptions::new().check_order(false))
}

fn read(partition: &Partition, query: Query) -> Reading {
    read_with(partition, query, ReadOptions::new())
}

fn read_with(partition: &Partition, query: Query, options: ReadOptions) -> Reading {
    let (mut reader, mut reading) =
        (reader(partition, query, options), Reading { query, ..Reading::default() });
    while call(&mut reader, &mut reading) {}
    reading
}

/// Asks for one batch, and tells whether there may be more.
fn call(reader: &mut PartitionReader, reading: &mut Reading) -> bool {
    let mut decompressor = ReadOptions::new().decompressor();
    match reader.next_batch() {
        Ok(None) => return false,
        Ok(Some(entry)) => {
            let records = entry
                .records(&mut decompressor)
                .and_then(|it| it.map(|it| Ok(it?.offset())).collect());
            let (bytes, last) = (entry.batch().as_bytes().to_vec(), entry.batch().last_offset());
            match records {
                Ok(records) => reading.batches.push(Seen { bytes, last, records }),
                Err(error) => reading.alarms.extend(alarm(error.fault())),
            }
        }
        Err(error) => {
            reading.alarms.extend(alarm(error.fault()));
            reader.skip_damage();
            if !error.is_damage() || reading.alarms.len() > MOST_ALARMS {
                reading.alarms.push(Alarm::obstacle("the reader does not go on"));
                return false;
            }
        }
    }
    true
}
