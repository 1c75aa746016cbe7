//! The writer's methods that change an existing partition in place.

use alloc::sync::Arc;
use std::path::Path;

use super::in_place::{InPlace, refusal};
use super::options::WriteOptions;
use super::segments::Segments;
use super::writer::{PartitionWriter, Place, checked_compressor};
use crate::log::error::Error;
use crate::log::fault::Fault;
use crate::log::store::{Store, local};

impl PartitionWriter {
    /// Opens an existing partition to change it in place. Nothing changes before the first write. A
    /// reader that [follows](crate::log::ReadOptions::follow) the partition sees only whole
    /// batches.
    ///
    /// This reads the last segment, any segments that a starting broker would recover, and any that
    /// no producer snapshot covers. If a crash left an [unfinished write](Self::unfinished_write)
    /// at the end, the first write truncates it. Any other [damage](Error::is_damage) in those
    /// segments is an error.
    ///
    /// The writer locks the partition, and keeps a broker from starting on its log directory. If
    /// another writer or a running broker has the lock, the error's [cause](Error::io_error) is of
    /// kind [`WouldBlock`](std::io::ErrorKind::WouldBlock).
    ///
    /// ```
    /// use kafka_records::NewRecord;
    /// use kafka_records::log::{PartitionWriter, WriteOptions};
    ///
    /// # let scratch = tempfile::tempdir()?;
    /// # let dir = scratch.path().join("greetings-0");
    /// PartitionWriter::create(&dir, WriteOptions::new())?.finish()?;
    ///
    /// let mut writer = PartitionWriter::open(&dir, WriteOptions::new())?;
    /// writer.push(NewRecord::new(1_700_000_000_000).value(b"hello"))?;
    /// assert_eq!(writer.flush()?, 1);
    /// drop(writer); // or a crash
    ///
    /// assert_eq!(PartitionWriter::open(&dir, WriteOptions::new())?.next_offset(), 1);
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn open(dir: impl AsRef<Path>, options: WriteOptions) -> Result<Self, Error> {
        Self::open_in(local(), dir, options)
    }

    /// Like [`open`](Self::open), in any store.
    pub fn open_in(
        store: Arc<dyn Store>,
        dir: impl AsRef<Path>,
        options: WriteOptions,
    ) -> Result<Self, Error> {
        let compressor = checked_compressor(options)?;
        let (in_place, segments) = InPlace::open(store, dir.as_ref(), options)?;
        Ok(Self::new(segments, Place::Existing(in_place.into()), compressor))
    }

    /// Returns a fault for the bytes that a crash left after the last whole batch, if
    /// [`open`](Self::open) found any. The first write truncates the segment at the fault's
    /// [position](Fault::position).
    pub fn unfinished_write(&self) -> Option<&Fault> {
        let Place::Existing(in_place) = &self.place else { return None };
        in_place.cut.as_ref()
    }

    /// Makes everything written so far durable, and returns the offset below which no crash can
    /// lose a record. It takes two syncs, and two more in a new leader epoch. [`open`](Self::open)
    /// has an example.
    ///
    /// On a writer from [`create`](Self::create), this first moves the partition into place.
    /// [`truncate`](Self::truncate) and [`delete_segments_before`](Self::delete_segments_before) do
    /// the same.
    pub fn flush(&mut self) -> Result<i64, Error> {
        self.write_open_batch()?;
        self.change_in_place(InPlace::flush)?;
        Ok(self.next_offset)
    }

    /// Starts a new segment at the next offset, unless the current segment is empty.
    /// [`delete_segments_before`](Self::delete_segments_before) has an example.
    pub fn roll(&mut self) -> Result<(), Error> {
        self.skip_to(self.next_offset)
    }

    /// Removes every batch that contains `offset` or a later offset, as a follower does, and
    /// returns the new next offset.
    ///
    /// Producer state, transactions, leader epochs and the log directory's checkpoints are rolled
    /// back too. The remaining log is durable afterwards.
    ///
    /// The call is [refused](crate::log::FaultKind::Refused) if the log would end below its start
    /// offset.
    ///
    /// ```
    /// # use kafka_records::NewRecord;
    /// # use kafka_records::log::{PartitionWriter, WriteOptions};
    /// # let scratch = tempfile::tempdir()?;
    /// # let dir = scratch.path().join("greetings-0");
    /// let mut writer = PartitionWriter::create(&dir, WriteOptions::new())?;
    /// for _ in 0..3 {
    ///     writer.push(NewRecord::new(0))?;
    ///     writer.push(NewRecord::new(0))?;
    ///     writer.flush()?;
    /// }
    /// assert_eq!(writer.truncate(3)?, 2); // offset 3 is in one batch with 2
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn truncate(&mut self, offset: i64) -> Result<i64, Error> {
        if offset >= self.next_offset {
            return self.flush();
        }
        self.write_open_batch()?;
        // A failed plan has changed nothing, so it must not mark the writer as failed.
        let plan = self.change_in_place(|in_place, segments| {
            in_place.prepare_truncation(segments)?;
            Ok(in_place.plan_truncation(segments, offset))
        })??;
        self.change_in_place(|in_place, segments| in_place.truncate(segments, plan))?;
        self.next_offset = self.segments.next_offset();
        Ok(self.next_offset)
    }

    /// Deletes the segments that are entirely below `offset`, as retention does, and returns the
    /// base offset of the first remaining segment.
    ///
    /// The last segment is never deleted. A tiered partition keeps the leader epochs of the deleted
    /// segments.
    ///
    /// ```
    /// # use kafka_records::NewRecord;
    /// # use kafka_records::log::{PartitionWriter, WriteOptions};
    /// # let scratch = tempfile::tempdir()?;
    /// # let dir = scratch.path().join("greetings-0");
    /// let mut writer = PartitionWriter::create(&dir, WriteOptions::new())?;
    /// for _ in 0..3 {
    ///     writer.push(NewRecord::new(0))?;
    ///     writer.push(NewRecord::new(0))?;
    ///     writer.roll()?;
    /// }
    /// assert_eq!(writer.delete_segments_before(3)?, 2);
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn delete_segments_before(&mut self, offset: i64) -> Result<i64, Error> {
        self.store_metadata()?;
        self.change_in_place(|in_place, segments| in_place.delete_before(segments, offset))
    }

    /// Writes the pending topic id, if the partition exists and has none. This runs before any
    /// other change. A mismatched id stays pending, so that a second attempt is refused too.
    pub(super) fn store_metadata(&mut self) -> Result<(), Error> {
        let Place::Existing(in_place) = &self.place else { return Ok(()) };
        let Some(metadata) = self.metadata.clone() else { return Ok(()) };
        let partition = in_place.partition()?;
        match partition.metadata()? {
            None => self.change_in_place(|in_place, _| in_place.store_metadata(&metadata))?,
            Some(stored) if stored.topic_id() == metadata.topic_id() => {}
            Some(stored) => {
                let (stored, given) = (stored.topic_id(), metadata.topic_id());
                let reason = format_args!("the partition's topic id is {stored}, not {given}");
                return Err(refusal(partition.path(), reason));
            }
        }
        self.metadata = None;
        Ok(())
    }

    /// Runs a change in place. A new partition is moved out of its staging directory first.
    pub(super) fn change_in_place<T>(
        &mut self,
        change: impl FnOnce(&mut InPlace, &mut Segments) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if let Place::Staged(staging) = &self.place {
            let (store, dir) = (self.segments.store.clone(), staging.target().to_path_buf());
            self.publish()?;
            let opened = self.change(|_, segments| InPlace::open(store, &dir, segments.options));
            let (in_place, segments) = opened?;
            (self.segments, self.place) = (segments, Place::Existing(in_place.into()));
        }
        self.change(|place, segments| match place {
            Place::Existing(in_place) => change(in_place, segments),
            _ => Err(Self::failed(segments)),
        })
    }
}
