//! Divides a log into offset ranges that other machines can read without listing the bucket.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use kafka_records::index::ProducerSnapshot;
use kafka_records::log::{
    Error, Fault, FaultKind, Partition, PartitionName, PartitionReader, ReadOptions, Store,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::log::Log;
use crate::plan::Plan;
use crate::replica::first_offset;
use crate::store::{Backend, Object};
use crate::{names, parallel};

/// A range of a [`Log`]'s offsets, with everything needed to read it. Serialize it with `serde` to
/// send it to a program that uses the same release of this crate and sees the same paths.
///
/// ```
/// use kafka_records::log::{LocalStore, ReadOptions};
/// use kafka_records_tiered::{Search, Split};
/// use std::sync::Arc;
///
/// let found = Search::new(Arc::new(LocalStore)).find(["../testdata/tiered/aiven/bucket"]);
/// for split in found.logs[0].splits(i64::MIN..i64::MAX, 4096, false)? {
///     let sent = serde_json::to_vec(&split)?;
///     let split: Split = serde_json::from_slice(&sent)?;
///     let mut reader = split.reader(Arc::new(LocalStore), ReadOptions::new())?;
///     assert!(reader.next_batch()?.unwrap().batch().last_offset() >= split.offsets().start);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Split {
    #[serde(serialize_with = "serialize_name", deserialize_with = "deserialize_name")]
    name: Option<PartitionName>,
    offsets: Range<i64>,
    size: u64,
    read_committed: bool,
    plan: Plan,
    /// The replica's path, and its first offset when the split was planned.
    disk: Option<(PathBuf, Option<i64>)>,
    limit: i64,
}

impl Split {
    /// Returns the topic and partition, as [`Log::name`] does.
    pub fn name(&self) -> Option<&PartitionName> {
        self.name.as_ref()
    }

    /// Returns the offsets that the split covers.
    pub fn offsets(&self) -> Range<i64> {
        self.offsets.clone()
    }

    /// Returns the approximate size of the split's batches, in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Opens a reader for the split. The split's offsets and isolation level override those in
    /// `options`.
    pub fn reader(
        &self,
        store: Arc<dyn Store>,
        options: ReadOptions,
    ) -> Result<PartitionReader, Error> {
        let mut disk = None;
        if let Some((path, planned)) = &self.disk {
            let start = first_offset(disk.insert(Partition::open_in(store.clone(), path)?));
            if start > *planned && start > Some(self.offsets.start) && self.plan.is_empty() {
                let message = "the broker has deleted segments since the split was planned";
                return Err(Fault::new(FaultKind::Io, path, message).into());
            }
        }
        let partition = match disk {
            Some(disk) if self.plan.is_empty() => disk,
            disk => {
                self.plan.partition(&Backend::new(store), (self.name(), None), disk.as_ref())?
            }
        };
        let options = options.log_start_offset(self.offsets.start).end_offset(self.offsets.end);
        Ok(partition.as_of_offset(self.limit).reader(options.read_committed(self.read_committed)))
    }
}

fn serialize_name<S: Serializer>(name: &Option<PartitionName>, to: S) -> Result<S::Ok, S::Error> {
    name.as_ref().map(PartitionName::to_string).serialize(to)
}

fn deserialize_name<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PartitionName>, D::Error> {
    Ok(Option::<String>::deserialize(from)?.and_then(|name| PartitionName::parse(&name)))
}

impl Log {
    /// Divides `offsets` into consecutive splits of about `size` bytes. Together they return
    /// exactly what one reader of those offsets returns. [`Split`] has an example.
    ///
    /// With `read_committed`, each split also refers to the later objects that contain its
    /// transaction markers. The producer snapshots identify those objects. Without a usable
    /// snapshot, the rest of the bucket becomes one split.
    pub fn splits(
        &self,
        offsets: Range<i64>,
        size: u64,
        read_committed: bool,
    ) -> Result<Vec<Split>, Error> {
        let offsets = offsets.start..offsets.end.min(self.limit);
        let disk_start = match &self.disk {
            Some(_) if self.plan.is_empty() => i64::MIN,
            // Without a snapshot, only the bucket shows which transactions are open where the disk
            // starts.
            Some(disk) if read_committed && !self.has_snapshot(disk) => i64::MAX,
            disk => disk.as_ref().and_then(first_offset).unwrap_or(i64::MAX),
        };
        let mut splits =
            self.bucket_splits(offsets.start..offsets.end.min(disk_start), size, read_committed)?;
        if let Some(disk) = self.disk.as_ref().filter(|_| disk_start < offsets.end) {
            let ranges = disk.offset_ranges(size);
            let size = size_of(disk) / ranges.len().max(1) as u64;
            let wanted = offsets.start.max(disk_start)..offsets.end;
            let ranges =
                ranges.iter().map(|it| intersection(it, &wanted)).filter(|it| !it.is_empty());
            splits.extend(
                ranges.map(|offsets| {
                    self.split(offsets, size, read_committed, Plan::default(), true)
                }),
            );
        }
        Ok(splits)
    }

    fn has_snapshot(&self, disk: &Partition) -> bool {
        let offsets = first_offset(disk).unwrap_or(0)..=self.limit;
        disk.producer_snapshots().iter().any(|file| offsets.contains(&file.end_offset()))
    }

    fn split(
        &self,
        offsets: Range<i64>,
        size: u64,
        read_committed: bool,
        plan: Plan,
        has_disk: bool,
    ) -> Split {
        let disk = self.disk.as_ref().filter(|_| has_disk);
        let disk = disk.map(|disk| (disk.path().into(), first_offset(disk)));
        let name = self.name().cloned();
        Split { name, offsets, size, read_committed, plan, disk, limit: self.limit }
    }

    fn bucket_splits(
        &self,
        offsets: Range<i64>,
        size: u64,
        read_committed: bool,
    ) -> Result<Vec<Split>, Error> {
        let (objects, gaps) = (&self.plan.objects[..], &self.plan.gaps[..]);
        let starting_below = |end| objects.partition_point(|it| it.offsets.start < end);
        let ends = split_ends(objects, &offsets, size);
        let mut transactions = TransactionReach { log: self, oldest_open: HashMap::new(), next: 0 };
        if read_committed {
            transactions
                .fetch(ends.iter().filter_map(|&end| starting_below(end).checked_sub(1)))?;
        }
        let (mut splits, mut start) = (Vec::new(), offsets.start);
        for end in ends {
            let needed = match read_committed {
                true => transactions.objects_needed(starting_below(end), end)?,
                false => Some(starting_below(end)),
            };
            let own = start..needed.map_or(offsets.end, |_| end);
            let taken = &objects[..needed.unwrap_or(objects.len())];
            let taken = &taken[taken.partition_point(|it| it.offsets.end <= start)..];
            let reach = taken.last().map_or(end, |last| last.offsets.end.max(end));
            let gaps = &gaps[gaps.partition_point(|gap| gap.offsets.end <= start)..];
            let gaps = gaps.iter().take_while(|gap| needed.is_none() || gap.offsets.start < reach);
            let plan = Plan {
                dir: self.plan.dir.clone(),
                objects: taken.into(),
                gaps: gaps.cloned().collect(),
            };
            let size = taken.iter().map(|object| size_within(object, &own)).sum();
            splits.push(self.split(own, size, read_committed, plan, needed.is_none()));
            if needed.is_none() {
                break;
            }
            start = end;
        }
        Ok(splits)
    }
}

/// Finds how far into the bucket the transactions of each split reach.
struct TransactionReach<'a> {
    log: &'a Log,
    /// For each object, the first offset of the oldest transaction that is open at its end, if
    /// known.
    oldest_open: HashMap<usize, Option<i64>>,
    /// The earliest object that can be the last one of a later split.
    next: usize,
}

impl TransactionReach<'_> {
    fn fetch(&mut self, indexes: impl Iterator<Item = usize>) -> Result<(), Error> {
        let mut indexes: Vec<_> = indexes.filter(|it| !self.oldest_open.contains_key(it)).collect();
        indexes.dedup();
        let Log { plan, backend, threads, .. } = self.log;
        let read = |&index: &usize| {
            let is_usable = |it: &&Object| it.has_snapshot && it.end == Some(it.offsets.end);
            let Some(object) = plan.objects.get(index).filter(is_usable) else { return Ok(None) };
            let bytes = plan.side_file(backend, object, names::SNAPSHOT).1?;
            let Ok(snapshot) = ProducerSnapshot::parse(bytes) else { return Ok(None) };
            let open = snapshot.entries().filter_map(|entry| entry.transaction_first_offset());
            Ok::<_, Error>(Some(open.min().unwrap_or(i64::MAX)))
        };
        for (index, oldest) in indexes.iter().zip(parallel::map(*threads, &indexes, read)) {
            self.oldest_open.insert(*index, oldest?);
        }
        Ok(())
    }

    /// Returns how many objects, at least `least`, are needed to end every transaction that begins
    /// below `end`.
    fn objects_needed(&mut self, least: usize, end: i64) -> Result<Option<usize>, Error> {
        self.next = self.next.max(least.saturating_sub(1));
        while let Some(object) = self.log.plan.objects.get(self.next) {
            self.fetch([self.next].into_iter())?;
            let oldest = self.oldest_open.get(&self.next).copied().flatten();
            if oldest.is_some_and(|oldest| oldest >= end) && object.offsets.end >= end {
                return Ok(Some(self.next + 1));
            }
            self.next += 1;
        }
        Ok(None)
    }
}

/// Returns the end offsets of ranges of up to about `size` bytes, assuming that the records in an
/// object are of similar size.
fn split_ends(objects: &[Object], offsets: &Range<i64>, size: u64) -> Vec<i64> {
    let total: u64 = objects.iter().map(|object| size_within(object, offsets)).sum();
    let target_size = total.div_ceil(total.div_ceil(size.max(1)).max(1)).max(1);
    let (mut cuts, mut bytes_before, mut next_cut) = (Vec::new(), 0, target_size);
    for object in objects {
        let (own, size) = (intersection(&object.offsets, offsets), size_within(object, offsets));
        let length = own.end.abs_diff(own.start);
        // Splitting an object costs a seek, which is not worthwhile for a small object.
        let is_whole = size <= target_size / 8 || object.end.is_none();
        let step = if is_whole { size } else { size / length.max(1) };
        while next_cut < bytes_before + size {
            let within = if is_whole { 0 } else { scale(length, next_cut - bytes_before, size) };
            cuts.push(own.start.saturating_add_unsigned(within));
            next_cut += step.next_multiple_of(target_size).max(target_size);
        }
        bytes_before += size;
    }
    let first = objects.first().map_or(offsets.start, |it| it.offsets.start.max(offsets.start));
    cuts.retain(|&cut| cut > first);
    cuts.extend((!offsets.is_empty()).then_some(offsets.end));
    cuts.dedup();
    cuts
}

fn size_within(object: &Object, offsets: &Range<i64>) -> u64 {
    let own = intersection(&object.offsets, offsets);
    match object.end {
        _ if own.is_empty() => 0,
        Some(end) => {
            scale(object.size, own.end.abs_diff(own.start), end.abs_diff(object.offsets.start))
        }
        None => object.size,
    }
}

fn scale(value: u64, part: u64, whole_file: u64) -> u64 {
    (u128::from(value) * u128::from(part) / u128::from(whole_file.max(1))) as u64
}

fn intersection(a: &Range<i64>, b: &Range<i64>) -> Range<i64> {
    a.start.max(b.start)..a.end.min(b.end)
}

fn size_of(disk: &Partition) -> u64 {
    disk.segments().iter().filter_map(|segment| segment.size().ok()).sum()
}
