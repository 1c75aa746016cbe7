//! Recomputing a batch's length and checksum after an edit.

use zerocopy::FromBytes;

use super::layout::{Legacy, MAGIC, MAGIC_POSITION, MAX_BATCH_SIZE, Modern, PREFIX_SIZE, Prefix};
use super::{Batch, framing};
use crate::crc::{self, Kernel};
use crate::error::{DecodeError, DecodeErrorKind, Location};

impl<'a> Batch<'a> {
    /// Recomputes the length and the checksum of an edited batch of any magic, and returns the
    /// batch. `bytes` must contain exactly one batch.
    ///
    /// Nothing else is checked or changed, so an edit that corrupts a record's lengths or deltas
    /// also gets a matching checksum. An error leaves `bytes` unchanged.
    ///
    /// The messages inside a compressed legacy message have their own checksums, which are not
    /// updated.
    ///
    /// ```
    /// use kafka_records::Batch;
    /// # use kafka_records::{BatchBuilder, BatchOptions, NewRecord};
    /// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new());
    /// # builder.push(NewRecord::new(0).value(b"pin=1234"))?;
    /// # let mut bytes = builder.finish()?.to_vec();
    ///
    /// let secret = bytes.windows(4).position(|window| window == b"1234").unwrap();
    /// bytes[secret..][..4].fill(b'*');
    /// assert!(Batch::parse(&bytes).is_err());
    ///
    /// Batch::reseal(&mut bytes)?;
    /// assert!(Batch::parse(&bytes).is_ok());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn reseal(bytes: &'a mut [u8]) -> Result<Self, DecodeError> {
        let length = length_field(bytes).map_err(|kind| Location::unframed(0).error(kind))?;
        if let Ok((prefix, _)) = Prefix::mut_from_prefix(bytes) {
            prefix.length.set(length);
        }
        if bytes.get(MAGIC_POSITION) == Some(&MAGIC) {
            Modern::seal(bytes, Kernel::best());
        } else {
            let crc = crc::crc32_ieee(Legacy::checksummed(bytes));
            if let Ok((header, _)) = Legacy::mut_from_prefix(bytes) {
                header.crc.set(crc);
            }
        }
        Ok(Self { checks_crc: true, ..Self::parse_without_crc_check(bytes)? })
    }
}

/// Returns the right length field for `batch`. Fails if its size is impossible for its magic.
fn length_field(batch: &[u8]) -> Result<i32, DecodeErrorKind> {
    let header_size = match batch.get(MAGIC_POSITION) {
        Some(&MAGIC) => size_of::<Modern>(),
        Some(0 | 1) | None => size_of::<Legacy>(),
        Some(&magic) => return Err(DecodeErrorKind::BadMagic { magic: magic as i8 }),
    };
    match batch.len() {
        size if size < header_size => Err(framing::truncated(batch, header_size)),
        size if size > MAX_BATCH_SIZE => Err(DecodeErrorKind::BadLength { length: i32::MAX }),
        size => Ok((size - PREFIX_SIZE) as i32),
    }
}
