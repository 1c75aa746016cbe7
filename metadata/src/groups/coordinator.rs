//! Loads one partition of `__consumer_offsets` by the rules of Kafka's group coordinator.

use std::collections::HashMap;
use std::ops::ControlFlow::Continue;

use kafka_records::log::{Partition, Segment};
use kafka_records::{ControlType, Record};

use super::group::GroupKind;
use super::table::{GroupState, OffsetKey, OffsetRecord, StoredCommit, StoredMember, Table};
use crate::InternalTopic::ConsumerOffsets;
use crate::replay::Walk;
use crate::{Message, MessageError, ReplayError, Struct};

pub(super) fn load(walk: &mut Walk, log: &Partition) -> Result<Table, ReplayError> {
    let mut coordinator = Coordinator::default();
    let from = first_offset(walk, log);
    walk.records(log, from, |walk, entry, record| {
        let batch = entry.batch();
        if batch.is_control() {
            coordinator.end_transaction(batch.producer_id(), record.control_type());
        } else if let Some((key, value)) =
            walk.decoded(entry.path(), record.offset(), decode(&record))?
        {
            let producer = batch.is_transactional().then(|| batch.producer_id());
            let origin =
                Origin { offset: record.offset(), timestamp: record.timestamp(), producer };
            coordinator.apply(&key, value.as_ref().map(Message::data), origin);
        }
        Ok(Continue(()))
    })?;
    Ok(coordinator.table)
}

/// Returns the log start offset if records below it are still on disk. Otherwise returns 0, so that
/// a missing first segment is reported.
fn first_offset(walk: &mut Walk, log: &Partition) -> i64 {
    let base = log.segments().first().and_then(Segment::base_offset).unwrap_or(0);
    let start = log.log_start_offset().map_err(|error| walk.note(error.into()));
    start.ok().filter(|&start| start > base).unwrap_or(0)
}

fn decode<'a>(record: &Record<'a>) -> Result<(Message<'a>, Option<Message<'a>>), MessageError> {
    let key = ConsumerOffsets.decode_key(record.key().unwrap_or_default())?;
    let value = record.value().map(|value| ConsumerOffsets.decode_value(record.key(), value));
    Ok((key, value.transpose()?))
}

/// Where and when a record was written, and by whose transaction.
#[derive(Clone, Copy)]
struct Origin {
    offset: i64,
    timestamp: i64,
    producer: Option<i64>,
}

/// The replay's state. A method that returns `Option<()>` returns `None` if the record changes
/// nothing.
#[derive(Default)]
struct Coordinator {
    table: Table,
    /// The commits of open transactions, by producer id.
    pending: HashMap<i64, Vec<(OffsetKey, OffsetRecord)>>,
}

impl Coordinator {
    fn end_transaction(&mut self, producer: i64, marker: Option<ControlType>) {
        if marker == Some(ControlType::ABORT) {
            self.pending.remove(&producer);
        } else if marker == Some(ControlType::COMMIT) {
            for (key, record) in self.pending.remove(&producer).unwrap_or_default() {
                // A later commit or tombstone wins, even if this transaction ended after it.
                if self.table.offsets.get(&key).is_none_or(|it| it.log_offset < record.log_offset) {
                    self.table.offsets.insert(key, record);
                }
            }
        }
    }

    /// Applies a record. A null value is a tombstone.
    fn apply(
        &mut self,
        key: &Message<'_>,
        value: Option<&Struct<'_>>,
        origin: Origin,
    ) -> Option<()> {
        let (name, key) = (key.type_name(), key.data());
        let id = key.str("group").or_else(|| key.str("groupId"))?;
        if name.ends_with("OFFSET_COMMIT") {
            return match value {
                Some(value) => self.commit_offset(id, key, value, origin),
                None => self.delete_offset(id, key, origin),
            };
        }
        let (kind, part) = match name.split_once("GROUP_")? {
            ("CONSUMER_", part) => (GroupKind::Consumer, part),
            ("SHARE_", part) => (GroupKind::Share, part),
            ("STREAMS_", part) => (GroupKind::Streams, part),
            ("", part) => (GroupKind::Classic, part),
            _ => return None,
        };
        match (part, value) {
            ("METADATA", None) => self.delete_group(id, kind),
            ("MEMBER_METADATA", None) => {
                let member = (self.table.groups.get(id)?.number, key.str("memberId")?.into());
                self.table.members.remove(&member).map(drop)
            }
            (_, None) => None,
            (_, Some(value)) if kind == GroupKind::Classic => self.write_classic(id, value, origin),
            (_, Some(value)) => {
                let epoch = value.int("epoch").filter(|_| part == "METADATA");
                let group = self.write_group(id, kind, epoch, origin)?;
                let member_id = key.str("memberId").filter(|_| part == "MEMBER_METADATA")?;
                self.write_member(group, member_id, value)
            }
        }
    }

    fn offset_key(&mut self, group: u32, key: &Struct<'_>) -> Option<OffsetKey> {
        let topic = self.table.names.intern(key.str("topic")?)?;
        Some(OffsetKey { group, topic, partition: key.int("partition")? })
    }

    fn commit_offset(
        &mut self,
        id: &str,
        key: &Struct<'_>,
        value: &Struct<'_>,
        origin: Origin,
    ) -> Option<()> {
        let commit = StoredCommit {
            offset: value.int("offset")?,
            leader_epoch: value.int("leaderEpoch").unwrap_or(-1),
            metadata: value.str("metadata")?.into(),
            timestamp: value.int("commitTimestamp")?,
            topic_id: self.table.topic_ids.intern(&value.uuid("topicId").unwrap_or_default())?,
        };
        let group = self.table.group_mut(id, commit.timestamp)?;
        if group.state == GroupState::Deleted {
            group.state = GroupState::OffsetsOnly;
        }
        let number = group.number;
        let key = self.offset_key(number, key)?;
        let record = OffsetRecord { log_offset: origin.offset, commit: Some(commit) };
        match origin.producer {
            Some(producer) => {
                // An empty `Vec` would grow to four commits, and many transactions have one.
                let commits = self.pending.entry(producer).or_insert_with(|| Vec::with_capacity(1));
                commits.push((key, record));
            }
            None => drop(self.table.offsets.insert(key, record)),
        }
        Some(())
    }

    /// Deletes an offset. A tombstone also cancels the commits of open transactions. Searching
    /// those would take quadratic time, so the tombstone is kept, and overrides each commit when
    /// its transaction ends.
    fn delete_offset(&mut self, id: &str, key: &Struct<'_>, origin: Origin) -> Option<()> {
        let key = self.offset_key(self.table.groups.get(id)?.number, key)?;
        if self.pending.is_empty() {
            self.table.offsets.remove(&key);
        } else {
            let tombstone = OffsetRecord { log_offset: origin.offset, commit: None };
            self.table.offsets.insert(key, tombstone);
        }
        Some(())
    }

    /// Deletes a group but keeps its offsets, since a group that changes protocol is deleted and
    /// written again. As in Kafka, only a classic group's tombstone deletes a group of another
    /// kind.
    fn delete_group(&mut self, id: &str, kind: GroupKind) -> Option<()> {
        let group = self.table.groups.get_mut(id)?;
        let is_other = matches!(group.state, GroupState::Managed { kind: own, .. } if own != kind);
        if is_other && kind != GroupKind::Classic {
            return None;
        }
        group.state = GroupState::Deleted;
        let number = group.number;
        self.table.remove_members(number);
        Some(())
    }

    /// Replaces a classic group, which is stored whole in one record.
    fn write_classic(&mut self, id: &str, value: &Struct<'_>, origin: Origin) -> Option<()> {
        let protocol_type = value.str("protocolType").filter(|name| !name.is_empty());
        let protocol_type = protocol_type.and_then(|name| self.table.names.intern(name));
        let (kind, epoch) = (GroupKind::Classic, value.int("generation"));
        let group = self.table.group_mut(id, origin.timestamp)?;
        group.state = GroupState::Managed { kind, epoch, protocol_type };
        let number = group.number;
        self.table.remove_members(number);
        value
            .structs("members")
            .try_for_each(|it| self.write_member(number, it.str("memberId")?, it))
    }

    /// Creates or updates a group of the newer kinds, and returns its number. Any record creates
    /// the group, since compaction may have removed earlier ones.
    fn write_group(
        &mut self,
        id: &str,
        kind: GroupKind,
        new_epoch: Option<i32>,
        origin: Origin,
    ) -> Option<u32> {
        let group = self.table.group_mut(id, origin.timestamp)?;
        let number = group.number;
        match &mut group.state {
            GroupState::Managed { kind: own, epoch, .. } if *own == kind => {
                *epoch = new_epoch.or(*epoch);
            }
            state => {
                *state = GroupState::Managed { kind, epoch: new_epoch, protocol_type: None };
                self.table.remove_members(number);
            }
        }
        Some(number)
    }

    fn write_member(&mut self, group: u32, id: &str, value: &Struct<'_>) -> Option<()> {
        let names = &mut self.table.names;
        let instance_id = value.str("instanceId").or_else(|| value.str("groupInstanceId"));
        let member = StoredMember {
            client_id: value.str("clientId")?.into(),
            client_host: names.intern(value.str("clientHost")?)?,
            instance_id: instance_id.and_then(|id| names.intern(id)),
        };
        self.table.members.insert((group, id.into()), member);
        Some(())
    }
}
