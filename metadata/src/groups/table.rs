//! The groups of one partition of `__consumer_offsets`, stored compactly.
//!
//! A separate map for each group would cost a kilobyte for its first entry. So all groups share one
//! map of members and one of offsets, and repeated names are stored once.

use std::borrow::Borrow;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use super::group::{CommittedOffset, Group, GroupKind, Member};
use crate::{TopicPartition, Uuid};

#[derive(Debug, Default)]
pub(super) struct Table {
    /// A deleted group is kept, so that its number stays the same.
    pub(super) groups: BTreeMap<Box<str>, StoredGroup>,
    /// By the group's number and the member id.
    pub(super) members: BTreeMap<(u32, Box<str>), StoredMember>,
    pub(super) offsets: BTreeMap<OffsetKey, OffsetRecord>,
    pub(super) names: Interner<String>,
    pub(super) topic_ids: Interner<Uuid>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct StoredGroup {
    pub(super) number: u32,
    /// The time of its first record in this partition.
    pub(super) first_written: i64,
    pub(super) state: GroupState,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum GroupState {
    Deleted,
    /// Offsets have been committed under its id, and nothing else is known.
    OffsetsOnly,
    Managed {
        kind: GroupKind,
        epoch: Option<i32>,
        protocol_type: Option<Interned>,
    },
}

#[derive(Debug)]
pub(super) struct StoredMember {
    pub(super) client_id: Box<str>,
    pub(super) client_host: Interned,
    pub(super) instance_id: Option<Interned>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct OffsetKey {
    pub(super) group: u32,
    pub(super) topic: Interned,
    pub(super) partition: i32,
}

#[derive(Debug)]
pub(super) struct OffsetRecord {
    /// Where the record is in `__consumer_offsets`.
    pub(super) log_offset: i64,
    /// `None` for a tombstone.
    pub(super) commit: Option<StoredCommit>,
}

#[derive(Debug)]
pub(super) struct StoredCommit {
    pub(super) offset: i64,
    pub(super) leader_epoch: i32,
    pub(super) metadata: Box<str>,
    pub(super) timestamp: i64,
    pub(super) topic_id: Interned,
}

impl Table {
    /// Returns the group with this id. A new one is created in the state [`GroupState::Deleted`].
    pub(super) fn group_mut(&mut self, id: &str, timestamp: i64) -> Option<&mut StoredGroup> {
        if !self.groups.contains_key(id) {
            let (number, state) = (self.groups.len().try_into().ok()?, GroupState::Deleted);
            self.groups.insert(id.into(), StoredGroup { number, first_written: timestamp, state });
        }
        self.groups.get_mut(id)
    }

    pub(super) fn remove_members(&mut self, group: u32) {
        let ids: Vec<Box<str>> = self.members_of(group).map(|(id, _)| id.into()).collect();
        for id in ids {
            self.members.remove(&(group, id));
        }
    }

    fn members_of(&self, group: u32) -> impl Iterator<Item = (&str, &StoredMember)> {
        let from_first = self.members.range((group, Box::default())..);
        from_first.map_while(move |((it, id), member)| (*it == group).then_some((&**id, member)))
    }

    fn commits_of(&self, group: u32) -> impl Iterator<Item = (&OffsetKey, &StoredCommit)> {
        let first = OffsetKey { group, topic: Interned(0), partition: i32::MIN };
        let records = self.offsets.range(first..).take_while(move |(key, _)| key.group == group);
        records.filter_map(|(key, record)| Some((key, record.commit.as_ref()?)))
    }

    /// Returns whether the group exists. A group that only stored offsets ends when its last offset
    /// is deleted: coordinators before Kafka 4.0 write no tombstone for it.
    pub(super) fn exists(&self, group: &StoredGroup) -> bool {
        match group.state {
            GroupState::Deleted => false,
            GroupState::OffsetsOnly => self.commits_of(group.number).next().is_some(),
            GroupState::Managed { .. } => true,
        }
    }

    /// Builds the full [`Group`], except for its end offsets.
    pub(super) fn expand(&self, stored: &StoredGroup) -> Group {
        let mut group = Group::default();
        if let GroupState::Managed { kind, epoch, protocol_type } = stored.state {
            (group.kind, group.epoch) = (kind, epoch);
            group.protocol_type = protocol_type.map(|name| self.names.get(name));
        }
        for (id, member) in self.members_of(stored.number) {
            let member = Member {
                client_id: member.client_id.as_ref().into(),
                client_host: self.names.get(member.client_host),
                instance_id: member.instance_id.map(|id| self.names.get(id)),
            };
            group.members.insert(id.into(), member);
        }
        // Kafka serves no offsets for a share group, even if some are stored under its id.
        if group.kind == GroupKind::Share {
            return group;
        }
        for (key, commit) in self.commits_of(stored.number) {
            let topic_id = self.topic_ids.get(commit.topic_id);
            let committed = CommittedOffset {
                offset: commit.offset,
                leader_epoch: (commit.leader_epoch >= 0).then_some(commit.leader_epoch),
                metadata: commit.metadata.as_ref().into(),
                commit_timestamp: commit.timestamp,
                topic_id: (topic_id != Uuid::default()).then_some(topic_id),
                end_offset: None,
            };
            let partition = TopicPartition::new(self.names.get(key.topic), key.partition);
            group.offsets.insert(partition, committed);
        }
        group
    }
}

/// The number of a value in an [`Interner`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Interned(u32);

/// Numbers each distinct value.
#[derive(Debug, Default)]
pub(super) struct Interner<T> {
    numbers: HashMap<T, Interned>,
    values: Vec<T>,
}

impl<T: Clone + Default + Eq + Hash> Interner<T> {
    pub(super) fn intern<V>(&mut self, value: &V) -> Option<Interned>
    where
        V: ?Sized + Eq + Hash + ToOwned<Owned = T>,
        T: Borrow<V>,
    {
        if let Some(&number) = self.numbers.get(value) {
            return Some(number);
        }
        let number = Interned(self.values.len().try_into().ok()?);
        self.values.push(value.to_owned());
        self.numbers.insert(value.to_owned(), number);
        Some(number)
    }

    fn get(&self, number: Interned) -> T {
        self.values.get(number.0 as usize).cloned().unwrap_or_default()
    }
}
