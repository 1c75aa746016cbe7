use crate::{BatchOptions, Codec};

/// Options for a [`PartitionWriter`](super::PartitionWriter), which has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct WriteOptions {
    pub(super) segment_size: u64,
    pub(super) index_interval: u64,
    pub(super) batch_size: usize,
    pub(super) batch: BatchOptions,
    pub(super) allows_open_transactions: bool,
}

impl WriteOptions {
    /// Returns the defaults: segments of 1 GiB and an index entry every 4 KiB, as in Kafka, and
    /// uncompressed batches of 16 KiB in leader epoch 0.
    pub const fn new() -> Self {
        let batch = BatchOptions::new().partition_leader_epoch(0);
        Self {
            segment_size: 1 << 30,
            index_interval: 4096,
            batch_size: 16 << 10,
            batch,
            allows_open_transactions: false,
        }
    }

    /// Sets the segment size, like Kafka's `segment.bytes`. It is capped at 2^31 - 1 bytes. A batch
    /// that is larger than this size gets its own segment.
    ///
    /// The writer also starts a new segment when an offset would not fit in an index entry.
    pub const fn segment_size(self, bytes: u64) -> Self {
        const LARGEST: u64 = i32::MAX as u64;
        Self { segment_size: if bytes < LARGEST { bytes } else { LARGEST }, ..self }
    }

    /// Sets the number of bytes between index entries, like Kafka's `index.interval.bytes`.
    pub const fn index_interval(self, bytes: u64) -> Self {
        Self { index_interval: bytes, ..self }
    }

    /// Sets the size, before compression, up to which [`push`](super::PartitionWriter::push) fills
    /// a batch. A larger record gets its own batch.
    pub const fn batch_size(self, bytes: usize) -> Self {
        Self { batch_size: bytes, ..self }
    }

    /// Sets the codec of the batches that [`push`](super::PartitionWriter::push) builds.
    pub const fn codec(self, codec: Codec) -> Self {
        Self { batch: self.batch.codec(codec), ..self }
    }

    /// Sets the codec's compression level, as [`BatchOptions::compression_level`] does.
    pub const fn compression_level(self, level: i32) -> Self {
        Self { batch: self.batch.compression_level(level), ..self }
    }

    /// Lets [`push`](super::PartitionWriter::push) accept timestamps below -1. Kafka's Java client
    /// rejects them, but other clients send them and a broker stores them.
    pub const fn allow_any_timestamp(self, is_allowed: bool) -> Self {
        Self { batch: self.batch.allow_any_timestamp(is_allowed), ..self }
    }

    /// Lets [`finish`](super::PartitionWriter::finish) accept a partition that has transactional
    /// batches and no marker at all. An exact copy of a log needs this, as its only transaction may
    /// still be open.
    pub const fn allow_open_transactions(self, is_allowed: bool) -> Self {
        Self { allows_open_transactions: is_allowed, ..self }
    }
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self::new()
    }
}
