//! `Vec` and `BytesMut` as sinks.
//!
//! A short record is written straight to the buffer's spare capacity, and the length is then
//! raised.

#![allow(unsafe_code, reason = "zeroing the room first would cost a sixth of the encoding")]

use alloc::vec::Vec;
use core::mem::MaybeUninit;

use super::layout::HEADER_SIZE;
use super::sink::{Sink, Source, Storage};
use crate::record::short::{HeaderWalk, Plan};
use crate::record::write::Output;

const ZEROED_HEADER: [MaybeUninit<u8>; HEADER_SIZE] = [MaybeUninit::new(0); HEADER_SIZE];

macro_rules! growing_sink {
    ($sink:ty, $make_room:expr) => {
        impl Sink for $sink {}

        impl Output for $sink {
            #[inline(always)]
            fn put(&mut self, bytes: &[u8]) -> Option<()> {
                self.extend_from_slice(bytes);
                Some(())
            }
        }

        impl Storage for $sink {
            #[inline]
            fn room(&self) -> usize {
                usize::MAX
            }

            #[inline]
            fn batch_mut(&mut self, written: usize) -> &mut [u8] {
                let start = self.len().saturating_sub(written);
                self.get_mut(start..).unwrap_or_default()
            }

            #[inline]
            fn make_room(&mut self, size: usize) -> Option<()> {
                #[cold]
                #[inline(never)]
                fn grow(sink: &mut $sink, size: usize) -> Option<()> {
                    $make_room(sink, size)
                }
                if self.capacity() - self.len() >= size { Some(()) } else { grow(self, size) }
            }

            #[inline(always)]
            fn add(&mut self, _: usize, size: usize, source: impl Source) -> Option<()> {
                let start = self.len();
                if source.write_to(self).is_some() && self.len() - start == size {
                    return Some(());
                }
                self.truncate(start);
                None
            }

            #[inline(always)]
            fn add_short<'a>(
                &mut self,
                written: usize,
                start: usize,
                plan: Plan<'a, impl HeaderWalk<'a>>,
            ) -> Option<()> {
                let (length, size) = (self.len(), start - written + plan.size());
                let mut room = self.spare_capacity_mut().get_mut(..size)?;
                if start > written {
                    let header;
                    (header, room) = room.split_first_chunk_mut()?;
                    *header = ZEROED_HEADER;
                }
                plan.initialise(room)?;
                // SAFETY: these are the first `size` bytes of the spare capacity. A header among
                // them was zeroed, and `initialise` succeeds only if it wrote all of the rest.
                unsafe { self.set_len(length + size) };
                Some(())
            }

            #[inline]
            fn remove_last(&mut self, size: usize) {
                self.truncate(self.len().saturating_sub(size));
            }

            #[inline(always)]
            fn grow_to(&mut self, written: usize, size: usize) -> Option<&mut [u8]> {
                let start = self.len().checked_sub(written)?;
                self.make_room(size - written)?;
                self.resize(start + size, 0);
                self.get_mut(start..)
            }
        }
    };
}

growing_sink!(Vec<u8>, |sink: &mut Vec<u8>, size| sink.try_reserve(size).ok());

#[cfg(feature = "bytes")]
growing_sink!(bytes::BytesMut, |sink: &mut bytes::BytesMut, size| {
    sink.reserve(size);
    Some(())
});
