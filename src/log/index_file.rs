//! Index files, read in place: that of a full segment is megabytes long, and a seek needs 20 entries.

use core::marker::PhantomData;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use zerocopy::{FromZeros, IntoBytes};

use super::Error;
use super::error::{IoContext, unless_missing};
use crate::index::Slot;

/// An open `.index`, `.timeindex` or `.txnindex`.
#[derive(Debug)]
pub(super) struct IndexFile<E> {
    file: BufReader<File>,
    path: PathBuf,
    base_offset: i64,
    /// The size when it was opened.
    size: u64,
    /// The slot that `next_slot` reads.
    next: u64,
    entry: PhantomData<E>,
}

impl<E: Slot> IndexFile<E> {
    pub(super) fn open(path: PathBuf, base_offset: i64) -> Result<Option<Self>, Error> {
        let Some(file) = unless_missing(File::open(&path).in_file(&path))? else { return Ok(None) };
        let size = file.metadata().in_file(&path)?.len();
        let file = BufReader::new(file);
        Ok(Some(Self { file, path, base_offset, size, next: 0, entry: PhantomData }))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// The number of whole slots.
    pub(super) fn len(&self) -> u64 {
        self.size / E::SIZE as u64
    }

    /// The bytes after the last whole slot.
    pub(super) fn stray_bytes(&self) -> u64 {
        self.size % E::SIZE as u64
    }

    /// The entry in a slot, or `None` for one of zeros or beyond the end.
    pub(super) fn get(&mut self, slot: u64) -> Result<Option<E>, Error> {
        self.file.seek(SeekFrom::Start(slot * E::SIZE as u64)).in_file(&self.path)?;
        self.next = slot + 1;
        // The seek emptied the buffer, and filling it would be wasted on one entry.
        read_slot(self.file.get_mut(), self.base_offset).in_file(&self.path)
    }

    pub(super) fn rewind(&mut self) -> Result<(), Error> {
        self.next = 0;
        self.file.rewind().in_file(&self.path)
    }

    /// The next slot in file order: its byte position, and its entry unless it is zeros.
    pub(super) fn next_slot(&mut self) -> Result<Option<(u64, Option<E>)>, Error> {
        if self.next >= self.len() {
            return Ok(None);
        }
        let position = self.next * E::SIZE as u64;
        self.next += 1;
        Ok(Some((position, read_slot(&mut self.file, self.base_offset).in_file(&self.path)?)))
    }

    /// How many entries at the front satisfy `is_before`, by bisection.
    pub(super) fn count_where(&mut self, is_before: impl Fn(E) -> bool) -> Result<u64, Error> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low + (high - low) / 2;
            if self.get(middle)?.is_some_and(&is_before) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }

    pub(super) fn last(&mut self) -> Result<Option<E>, Error> {
        self.count_where(|_| true)?.checked_sub(1).map_or(Ok(None), |slot| self.get(slot))
    }
}

fn read_slot<E: Slot>(source: &mut impl Read, base_offset: i64) -> io::Result<Option<E>> {
    let mut stored = E::Layout::new_zeroed();
    match source.read_exact(stored.as_mut_bytes()) {
        // A broker cuts the preallocated zeros off when it rolls the segment.
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        result => result?,
    }
    let is_used = stored.as_bytes().iter().any(|&byte| byte != 0);
    Ok(is_used.then(|| E::decode(&stored, base_offset)))
}
