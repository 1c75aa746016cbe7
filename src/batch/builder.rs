use core::{fmt, iter};

use super::layout::{Attributes, HEADER_SIZE};
use super::sink::Source;
use super::tally::Tally;
use super::{BatchOptions, Sink};
use crate::record::write::{Contents, Deltas, Output};
use crate::record::{HeaderList, short};
use crate::{Codec, ControlType, EncodeError, EncodeErrorKind, Header, Marker, NewRecord};

/// Writes one magic 2 batch straight into a [`Sink`].
///
/// Without compression, it writes the same bytes as Kafka's `MemoryRecordsBuilder`. A call that
/// fails changes nothing, so there is no need to estimate sizes: push until the batch is full.
///
/// ```
/// use kafka_records::{BatchBuilder, BatchOptions, EncodeErrorKind, NewRecord};
///
/// let mut sent = Vec::new();
/// let mut builder = BatchBuilder::new([0; 100], BatchOptions::new());
/// for timestamp in 0..5 {
///     let record = NewRecord::new(timestamp).key(b"k").value(b"value");
///     match builder.push(record) {
///         Err(error) if error.kind() == EncodeErrorKind::Full => {
///             sent.push(builder.finish()?.len());
///             builder.reset(BatchOptions::new());
///             builder.push(record)?;
///         }
///         other => other?,
///     }
/// }
/// sent.push(builder.finish()?.len());
/// assert_eq!(sent, [100, 87]);
/// # Ok::<(), kafka_records::EncodeError>(())
/// ```
///
/// If the builder is dropped before the batch is finished, the partial batch stays in a borrowed
/// `Vec` or `BytesMut`. To remove it, call [`reset`](Self::reset) or
/// [`into_inner`](Self::into_inner).
#[derive(Clone)]
pub struct BatchBuilder<S> {
    pub(super) sink: S,
    pub(super) options: BatchOptions,
    pub(super) tally: Tally,
    /// How many bytes the builder has put in the sink. A batch adds none until it has a record.
    pub(super) written: usize,
    /// How many of the `written` bytes belong to earlier batches.
    pub(super) start: usize,
    /// Once the batch is finished, the codec that its records are stored in.
    pub(super) finished: Option<Codec>,
    /// The fast path is used while `written` stays within this limit.
    pub(super) short_limit: usize,
}

/// The state of an unfinished batch, for rolling back.
#[derive(Clone, Copy)]
pub(super) struct Savepoint {
    tally: Tally,
    written: usize,
}

impl<S: Sink> BatchBuilder<S> {
    /// Starts a batch. Nothing is written until there is a record.
    #[inline]
    pub const fn new(sink: S, options: BatchOptions) -> Self {
        let short_limit = options.short_limit();
        Self {
            sink,
            options,
            tally: Tally::EMPTY,
            written: 0,
            start: 0,
            finished: None,
            short_limit,
        }
    }

    /// Adds a record.
    ///
    /// The error [`Full`](EncodeErrorKind::Full) means that the record will fit in the next batch.
    /// [`RecordTooLarge`](EncodeErrorKind::RecordTooLarge) means that it fits in no batch, unless
    /// `fill` can compress it below a `max_compressed_size`.
    #[inline(always)]
    pub fn push(&mut self, record: NewRecord<'_>) -> Result<(), EncodeError> {
        if !short::ENABLED {
            return self.push_any(&record);
        }
        let pushed = match record.headers {
            // A separate arm, because code compiled for no headers has more free registers.
            HeaderList::Given([]) => self.push_short(&record, iter::empty()),
            HeaderList::Given(headers) => self.push_short(&record, headers.iter().copied()),
            HeaderList::Stored(_) => None,
        };
        if pushed.is_some() {
            return Ok(());
        }
        // The call sees only a copy, so that the path above can keep the record in registers.
        let NewRecord { offset, has_offset, timestamp, key, value, headers, is_control } = record;
        self.push_any(&NewRecord { offset, has_offset, timestamp, key, value, headers, is_control })
    }

    /// Pushes a short record by the fast path. Returns `None` if the record needs the general path.
    #[inline(always)]
    fn push_short<'h>(
        &mut self,
        record: &NewRecord<'h>,
        headers: impl short::HeaderWalk<'h>,
    ) -> Option<()> {
        let start = match self.tally.count {
            0 => {
                self.tally.start(record, &self.options);
                self.written + HEADER_SIZE
            }
            _ => self.written,
        };
        let deltas = self.tally.short_deltas(record, &self.options)?;
        let plan = short::Plan::new(record, headers, deltas)?;
        let end = start.checked_add(plan.size()).filter(|&end| end <= self.short_limit)?;
        self.sink.add_short(self.written, start, plan)?;
        self.written = end;
        self.tally.add_short(record.timestamp, deltas);
        Some(())
    }

    #[inline(never)]
    fn push_any(&mut self, &record: &NewRecord<'_>) -> Result<(), EncodeError> {
        match record.headers {
            either if crate::SMALL_TARGET => self.push_with_headers(record, either),
            HeaderList::Given(headers) => self.push_with_headers(record, headers.iter().copied()),
            HeaderList::Stored(headers)
                if short::ENABLED && self.push_short(&record, headers).is_some() =>
            {
                Ok(())
            }
            HeaderList::Stored(headers) => self.push_with_headers(record, headers),
        }
    }

    /// Adds a record with `headers` in place of its own. The headers need not be collected: they
    /// are iterated twice, once to measure them and once to write them.
    ///
    /// ```
    /// # use kafka_records::{BatchBuilder, BatchOptions, Header, NewRecord};
    /// # let mut builder = BatchBuilder::new([0; 128], BatchOptions::new());
    /// let received = [Header::new(b"secret", b"1"), Header::new(b"trace", b"2")];
    /// let passed_on = received.into_iter().filter(|header| header.key() != b"secret");
    /// builder.push_with_headers(NewRecord::new(0), passed_on.chain([Header::new(b"via", b"p")]))?;
    /// # Ok::<(), kafka_records::EncodeError>(())
    /// ```
    #[inline(always)]
    pub fn push_with_headers<'h>(
        &mut self,
        record: NewRecord<'_>,
        headers: impl Iterator<Item = Header<'h>> + Clone,
    ) -> Result<(), EncodeError> {
        let (tally, deltas) = self.check_record(&record)?;
        let contents = Contents::with_headers(&record, headers.clone());
        let added = self.growth_for(&record, contents, deltas)?;

        let entry = Entry { starts_batch: self.tally.count == 0, contents, deltas, headers };
        self.sink.make_room(added).ok_or(EncodeErrorKind::OutOfMemory)?;
        self.sink.add(self.written, added, entry).ok_or(EncodeErrorKind::UnstableHeaders)?;
        (self.tally, self.written) = (tally, self.written + added);
        Ok(())
    }

    /// Adds a transaction marker to a batch that is both [`control`](BatchOptions::control) and
    /// [`transactional`](BatchOptions::transactional). [`Marker`] has an example.
    pub fn push_marker(&mut self, timestamp: i64, marker: Marker) -> Result<(), EncodeError> {
        let flags = self.options.flags;
        if !(flags.has(Attributes::CONTROL) && flags.has(Attributes::TRANSACTIONAL)) {
            return Err(EncodeErrorKind::ControlMismatch.into());
        }
        self.push(NewRecord::new(timestamp).key(&marker.key()).value(&marker.value()))
    }

    /// Sets the producer, which a client's accumulator knows only when it sends the batch.
    ///
    /// A finished batch is updated at once. If the values are invalid, it is left unchanged and the
    /// next [`finish`](Self::finish) reports the error.
    pub fn set_producer(&mut self, id: i64, epoch: i16, base_sequence: i32) {
        self.options = self.options.producer(id, epoch, base_sequence);
        if let (Some(codec), Ok(())) = (self.finished, self.options.check_producer()) {
            self.seal(codec);
        }
    }

    /// Changes the codec of an unfinished batch, and resets the level to the codec's default. Use
    /// this to keep the records after a finish has failed because of the codec or its level.
    pub fn set_codec(&mut self, codec: Codec) -> Result<(), EncodeError> {
        if self.finished.is_some() {
            return Err(EncodeErrorKind::Finished.into());
        }
        (self.options.codec, self.options.compression_level) = (codec, None);
        Ok(())
    }

    /// Returns the batch's options, including changes by `set_producer` and `set_codec`.
    #[inline]
    pub const fn options(&self) -> BatchOptions {
        self.options
    }

    /// Returns whether the batch is finished: its header is written, and it accepts no more
    /// records.
    #[inline]
    pub const fn is_finished(&self) -> bool {
        self.finished.is_some()
    }

    /// Returns the offset of the last record, if there is one.
    #[inline]
    pub fn last_offset(&self) -> Option<i64> {
        let delta = self.tally.next_offset_delta.checked_sub(1)?;
        Some(self.tally.base_offset.wrapping_add(delta.into()))
    }

    /// Returns the largest timestamp of the records, or [`NO_TIMESTAMP`](crate::NO_TIMESTAMP).
    #[inline]
    pub const fn max_timestamp(&self) -> i64 {
        self.tally.max_timestamp
    }

    /// Returns how many records the batch has.
    #[inline]
    pub const fn record_count(&self) -> usize {
        self.tally.count as usize
    }

    /// Returns the size of the batch so far, header included; 0 with no records. Until the batch is
    /// finished, this is its size before compression.
    #[inline]
    pub const fn size(&self) -> usize {
        self.written.wrapping_sub(self.start)
    }

    /// Returns the finished batches, concatenated: those that [`start_next`](Self::start_next)
    /// kept, and the current batch if it is finished.
    #[inline]
    pub fn finished_batches(&mut self) -> &[u8] {
        let size = if self.finished.is_some() { self.written } else { self.start };
        self.sink.batch_mut(self.written).get(..size).unwrap_or_default()
    }

    /// Returns what [`size`](Self::size) would be with `record` pushed, whether or not it fits.
    pub fn size_with(&self, record: NewRecord<'_>) -> Result<usize, EncodeError> {
        let (_, deltas) = self.tally.add(&record, &self.options)?;
        Ok(self.size().max(HEADER_SIZE).saturating_add(Contents::of(&record).record_size(deltas)))
    }

    /// Discards the batch, and starts another in its place. **A finished batch is erased too**, even
    /// from a borrowed `Vec`; [`start_next`](Self::start_next) keeps it.
    #[inline]
    pub fn reset(&mut self, options: BatchOptions) {
        self.sink.remove_last(self.size());
        (self.tally, self.written, self.finished) = (Tally::EMPTY, self.start, None);
        self.set_options(options);
    }

    /// Finishes the batch if necessary, keeps it in the sink, and starts another after it.
    ///
    /// In a slice, the next batch has only the remaining space. When that is too small for a
    /// record, a push fails with [`SinkFull`](EncodeErrorKind::SinkFull).
    ///
    /// ```
    /// # use kafka_records::{BatchBuilder, BatchOptions, Batches, NewRecord};
    /// let mut builder = BatchBuilder::new([0; 256], BatchOptions::new());
    /// for offset in 0..3 {
    ///     builder.push(NewRecord::new(0).offset(offset))?;
    ///     builder.start_next(BatchOptions::new())?;
    /// }
    /// assert_eq!(Batches::new(builder.finished_batches()).flatten().count(), 3);
    /// builder.clear(BatchOptions::new());
    /// # Ok::<(), kafka_records::EncodeError>(())
    /// ```
    pub fn start_next(&mut self, options: BatchOptions) -> Result<(), EncodeError> {
        if self.finished.is_none() {
            self.finish()?;
        } else if self.tally.count > 0 {
            self.options.check_producer()?;
        }
        self.start = self.written;
        self.reset(options);
        Ok(())
    }

    /// Like [`reset`](Self::reset), but also discards the batches that
    /// [`start_next`](Self::start_next) kept.
    #[inline]
    pub fn clear(&mut self, options: BatchOptions) {
        self.start = 0;
        self.reset(options);
    }

    /// Returns the sink. An unfinished batch is discarded.
    #[inline]
    pub fn into_inner(mut self) -> S {
        if self.finished.is_none() {
            self.sink.remove_last(self.size());
        }
        self.sink
    }

    #[inline]
    pub(super) fn set_options(&mut self, options: BatchOptions) {
        self.options = options;
        self.short_limit = self.start.saturating_add(options.short_limit());
    }

    #[inline]
    pub(super) fn limit(&self) -> usize {
        self.options.size_limit().min(self.sink.room().wrapping_sub(self.start))
    }

    pub(super) fn savepoint(&self) -> Savepoint {
        Savepoint { tally: self.tally, written: self.written }
    }

    pub(super) fn roll_back(&mut self, Savepoint { tally, written }: Savepoint) {
        self.sink.remove_last(self.written.saturating_sub(written));
        (self.tally, self.written) = (tally, written);
    }

    /// Checks everything about `record` except its size. Returns the updated tally and the record's
    /// deltas.
    #[inline(always)]
    pub(super) fn check_record(
        &self,
        record: &NewRecord<'_>,
    ) -> Result<(Tally, Deltas), EncodeErrorKind> {
        if self.finished.is_some() {
            return Err(EncodeErrorKind::Finished);
        }
        let is_misplaced = if self.options.flags.has(Attributes::CONTROL) {
            ControlType::from_key(record.key).is_none()
        } else {
            record.is_control
        };
        if is_misplaced {
            return Err(EncodeErrorKind::ControlMismatch);
        }
        self.tally.add(record, &self.options)
    }

    /// Returns how many bytes a record adds, including the batch header if it is the first record.
    /// Fails if they do not fit.
    #[inline(always)]
    pub(super) fn growth_for(
        &self,
        record: &NewRecord<'_>,
        contents: Contents<'_>,
        deltas: Deltas,
    ) -> Result<usize, EncodeErrorKind> {
        match self.size().max(HEADER_SIZE).saturating_add(contents.record_size(deltas)) {
            size if size > self.limit() => Err(self.no_room_error(record, contents, deltas)),
            size => Ok(size - self.size()),
        }
    }

    /// Chooses the error for a record that does not fit, by whether it would fit after a reset with
    /// the same options.
    #[inline(always)]
    fn no_room_error(
        &self,
        record: &NewRecord<'_>,
        contents: Contents<'_>,
        here: Deltas,
    ) -> EncodeErrorKind {
        let keeps_offset_delta =
            self.options.own_offset(record).is_some() && self.options.base_offset_is_fixed;
        let alone = Deltas {
            timestamp: record.timestamp.wrapping_sub(self.options.base_timestamp(record.timestamp)),
            offset: if keeps_offset_delta { here.offset } else { 0 },
        };
        let needed = contents.record_size(alone).saturating_add(HEADER_SIZE);
        match self.options.size_limit().min(self.sink.room()) {
            limit if needed > limit => EncodeErrorKind::RecordTooLarge { needed, limit },
            _ if self.tally.count == 0 => EncodeErrorKind::SinkFull,
            _ => EncodeErrorKind::Full,
        }
    }
}

/// A record to write to the sink. The first record of a batch also leaves room for the header.
struct Entry<'a, H> {
    starts_batch: bool,
    contents: Contents<'a>,
    deltas: Deltas,
    headers: H,
}

impl<'h, H: Iterator<Item = Header<'h>>> Source for Entry<'_, H> {
    #[inline(always)]
    fn write_to(self, output: &mut impl Output) -> Option<()> {
        if self.starts_batch {
            output.skip::<HEADER_SIZE>()?;
        }
        self.contents.write(output, self.deltas, self.headers)
    }
}

impl<S> fmt::Debug for BatchBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchBuilder")
            .field("options", &self.options)
            .field("record_count", &self.tally.count)
            .field("size", &self.written.wrapping_sub(self.start))
            .finish_non_exhaustive()
    }
}
