//! Loads one partition of `__consumer_offsets` by the rules of Kafka's group coordinator.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow::Continue;

use kafka_records::log::Partition;
use kafka_records::{ControlType, Record};

use super::{CommittedOffset, Group, GroupKind, Member};
use crate::InternalTopic::ConsumerOffsets;
use crate::replay::Walk;
use crate::{Message, MessageError, ReplayError, Struct, TopicPartition, Uuid};

/// By group and partition: a commit and the offset of its record.
type Commits = HashMap<(String, TopicPartition), (i64, CommittedOffset)>;

#[derive(Default)]
pub(super) struct Coordinator {
    /// A group that changes its protocol is deleted under one kind and written under another.
    groups: BTreeMap<(String, GroupKind), Group>,
    commits: Commits,
    /// The commits of open transactions, by producer id.
    pending: HashMap<i64, Commits>,
}

impl Coordinator {
    pub(super) fn load(walk: &mut Walk, log: &Partition) -> Result<Self, ReplayError> {
        let mut coordinator = Self::default();
        walk.records(log, 0, |walk, entry, record| {
            let batch = entry.batch();
            if batch.is_control() {
                coordinator.end_transaction(batch.producer_id(), record.control_type());
            } else if let Some((key, value)) =
                walk.decoded(entry.path(), record.offset(), decode(&record))?
            {
                let producer = batch.is_transactional().then(|| batch.producer_id());
                coordinator.apply(
                    &key,
                    value.as_ref().map(Message::data),
                    record.offset(),
                    producer,
                );
            }
            Ok(Continue(()))
        })?;
        Ok(coordinator)
    }

    pub(super) fn into_groups(self) -> BTreeMap<String, Group> {
        let mut groups: BTreeMap<_, _> = self
            .groups
            .into_iter()
            .map(|((id, kind), group)| (id, Group { kind, ..group }))
            .collect();
        for ((group, partition), (_, committed)) in self.commits {
            groups.entry(group).or_default().offsets.insert(partition, committed);
        }
        groups
    }

    fn end_transaction(&mut self, producer: i64, marker: Option<ControlType>) {
        if !matches!(marker, Some(ControlType::COMMIT | ControlType::ABORT)) {
            return;
        }
        let pending =
            self.pending.remove(&producer).filter(|_| marker == Some(ControlType::COMMIT));
        for (key, commit) in pending.unwrap_or_default() {
            // A commit that was written later wins, even if this transaction ended after it.
            if self.commits.get(&key).is_none_or(|existing| existing.0 < commit.0) {
                self.commits.insert(key, commit);
            }
        }
    }

    /// A null value deletes. The result is `None` only if a layout lacks a field that is read.
    fn apply(
        &mut self,
        key: &Message<'_>,
        value: Option<&Struct<'_>>,
        offset: i64,
        producer: Option<i64>,
    ) -> Option<()> {
        let (name, key) = (key.type_name(), key.data());
        if name.ends_with("OFFSET_COMMIT") {
            let partition = TopicPartition::new(key.text("topic")?, key.int("partition")?);
            let key = (key.text("group")?, partition);
            match (value, producer) {
                (Some(value), None) => self.commits.insert(key, (offset, committed(value)?)),
                (Some(value), Some(producer)) => self
                    .pending
                    .entry(producer)
                    .or_default()
                    .insert(key, (offset, committed(value)?)),
                (None, _) => {
                    self.pending.values_mut().for_each(|commits| drop(commits.remove(&key)));
                    self.commits.remove(&key)
                }
            };
            return Some(());
        }
        let (kind, part) = match name.split_once("GROUP_")? {
            ("CONSUMER_", part) => (GroupKind::Consumer, part),
            ("SHARE_", part) => (GroupKind::Share, part),
            ("STREAMS_", part) => (GroupKind::Streams, part),
            ("", part) => (GroupKind::Classic, part),
            _ => return None,
        };
        let id = (key.text("group").or_else(|| key.text("groupId"))?, kind);
        match (part, value) {
            ("METADATA", None) => drop(self.groups.remove(&id)),
            ("METADATA", Some(value)) if kind == GroupKind::Classic => {
                self.groups.insert(id, classic_group(value)?);
            }
            ("METADATA", Some(value)) => {
                self.groups.entry(id).or_default().epoch = value.int("epoch")
            }
            ("MEMBER_METADATA", None) => {
                self.groups.get_mut(&id)?.members.remove(&key.text("memberId")?);
            }
            ("MEMBER_METADATA", Some(value)) => {
                let member = member(value, "instanceId")?;
                self.groups.entry(id).or_default().members.insert(key.text("memberId")?, member);
            }
            _ => {}
        }
        Some(())
    }
}

fn decode<'a>(record: &Record<'a>) -> Result<(Message<'a>, Option<Message<'a>>), MessageError> {
    let key = ConsumerOffsets.decode_key(record.key().unwrap_or_default())?;
    let value = record.value().map(|value| ConsumerOffsets.decode_value(record.key(), value));
    Ok((key, value.transpose()?))
}

fn committed(value: &Struct<'_>) -> Option<CommittedOffset> {
    Some(CommittedOffset {
        offset: value.int("offset")?,
        leader_epoch: value.int("leaderEpoch").filter(|&epoch| epoch >= 0),
        metadata: value.text("metadata")?,
        commit_timestamp: value.int("commitTimestamp")?,
        topic_id: value.uuid("topicId").filter(|&id| id != Uuid::default()),
        end_offset: None,
    })
}

fn classic_group(value: &Struct<'_>) -> Option<Group> {
    let members = value
        .structs("members")
        .map(|entry| Some((entry.text("memberId")?, member(entry, "groupInstanceId")?)));
    Some(Group {
        protocol_type: value.text("protocolType").filter(|name| !name.is_empty()),
        epoch: value.int("generation"),
        members: members.collect::<Option<_>>()?,
        ..Group::default()
    })
}

fn member(value: &Struct<'_>, instance_id: &str) -> Option<Member> {
    Some(Member {
        client_id: value.text("clientId")?,
        client_host: value.text("clientHost")?,
        instance_id: value.text(instance_id),
    })
}
