//! Reads the files that are small enough to load whole.

use alloc::vec::Vec;
use std::path::Path;

use super::access::read_whole;
use super::local::LocalStore;
use super::traits::Store;
use crate::index::ProducerSnapshot;
use crate::log::error::{Error, IoContext, unless_missing};
use crate::log::files::{LeaderEpochs, MetaProperties, OffsetCheckpoint, PartitionMetadata};

/// The size limit of a producer snapshot or an index. It allows 5 million producers.
pub(crate) const BINARY_LIMIT: u64 = 256 << 20;
/// The size limit of a checkpoint. It allows 240,000 partitions with the longest names.
pub(crate) const CHECKPOINT_LIMIT: u64 = 64 << 20;
/// The size limit of a text file of a few lines.
pub(crate) const SHORT_TEXT_LIMIT: u64 = 1 << 20;

pub(crate) trait SideFile: Sized {
    const LIMIT: u64;

    fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error>;

    /// Reads the file, or returns `None` if it does not exist.
    fn read_in(store: &(dyn Store + 'static), path: &Path) -> Result<Option<Self>, Error> {
        let Some(bytes) = unless_missing(store.read_file(path, Self::LIMIT))? else {
            return Ok(None);
        };
        Self::from_bytes(bytes).map(Some).map_err(|error| error.in_file(path))
    }
}

/// Reads a file that the user named, which may be a pipe.
fn read_named<T: SideFile>(path: &Path) -> Result<T, Error> {
    let bytes = read_whole(LocalStore.open(path).in_file(path)?, path, T::LIMIT)?;
    T::from_bytes(bytes).map_err(|error| error.in_file(path))
}

macro_rules! text_files {
    ($($file:ty: $limit:expr,)*) => {$(
        impl SideFile for $file {
            const LIMIT: u64 = $limit;

            fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
                Self::parse(&bytes)
            }
        }

        impl $file {
            /// Reads and parses a file.
            pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
                read_named(path.as_ref())
            }
        }
    )*};
}

text_files! {
    LeaderEpochs: CHECKPOINT_LIMIT,
    OffsetCheckpoint: CHECKPOINT_LIMIT,
    PartitionMetadata: SHORT_TEXT_LIMIT,
    MetaProperties: SHORT_TEXT_LIMIT,
}

impl SideFile for ProducerSnapshot<Vec<u8>> {
    const LIMIT: u64 = BINARY_LIMIT;

    fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        Ok(Self::parse(bytes)?)
    }
}

impl ProducerSnapshot<Vec<u8>> {
    /// Reads and checks a `.snapshot` file. Needs the `std` feature.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        read_named(path.as_ref())
    }
}
