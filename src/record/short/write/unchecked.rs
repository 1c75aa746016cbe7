//! Writing a planned record, with one bounds check for the whole of it.
//!
//! The contract: a plan's size is the sum of the sizes of its fields, and this writer writes
//! exactly those fields. The general writer is the safe equivalent. A unit test and the `builder`
//! fuzz target, which runs under AddressSanitizer, check that both write the same bytes.

#![allow(unsafe_code, reason = "encoding into a `Vec` takes about a fifth less time with it")]

use core::hint::select_unpredictable;
use core::mem::MaybeUninit;

use super::super::{NULL, ONE_BYTE_LIMIT, two_bytes};
use super::{HeaderWalk, Plan, count_size, field_size};

impl<'a, H: HeaderWalk<'a>> Plan<'a, H> {
    /// Like [`initialise`](Self::initialise), for bytes that are already initialised.
    #[inline(always)]
    pub(crate) fn write(self, room: &mut [u8]) -> Option<()> {
        // SAFETY: the layouts are the same, and `initialise` leaves no byte uninitialised.
        self.initialise(unsafe { &mut *(room as *mut [u8] as *mut [MaybeUninit<u8>]) })
    }

    /// Writes every byte of `room` if it has the planned [`size`](Self::size). Otherwise writes
    /// none.
    #[inline(always)]
    pub(crate) fn initialise(self, room: &mut [MaybeUninit<u8>]) -> Option<()> {
        if room.len() != self.size() {
            return None;
        }
        // SAFETY: `Plan::new` added up the sizes of exactly these fields, so they fill `room`. The
        // stores that are wider than their fields stay within the first nine bytes, which every
        // planned record has, and later fields overwrite the excess.
        unsafe {
            let at = put_count(room.as_mut_ptr().cast(), self.length);
            let at = put(at, [0], 1);
            let at = put(at, self.timestamp, self.timestamp_size);
            // The offset delta changes size once per batch, so a branch is faster here.
            let at = match self.offset_delta {
                delta @ ..ONE_BYTE_LIMIT => put(at, [2 * delta as u8], 1),
                delta => put_count(at, delta),
            };
            let value_at = put_field(at, self.key);
            let count = 2 * self.headers.len() as u8;
            let mut at = put(value_at.add(field_size(self.value)), [count], 1);
            for header in self.headers {
                at = put_field(put_field(at, Some(header.key())), header.value());
            }
            // The value comes last, so that little must be kept across its call of `memcpy`.
            put_field(value_at, self.value);
        }
        Some(())
    }
}

/// Stores `bytes`, and returns a pointer past the first `size` of them.
///
/// # Safety
///
/// `at` must have room for `N` bytes, and `size` must not be above `N`.
#[inline(always)]
unsafe fn put<const N: usize>(at: *mut u8, bytes: [u8; N], size: usize) -> *mut u8 {
    // SAFETY: the caller guarantees the room, and bytes need no alignment.
    unsafe {
        at.cast::<[u8; N]>().write(bytes);
        at.add(size)
    }
}

/// Stores a varint of up to two bytes with no branch, and returns a pointer past it.
///
/// # Safety
///
/// `at` must have room for two bytes.
#[inline(always)]
unsafe fn put_count(at: *mut u8, count: usize) -> *mut u8 {
    let bytes = select_unpredictable(count < ONE_BYTE_LIMIT, 2 * count, two_bytes(count));
    // SAFETY: the caller guarantees the room.
    unsafe { put(at, (bytes as u16).to_le_bytes(), count_size(count)) }
}

/// Stores a key or a value with its length, and returns a pointer past it.
///
/// # Safety
///
/// `at` must have room for [`field_size`] bytes, which do not overlap `bytes`.
#[inline(always)]
unsafe fn put_field(at: *mut u8, bytes: Option<&[u8]>) -> *mut u8 {
    // SAFETY: each branch stores a length of `count_size` bytes, and then `bytes` and no more.
    unsafe {
        let Some(bytes) = bytes else { return put(at, [NULL], 1) };
        let length = bytes.len();
        if length >= ONE_BYTE_LIMIT {
            let at = put_count(at, length);
            at.copy_from_nonoverlapping(bytes.as_ptr(), length);
            return at.add(length);
        }
        let at = put(at, [2 * length as u8], 1);
        if length >= 16 {
            if length >= 32 { copy_ends::<32>(at, bytes) } else { copy_ends::<16>(at, bytes) }
        } else if length >= 8 {
            copy_ends::<8>(at, bytes);
        } else if length >= 4 {
            copy_ends::<4>(at, bytes);
        } else if length >= 2 {
            copy_ends::<2>(at, bytes);
        } else if length == 1 {
            copy_ends::<1>(at, bytes);
        }
        at.add(length)
    }
}

/// Copies the first and the last `N` bytes, which is all of them if there are at most twice `N`.
///
/// # Safety
///
/// `bytes` must have at least `N` bytes, and `at` must have room for them and not overlap them.
#[inline(always)]
unsafe fn copy_ends<const N: usize>(at: *mut u8, bytes: &[u8]) {
    let last = bytes.len() - N;
    // SAFETY: both blocks lie within `bytes`, and within the room that the caller guarantees.
    unsafe {
        at.copy_from_nonoverlapping(bytes.as_ptr(), N);
        at.add(last).copy_from_nonoverlapping(bytes.as_ptr().add(last), N);
    }
}
