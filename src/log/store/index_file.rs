//! Reads index entries on demand. A full segment's index has megabytes, and a seek needs only 20
//! entries.

use core::marker::PhantomData;
use std::io;
use std::path::{Path, PathBuf};

use zerocopy::FromBytes;

use super::access::check_size;
use super::side_file::BINARY_LIMIT;
use super::traits::Store;
use super::window::Window;
use crate::index::Slot;
use crate::log::error::{Error, IoContext, unless_missing};

/// An open `.index`, `.timeindex` or `.txnindex`.
#[derive(Debug)]
pub(crate) struct IndexFile<E> {
    window: Window<io::Empty>,
    path: PathBuf,
    base_offset: i64,
    /// The size when it was opened.
    size: u64,
    /// Whether the file still ends in preallocated zeros. If so, it may contain stale entries.
    is_preallocated: bool,
    entry: PhantomData<E>,
}

impl<E: Slot> IndexFile<E> {
    pub(crate) fn open(
        store: &(dyn Store + 'static),
        path: PathBuf,
        base_offset: i64,
    ) -> Result<Option<Self>, Error> {
        let Some(file) = unless_missing(store.open_file(&path))? else { return Ok(None) };
        let size = file.info().in_file(&path)?.size;
        let window = Window::stored(file, false);
        let mut index =
            Self { window, path, base_offset, size, is_preallocated: false, entry: PhantomData };
        index.is_preallocated = index.len() > 0 && index.get(index.len() - 1)?.is_none();
        // Preallocated zeros are never read, so they do not count.
        if size > BINARY_LIMIT {
            let used = if index.is_preallocated { index.used()? * E::SIZE as u64 } else { size };
            check_size(used, &index.path, BINARY_LIMIT)?;
        }
        Ok(Some(index))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn is_preallocated(&self) -> bool {
        self.is_preallocated
    }

    /// Returns the number of whole slots.
    pub(crate) fn len(&self) -> u64 {
        self.size / E::SIZE as u64
    }

    /// Returns the number of bytes after the last whole slot.
    pub(crate) fn stray_bytes(&self) -> u64 {
        self.size % E::SIZE as u64
    }

    /// Returns the entry in a slot, or `None` if the slot is all zeros or beyond the end.
    pub(crate) fn get(&mut self, slot: u64) -> Result<Option<E>, Error> {
        let bytes = self.window.peek_exactly(slot * E::SIZE as u64, E::SIZE);
        Ok(decode(bytes.in_file(&self.path)?, self.base_offset))
    }

    /// Like [`get`](Self::get), but buffered for reading slots in file order.
    #[inline]
    pub(crate) fn get_in_order(&mut self, slot: u64) -> Result<Option<E>, Error> {
        let bytes = self.window.load_small(slot * E::SIZE as u64, E::SIZE);
        Ok(decode(bytes.in_file(&self.path)?, self.base_offset))
    }

    /// Returns how many leading entries satisfy `is_before`, by binary search.
    pub(crate) fn count_where(&mut self, is_before: impl Fn(E) -> bool) -> Result<u64, Error> {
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

    fn used(&mut self) -> Result<u64, Error> {
        self.count_where(|_| true)
    }

    pub(crate) fn last(&mut self) -> Option<E> {
        let used = if self.is_preallocated { self.used().ok()? } else { self.len() };
        self.get(used.checked_sub(1)?).ok()?
    }

    /// Returns the entries from `slot` on, up to the first that is all zeros or cannot be read.
    pub(crate) fn entries_from(&mut self, slot: u64) -> impl Iterator<Item = E> {
        (slot..self.len()).map_while(|slot| self.get_in_order(slot).ok()?)
    }
}

/// Decodes a slot. `bytes` can be too short, since a broker trims the preallocated zeros when it
/// rolls the segment.
#[inline]
fn decode<E: Slot>(bytes: &[u8], base_offset: i64) -> Option<E> {
    let slot = bytes.get(..E::SIZE).filter(|slot| slot.iter().any(|&byte| byte != 0))?;
    Some(E::decode(E::Layout::ref_from_bytes(slot).ok()?, base_offset))
}
