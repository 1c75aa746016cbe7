//! The fields of a batch's header, the same for every magic.

use core::fmt;
use core::hash::{Hash, Hasher};

use zerocopy::IntoBytes;

use super::layout::{Attributes, HEADER_SIZE, Layout, PREFIX_SIZE};
use super::{Batch, framing};
use crate::codes::{NO_LEADER_EPOCH, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, NO_SEQUENCE};
use crate::error::{DecodeError, Location};
use crate::record::sequence_after;
use crate::{Codec, TimestampType};

/// The header of a batch, parsed without its records. It is enough to seek in a log or to skim one.
///
/// The CRC has **not** been checked, so any field may be wrong. [`Batch`] has the same getters.
///
/// ```
/// use kafka_records::{BatchBuilder, BatchHeader, BatchOptions, NewRecord};
///
/// let mut builder = BatchBuilder::new([0; 1024], BatchOptions::new().base_offset(7));
/// builder.push(NewRecord::new(0).value(&[1; 500]))?;
/// let bytes = builder.finish()?;
///
/// let header = BatchHeader::parse(&bytes[..BatchHeader::SIZE])?;
/// assert_eq!((header.size(), header.next_offset()), (bytes.len(), 8));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct BatchHeader<'a> {
    pub(super) layout: Layout<'a>,
}

impl<'a> BatchHeader<'a> {
    /// The size of a magic 2 header. Legacy headers are shorter, so this is always enough.
    pub const SIZE: usize = HEADER_SIZE;

    /// Reads the header at the start of `bytes`, and checks its length and magic.
    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        match framing::header(bytes) {
            Ok((layout, _)) => Ok(Self { layout }),
            Err(kind) => Err(Location::unframed(0).error(kind)),
        }
    }
}

/// The header as stored: 61 bytes under magic 2, and all that precedes the key in a legacy message.
impl AsRef<[u8]> for BatchHeader<'_> {
    fn as_ref(&self) -> &[u8] {
        match self.layout {
            Layout::Modern(header) => header.as_bytes(),
            Layout::Legacy(header) => {
                header.as_bytes().get(..header.key_position()).unwrap_or_default()
            }
        }
    }
}

impl PartialEq for BatchHeader<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.as_ref() == other.as_ref()
    }
}

impl Eq for BatchHeader<'_> {}

impl Hash for BatchHeader<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_ref().hash(state);
    }
}

/// Defines the header's getters on a type that has a `layout` field.
macro_rules! header_getters {
    ($view:ident) => {
        impl $view<'_> {
            /// Returns the size of the whole batch, in bytes.
            #[inline]
            pub fn size(&self) -> usize {
                self.layout.prefix().length.get() as usize + PREFIX_SIZE
            }

            /// Returns the format version: 2 since Kafka 0.11, and 0 or 1 for a legacy message.
            #[inline]
            pub fn magic(&self) -> u8 {
                match self.layout {
                    Layout::Modern(header) => header.magic,
                    Layout::Legacy(header) => header.magic,
                }
            }

            /// Returns the stored checksum: CRC-32C under magic 2, and CRC-32 before.
            #[inline]
            pub fn crc(&self) -> u32 {
                match self.layout {
                    Layout::Modern(header) => header.crc.get(),
                    Layout::Legacy(header) => header.crc.get(),
                }
            }

            /// Returns the attribute bits as stored, unassigned ones included.
            #[inline]
            pub fn attributes(&self) -> u16 {
                match self.layout {
                    Layout::Modern(header) => header.attributes.get(),
                    Layout::Legacy(header) => header.attributes.into(),
                }
            }

            /// Returns the first offset that the batch spans. Compaction may have removed its
            /// record.
            ///
            /// `None` for a compressed legacy message, which must be decompressed to find it.
            #[inline]
            pub fn base_offset(&self) -> Option<i64> {
                (!self.is_wrapper()).then(|| self.layout.prefix().offset.get())
            }

            /// Returns the last offset that the batch spans. Compaction may have removed its
            /// record.
            #[inline]
            pub fn last_offset(&self) -> i64 {
                self.layout.prefix().offset.get().wrapping_add(self.last_offset_delta().into())
            }

            /// Returns the offset to read from after this batch.
            #[inline]
            pub fn next_offset(&self) -> i64 {
                self.last_offset().wrapping_add(1)
            }

            /// Returns the stored distance from the base offset to the last; 0 in a legacy message.
            #[inline]
            pub fn last_offset_delta(&self) -> i32 {
                self.layout.modern().map_or(0, |header| header.last_offset_delta.get())
            }

            /// Returns the record count in the header. It is checked only when the records are
            /// read.
            ///
            /// `None` for a compressed legacy message, which must be decompressed to count them.
            #[inline]
            pub fn record_count(&self) -> Option<i32> {
                (!self.is_wrapper())
                    .then(|| self.layout.modern().map_or(1, |header| header.record_count.get()))
            }

            /// Returns the compression codec.
            #[inline]
            pub fn codec(&self) -> Codec {
                self.layout.flags().codec()
            }

            /// Returns the timestamp type, or `None` under magic 0, which has no timestamps.
            #[inline]
            pub fn timestamp_type(&self) -> Option<TimestampType> {
                (self.magic() != 0).then(|| self.layout.flags().timestamp_type())
            }

            /// Returns the base of the timestamp deltas: usually the first record's timestamp, or
            /// the delete horizon. For a legacy message, this is its own timestamp.
            #[inline]
            pub fn base_timestamp(&self) -> i64 {
                match self.layout {
                    Layout::Modern(header) => header.base_timestamp.get(),
                    Layout::Legacy(header) => header.timestamp(),
                }
            }

            /// Returns the largest timestamp that the header claims, or the log-append time.
            #[inline]
            pub fn max_timestamp(&self) -> i64 {
                match self.layout {
                    Layout::Modern(header) => header.max_timestamp.get(),
                    Layout::Legacy(header) => header.timestamp(),
                }
            }

            /// Returns the time from which the cleaner may remove the batch's tombstones and
            /// markers.
            #[inline]
            pub fn delete_horizon(&self) -> Option<i64> {
                self.layout.flags().has(Attributes::DELETE_HORIZON).then(|| self.base_timestamp())
            }

            /// Returns the epoch of the leader that appended the batch; -1 if there is none.
            #[inline]
            pub fn partition_leader_epoch(&self) -> i32 {
                let header = self.layout.modern();
                header.map_or(NO_LEADER_EPOCH, |header| header.partition_leader_epoch.get())
            }

            /// Returns the id of an idempotent or transactional producer; negative if there is
            /// none.
            #[inline]
            pub fn producer_id(&self) -> i64 {
                self.layout.modern().map_or(NO_PRODUCER_ID, |header| header.producer_id.get())
            }

            /// Returns the producer's epoch; -1 if there is none.
            #[inline]
            pub fn producer_epoch(&self) -> i16 {
                self.layout.modern().map_or(NO_PRODUCER_EPOCH, |header| header.producer_epoch.get())
            }

            /// Returns the producer's sequence number at the base offset; -1 if there is none.
            #[inline]
            pub fn base_sequence(&self) -> i32 {
                self.layout.modern().map_or(NO_SEQUENCE, |header| header.base_sequence.get())
            }

            /// Returns the sequence number at the last offset; -1 if there is none. Sequences wrap
            /// from 2^31 - 1 to 0, so it may be below the base sequence.
            #[inline]
            pub fn last_sequence(&self) -> i32 {
                match self.base_sequence() {
                    NO_SEQUENCE => NO_SEQUENCE,
                    base => sequence_after(base, self.last_offset_delta()),
                }
            }

            /// Returns whether the batch is part of a transaction.
            #[inline]
            pub fn is_transactional(&self) -> bool {
                self.layout.flags().has(Attributes::TRANSACTIONAL)
            }

            /// Returns whether the batch contains control records, which applications never see.
            #[inline]
            pub fn is_control(&self) -> bool {
                self.layout.flags().has(Attributes::CONTROL)
            }

            #[inline]
            pub(super) fn is_wrapper(&self) -> bool {
                self.layout.modern().is_none() && self.codec() != Codec::NONE
            }
        }

        impl fmt::Debug for $view<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($view))
                    .field("magic", &self.magic())
                    .field("size", &self.size())
                    .field("base_offset", &self.base_offset())
                    .field("last_offset", &self.last_offset())
                    .field("record_count", &self.record_count())
                    .field("codec", &self.codec())
                    .finish_non_exhaustive()
            }
        }
    };
}

header_getters!(BatchHeader);
header_getters!(Batch);
