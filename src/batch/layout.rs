//! The layout of batch headers. All integers are big-endian.

use zerocopy::big_endian::{I16, I32, I64, U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::crc::Kernel;
use crate::record::Base;
use crate::{Codec, TimestampType};

/// The position of the magic byte, in every format.
pub(super) const MAGIC_POSITION: usize = 16;
/// The only magic that is written.
pub(super) const MAGIC: u8 = 2;
pub(super) const HEADER_SIZE: usize = size_of::<Modern>();
pub(super) const PREFIX_SIZE: usize = size_of::<Prefix>();
/// Java stores a batch's size in an `int`.
pub(super) const MAX_BATCH_SIZE: usize = i32::MAX as usize;

/// What every format starts with. No checksum covers it.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(super) struct Prefix {
    /// The first offset under magic 2, and the last offset under magic 0 and 1.
    pub(super) offset: I64,
    /// How many bytes follow this field.
    pub(super) length: I32,
}

/// The header of magic 2. The records follow it, as one stream if they are compressed.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(super) struct Modern {
    pub(super) prefix: Prefix,
    pub(super) partition_leader_epoch: I32,
    pub(super) magic: u8,
    /// CRC-32C of all that follows.
    pub(super) crc: U32,
    pub(super) attributes: U16,
    pub(super) last_offset_delta: I32,
    pub(super) base_timestamp: I64,
    pub(super) max_timestamp: I64,
    pub(super) producer_id: I64,
    pub(super) producer_epoch: I16,
    pub(super) base_sequence: I32,
    pub(super) record_count: I32,
}

impl Modern {
    #[inline]
    pub(super) fn checksummed(batch: &[u8]) -> &[u8] {
        batch.get(core::mem::offset_of!(Self, attributes)..).unwrap_or_default()
    }

    /// Returns the header fields that each record needs.
    #[inline(always)]
    pub(super) fn base(&self) -> Base {
        let flags = Attributes(self.attributes.get());
        let is_append_time = flags.has(Attributes::LOG_APPEND_TIME);
        Base {
            offset: self.prefix.offset.get(),
            timestamp: self.base_timestamp.get(),
            log_append_time: is_append_time.then_some(self.max_timestamp.get()),
            sequence: self.base_sequence.get(),
            is_control: flags.has(Attributes::CONTROL),
        }
    }

    /// Stores the CRC of a whole batch in its header.
    #[inline]
    pub(super) fn seal(batch: &mut [u8], kernel: Kernel) {
        let crc = kernel.checksum(Self::checksummed(batch));
        if let Ok((header, _)) = Self::mut_from_prefix(batch) {
            header.crc.set(crc);
        }
    }
}

/// The header of a magic 0 or 1 message. No message is shorter than this. A key and a value follow,
/// each a 32-bit length and that many bytes.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(super) struct Legacy {
    pub(super) prefix: Prefix,
    /// CRC-32 of all that follows.
    pub(super) crc: U32,
    pub(super) magic: u8,
    pub(super) attributes: u8,
    /// Magic 0 has none, and its key starts here.
    timestamp: I64,
}

impl Legacy {
    pub(super) fn checksummed(message: &[u8]) -> &[u8] {
        message.get(MAGIC_POSITION..).unwrap_or_default()
    }

    pub(super) fn timestamp(&self) -> i64 {
        if self.magic == 0 { crate::NO_TIMESTAMP } else { self.timestamp.get() }
    }

    pub(super) fn key_position(&self) -> usize {
        if self.magic == 0 { core::mem::offset_of!(Self, timestamp) } else { size_of::<Self>() }
    }

    /// Returns the attribute bits that mean something under this magic.
    pub(super) fn flags(&self) -> Attributes {
        let timestamp_type = if self.magic == 0 { 0 } else { Attributes::LOG_APPEND_TIME };
        Attributes(u16::from(self.attributes) & (Attributes::CODEC | timestamp_type))
    }
}

/// Byte positions within a batch, for code that reads bytes which may not be a valid batch.
#[cfg(feature = "std")]
pub(crate) mod position {
    use core::mem::offset_of;

    use super::{Legacy, Modern, Prefix};

    pub(crate) const OFFSET: usize = offset_of!(Prefix, offset);
    pub(crate) const LENGTH: usize = offset_of!(Prefix, length);
    pub(crate) const PREFIX_END: usize = super::PREFIX_SIZE;
    pub(crate) const MAGIC: usize = super::MAGIC_POSITION;
    pub(crate) const CRC: usize = offset_of!(Modern, crc);
    pub(crate) const ATTRIBUTES: usize = offset_of!(Modern, attributes);
    pub(crate) const LAST_OFFSET_DELTA: usize = offset_of!(Modern, last_offset_delta);
    pub(crate) const MAX_TIMESTAMP: usize = offset_of!(Modern, max_timestamp);
    pub(crate) const RECORD_COUNT: usize = offset_of!(Modern, record_count);
    pub(crate) const LEGACY_CRC: usize = offset_of!(Legacy, crc);
    pub(crate) const LEGACY_ATTRIBUTES: usize = offset_of!(Legacy, attributes);
    pub(crate) const MAGIC_0_KEY: usize = offset_of!(Legacy, timestamp);
    pub(crate) const MAGIC_1_KEY: usize = size_of::<Legacy>();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Attributes(pub(super) u16);

impl Attributes {
    const CODEC: u16 = 0x07;
    pub(super) const LOG_APPEND_TIME: u16 = 0x08;
    pub(super) const TRANSACTIONAL: u16 = 0x10;
    pub(super) const CONTROL: u16 = 0x20;
    pub(super) const DELETE_HORIZON: u16 = 0x40;
    const ASSIGNED: u16 = 0x7f;

    #[inline]
    pub(super) const fn has(self, bit: u16) -> bool {
        self.0 & bit != 0
    }

    #[inline]
    pub(super) const fn with(self, bit: u16, set: bool) -> Self {
        Self(if set { self.0 | bit } else { self.0 & !bit })
    }

    pub(super) const fn without_unassigned(self) -> Self {
        Self(self.0 & Self::ASSIGNED)
    }

    #[inline]
    pub(super) const fn codec(self) -> Codec {
        Codec::from_id((self.0 & Self::CODEC) as u8)
    }

    #[inline]
    pub(super) const fn with_codec(self, codec: Codec) -> Self {
        Self(self.0 & !Self::CODEC | codec.id() as u16)
    }

    #[inline]
    pub(super) const fn timestamp_type(self) -> TimestampType {
        if self.has(Self::LOG_APPEND_TIME) {
            TimestampType::LogAppendTime
        } else {
            TimestampType::CreateTime
        }
    }
}

/// The header of a batch of any magic.
#[derive(Clone, Copy, Debug)]
pub(super) enum Layout<'a> {
    Modern(&'a Modern),
    Legacy(&'a Legacy),
}

impl<'a> Layout<'a> {
    #[inline]
    pub(super) fn prefix(self) -> &'a Prefix {
        match self {
            Self::Modern(header) => &header.prefix,
            Self::Legacy(header) => &header.prefix,
        }
    }

    #[inline]
    pub(super) fn modern(self) -> Option<&'a Modern> {
        match self {
            Self::Modern(header) => Some(header),
            Self::Legacy(_) => None,
        }
    }

    #[inline]
    pub(super) fn flags(self) -> Attributes {
        match self {
            Self::Modern(header) => Attributes(header.attributes.get()),
            Self::Legacy(header) => header.flags(),
        }
    }
}
