//! Control records. The key is a version and a type; a marker's value is a version and the
//! coordinator's epoch. A higher version may add bytes, which are ignored.

use super::Record;
use crate::ControlType;

/// The control record with which a coordinator ends a transaction.
///
/// ```
/// use kafka_records::{Batch, BatchBuilder, BatchOptions, Decompressor, Marker};
///
/// let options = BatchOptions::new().producer(7, 0, -1).transactional(true).control(true);
/// let mut builder = BatchBuilder::new([0; 78], options);
/// builder.push_marker(1_700_000_000_000, Marker::commit(3))?;
///
/// let batch = Batch::parse(builder.finish()?)?;
/// assert_eq!(batch.marker(&mut Decompressor::new())?, Some(Marker::commit(3)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Marker {
    control_type: ControlType,
    coordinator_epoch: i32,
}

impl Marker {
    /// Returns a marker that keeps the transaction's records.
    pub const fn commit(coordinator_epoch: i32) -> Self {
        Self { control_type: ControlType::COMMIT, coordinator_epoch }
    }

    /// Returns a marker that discards the transaction's records.
    pub const fn abort(coordinator_epoch: i32) -> Self {
        Self { control_type: ControlType::ABORT, coordinator_epoch }
    }

    /// Returns [`ControlType::COMMIT`] or [`ControlType::ABORT`].
    pub const fn control_type(&self) -> ControlType {
        self.control_type
    }

    /// Returns the epoch of the coordinator that wrote the marker.
    pub const fn coordinator_epoch(&self) -> i32 {
        self.coordinator_epoch
    }

    pub(crate) const fn key(&self) -> [u8; 4] {
        let [a, b] = self.control_type.id().to_be_bytes();
        [0, 0, a, b]
    }

    pub(crate) const fn value(&self) -> [u8; 6] {
        let [a, b, c, d] = self.coordinator_epoch.to_be_bytes();
        [0, 0, a, b, c, d]
    }
}

impl ControlType {
    pub(crate) fn from_key(key: Option<&[u8]>) -> Option<Self> {
        after_version(key).map(|id| Self::from_id(i16::from_be_bytes(id)))
    }

    pub(crate) const fn is_marker(self) -> bool {
        matches!(self, Self::ABORT | Self::COMMIT)
    }
}

impl Record<'_> {
    /// Returns the type of a control record. `None` for a data record, and for a malformed key.
    pub fn control_type(&self) -> Option<ControlType> {
        ControlType::from_key(self.key().filter(|_| self.base.is_control))
    }

    /// Returns the record as a transaction marker, if it is a well-formed one.
    pub fn marker(&self) -> Option<Marker> {
        let control_type = self.control_type().filter(|found| found.is_marker())?;
        let coordinator_epoch = i32::from_be_bytes(after_version(self.value())?);
        Some(Marker { control_type, coordinator_epoch })
    }
}

/// Returns the field after a 2-byte version, or `None` if it is missing or the version is negative.
fn after_version<const N: usize>(bytes: Option<&[u8]>) -> Option<[u8; N]> {
    let (version, rest) = bytes?.split_first_chunk()?;
    rest.first_chunk().copied().filter(|_| i16::from_be_bytes(*version) >= 0)
}
