use alloc::vec::Vec;

use arbitrary::{Arbitrary, Error, Result, Unstructured};

use super::record::borrowed_header;
use super::{Generator, ValidRecord};

/// One batch of any magic, with the records that it contains. The [module](super) has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidBatch<'a> {
    pub(super) bytes: Vec<u8>,
    pub(super) records: Vec<ValidRecord<'a>>,
    pub(super) next_offset: i64,
}

impl<'a> ValidBatch<'a> {
    /// Returns the batch as it is stored.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns the batch's bytes, consuming it.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Returns the records that a reader must find in the batch, including control records.
    pub fn records(&self) -> &[ValidRecord<'a>] {
        &self.records
    }
}

impl<'a> Arbitrary<'a> for ValidBatch<'a> {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        Generator::new().batch_with(None, borrowed_header, input).or(Err(Error::IncorrectFormat))
    }
}

/// Up to 32 batches whose offsets and leader epochs rise, as in a segment or a fetch response.
/// Legacy messages have no epoch, so they come first.
///
/// The batches are otherwise independent: a producer's sequence need not continue from its last
/// batch, and its transaction need not end.
///
/// ```
/// use kafka_records::Batches;
/// use kafka_records::fuzzing::ValidLog;
///
/// let log: ValidLog = arbitrary::Unstructured::new(&[7; 500]).arbitrary()?;
/// assert_eq!(Batches::new(&log.to_bytes()).flatten().count(), log.batches().len());
/// # Ok::<(), arbitrary::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidLog<'a> {
    pub(super) batches: Vec<ValidBatch<'a>>,
}

impl<'a> ValidLog<'a> {
    /// Returns the batches, of which there is at least one.
    pub fn batches(&self) -> &[ValidBatch<'a>] {
        &self.batches
    }

    /// Returns the bytes of all the batches, concatenated.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.batches.iter().map(ValidBatch::as_bytes).collect::<Vec<_>>().concat()
    }
}

impl<'a> Arbitrary<'a> for ValidLog<'a> {
    fn arbitrary(input: &mut Unstructured<'a>) -> Result<Self> {
        Generator::new().log_with(borrowed_header, input).or(Err(Error::IncorrectFormat))
    }
}
