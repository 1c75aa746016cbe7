//! The checks that need only one batch, and so can run in parallel: checksums and decoding.

use alloc::boxed::Box;
use alloc::vec::Vec;
use std::path::Path;

use super::contents::Contents;
use crate::batch::position as at;
use crate::log::error::Error;
use crate::log::segment::{BatchRun, Entry, Part};
use crate::{Batch, BatchHeader};

/// The result of [`Part::verify`], to pass to [`Segment::verify_with_parts`], which has an example.
///
/// [`Segment::verify_with_parts`]: crate::log::Segment::verify_with_parts
#[derive(Debug)]
pub struct VerifiedPart {
    pub(super) run: BatchRun,
    pub(super) batches: Vec<Decoded>,
}

/// What the sequential checks need to know about a batch.
#[derive(Debug)]
pub(super) struct Decoded {
    position: u64,
    floor: i64,
    outline: Outline,
    pub(super) size: usize,
    pub(super) contents: Contents,
}

#[derive(Debug)]
enum Outline {
    /// Only the header of a data batch.
    Header([u8; BatchHeader::SIZE]),
    Whole(Box<[u8]>),
}

impl Part {
    /// Checks and decodes the part's batches. This reports no faults:
    /// [`Segment::verify_with_parts`](crate::log::Segment::verify_with_parts), which has an
    /// example, reads a faulty part again and reports them.
    pub fn verify(mut self) -> VerifiedPart {
        let (mut decompressor, empty) = (self.decompressor(), self.take_run());
        let mut batches = Vec::new();
        while let Some(entry) = self.next_batch() {
            let (outline, size) = (Outline::of(&entry.batch()), entry.batch().size());
            let Ok(contents) = Contents::of(&entry, &mut decompressor) else {
                return VerifiedPart { run: empty, batches: Vec::new() };
            };
            let (position, floor) = (entry.position(), entry.floor());
            batches.push(Decoded { position, floor, outline, size, contents });
        }
        VerifiedPart { run: self.take_run(), batches }
    }
}

impl Outline {
    #[inline]
    fn of(batch: &Batch<'_>) -> Self {
        const LENGTH: [u8; 4] = ((BatchHeader::SIZE - at::PREFIX_END) as i32).to_be_bytes();
        match batch.as_bytes().first_chunk().copied() {
            Some(mut header) if !batch.is_control() => {
                header[at::LENGTH..at::PREFIX_END].copy_from_slice(&LENGTH);
                Self::Header(header)
            }
            _ => Self::Whole(batch.as_bytes().into()),
        }
    }
}

impl Decoded {
    /// Returns the batch as an entry. Its records can be read only if it is a control batch.
    #[inline]
    pub(super) fn entry<'a>(&'a self, path: &'a Path) -> Result<Entry<'a>, Error> {
        let bytes = match &self.outline {
            Outline::Header(header) => &header[..],
            Outline::Whole(bytes) => bytes,
        };
        let batch = Batch::parse_again(bytes, self.position);
        let batch = batch.map_err(|error| Error::from(error).in_file(path))?;
        Ok(Entry::new(batch, path, self.floor, i64::MIN, i64::MAX))
    }
}
