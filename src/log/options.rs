use crate::Decompressor;

/// Options for reading, verifying and repairing.
///
/// ```
/// use kafka_records::log::ReadOptions;
///
/// let options = ReadOptions::new().read_committed(true).max_decompressed_size(8 << 20);
/// assert_eq!(options.decompressor().limit(), 8 << 20);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct ReadOptions {
    pub(crate) max_batch_size: usize,
    max_decompressed_size: usize,
    pub(crate) check_order: bool,
    pub(crate) read_committed: bool,
    pub(crate) follow: bool,
    pub(crate) log_start_offset: i64,
    pub(crate) end_offset: i64,
}

impl ReadOptions {
    /// Returns the defaults: read every batch that is on disk now, check that offsets increase, and
    /// set both size limits to 256 MiB.
    pub const fn new() -> Self {
        Self {
            max_batch_size: 256 << 20,
            max_decompressed_size: Decompressor::DEFAULT_LIMIT,
            check_order: true,
            read_committed: false,
            follow: false,
            log_start_offset: i64::MIN,
            end_offset: i64::MAX,
        }
    }

    /// Sets the size of the largest batch that is loaded into memory, in bytes as stored. A larger
    /// batch is a [`Limit`](super::FaultKind::Limit) fault.
    pub const fn max_batch_size(self, bytes: usize) -> Self {
        Self { max_batch_size: bytes, ..self }
    }

    /// Sets the largest decompressed size of one batch, for calls that decompress internally, such
    /// as verification. A [`Decompressor`] that you pass to a call uses its own limit.
    pub const fn max_decompressed_size(self, bytes: usize) -> Self {
        Self { max_decompressed_size: bytes, ..self }
    }

    /// Sets whether a batch whose offsets do not fit between its neighbours' is reported as damage.
    ///
    /// This is on by default, because no checksum covers a base offset. Turn it off for batches
    /// that have no offsets assigned yet. Verification and repair always check the order.
    ///
    /// A file is read as a captured Produce request, without this check, if it is not named like a
    /// segment and all its batches start at offset 0 or -1.
    pub const fn check_order(self, check: bool) -> Self {
        Self { check_order: check, ..self }
    }

    /// Sets whether a [`PartitionReader`](super::PartitionReader) skips the batches of aborted
    /// transactions, and stops before the first open transaction.
    ///
    /// A [`Reader`](super::Reader) sees only one file, so it cannot know how a transaction ends.
    /// With this option it [refuses](super::FaultKind::Refused) every transactional batch.
    pub const fn read_committed(self, committed: bool) -> Self {
        Self { read_committed: committed, ..self }
    }

    /// Sets whether to follow a log that a broker may still be writing.
    ///
    /// If so, a half-written last batch is not an error, and `Ok(None)` from `next_batch` means
    /// "nothing yet". Call it again to get what has been added since. It does not wait for new
    /// batches.
    pub const fn follow(self, follow: bool) -> Self {
        Self { follow, ..self }
    }

    /// Hides the records below `offset`, even after a seek to a lower offset. Pass
    /// [`Partition::log_start_offset`](super::Partition::log_start_offset) to hide the records that
    /// a broker has deleted but still has on disk.
    pub const fn log_start_offset(self, offset: i64) -> Self {
        Self { log_start_offset: offset, ..self }
    }

    /// Ends the read before `offset`. Damage that lies entirely beyond it is not reported, unless a
    /// read-committed reader had to look that far for a transaction marker.
    pub const fn end_offset(self, offset: i64) -> Self {
        Self { end_offset: offset, ..self }
    }

    /// Returns a decompressor with the [limit](Self::max_decompressed_size) of these options.
    pub fn decompressor(&self) -> Decompressor {
        Decompressor::with_limit(self.max_decompressed_size)
    }

    /// Returns the default options with these size limits, for reading everything on disk.
    pub(crate) const fn limits_only(&self) -> Self {
        Self::new()
            .max_batch_size(self.max_batch_size)
            .max_decompressed_size(self.max_decompressed_size)
    }
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self::new()
    }
}
