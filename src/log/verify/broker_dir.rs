//! Detects whether a directory is a broker's log directory, and how that broker stopped.

use std::path::Path;

use crate::log::files::name::{self, PartitionState};
use crate::log::files::{CheckpointKind, MetaProperties};
use crate::log::segment::{PartitionContext, Segment};
use crate::log::store::side_file::SideFile;
use crate::log::store::{FileKind, Store};

/// A log directory that a broker loads. Any other directory is treated as a copy.
///
/// Detection takes system calls, so it runs only once something looks wrong.
#[derive(Clone, Copy)]
pub(crate) struct BrokerDir<'a> {
    store: &'a (dyn Store + 'static),
    path: &'a Path,
}

impl<'a> BrokerDir<'a> {
    pub(crate) fn at(store: &'a (dyn Store + 'static), path: &'a Path) -> Option<Self> {
        let dir = Self { store, path };
        (dir.has(name::META_PROPERTIES) || dir.has_metadata_log()).then_some(dir)
    }

    /// Returns the directory from which a broker loads this partition, even if only to delete it.
    pub(crate) fn above(context: &'a PartitionContext) -> Option<Self> {
        context.name.as_ref()?;
        Self::at(&*context.store, context.checkpoints.as_ref()?.dir())
    }

    /// Returns the directory from which a broker serves this partition.
    pub(super) fn serving(context: &'a PartitionContext) -> Option<Self> {
        let state = context.name.as_ref()?.state();
        (state == PartitionState::Current).then(|| Self::above(context))?
    }

    pub(super) fn has_metadata_log(self) -> bool {
        let path = self.path.join(name::METADATA_DIRECTORY);
        self.store.kind(&path) == Some(FileKind::Directory)
    }

    /// Checks `meta.properties`, since a broker that is migrating from ZooKeeper has a metadata log
    /// but does not use it yet.
    pub(super) fn is_kraft(self) -> bool {
        let identity = MetaProperties::read_in(self.store, &self.path.join(name::META_PROPERTIES));
        identity.is_ok_and(|it| it.is_some_and(|it| it.version() > 0))
    }

    /// A running broker has removed the clean shutdown file, so its directory looks like a crashed
    /// one.
    pub(super) fn was_stopped_cleanly(self) -> bool {
        self.has(name::CLEAN_SHUTDOWN)
    }

    fn has(self, name: &str) -> bool {
        !self.store.is_absent(&self.path.join(name))
    }
}

/// What a starting broker does with a segment, as in Kafka's `LogLoader`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loading {
    /// The broker uses the segment and its indexes without checking them.
    Trusted,
    /// There is no `.index`, so the broker rebuilds all three indexes, and truncates the segment at
    /// the first bad byte.
    Reindexed,
    /// Like `Reindexed`, but after a truncation the broker also deletes every later segment.
    Recovered,
}

impl Loading {
    /// Returns `None` unless a broker serves the segment.
    pub(super) fn of(segment: &Segment) -> Option<Self> {
        let context = &segment.context;
        let dir = BrokerDir::serving(context)?;
        let is_unflushed = || {
            let flushed = context.look_up(CheckpointKind::RecoveryPoint).ok().flatten().flatten();
            segment.next_base().is_none_or(|next| next > flushed.unwrap_or(0))
        };
        Some(if context.store.is_absent(&segment.index_path(name::OFFSET_INDEX)?) {
            Self::Reindexed
        } else if context.is_metadata() || (!dir.was_stopped_cleanly() && is_unflushed()) {
            Self::Recovered
        } else {
            Self::Trusted
        })
    }
}
