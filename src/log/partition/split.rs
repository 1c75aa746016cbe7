//! Splits a partition into offset ranges of about equal size.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::ops::Range;

use super::open::Partition;
use crate::log::options::ReadOptions;
use crate::log::segment::even_ranges;

impl Partition {
    /// Splits the partition into offset ranges of about `size` bytes on disk or fewer. Use this for
    /// independent readers, such as those in other processes or on other machines.
    ///
    /// The ranges are contiguous from `i64::MIN` to `i64::MAX`. So each record is in exactly one
    /// range, and a loss is reported by each read that it affects. Stray bytes at a boundary may go
    /// unreported if they cost no record.
    ///
    /// Each boundary is found by a short read of a `.log` file, so a wrong index has no effect.
    /// Batches of magic 0 or 1 are split only between segments. Within one process,
    /// [`Part`](crate::log::Part)s are cheaper.
    ///
    /// ```
    /// use kafka_records::log::{Partition, ReadOptions};
    ///
    /// let partition = Partition::open("testdata/corpus/partitions/orders-0")?;
    /// let mut batches = 0;
    /// for range in partition.offset_ranges(8192) {
    ///     let options = ReadOptions::new().log_start_offset(range.start).end_offset(range.end);
    ///     let mut reader = partition.reader(options);
    ///     while reader.next_batch()?.is_some() {
    ///         batches += 1;
    ///     }
    /// }
    /// assert_eq!(batches, partition.verify(ReadOptions::new(), drop).batches());
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn offset_ranges(&self, size: u64) -> Vec<Range<i64>> {
        let segments = self.segments();
        let sizes: Vec<_> = segments.iter().map(|segment| segment.size().unwrap_or(0)).collect();
        let total = sizes.iter().copied().fold(0, u64::saturating_add);
        let mut shares = even_ranges(0..total, size).skip(1).peekable();
        let (mut cuts, mut start) = (BTreeSet::from([i64::MIN, i64::MAX]), 0_u64);
        for (index, (segment, size)) in segments.iter().zip(sizes).enumerate() {
            let (end, mut reader) = (start.saturating_add(size), None);
            while let Some(share) = shares.next_if(|share| share.start < end) {
                // Ignore errors here. The reader of the range will report them.
                let reader = reader.get_or_insert_with(|| segment.reader(ReadOptions::new()).ok());
                let bytes = share.start - start..share.end - start;
                let batch = reader.as_mut().and_then(|reader| reader.guess_batch(bytes));
                let next = segments.get(index + 1).filter(|_| share.end > end);
                cuts.extend(batch.map(|it| it.stored_offset()).or(next.map(|it| it.base())));
            }
            start = end;
        }
        cuts.iter().zip(cuts.iter().skip(1)).map(|(&start, &end)| start..end).collect()
    }
}
