// Generated from the jars of Apache Kafka 3.3 to 4.4. Do not edit.

use crate::decode::schema::{Type::*, *};

pub(in crate::decode) const TYPES: &[RecordType] = &[
    record(0, "SHARE_SNAPSHOT", Some(BY_GROUP_ID_TOPIC_ID_PARTITION), &[SHARE_SNAPSHOT_VALUE, SHARE_SNAPSHOT_VALUE_4_0]),
    record(1, "SHARE_UPDATE", Some(BY_GROUP_ID_TOPIC_ID_PARTITION), &[SHARE_UPDATE_VALUE, SHARE_UPDATE_VALUE_4_0]),
];

const BY_GROUP_ID_TOPIC_ID_PARTITION: &Schema = &schema(0..=0, None, &[
    field("groupId", Str),
    field("topicId", Uuid),
    field("partition", I32),
]);

const SHARE_SNAPSHOT_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("snapshotEpoch", I32),
    field("stateEpoch", I32),
    field("leaderEpoch", I32),
    field("startOffset", I64),
    field("deliveryCompleteCount", I32).tag(0).or(-1),
    field("createTimestamp", I64),
    field("writeTimestamp", I64),
    field("stateBatches", Array(&Struct(&[
        field("firstOffset", I64),
        field("lastOffset", I64),
        field("deliveryState", I8),
        field("deliveryCount", I16),
    ]))),
]);

const SHARE_UPDATE_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("snapshotEpoch", I32),
    field("leaderEpoch", I32),
    field("startOffset", I64),
    field("deliveryCompleteCount", I32).tag(0).or(-1),
    field("stateBatches", Array(&Struct(&[
        field("firstOffset", I64),
        field("lastOffset", I64),
        field("deliveryState", I8),
        field("deliveryCount", I16),
    ]))),
]);

/// Last seen in Kafka 4.0.
const SHARE_SNAPSHOT_VALUE_4_0: &Schema = &schema(0..=0, Some(0), &[
    field("snapshotEpoch", U16),
    field("stateEpoch", I32),
    field("leaderEpoch", I32),
    field("startOffset", I64),
    field("stateBatches", Array(&Struct(&[
        field("firstOffset", I64),
        field("lastOffset", I64),
        field("deliveryState", I8),
        field("deliveryCount", I16),
    ]))),
]);

/// Last seen in Kafka 4.0.
const SHARE_UPDATE_VALUE_4_0: &Schema = &schema(0..=0, Some(0), &[
    field("snapshotEpoch", U16),
    field("leaderEpoch", I32),
    field("startOffset", I64),
    field("stateBatches", Array(&Struct(&[
        field("firstOffset", I64),
        field("lastOffset", I64),
        field("deliveryState", I8),
        field("deliveryCount", I16),
    ]))),
]);
