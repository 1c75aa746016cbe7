//! The writer's calls for a partition that goes on.

use alloc::sync::Arc;
use std::path::Path;

use super::in_place::{InPlace, refusal};
use super::options::WriteOptions;
use super::segments::Segments;
use super::writer::{PartitionWriter, Place, tried_compressor};
use crate::log::error::Error;
use crate::log::fault::Fault;
use crate::log::store::{Store, local};

impl PartitionWriter {
    /// Opens a partition to go on with it where it stands. Nothing is changed before the first
    /// write, and a reader that [follows](crate::log::ReadOptions::follow) it gets whole batches.
    ///
    /// What a crash left unfinished at the end is [left out](Self::unfinished_write). Any other
    /// fault in what has to be read is an [error](Error::is_damage): that is the last segment, and
    /// whatever a starting broker would recover. While another writer has the partition, or a broker
    /// has its log directory, the error's [cause](Error::io_error) is of the kind
    /// [`WouldBlock`](std::io::ErrorKind::WouldBlock). No broker can start until the writer is gone.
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
        let compressor = tried_compressor(options)?;
        let (in_place, segments) = InPlace::open(store, dir.as_ref(), options)?;
        Ok(Self::new(segments, Place::Existing(in_place.into()), compressor))
    }

    /// The bytes that [`open`](Self::open) found a crash to have left after the last whole batch.
    /// The first write cuts the segment at their [position](Fault::position).
    pub fn unfinished_write(&self) -> Option<&Fault> {
        let Place::Existing(in_place) = &self.place else { return None };
        in_place.cut.as_ref()
    }

    /// Makes all that was written durable, and gives the offset below which no crash can lose a
    /// record. [`open`](Self::open) has an example.
    ///
    /// A partition that was [created](Self::create) appears now, and the writer goes on as if it had
    /// been finished and opened. The same holds for [`truncate`](Self::truncate) and
    /// [`delete_segments_before`](Self::delete_segments_before).
    pub fn flush(&mut self) -> Result<i64, Error> {
        self.write_open_batch()?;
        self.change_in_place(InPlace::flush)?;
        Ok(self.next_offset)
    }

    /// Ends the segment, unless it is empty, and starts one at the next offset.
    /// [`delete_segments_before`](Self::delete_segments_before) has an example.
    pub fn roll(&mut self) -> Result<(), Error> {
        self.skip_to(self.next_offset)
    }

    /// Removes every batch that holds `offset` or a later one, as a follower does, and gives the
    /// next offset. Producers, transactions and leader epochs go back with the log, and so do the
    /// checkpoints of its log directory. All that stays is durable afterwards.
    ///
    /// It is [refused](crate::log::FaultKind::Refused) if the log would end below its start.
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
        // A plan that fails has changed nothing, so the writer can go on.
        let plan = self.change_in_place(|in_place, segments| {
            in_place.prepare_truncation(segments)?;
            Ok(in_place.plan_truncation(segments, offset))
        })??;
        self.change_in_place(|in_place, segments| in_place.truncate(segments, plan))?;
        self.next_offset = self.segments.next_offset();
        Ok(self.next_offset)
    }

    /// Deletes the segments that lie wholly below `offset`, as retention does, and gives the base
    /// offset of the first that stays. The last segment always stays.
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

    /// Writes the topic id that was set, if the partition exists and has none. It comes before any
    /// other change, and another topic's id stays set, so that a second attempt is refused too.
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

    /// Runs a change of the partition in its place, to which a new one is moved first.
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
