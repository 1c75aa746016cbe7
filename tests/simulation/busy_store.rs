//! A store in memory whose broker gets to work between any two system calls of a reader.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use kafka_records::log::{FileInfo, MemoryStore, ReadAt, Store};

use crate::broker::Files;
use crate::random::Random;
use crate::script::Step;

pub(crate) const PARTITION: &str = "simulated-0";

/// When the broker takes its steps.
#[derive(Clone, Debug)]
pub(crate) enum Schedule {
    /// Before each call, with this chance in percent, up to so many.
    ByChance { chance: usize, most: usize, random: Random },
    /// The first `early` before the reader starts, and `burst` more before this call of it.
    Fixed { early: usize, call: usize, burst: usize },
}

#[derive(Debug)]
struct Pending {
    steps: VecDeque<Step>,
    schedule: Schedule,
    calls: usize,
    is_within_write: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct BusyStore {
    files: MemoryStore,
    pending: Arc<Mutex<Pending>>,
}

/// The files are a minute old, since a reader waits for a fresh one that ends within a batch.
pub(crate) fn put(store: &MemoryStore, dir: &str, files: &Files) {
    store.create_dir(Path::new(dir)).unwrap();
    for (name, bytes) in files {
        store.write(Path::new(dir).join(name), &bytes[..]).unwrap();
    }
    store.sleep(Duration::from_secs(60));
}

impl BusyStore {
    pub(crate) fn new(before: &Files, steps: &[Step], schedule: Schedule) -> Self {
        let early = if let Schedule::Fixed { early, .. } = schedule { early } else { 0 };
        let steps = steps.iter().cloned().collect();
        let pending = Pending { steps, schedule, calls: 0, is_within_write: false };
        let store = Self { files: MemoryStore::new(), pending: Arc::new(Mutex::new(pending)) };
        put(&store.files, PARTITION, before);
        store.take_steps(early);
        store
    }

    /// How many calls the reader has made.
    pub(crate) fn calls(&self) -> usize {
        self.pending.lock().unwrap().calls
    }

    pub(crate) fn is_done(&self) -> bool {
        self.pending.lock().unwrap().steps.is_empty()
    }

    pub(crate) fn take_steps(&self, count: usize) {
        let (pending, dir) = (&mut *self.pending.lock().unwrap(), Path::new(PARTITION));
        for step in pending.steps.drain(..count.min(pending.steps.len())) {
            pending.is_within_write = matches!(step, Step::BeginWrite(..));
            match step {
                Step::Write(name, bytes) | Step::BeginWrite(name, bytes) => {
                    self.files.write(dir.join(name), bytes).unwrap();
                }
                Step::Rename(from, to) => {
                    self.files.rename(&dir.join(from), &dir.join(to)).unwrap()
                }
                Step::Remove(name) => self.files.remove_all(&dir.join(name)).unwrap(),
            }
        }
    }

    fn give_way(&self) {
        let mut pending = self.pending.lock().unwrap();
        let calls = pending.calls;
        pending.calls += 1;
        let count = match &mut pending.schedule {
            Schedule::ByChance { chance, most, random } => {
                usize::from(random.percent(*chance)) * random.within(1..*most + 1)
            }
            Schedule::Fixed { call, burst, .. } => usize::from(calls == *call) * *burst,
        };
        drop(pending);
        self.take_steps(count);
    }
}

impl Store for BusyStore {
    /// As with `readdir`, a name that comes or goes during the call may be left out.
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        self.give_way();
        let mut names = self.files.list(dir)?;
        self.give_way();
        let later = self.files.list(dir)?;
        names.retain(|name| later.binary_search(name).is_ok());
        Ok(names)
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        self.give_way();
        self.files.info(path)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        self.give_way();
        Ok(Box::new(BusyFile { file: self.files.open(path)?, store: self.clone() }))
    }

    fn now(&self) -> SystemTime {
        self.files.now()
    }

    /// No write outlasts a pause.
    fn sleep(&self, duration: Duration) {
        let is_within_write = self.pending.lock().unwrap().is_within_write;
        self.take_steps(is_within_write.into());
        self.files.sleep(duration);
    }
}

#[derive(Debug)]
struct BusyFile {
    file: Box<dyn ReadAt>,
    store: BusyStore,
}

impl ReadAt for BusyFile {
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize> {
        self.store.give_way();
        self.file.read_at(position, into)
    }

    fn info(&self) -> io::Result<FileInfo> {
        self.store.give_way();
        self.file.info()
    }
}
