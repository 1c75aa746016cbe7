//! How much the codec allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use kafka_records::*;

use crate::support::*;
use crate::wire::{self, Raw};

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
    /// The bytes that this thread has allocated now, and their peak.
    static IN_USE: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

// SAFETY: every call is forwarded unchanged to the system's allocator.
#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        track(layout.size() as isize);
        // SAFETY: the caller's duties are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        track(-(layout.size() as isize));
        // SAFETY: the pointer came from `System.alloc` with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocated_by(work: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    work();
    ALLOCATED.get() - before
}

fn track(bytes: isize) {
    let (now, most) = IN_USE.get();
    IN_USE.set((now + bytes, most.max(now + bytes)));
}

/// Returns the peak heap use of `work`. A vector that grows counts both its old and its new bytes.
pub(crate) fn peak_of(work: impl FnOnce()) -> usize {
    IN_USE.set((0, 0));
    work();
    IN_USE.get().1 as usize
}

fn count_fields(bytes: &[u8], decompressor: &mut Decompressor) -> usize {
    let batches = Batches::new(bytes).map(Result::unwrap);
    let mut fields = |batch: Batch<'_>| -> usize {
        batch.records(decompressor).unwrap().map(|it| 2 + it.unwrap().headers().count()).sum()
    };
    batches.map(&mut fields).sum()
}

#[test]
fn uncompressed_batches_are_read_and_written_without_allocating() {
    let bytes = [valid("java-v2-none"), wire::message(0, None, 0, Some(b"legacy"))].concat();
    let reading = allocated_by(|| assert!(count_fields(&bytes, &mut Decompressor::new()) > 0));
    let writing = allocated_by(|| {
        let mut builder = BatchBuilder::new([0; 100], BatchOptions::new());
        builder.push(NewRecord::new(0).headers(&[Header::new(b"k", b"v")])).unwrap();
        assert_eq!(builder.finish().unwrap().len(), 72);
    });
    assert_eq!((reading, writing), (0, 0));
}

#[test]
fn a_warm_decompressor_allocates_no_more() {
    let bytes = ["java-v2-gzip", "java-v2-lz4", "java-v2-snappy"].map(valid).concat();
    let mut decompressor = Decompressor::new();
    let mut read = || allocated_by(|| assert!(count_fields(&bytes, &mut decompressor) > 0));
    assert!(read() > 0);
    assert_eq!(read(), 0);
}

#[test]
fn no_count_or_length_sizes_an_allocation() {
    let many = Raw { count: i32::MAX, ..Raw::of(&[]) }.bytes();
    let read = || {
        assert_matches!(
            fault(&many).kind(),
            DecodeErrorKind::MissingRecords { count: 0x7fff_ffff, .. }
        )
    };
    assert_eq!(allocated_by(read), 0);

    let snappy_of_200_mib = vec![0x80, 0x80, 0x80, 0x64, 0, 0];
    let zstd_of_200_mib = vec![0x28, 0xb5, 0x2f, 0xfd, 0xa0, 0, 0, 0x80, 0x0c, 9, 0, 0, 0];
    for (attributes, body) in [(2, snappy_of_200_mib), (4, zstd_of_200_mib)] {
        let bytes = Raw { attributes, body, ..Raw::one() }.bytes();
        assert_eq!(allocated_by(|| assert!(fault(&bytes).is_damage())), 0);
    }
}

#[test]
fn a_file_is_read_in_a_fraction_of_its_size() {
    let record = NewRecord::new(0).value(&[0; 16 << 10]);
    let batch = |offset| build(BatchOptions::new(), &[record.offset(offset)]);
    let file = std::io::Cursor::new((0..1024).map(batch).collect::<Vec<_>>().concat());
    let mut count = 0;
    let allocated = allocated_by(|| {
        let mut reader = log::Reader::new(file, log::ReadOptions::new());
        while let Some(entry) = reader.next_batch().unwrap() {
            count += entry.records(&mut Decompressor::new()).unwrap().count();
        }
    });
    assert!(count == 1024 && allocated < 2 << 20, "{count} records, {allocated} bytes");
}
