//! Reads some offsets of a segment by fetching only the bytes that its index points to, as a
//! reader of object storage must. Nothing in `read_offsets` needs a file system.
//!
//! ```text
//! cargo run --example ranged_read --features std,compression -- 00000000000000000208.log FIRST LAST
//! ```

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use kafka_records::index::OffsetIndex;
use kafka_records::{BatchHeader, Batches, Decompressor, Record};

const FETCH_SIZE: u64 = 2048;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [log, first, last] = &arguments[..] else {
        return Err("usage: ranged_read SEGMENT.log FIRST LAST".into());
    };
    let log = Path::new(log);
    let base_offset = log.file_stem().unwrap_or_default().to_string_lossy().parse()?;
    let index = OffsetIndex::new(base_offset, fs::read(log.with_extension("index"))?);

    let mut file = File::open(log)?;
    let fetch = |range: Range<u64>, into: &mut Vec<u8>| {
        file.seek(SeekFrom::Start(range.start))?;
        (&mut file).take(range.end - range.start).read_to_end(into)
    };
    read_offsets(&index, first.parse()?..=last.parse()?, fetch, |record| {
        println!("{}: {} bytes", record.offset(), record.value().map_or(0, <[u8]>::len));
    })
}

/// Calls `visit` for each record in `offsets`. `fetch` appends a range of the segment to a buffer,
/// and returns how many bytes it read.
pub(crate) fn read_offsets(
    index: &OffsetIndex<impl AsRef<[u8]>>,
    offsets: RangeInclusive<i64>,
    mut fetch: impl FnMut(Range<u64>, &mut Vec<u8>) -> io::Result<usize>,
    mut visit: impl FnMut(Record<'_>),
) -> Result<(), Box<dyn Error>> {
    let (mut buffer, mut start) = (Vec::new(), 0);
    if let Some(entry) = index.lookup(*offsets.start()) {
        fetch(entry.position()..entry.position() + FETCH_SIZE, &mut buffer)?;
        // The index has no checksum, so check the entry against the batch that it points to.
        if BatchHeader::parse(&buffer).is_ok_and(|header| entry.is_confirmed_by(&header)) {
            start = entry.position();
        } else {
            buffer.clear();
        }
    }

    let mut decompressor = Decompressor::new();
    loop {
        let mut batches = Batches::new(&buffer).starting_at(start);
        for batch in &mut batches {
            let batch = batch?;
            if !batch.is_control() && batch.last_offset() >= *offsets.start() {
                for record in batch.records(&mut decompressor)? {
                    Some(record?).filter(|r| offsets.contains(&r.offset())).map(&mut visit);
                }
            }
            if batch.last_offset() >= *offsets.end() {
                return Ok(());
            }
        }
        // The fetch ended within a batch. Keep that part, and ask for what follows.
        let (next, end) = (batches.position(), start + buffer.len() as u64);
        buffer.drain(..(next - start) as usize);
        start = next;
        if fetch(end..end + FETCH_SIZE, &mut buffer)? == 0 {
            return Ok(());
        }
    }
}
