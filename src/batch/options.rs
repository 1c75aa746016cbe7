use super::Batch;
use super::layout::{Attributes, MAX_BATCH_SIZE};
use crate::codes::{NO_LEADER_EPOCH, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, NO_SEQUENCE};
use crate::crc::Kernel;
use crate::{Codec, EncodeError, EncodeErrorKind, NO_TIMESTAMP};

/// The settings of a batch: size limits, and the header fields that do not follow from its records.
///
/// The defaults are a plain producer's: no compression, no producer id, and create time.
///
/// ```
/// use kafka_records::{BatchOptions, Codec};
///
/// const OPTIONS: BatchOptions = BatchOptions::new().max_size(16 * 1024).codec(Codec::LZ4);
/// let idempotent = OPTIONS.producer(4001, 0, 120);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct BatchOptions {
    pub(super) base_offset: i64,
    /// If false, the offset of the first record replaces `base_offset`.
    pub(super) base_offset_is_fixed: bool,
    pub(super) last_offset_delta: Option<i32>,
    pub(super) own_offsets: OwnOffsets,
    pub(super) partition_leader_epoch: i32,
    /// Without the codec, which is known only once the records are compressed.
    pub(super) flags: Attributes,
    pub(super) codec: Codec,
    pub(super) compression_level: Option<i32>,
    /// The log-append time, or else the largest timestamp to store in an empty batch.
    pub(super) max_timestamp: i64,
    /// Used only if its bit is set in `flags`.
    pub(super) delete_horizon: i64,
    pub(super) producer_id: i64,
    pub(super) producer_epoch: i16,
    pub(super) base_sequence: i32,
    /// Set if the options were copied from a transactional batch with a negative producer id or
    /// epoch. A broker can store such a batch, so it must be possible to rebuild it.
    pub(super) allows_negative_producer: bool,
    pub(super) max_size: usize,
    pub(super) max_compressed_size: usize,
    pub(super) keep_empty: bool,
    pub(super) allow_any_timestamp: bool,
    pub(super) kernel: Option<Kernel>,
}

/// How the builder treats an offset that is set on a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OwnOffsets {
    Optional,
    Required,
    Ignored,
}

impl BatchOptions {
    /// Returns the default options.
    #[inline]
    pub const fn new() -> Self {
        Self {
            base_offset: 0,
            base_offset_is_fixed: false,
            last_offset_delta: None,
            own_offsets: OwnOffsets::Optional,
            partition_leader_epoch: NO_LEADER_EPOCH,
            flags: Attributes(0),
            codec: Codec::NONE,
            compression_level: None,
            max_timestamp: NO_TIMESTAMP,
            delete_horizon: NO_TIMESTAMP,
            producer_id: NO_PRODUCER_ID,
            producer_epoch: NO_PRODUCER_EPOCH,
            base_sequence: NO_SEQUENCE,
            allows_negative_producer: false,
            max_size: MAX_BATCH_SIZE,
            max_compressed_size: usize::MAX,
            keep_empty: false,
            allow_any_timestamp: false,
            kernel: None,
        }
    }

    /// Returns the options that rebuild `batch` with nothing lost, whichever of its records are
    /// kept. They copy its offset range, leader epoch, producer, codec, timestamp type, flags and
    /// delete horizon.
    ///
    /// A compressed legacy message stores no offset range, so the records pushed determine it.
    ///
    /// # Pitfalls
    ///
    /// - These options describe a batch in a log. A producer needs [`resending`](Self::resending).
    /// - A record with no offset of its own gets the next free one, which after a gap is the offset
    ///   of another record. Use [`require_offsets`](Self::require_offsets) to reject such a record.
    #[inline]
    pub fn like(batch: &Batch<'_>) -> Self {
        let (producer_id, producer_epoch) = (batch.producer_id(), batch.producer_epoch());
        let options = Self {
            base_offset: batch.base_offset().unwrap_or(batch.last_offset()),
            base_offset_is_fixed: !batch.is_wrapper(),
            last_offset_delta: (!batch.is_wrapper()).then(|| batch.last_offset_delta()),
            partition_leader_epoch: batch.partition_leader_epoch(),
            flags: batch.layout.flags().without_unassigned().with_codec(Codec::NONE),
            codec: batch.codec(),
            max_timestamp: batch.max_timestamp(),
            producer_id,
            producer_epoch,
            base_sequence: batch.base_sequence(),
            allows_negative_producer: batch.is_transactional()
                && (producer_id < 0 || producer_epoch < 0),
            ..Self::new()
        };
        options.delete_horizon(batch.delete_horizon().unwrap_or(NO_TIMESTAMP))
    }

    /// Returns the options for producing the records of `batch` again. Only the codec is kept, and
    /// the records are numbered from 0, whatever offsets they had. Add your own
    /// [`producer`](Self::producer) if you have one.
    ///
    /// The new batch is not part of the old transaction, so drop aborted records first, for example
    /// with `ReadCommitted`.
    ///
    /// ```
    /// # use kafka_records::*;
    /// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new().log_append_time(9));
    /// # builder.push(NewRecord::new(0).offset(40))?;
    /// # builder.push(NewRecord::new(0).offset(45))?;
    /// # let fetched = Batch::parse(builder.finish()?)?;
    /// let mut decompressor = Decompressor::new();
    /// let options = BatchOptions::resending(&fetched).producer(4001, 0, 120);
    /// let mut builder = BatchBuilder::new([0; 128], options);
    /// builder.push_batch(&fetched, &mut decompressor)?;
    ///
    /// let sent = Batch::parse(builder.finish()?)?;
    /// assert!(sent.validate_produce(&ProduceRules::new(), &mut decompressor).is_ok());
    /// assert_eq!(sent.last_sequence(), 121);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn resending(batch: &Batch<'_>) -> Self {
        Self { own_offsets: OwnOffsets::Ignored, codec: batch.codec(), ..Self::new() }
    }

    /// Sets whether to reject a record that has no [`offset`](crate::NewRecord::offset) of its own,
    /// so that none is renumbered by accident. Options from [`resending`](Self::resending) ignore
    /// this.
    #[inline]
    pub const fn require_offsets(self, require: bool) -> Self {
        match self.own_offsets {
            OwnOffsets::Ignored => self,
            _ if require => Self { own_offsets: OwnOffsets::Required, ..self },
            _ => Self { own_offsets: OwnOffsets::Optional, ..self },
        }
    }

    /// Sets the first offset that the batch spans. The default is the first record's
    /// [`offset`](crate::NewRecord::offset), or 0 if that record has none. A producer must send 0.
    #[inline]
    pub const fn base_offset(self, base_offset: i64) -> Self {
        Self { base_offset, base_offset_is_fixed: true, ..self }
    }

    /// Makes the batch span offsets up to the base plus `delta`, even if its records end sooner.
    /// A record beyond that is refused, and so is a negative `delta`.
    #[inline]
    pub const fn last_offset_delta(self, delta: i32) -> Self {
        Self { last_offset_delta: Some(delta), ..self }
    }

    /// Sets the epoch of the partition's leader.
    #[inline]
    pub const fn partition_leader_epoch(self, partition_leader_epoch: i32) -> Self {
        Self { partition_leader_epoch, ..self }
    }

    /// Sets the id, epoch and first sequence number of an idempotent or transactional producer.
    /// A control batch has the sequence -1.
    #[inline]
    pub const fn producer(self, id: i64, epoch: i16, base_sequence: i32) -> Self {
        let allows_negative_producer =
            self.allows_negative_producer && id == self.producer_id && epoch == self.producer_epoch;
        Self {
            producer_id: id,
            producer_epoch: epoch,
            base_sequence,
            allows_negative_producer,
            ..self
        }
    }

    /// Makes the batch part of its producer's transaction.
    #[inline]
    pub const fn transactional(self, transactional: bool) -> Self {
        self.flag(Attributes::TRANSACTIONAL, transactional)
    }

    /// Makes it a control batch, whose records must have control keys.
    #[inline]
    pub const fn control(self, control: bool) -> Self {
        self.flag(Attributes::CONTROL, control)
    }

    /// Stamps the batch with the time of its append, which readers then see on every record.
    #[inline]
    pub const fn log_append_time(self, timestamp: i64) -> Self {
        Self { max_timestamp: timestamp, ..self }.flag(Attributes::LOG_APPEND_TIME, true)
    }

    /// Sets the time from which the cleaner may remove the batch's tombstones and markers. A
    /// negative time means that there is none.
    #[inline]
    pub const fn delete_horizon(self, timestamp: i64) -> Self {
        Self { delete_horizon: timestamp, ..self }.flag(Attributes::DELETE_HORIZON, timestamp >= 0)
    }

    /// Sets the codec. A codec that is not compiled in causes an error only when the batch is
    /// finished. Call [`checked`](Self::checked) to get the error at once.
    #[inline]
    pub const fn codec(self, codec: Codec) -> Self {
        Self { codec, ..self }
    }

    /// Sets the codec's level. The ranges and defaults are Kafka's.
    ///
    /// | Codec | Levels | Default | |
    /// |---|---|---|---|
    /// | gzip | 1 to 9, and -1 for the default | 6 | `libdeflate`'s default is 5, whose output is about as large |
    /// | lz4 | 1 to 17 | 9 | Every level uses the fast compressor, as Kafka's default does |
    /// | zstd | -131072 to 22 | 3 | `zstd-pure` uses one fast level, whichever is set |
    ///
    /// The other codecs have no levels, and ignore this setting.
    #[inline]
    pub const fn compression_level(self, level: i32) -> Self {
        Self { compression_level: Some(level), ..self }
    }

    /// Limits the batch to `bytes`, including its 61-byte header, both before and after
    /// compression. By default the only limits are the sink's size and the format's 2 GiB.
    #[inline]
    pub const fn max_size(self, bytes: usize) -> Self {
        Self { max_size: if bytes < MAX_BATCH_SIZE { bytes } else { MAX_BATCH_SIZE }, ..self }
    }

    /// Limits the batch to `bytes` as it is sent or stored, like a topic's `max.message.bytes`.
    /// Needs the `alloc` feature.
    ///
    /// [`BatchBuilder::fill`](crate::BatchBuilder::fill) comes close to the limit, and
    /// [`Batch::rewrite`] and [`Batch::rewrite_data`] write as many batches as needed. They fail if
    /// one record alone is too large. `push` cannot know how well a record will compress, so it
    /// applies the limit to the uncompressed size.
    #[cfg(feature = "alloc")]
    #[inline]
    pub const fn max_compressed_size(self, bytes: usize) -> Self {
        Self { max_compressed_size: bytes, ..self }
    }

    /// Writes a header even with no records, as the cleaner does to keep a producer's state.
    /// By default a batch with no records has no bytes.
    #[inline]
    pub const fn keep_empty(self, keep_empty: bool) -> Self {
        Self { keep_empty, ..self }
    }

    /// Computes the CRC-32C with `kernel` instead of the fastest kernel. This is for benchmarks.
    #[inline]
    pub const fn kernel(self, kernel: Kernel) -> Self {
        Self { kernel: Some(kernel), ..self }
    }

    /// Returns the options, or an error if the codec is not compiled in, the level is invalid, or
    /// the last offset delta is negative. Otherwise these errors appear only when the options are
    /// used.
    ///
    /// ```
    /// use kafka_records::{BatchOptions, Codec};
    ///
    /// let options = BatchOptions::new().codec(Codec::ZSTD).checked();
    /// assert_eq!(options.is_ok(), Codec::ZSTD.is_enabled());
    /// ```
    pub fn checked(self) -> Result<Self, EncodeError> {
        self.codec.check_level(self.compression_level)?;
        self.check_range()?;
        Ok(self)
    }

    /// Accepts timestamps below -1, which non-Java clients send and a broker stores. A timestamp
    /// whose delta overflows is then rejected, because not every reader wraps as Java does.
    #[cfg(feature = "std")]
    pub(crate) const fn allow_any_timestamp(self, allow_any_timestamp: bool) -> Self {
        Self { allow_any_timestamp, ..self }
    }

    #[inline]
    const fn flag(self, bit: u16, set: bool) -> Self {
        Self { flags: self.flags.with(bit, set), ..self }
    }

    /// Checks the producer fields of a batch that has records, as Kafka's builder does. A
    /// transaction's id and epoch must also not be negative: a broker rejects a negative epoch, and
    /// serves a batch with a negative id as committed even after an abort.
    #[inline]
    pub(super) fn check_producer(&self) -> Result<(), EncodeErrorKind> {
        let has_sequence = self.base_sequence >= 0 || self.flags.has(Attributes::CONTROL);
        let is_transactional = self.flags.has(Attributes::TRANSACTIONAL);
        let is_valid = match (self.producer_id, self.producer_epoch) {
            (NO_PRODUCER_ID, _) => !is_transactional,
            (_, NO_PRODUCER_EPOCH) => false,
            (..0, _) | (_, ..0) if is_transactional && !self.allows_negative_producer => false,
            _ => has_sequence,
        };
        if is_valid { Ok(()) } else { Err(EncodeErrorKind::BadProducer) }
    }

    /// Rejects a negative last offset delta, which would make a log's offsets go backwards.
    #[inline]
    pub(super) fn check_range(&self) -> Result<(), EncodeErrorKind> {
        match self.last_offset_delta {
            Some(delta @ ..0) => Err(EncodeErrorKind::BadOffset {
                offset: self.base_offset.wrapping_add(delta.into()),
            }),
            _ => Ok(()),
        }
    }

    /// Returns the size that a batch may have both before compression and after.
    #[inline]
    pub(super) const fn size_limit(&self) -> usize {
        let compressed = self.max_compressed_size;
        if cfg!(feature = "alloc") && compressed < self.max_size {
            compressed
        } else {
            self.max_size
        }
    }
}

impl Default for BatchOptions {
    fn default() -> Self {
        Self::new()
    }
}
