//! Uses a segment's `.txnindex` as evidence of how transactions ended.

use alloc::vec::Vec;
use core::ops::RangeInclusive;
use std::path::PathBuf;

use crate::ControlType;
use crate::index::TransactionEntry;
use crate::log::fault::FaultKind;
use crate::log::files::name;
use crate::log::options::ReadOptions;
use crate::log::segment::Segment;
use crate::log::state::LogState;
use crate::log::store::FileInfo;

/// A cache of the most recently used `.txnindex`. The file is read again only after it changes.
#[derive(Debug, Default)]
pub(super) struct AbortIndex {
    file: Option<(PathBuf, FileInfo)>,
    base_offset: Option<i64>,
    /// Sorted by the offset of the abort marker.
    entries: Vec<TransactionEntry>,
    /// `None` until the index has been compared with the log.
    is_sound: Option<bool>,
}

impl AbortIndex {
    /// Loads a segment's index without checking for changes, since a compacted segment may need it
    /// at every batch.
    pub(super) fn load_once(&mut self, segment: &Segment) {
        if self.base_offset != Some(segment.base()) {
            self.load(segment);
        }
    }

    pub(super) fn load(&mut self, segment: &Segment) {
        let path = segment.index_path(name::TRANSACTION_INDEX);
        let file = path.and_then(|path| segment.store().info(&path).ok().map(|info| (path, info)));
        if file.is_some() && file == self.file {
            return;
        }
        *self = Self {
            file,
            base_offset: Some(segment.base()),
            entries: Vec::new(),
            is_sound: Some(false),
        };
        let index = segment.index_if_readable::<TransactionEntry>(name::TRANSACTION_INDEX);
        let Some(mut index) = index else { return };
        let is_possible = |entry: &TransactionEntry| {
            entry.version() == 0
                && entry.producer_id() >= 0
                && (0..=entry.last_offset()).contains(&entry.first_offset())
        };
        self.entries = index.entries_from(0).filter(is_possible).collect();
        // A segment without aborts has no index, so a missing or empty index proves nothing.
        let is_whole = self.entries.len() as u64 == index.len().max(1) && index.stray_bytes() == 0;
        if is_whole && self.entries.is_sorted_by(|a, b| a.last_offset() < b.last_offset()) {
            self.is_sound = None;
        }
        self.entries.sort_by_key(TransactionEntry::last_offset);
    }

    /// Returns the entries whose abort markers are at these offsets.
    pub(super) fn within(&self, offsets: RangeInclusive<i64>) -> &[TransactionEntry] {
        let start = self.entries.partition_point(|entry| entry.last_offset() < *offsets.start());
        let rest = &self.entries[start..];
        &rest[..rest.partition_point(|entry| entry.last_offset() <= *offsets.end())]
    }

    /// Returns whether the index lists every readable abort in its segment, and any other entry
    /// points into damage.
    pub(super) fn is_sound(&mut self, segment: &Segment, limits: ReadOptions) -> bool {
        *self.is_sound.get_or_insert_with(|| agrees_with_log(&self.entries, segment, limits))
    }
}

fn agrees_with_log(entries: &[TransactionEntry], segment: &Segment, limits: ReadOptions) -> bool {
    let mut listed = entries.iter().peekable();
    let Ok(mut reader) = segment.reader(limits) else {
        return listed.all(|entry| entry.last_offset() >= segment.base());
    };
    let mut state = LogState::new();
    loop {
        match reader.next_batch() {
            Ok(Some(entry)) => {
                let (batch, mut has_data) = (entry.batch(), false);
                let marker = state.apply(&batch, None, &mut |_| has_data = true);
                let own = listed.next_if(|entry| entry.last_offset() <= batch.last_offset());
                let Ok(marker) = marker else { continue };
                let is_abort = marker.is_some_and(|it| it.control_type() == ControlType::ABORT);
                let place = (batch.producer_id(), batch.last_offset());
                let agrees = match own {
                    Some(own) => is_abort && (own.producer_id(), own.last_offset()) == place,
                    None => !(is_abort && has_data),
                };
                if !agrees {
                    return false;
                }
            }
            Ok(None) => return listed.next().is_none(),
            Err(error) if error.kind() == FaultKind::Io => return false,
            Err(error) => {
                let lost = error.fault().lost_offsets();
                while listed
                    .next_if(|it| lost.is_some_and(|lost| lost.contains(it.last_offset())))
                    .is_some()
                {}
                reader.skip_damage();
                state = LogState::new();
            }
        }
    }
}
