//! How the work grows with the input. These tests count bytes and files, not time.

use std::cell::Cell;
use std::io::{self, Cursor, Read, Seek, SeekFrom};

use kafka_records::log::Reader;

use crate::support::*;

struct Counted<'a> {
    bytes: Cursor<&'a [u8]>,
    read: &'a Cell<usize>,
}

impl Read for Counted<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(into).inspect(|len| self.read.set(self.read.get() + len))
    }
}

impl Seek for Counted<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}

/// Returns the bytes read to find every valid batch in a file with `count` headers that each claim
/// the rest of the file. If `interleaved`, a valid batch follows each header.
fn cost_of_false_starts(count: i64, interleaved: bool) -> usize {
    let (mut bytes, mut false_starts) = (Vec::new(), Vec::new());
    for offset in (0..count).map(|i| 2 * i) {
        false_starts.push(bytes.len());
        bytes.extend(&batch(offset..offset + 1)[..61]);
        bytes.extend([0; 139]);
        if interleaved {
            bytes.extend(batch(offset + 1..offset + 2));
        }
    }
    bytes.extend(batch(2 * count..2 * count + 1));
    for start in false_starts {
        let length = (bytes.len() - start - 20) as i32;
        set_length(&mut bytes[start..], |_| length);
    }
    let read = Cell::new(0);
    let (found, _) = walk(Reader::new(Counted { bytes: Cursor::new(&bytes), read: &read }, ALL));
    assert_eq!(found.len() as i64, if interleaved { count + 1 } else { 1 });
    assert_eq!(found.last(), Some(&(bytes.len() - batch(0..1).len())));
    assert_eq!(walk(Reader::from_stream(&bytes[..], ALL)).0, found);
    read.get()
}

#[test]
fn false_batch_starts_cost_linear_work() {
    for interleaved in [false, true] {
        let (small, large) =
            (cost_of_false_starts(2000, interleaved), cost_of_false_starts(8000, interleaved));
        assert!(large < 6 * small, "{small} bytes read, and {large} for four times the file");
    }
}

#[test]
fn a_sound_file_is_read_once() {
    let (bytes, read) = (batches(0..20_000).concat(), Cell::new(0));
    let (found, _) = walk(Reader::new(Counted { bytes: Cursor::new(&bytes), read: &read }, ALL));
    assert_eq!((found.len(), read.get()), (4000, bytes.len()));
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;

    use kafka_records::NewRecord;
    use kafka_records::log::{PartitionWriter, WriteOptions};

    use crate::support::*;

    fn bytes_read_by_this_thread() -> u64 {
        let io = fs::read_to_string("/proc/thread-self/io").unwrap();
        io.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
    }

    #[test]
    fn a_seek_reads_little_of_a_large_partition() {
        let scratch = Scratch::new();
        let options = WriteOptions::new().segment_size(6 << 20);
        let mut writer = PartitionWriter::create(&scratch.dir, options).unwrap();
        for offset in 0..2000 {
            // All timestamps in the first segment are equal, so its time index has one entry.
            writer.push(NewRecord::new(time_of(offset.max(700))).value(&[7; 10_000])).unwrap();
        }
        writer.finish().unwrap();

        let mut reader = scratch.open().reader(ALL);
        for (target, by_time) in [(500, false), (1777, false), (1000, true), (1999, true)] {
            let before = bytes_read_by_this_thread();
            if by_time {
                reader.seek_to_timestamp(time_of(target));
            } else {
                reader.seek_to_offset(target);
            }
            assert_eq!(drain(&mut reader, 1, |record| record.offset()).0[0], target);
            let read = bytes_read_by_this_thread() - before;
            assert!(read < 1 << 20, "{read} bytes read to find {target}");
        }
    }

    #[test]
    fn many_segments_take_one_open_file() {
        let logs: Vec<_> = (0..2000).map(|offset| [batch(offset..offset + 1)]).collect();
        let segments: Vec<_> = (0..).zip(&logs).map(|(base, log)| (base, &log[..])).collect();
        let scratch = Scratch::with_segments(&segments);
        let mut reader = scratch.open().reader(ALL);
        assert_eq!(drain(&mut reader, 1500, |record| record.offset()).0, Vec::from_iter(0..1500));

        let descriptors = fs::read_dir("/proc/self/fd").unwrap();
        let targets = descriptors.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
        assert_eq!(targets.filter(|target| target.starts_with(&scratch.dir)).count(), 1);
    }
}
