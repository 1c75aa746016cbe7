//! A batch that owns its bytes.

use core::fmt;
use core::hash::{Hash, Hasher};

use bytes::Bytes;

use super::Batch;
use super::layout::{Layout, Legacy, Modern};
use crate::DecodeError;

/// A checked batch over [`Bytes`], to keep across `await` or send to another thread. A clone
/// shares the memory. Needs the `bytes` feature.
///
/// ```
/// use kafka_records::{Batches, Decompressor, SharedBatch};
/// # use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
/// # let mut builder = BatchBuilder::new(bytes::BytesMut::new(), BatchOptions::new());
/// # builder.push(NewRecord::new(5).key(b"k"))?;
/// # builder.finish()?;
/// # let fetched = builder.into_inner().freeze();
///
/// for batch in Batches::new(&fetched) {
///     let shared: SharedBatch = batch?.to_shared(&fetched);
///     let count = move || shared.as_batch().records(&mut Decompressor::new()).map(Iterator::count);
///     assert_eq!(std::thread::spawn(count).join().unwrap(), Ok(1));
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct SharedBatch {
    /// A copy of the start of `bytes`, so that `as_batch` cannot fail.
    header: Header,
    bytes: Bytes,
    position: u64,
    checks_crc: bool,
}

#[derive(Clone, Copy)]
enum Header {
    Modern(Modern),
    Legacy(Legacy),
}

impl SharedBatch {
    /// Like [`Batch::parse`]: checks the batch at the start of `bytes`, and shares its memory.
    pub fn parse(bytes: &Bytes) -> Result<Self, DecodeError> {
        Ok(Batch::parse(bytes)?.to_shared(bytes))
    }

    /// Returns a view of the batch. Nothing is checked again.
    pub fn as_batch(&self) -> Batch<'_> {
        let layout = match &self.header {
            Header::Modern(header) => Layout::Modern(header),
            Header::Legacy(header) => Layout::Legacy(header),
        };
        Batch { layout, bytes: &self.bytes, position: self.position, checks_crc: self.checks_crc }
    }

    /// Returns the batch as stored.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns the batch as stored, without copying it.
    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }
}

impl Batch<'_> {
    /// Returns the batch as a [`SharedBatch`]. If the batch was parsed from `source`, the result
    /// shares that memory. Otherwise the bytes are copied. Needs the `bytes` feature.
    pub fn to_shared(&self, source: &Bytes) -> SharedBatch {
        let header = match self.layout {
            Layout::Modern(header) => Header::Modern(*header),
            Layout::Legacy(header) => Header::Legacy(*header),
        };
        let bytes = share_or_copy(source, self.bytes);
        SharedBatch { header, bytes, position: self.position, checks_crc: self.checks_crc }
    }
}

pub(super) fn share_or_copy(source: &Bytes, part: &[u8]) -> Bytes {
    let (inner, outer) = (part.as_ptr_range(), source.as_ptr_range());
    if outer.start <= inner.start && inner.end <= outer.end {
        source.slice_ref(part)
    } else {
        Bytes::copy_from_slice(part)
    }
}

impl AsRef<[u8]> for SharedBatch {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl PartialEq for SharedBatch {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for SharedBatch {}

impl Hash for SharedBatch {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.bytes.hash(state);
    }
}

impl fmt::Debug for SharedBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedBatch").field(&self.as_batch()).finish()
    }
}
