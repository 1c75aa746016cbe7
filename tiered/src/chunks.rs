//! The chunks into which Aiven's plugin splits a segment. Each compressed chunk is one zstd frame.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

const MAX_CHUNK_SIZE: u32 = 256 << 20;
const MAX_CHUNKS: u32 = 1 << 20;
/// A zstd block takes at least 4 bytes and decompresses to at most 128 KiB.
const MAX_COMPRESSION_RATIO: u64 = 32 << 10;

/// The manifest's `chunkIndex`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ChunkIndex {
    original_chunk_size: u32,
    pub(crate) original_file_size: u32,
    transformed_chunk_size: Option<u32>,
    final_transformed_chunk_size: Option<u32>,
    transformed_chunks: Option<String>,
}

/// The position of each chunk in the segment and in the object.
#[derive(Debug)]
pub(crate) struct ChunkTable {
    chunk_size: u64,
    segment_size: u64,
    /// The position in the object at which each chunk ends.
    ends: Vec<u64>,
}

/// One chunk's byte ranges: `original` in the segment, and `stored` in the object.
#[derive(Clone, Debug)]
pub(crate) struct Chunk {
    pub(crate) number: u64,
    pub(crate) original: Range<u64>,
    pub(crate) stored: Range<u64>,
}

impl ChunkIndex {
    /// Returns the size of an object that is neither compressed nor encrypted, or why the chunk
    /// index is invalid.
    pub(crate) fn plain_size(&self) -> Result<u64, String> {
        let size = self.original_file_size;
        let rest = size.checked_sub(1).and_then(|last| last.checked_rem(self.original_chunk_size));
        let is_last =
            |rest: &u32| self.final_transformed_chunk_size.is_none_or(|it| it == rest + 1);
        let problem = || format!("its chunks do not add up to its size of {size} bytes");
        rest.filter(is_last).map(|_| size.into()).ok_or_else(problem)
    }

    /// Builds the chunk table, or returns why the chunk index is invalid.
    pub(crate) fn table(&self) -> Result<ChunkTable, String> {
        let (chunk_size, segment_size) = (self.original_chunk_size, self.original_file_size);
        if chunk_size == 0 || chunk_size.min(segment_size) > MAX_CHUNK_SIZE {
            return Err(format!("its chunks have {chunk_size} bytes, not 1 byte to 256 MiB"));
        }
        let count = segment_size.div_ceil(chunk_size);
        if !(1..=MAX_CHUNKS).contains(&count) {
            return Err(format!("it has {count} chunks, not 1 to {MAX_CHUNKS}"));
        }
        let fixed = self.transformed_chunk_size.zip(self.final_transformed_chunk_size);
        let sizes = match (&self.transformed_chunks, fixed) {
            (Some(text), _) => decode_sizes(text, count),
            (None, Some((each, last))) => Some((1..count).map(|_| each).chain([last]).collect()),
            (None, None) => None,
        };
        let sizes = sizes.ok_or(format!("it does not list the sizes of its {count} chunks"))?;
        let ends = sizes.into_iter().scan(0, |end, size| {
            *end += u64::from(size);
            Some(*end)
        });
        let (chunk_size, segment_size) = (chunk_size.into(), segment_size.into());
        let table = ChunkTable { chunk_size, segment_size, ends: ends.collect() };
        let mut chunks = (0..count.into()).filter_map(|number| table.at(number * chunk_size));
        match chunks.find(|chunk| !chunk.is_plausible()) {
            Some(Chunk { number, .. }) => Err(format!("chunk {number} has an impossible size")),
            None => Ok(table),
        }
    }
}

/// Decodes the stored chunk sizes. Inside base64 and zstd are the chunk count; if there are several
/// chunks, a base size, a width in bytes, and each size but the last as a difference from the base;
/// and the size of the last chunk.
fn decode_sizes(text: &str, count: u32) -> Option<Vec<u32>> {
    let mut bytes = Vec::with_capacity(4 * count as usize + 9);
    zstd_safe::decompress(&mut bytes, &BASE64_STANDARD.decode(text).ok()?).ok()?;
    let (stated, rest) = bytes.split_first_chunk()?;
    let (middle, last) = rest.split_last_chunk()?;
    let mut sizes = Vec::new();
    if let Some((base, [width @ 1..=4, values @ ..])) = middle.split_first_chunk() {
        for value in values.chunks_exact(usize::from(*width)) {
            let value = value.iter().fold(0, |value, &byte| value << 8 | u32::from(byte));
            sizes.push(u32::from_be_bytes(*base).checked_add(value)?);
        }
    }
    sizes.push(u32::from_be_bytes(*last));
    (u32::from_be_bytes(*stated) == count && sizes.len() == count as usize).then_some(sizes)
}

impl ChunkTable {
    /// Returns the size of the whole object.
    pub(crate) fn stored_size(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    /// Returns the chunk that contains this byte of the segment.
    pub(crate) fn at(&self, position: u64) -> Option<Chunk> {
        let number = position / self.chunk_size;
        let (&end, before) = self.ends.get(..=usize::try_from(number).ok()?)?.split_last()?;
        let start = number * self.chunk_size;
        let original = start..self.segment_size.min(start + self.chunk_size);
        let stored = before.last().copied().unwrap_or(0)..end;
        original.contains(&position).then_some(Chunk { number, original, stored })
    }
}

impl Chunk {
    pub(crate) fn size(&self) -> u64 {
        self.original.end - self.original.start
    }

    fn is_plausible(&self) -> bool {
        let stored = self.stored.end - self.stored.start;
        self.size() <= stored * MAX_COMPRESSION_RATIO && stored <= 2 * self.size() + 1024
    }

    /// Returns the chunk's bytes of the segment, or why its frame is invalid.
    pub(crate) fn decompress(&self, frame: &[u8]) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::with_capacity(self.size() as usize);
        let problem = match zstd_safe::decompress(&mut bytes, frame) {
            Ok(size) if size as u64 == self.size() => return Ok(bytes),
            Ok(size) => format!("decompresses to {size} bytes, not {}", self.size()),
            Err(code) => format!("does not decompress: {}", zstd_safe::get_error_name(code)),
        };
        Err(self.describe(&problem))
    }

    pub(crate) fn describe(&self, problem: &str) -> String {
        format!("chunk {}, at byte {} of the object, {problem}", self.number, self.stored.start)
    }
}
