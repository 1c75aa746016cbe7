//! LZ4 blocks through `lz4_flex`, which is faster than our own codec but needs a heap.

use lz4_flex::block::{self, CompressTable, DecompressError};

use crate::compression::Failure;

pub(in crate::compression) fn decompress(
    block: &[u8],
    output: &mut [u8],
) -> Result<usize, Failure> {
    block::decompress_into(block, output).map_err(|error| match error {
        DecompressError::OutputTooSmall { .. } => Failure::PastLimit,
        _ => Failure::Corrupt,
    })
}

pub(in crate::compression) struct Encoder(Option<CompressTable>);

impl Encoder {
    pub(in crate::compression) const fn new() -> Self {
        Self(None)
    }

    pub(in crate::compression) fn compress(
        &mut self,
        plain: &[u8],
        block: &mut [u8],
    ) -> Option<usize> {
        // A full block switches the table to its large form permanently, and that form hashes
        // differently. Switching back keeps a batch's bytes independent of earlier batches.
        let is_short = plain.len() < usize::from(u16::MAX);
        self.0.take_if(|table| is_short && matches!(table, CompressTable::Large(_)));
        let table = self.0.get_or_insert_with(CompressTable::small);
        block::compress_into_with_table(plain, block, table).ok()
    }
}
