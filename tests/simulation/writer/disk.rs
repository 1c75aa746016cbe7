//! A disk that knows what is durable, and that fails at a chosen step.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use kafka_records::log::{FileInfo, FileKind, Lock, ReadAt, Store, WritableFile};

use super::story::TIME;
use crate::random::Random;

/// The only two directories.
pub(crate) const LOG_DIR: &str = "logs";
pub(crate) const PARTITION: &str = "logs/simulated-0";

/// Small, so that most batches span several.
const SECTOR: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mishap {
    /// The process dies, and the system keeps all that it was given.
    Kill,
    /// Of what was not synced, any sector and any change of a name may be lost.
    PowerLoss,
    /// The same, in the middle of a write.
    TornWrite,
    /// As on Linux, the bytes stay readable, and no later sync writes them.
    FailedSync,
    /// Half of a write fits, and nothing more until the disk is restarted.
    FullDisk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Create,
    Write,
    Sync,
    Other,
}

impl Mishap {
    pub(crate) const ALL: [Self; 5] =
        [Self::Kill, Self::PowerLoss, Self::TornWrite, Self::FailedSync, Self::FullDisk];

    pub(crate) fn can_strike(self, step: Step) -> bool {
        match self {
            Self::Kill | Self::PowerLoss => true,
            Self::TornWrite => step == Step::Write,
            Self::FailedSync => step == Step::Sync,
            Self::FullDisk => matches!(step, Step::Create | Step::Write),
        }
    }
}

#[derive(Debug, Default)]
struct Inode {
    bytes: Vec<u8>,
    synced: Vec<u8>,
    /// Up to here, nothing has changed since the last sync.
    clean: usize,
    /// What a failed sync has dropped.
    dropped: Range<usize>,
}

/// Names that change at one stroke, each to a file or to nothing.
type Change = Vec<(PathBuf, Option<usize>)>;
type Names = BTreeMap<PathBuf, usize>;

#[derive(Debug, Default)]
struct State {
    inodes: Vec<Inode>,
    names: Names,
    durable_names: Names,
    unsynced: Vec<Change>,
    steps: Vec<Step>,
    /// Each strikes at the first step that it can, from the given one on.
    ahead: VecDeque<(usize, Mishap)>,
    struck: Option<Mishap>,
}

#[derive(Clone, Default)]
pub(crate) struct Disk {
    state: Arc<Mutex<State>>,
    onlooker: Arc<Mutex<Option<Onlooker>>>,
}

type Onlooker = Box<dyn FnMut() + Send>;

impl fmt::Debug for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Disk")
    }
}

fn apply(names: &mut Names, change: &Change) {
    for (path, inode) in change {
        match inode {
            Some(inode) => names.insert(path.clone(), *inode),
            None => names.remove(path),
        };
    }
}

impl State {
    fn change(&mut self, change: Change) {
        apply(&mut self.names, &change);
        self.unsynced.push(change);
    }

    fn find(&self, path: &Path) -> io::Result<usize> {
        Ok(*self.names.get(path).ok_or(ErrorKind::NotFound)?)
    }

    fn info(&self, inode: usize) -> FileInfo {
        let size = self.inodes[inode].bytes.len() as u64;
        FileInfo::new(FileKind::File, size).with_identity(inode as u128)
    }
}

impl Inode {
    fn durable(bytes: Vec<u8>) -> Self {
        Self { synced: bytes.clone(), clean: bytes.len(), bytes, dropped: 0..0 }
    }

    fn after_power_loss(&self, random: &mut Random) -> Vec<u8> {
        let partway = random.within(self.clean..self.bytes.len() + 1);
        let size = random.pick(&[self.synced.len(), self.bytes.len(), self.bytes.len(), partway]);
        let mut bytes = self.synced.clone();
        bytes.resize(size, 0);
        let (loss, end) = (random.pick(&[0, 10, 50]), size.min(self.bytes.len()));
        for sector in (self.clean / SECTOR * SECTOR..end).step_by(SECTOR) {
            let range = sector.max(self.clean).min(end)..end.min(sector + SECTOR);
            if !random.percent(loss) {
                bytes[range.clone()].copy_from_slice(&self.bytes[range]);
            } else if random.percent(20) {
                bytes[range.clone()].copy_from_slice(&random.bytes(range.len()));
            }
        }
        bytes
    }
}

impl Disk {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn schedule(&self, step: usize, mishap: Mishap) {
        self.state().ahead.push_back((step, mishap));
    }

    /// Runs `look` before every step.
    pub(crate) fn set_onlooker(&self, look: Option<Onlooker>) {
        *self.onlooker.lock().unwrap() = look;
    }

    pub(crate) fn steps(&self) -> Vec<Step> {
        self.state().steps.clone()
    }

    /// Writes a file durably, and counts no step.
    pub(crate) fn put(&self, path: PathBuf, bytes: Vec<u8>) {
        let state = &mut *self.state();
        state.names.insert(path.clone(), state.inodes.len());
        state.durable_names.insert(path.clone(), state.inodes.len());
        state.unsynced.retain(|change| change.iter().all(|(changed, _)| *changed != path));
        state.inodes.push(Inode::durable(bytes));
    }

    pub(crate) fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let state = self.state();
        state
            .names
            .iter()
            .map(|(path, &at)| (path.clone(), state.inodes[at].bytes.clone()))
            .collect()
    }

    /// Makes the disk work again, and tells what had struck it.
    pub(crate) fn restart(&self, random: &mut Random) -> Option<Mishap> {
        let struck = self.state().struck.take();
        if matches!(struck, Some(Mishap::PowerLoss | Mishap::TornWrite)) {
            self.lose_power(random);
        }
        struck
    }

    pub(crate) fn lose_power(&self, random: &mut Random) {
        let state = &mut *self.state();
        for change in state.unsynced.drain(..).filter(|_| random.percent(50)) {
            apply(&mut state.durable_names, &change);
        }
        state.names = state.durable_names.clone();
        for &at in state.names.values() {
            state.inodes[at] = Inode::durable(state.inodes[at].after_power_loss(random));
        }
    }

    /// Counts a step. An error means that it is not taken, and a mishap that it is taken in part.
    fn step(&self, step: Step) -> io::Result<(MutexGuard<'_, State>, Option<Mishap>)> {
        self.onlooker.lock().unwrap().iter_mut().for_each(|look| look());
        let mut state = self.state();
        match state.struck {
            Some(Mishap::FullDisk) if Mishap::FullDisk.can_strike(step) => {
                return Err(ErrorKind::StorageFull.into());
            }
            Some(Mishap::FullDisk | Mishap::FailedSync) => return Ok((state, None)),
            Some(_) => return Err(io::Error::other("the process is dead")),
            None => state.steps.push(step),
        }
        let is_due = |&(at, it): &(usize, Mishap)| at < state.steps.len() && it.can_strike(step);
        if state.ahead.front().is_some_and(is_due) {
            state.struck = state.ahead.pop_front().map(|(_, mishap)| mishap);
        }
        match state.struck {
            Some(Mishap::Kill | Mishap::PowerLoss) => Err(io::Error::other("the process dies")),
            struck => Ok((state, struck)),
        }
    }

    /// A step that a mishap prevents altogether.
    fn whole_step(&self, step: Step) -> io::Result<MutexGuard<'_, State>> {
        match self.step(step)? {
            (state, None) => Ok(state),
            (_, Some(mishap)) => Err(io::Error::other(format!("{mishap:?}"))),
        }
    }

    fn file(&self, inode: usize) -> Box<OpenFile> {
        Box::new(OpenFile { disk: self.clone(), inode })
    }
}

#[derive(Debug)]
struct Unopposed;

impl Lock for Unopposed {}

impl Store for Disk {
    fn list(&self, dir: &Path) -> io::Result<Vec<OsString>> {
        let state = self.state();
        let within = state.names.keys().filter(|path| path.parent() == Some(dir));
        Ok(within.map(|path| path.file_name().unwrap().into()).collect())
    }

    fn info(&self, path: &Path) -> io::Result<FileInfo> {
        if [LOG_DIR, PARTITION].map(Path::new).contains(&path) {
            return Ok(FileInfo::new(FileKind::Directory, 0));
        }
        let state = self.state();
        Ok(state.info(state.find(path)?))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn ReadAt>> {
        Ok(self.file(self.state().find(path)?))
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(TIME as u64)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn WritableFile>> {
        let mut state = self.whole_step(Step::Create)?;
        assert!(state.find(path).is_err(), "{path:?} exists");
        let inode = state.inodes.len();
        state.inodes.push(Inode::default());
        state.change(vec![(path.into(), Some(inode))]);
        Ok(self.file(inode))
    }

    fn truncate_and_open(&self, path: &Path, size: u64) -> io::Result<Box<dyn WritableFile>> {
        let (mut state, size) = (self.whole_step(Step::Other)?, size as usize);
        let at = state.find(path)?;
        let Inode { bytes, clean, dropped, .. } = &mut state.inodes[at];
        assert!(size <= bytes.len(), "{path:?} is shorter than {size}");
        bytes.truncate(size);
        (*clean, *dropped) = (size.min(*clean), size.min(dropped.start)..size.min(dropped.end));
        Ok(self.file(at))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.whole_step(Step::Other)?;
        let inode = state.find(from)?;
        state.change(vec![(from.into(), None), (to.into(), Some(inode))]);
        Ok(())
    }

    fn remove_all(&self, path: &Path) -> io::Result<()> {
        self.state().find(path)?;
        self.whole_step(Step::Other)?.change(vec![(path.into(), None)]);
        Ok(())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let state = &mut *self.whole_step(Step::Sync)?;
        for change in state.unsynced.extract_if(.., |change| change[0].0.parent() == Some(dir)) {
            apply(&mut state.durable_names, &change);
        }
        Ok(())
    }

    fn lock_dir(&self, _: &Path) -> io::Result<Box<dyn Lock>> {
        Ok(Box::new(Unopposed))
    }

    fn lock_out_broker(&self, _: &Path) -> io::Result<Box<dyn Lock>> {
        Ok(Box::new(Unopposed))
    }
}

#[derive(Debug)]
struct OpenFile {
    disk: Disk,
    inode: usize,
}

impl ReadAt for OpenFile {
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize> {
        let state = self.disk.state();
        state.inodes[self.inode].bytes.get(position as usize..).unwrap_or_default().read(into)
    }

    fn info(&self) -> io::Result<FileInfo> {
        Ok(self.disk.state().info(self.inode))
    }
}

impl Write for OpenFile {
    /// It takes a long write in pieces, so that a reader and a mishap can come between them.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (mut state, mishap) = self.disk.step(Step::Write)?;
        let count = bytes.len().min(4 * SECTOR);
        let count = if mishap.is_some() { count / 2 } else { count };
        state.inodes[self.inode].bytes.extend(&bytes[..count]);
        mishap.map_or(Ok(count), |mishap| Err(io::Error::other(format!("{mishap:?}"))))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl WritableFile for OpenFile {
    fn sync(&mut self) -> io::Result<()> {
        let (mut state, mishap) = self.disk.step(Step::Sync)?;
        let Inode { bytes, synced, clean, dropped } = &mut state.inodes[self.inode];
        if let Some(mishap) = mishap {
            *dropped = *clean..bytes.len();
            return Err(io::Error::other(format!("{mishap:?}")));
        }
        (*synced, *clean) = (bytes.clone(), bytes.len());
        synced[dropped.clone()].fill(0);
        Ok(())
    }

    fn set_modified(&mut self, _: SystemTime) -> io::Result<()> {
        Ok(())
    }
}
