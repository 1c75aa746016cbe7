//! The payloads of assignments, partition states and reassignments.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{bytes, parse, parse_or_default};
use crate::zookeeper::{Error, ErrorKind, Node};
use crate::{TopicPartition, Uuid};

const NO_LEADER: i32 = -1;

/// The brokers to which each partition is to move.
pub type Reassignments = BTreeMap<TopicPartition, Vec<i32>>;

/// The replicas of each partition of a topic, by partition number.
///
/// ```
/// use kafka_records_metadata::zookeeper::Assignment;
///
/// let assignment = Assignment::new([vec![1, 2], vec![2, 3]]);
/// assert_eq!(assignment.partition_count(), 2);
/// assert_eq!(assignment.replicas[&1], [2, 3]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assignment {
    /// The topic id. Since Kafka 2.8, the controller assigns one to a topic that has none.
    pub topic_id: Option<Uuid>,
    /// The replicas of every partition, preferred leader first.
    pub replicas: BTreeMap<i32, Vec<i32>>,
    /// The replicas that a reassignment is adding, for the partitions that have any.
    pub adding_replicas: BTreeMap<i32, Vec<i32>>,
    /// The replicas that a reassignment will remove, for the partitions that have any.
    pub removing_replicas: BTreeMap<i32, Vec<i32>>,
}

impl Assignment {
    /// Creates an assignment with these replicas for partitions 0, 1 and so on.
    pub fn new(replicas: impl IntoIterator<Item = Vec<i32>>) -> Self {
        Self { replicas: (0..=i32::MAX).zip(replicas).collect(), ..Self::default() }
    }

    /// Returns the number of partitions.
    pub fn partition_count(&self) -> usize {
        self.replicas.len()
    }
}

/// A partition's leader and in-sync replicas.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionState {
    /// The leader, if there is one.
    pub leader: Option<i32>,
    /// The replicas that are in sync.
    pub isr: Vec<i32>,
    /// Increases with each leader election.
    pub leader_epoch: i32,
    /// Whether the leader is still recovering from an unclean election.
    pub recovering: bool,
    /// The epoch of the controller that last decided on this state.
    pub controller_epoch: i32,
    /// The version of the node. In an update, it is the version of the state to replace.
    pub partition_epoch: i32,
}

impl PartitionState {
    /// Creates a partition's first state, with all epochs 0.
    pub fn new(leader: i32, isr: Vec<i32>) -> Self {
        Self { leader: Some(leader), isr, ..Self::default() }
    }
}

pub(crate) fn decode_assignment(node: &Node) -> Result<Assignment, Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Stored {
        partitions: BTreeMap<i32, Vec<i32>>,
        /// These two from version 2.
        adding_replicas: BTreeMap<i32, Vec<i32>>,
        removing_replicas: BTreeMap<i32, Vec<i32>>,
        /// From version 3.
        topic_id: Option<String>,
    }
    let stored: Stored = parse_or_default(node)?;
    let topic_id = stored.topic_id.map(|id| id.parse()).transpose();
    Ok(Assignment {
        topic_id: topic_id.map_err(Error::invalid_payload)?,
        replicas: stored.partitions,
        adding_replicas: stored.adding_replicas,
        removing_replicas: stored.removing_replicas,
    })
}

pub(crate) fn encode_assignment(assignment: &Assignment) -> Result<Vec<u8>, Error> {
    let numbers = assignment.replicas.keys().copied();
    if assignment.replicas.is_empty() || !numbers.zip(0..).all(|(number, index)| number == index) {
        let message = "a topic needs partitions, numbered from 0 without gaps";
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    for (number, replicas) in &assignment.replicas {
        check_replicas(number, replicas)?;
    }
    let mut payload = json!({
        "version": 3,
        "partitions": assignment.replicas,
        "adding_replicas": assignment.adding_replicas,
        "removing_replicas": assignment.removing_replicas,
    });
    if let (Some(fields), Some(id)) = (payload.as_object_mut(), assignment.topic_id) {
        fields.insert("topic_id".to_owned(), json!(id.to_string()));
    }
    Ok(bytes(payload))
}

fn check_replicas(partition: impl fmt::Display, replicas: &[i32]) -> Result<(), Error> {
    let valid: BTreeSet<_> = replicas.iter().filter(|&&id| id >= 0).collect();
    if replicas.is_empty() || valid.len() < replicas.len() {
        let message = format!("partition {partition} needs distinct broker ids, not {replicas:?}");
        return Err(Error::new(ErrorKind::InvalidInput, message));
    }
    Ok(())
}

pub(crate) fn decode_state(node: &Node) -> Result<PartitionState, Error> {
    #[derive(Deserialize)]
    struct Stored {
        leader: i32,
        isr: Vec<i32>,
        leader_epoch: i32,
        controller_epoch: i32,
        #[serde(default)]
        leader_recovery_state: i8,
    }
    let stored: Stored = parse(node)?;
    Ok(PartitionState {
        leader: Some(stored.leader).filter(|&id| id > NO_LEADER),
        isr: stored.isr,
        leader_epoch: stored.leader_epoch,
        recovering: stored.leader_recovery_state != 0,
        controller_epoch: stored.controller_epoch,
        partition_epoch: node.version,
    })
}

pub(crate) fn encode_state(state: &PartitionState) -> Vec<u8> {
    let mut payload = json!({
        "version": 1,
        "leader": state.leader.unwrap_or(NO_LEADER),
        "leader_epoch": state.leader_epoch,
        "controller_epoch": state.controller_epoch,
        "isr": state.isr,
    });
    if let (Some(fields), true) = (payload.as_object_mut(), state.recovering) {
        fields.insert("leader_recovery_state".to_owned(), json!(1));
    }
    bytes(payload)
}

fn encode_list(entries: Vec<Value>) -> Vec<u8> {
    bytes(json!({ "version": 1, "partitions": entries }))
}

pub(crate) fn decode_partitions(node: &Node) -> Result<Vec<TopicPartition>, Error> {
    #[derive(Deserialize)]
    struct Entry {
        topic: String,
        partition: i32,
    }
    #[derive(Default, Deserialize)]
    struct Stored {
        partitions: Vec<Entry>,
    }
    let entries = parse_or_default::<Stored>(node)?.partitions.into_iter();
    Ok(entries.map(|entry| TopicPartition::new(entry.topic, entry.partition)).collect())
}

pub(crate) fn encode_partitions(partitions: &[TopicPartition]) -> Vec<u8> {
    let entry =
        |named: &TopicPartition| json!({ "topic": named.topic, "partition": named.partition });
    encode_list(partitions.iter().map(entry).collect())
}

/// Only in this node does Kafka reject an unknown field, even `log_dirs`.
pub(crate) fn decode_reassignments(node: &Node) -> Result<Reassignments, Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Entry {
        topic: String,
        partition: i32,
        replicas: Vec<i32>,
    }
    #[derive(Default, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Stored {
        #[serde(rename = "version")]
        _version: Option<i32>,
        partitions: Vec<Entry>,
    }
    let entries = parse_or_default::<Stored>(node)?.partitions.into_iter();
    Ok(entries
        .map(|entry| (TopicPartition::new(entry.topic, entry.partition), entry.replicas))
        .collect())
}

pub(crate) fn encode_reassignments(targets: &Reassignments) -> Result<Vec<u8>, Error> {
    let entries = targets.iter().map(|(named, replicas)| {
        check_replicas(named, replicas)?;
        Ok(json!({ "topic": named.topic, "partition": named.partition, "replicas": replicas }))
    });
    entries.collect::<Result<_, _>>().map(encode_list)
}
