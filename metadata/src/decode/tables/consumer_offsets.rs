// Generated from the jars of Apache Kafka 3.3 to 4.4. Do not edit.

use crate::decode::schema::{Type::*, *};

pub(in crate::decode) const TYPES: &[RecordType] = &[
    record(0, "LEGACY_OFFSET_COMMIT", Some(BY_GROUP_TOPIC_PARTITION), &[LEGACY_OFFSET_COMMIT_VALUE, OFFSET_COMMIT_VALUE]),
    record(1, "OFFSET_COMMIT", Some(BY_GROUP_TOPIC_PARTITION), &[OFFSET_COMMIT_VALUE]),
    record(2, "GROUP_METADATA", Some(BY_GROUP), &[GROUP_METADATA_VALUE]),
    record(3, "CONSUMER_GROUP_METADATA", Some(BY_GROUP_ID), &[CONSUMER_GROUP_METADATA_VALUE]),
    record(4, "CONSUMER_GROUP_PARTITION_METADATA", Some(BY_GROUP_ID), &[CONSUMER_GROUP_PARTITION_METADATA_VALUE, CONSUMER_GROUP_PARTITION_METADATA_VALUE_3_7, CONSUMER_GROUP_PARTITION_METADATA_VALUE_3_5]),
    record(5, "CONSUMER_GROUP_MEMBER_METADATA", Some(BY_GROUP_ID_MEMBER_ID), &[CONSUMER_GROUP_MEMBER_METADATA_VALUE, CONSUMER_GROUP_MEMBER_METADATA_VALUE_3_7, CONSUMER_GROUP_MEMBER_METADATA_VALUE_3_5]),
    record(6, "CONSUMER_GROUP_TARGET_ASSIGNMENT_METADATA", Some(BY_GROUP_ID), &[CONSUMER_GROUP_TARGET_ASSIGNMENT_METADATA_VALUE]),
    record(7, "CONSUMER_GROUP_TARGET_ASSIGNMENT_MEMBER", Some(BY_GROUP_ID_MEMBER_ID), &[CONSUMER_GROUP_TARGET_ASSIGNMENT_MEMBER_VALUE, CONSUMER_GROUP_TARGET_ASSIGNMENT_MEMBER_VALUE_3_7]),
    record(8, "CONSUMER_GROUP_CURRENT_MEMBER_ASSIGNMENT", Some(BY_GROUP_ID_MEMBER_ID), &[CONSUMER_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE, CONSUMER_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE_3_7, CONSUMER_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE_3_5]),
    record(9, "SHARE_GROUP_PARTITION_METADATA", Some(BY_GROUP_ID), &[SHARE_GROUP_PARTITION_METADATA_VALUE_4_0, SHARE_GROUP_PARTITION_METADATA_VALUE_3_9]),
    record(10, "SHARE_GROUP_MEMBER_METADATA", Some(BY_GROUP_ID_MEMBER_ID), &[SHARE_GROUP_MEMBER_METADATA_VALUE]),
    record(11, "SHARE_GROUP_METADATA", Some(BY_GROUP_ID), &[SHARE_GROUP_METADATA_VALUE, SHARE_GROUP_METADATA_VALUE_4_0]),
    record(12, "SHARE_GROUP_TARGET_ASSIGNMENT_METADATA", Some(BY_GROUP_ID), &[SHARE_GROUP_TARGET_ASSIGNMENT_METADATA_VALUE]),
    record(13, "SHARE_GROUP_TARGET_ASSIGNMENT_MEMBER", Some(BY_GROUP_ID_MEMBER_ID), &[SHARE_GROUP_TARGET_ASSIGNMENT_MEMBER_VALUE]),
    record(14, "SHARE_GROUP_CURRENT_MEMBER_ASSIGNMENT", Some(BY_GROUP_ID_MEMBER_ID), &[SHARE_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE]),
    record(15, "SHARE_GROUP_STATE_PARTITION_METADATA", Some(BY_GROUP_ID), &[SHARE_GROUP_STATE_PARTITION_METADATA_VALUE, SHARE_GROUP_STATE_PARTITION_METADATA_VALUE_4_0]),
    record(16, "CONSUMER_GROUP_REGULAR_EXPRESSION", Some(BY_GROUP_ID_REGULAR_EXPRESSION), &[CONSUMER_GROUP_REGULAR_EXPRESSION_VALUE]),
    record(17, "STREAMS_GROUP_METADATA", Some(BY_GROUP_ID), &[STREAMS_GROUP_METADATA_VALUE]),
    record(19, "STREAMS_GROUP_MEMBER_METADATA", Some(BY_GROUP_ID_MEMBER_ID), &[STREAMS_GROUP_MEMBER_METADATA_VALUE]),
    record(20, "STREAMS_GROUP_TARGET_ASSIGNMENT_METADATA", Some(BY_GROUP_ID), &[STREAMS_GROUP_TARGET_ASSIGNMENT_METADATA_VALUE]),
    record(21, "STREAMS_GROUP_TARGET_ASSIGNMENT_MEMBER", Some(BY_GROUP_ID_MEMBER_ID), &[STREAMS_GROUP_TARGET_ASSIGNMENT_MEMBER_VALUE]),
    record(22, "STREAMS_GROUP_CURRENT_MEMBER_ASSIGNMENT", Some(BY_GROUP_ID_MEMBER_ID), &[STREAMS_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE]),
    record(23, "STREAMS_GROUP_TOPOLOGY", Some(BY_GROUP_ID), &[STREAMS_GROUP_TOPOLOGY_VALUE]),
];

const BY_GROUP_TOPIC_PARTITION: &Schema = &schema(0..=0, None, &[
    field("group", Str),
    field("topic", Str),
    field("partition", I32),
]);

const LEGACY_OFFSET_COMMIT_VALUE: &Schema = &schema(0..=0, None, &[
    field("offset", I64),
    field("metadata", Str),
    field("commitTimestamp", I64),
]);

const OFFSET_COMMIT_VALUE: &Schema = &schema(0..=4, Some(4), &[
    field("offset", I64),
    field("leaderEpoch", I32).since(3).or(-1),
    field("metadata", Str),
    field("commitTimestamp", I64),
    field("expireTimestamp", I64).since(1).until(1).or(-1),
    field("topicId", Uuid).since(4).tag(0),
]);

const BY_GROUP: &Schema = &schema(0..=0, None, &[
    field("group", Str),
]);

const GROUP_METADATA_VALUE: &Schema = &schema(0..=4, Some(4), &[
    field("protocolType", Str),
    field("generation", I32),
    field("protocol", Str).nullable(),
    field("leader", Str).nullable(),
    field("currentStateTimestamp", I64).since(2).or(-1),
    field("members", Array(&Struct(&[
        field("memberId", Str),
        field("groupInstanceId", Str).since(3).or_null(),
        field("clientId", Str),
        field("clientHost", Str),
        field("rebalanceTimeout", I32).since(1).or(-1),
        field("sessionTimeout", I32),
        field("subscription", Bytes),
        field("assignment", Bytes),
    ]))),
]);

const BY_GROUP_ID: &Schema = &schema(0..=0, None, &[
    field("groupId", Str),
]);

const CONSUMER_GROUP_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("epoch", I32),
    field("metadataHash", I64).tag(0),
]);

const CONSUMER_GROUP_PARTITION_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("topics", Array(&Struct(&[
        field("topicId", Uuid),
        field("topicName", Str),
        field("numPartitions", I32),
        field("partitionMetadata", Array(&Struct(&[
            field("partition", I32),
            field("racks", Array(&Str)),
        ]))),
    ]))),
]);

const BY_GROUP_ID_MEMBER_ID: &Schema = &schema(0..=0, None, &[
    field("groupId", Str),
    field("memberId", Str),
]);

const CONSUMER_GROUP_MEMBER_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("instanceId", Str).nullable(),
    field("rackId", Str).nullable(),
    field("clientId", Str),
    field("clientHost", Str),
    field("subscribedTopicNames", Array(&Str)),
    field("subscribedTopicRegex", Str).nullable(),
    field("rebalanceTimeoutMs", I32).or(-1),
    field("serverAssignor", Str).nullable(),
    field("classicMemberMetadata", Struct(&[
        field("sessionTimeoutMs", I32),
        field("supportedProtocols", Array(&Struct(&[
            field("name", Str),
            field("metadata", Bytes),
        ]))),
    ])).tag(0).nullable(),
]);

const CONSUMER_GROUP_TARGET_ASSIGNMENT_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("assignmentEpoch", I32),
    field("assignmentTimestamp", I64).tag(0),
]);

const CONSUMER_GROUP_TARGET_ASSIGNMENT_MEMBER_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("topicPartitions", Array(&Struct(&[
        field("topicId", Uuid),
        field("partitions", Array(&I32)),
    ]))),
]);

const CONSUMER_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("memberEpoch", I32),
    field("previousMemberEpoch", I32),
    field("state", I8),
    field("assignedPartitions", Array(&TOPIC_PARTITIONS)),
    field("partitionsPendingRevocation", Array(&TOPIC_PARTITIONS)),
]);

const SHARE_GROUP_MEMBER_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("rackId", Str).nullable(),
    field("clientId", Str),
    field("clientHost", Str),
    field("subscribedTopicNames", Array(&Str)),
]);

const SHARE_GROUP_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("epoch", I32),
    field("metadataHash", I64),
]);

const SHARE_GROUP_TARGET_ASSIGNMENT_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("assignmentEpoch", I32),
    field("assignmentTimestamp", I64).tag(0),
]);

const SHARE_GROUP_TARGET_ASSIGNMENT_MEMBER_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("topicPartitions", Array(&Struct(&[
        field("topicId", Uuid),
        field("partitions", Array(&I32)),
    ]))),
]);

const SHARE_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("memberEpoch", I32),
    field("previousMemberEpoch", I32),
    field("state", I8),
    field("assignedPartitions", Array(&Struct(&[
        field("topicId", Uuid),
        field("partitions", Array(&I32)),
    ]))),
]);

const SHARE_GROUP_STATE_PARTITION_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("initializingTopics", Array(&TOPIC_PARTITIONS_INFO)),
    field("initializedTopics", Array(&TOPIC_PARTITIONS_INFO)),
    field("deletingTopics", Array(&Struct(&[
        field("topicId", Uuid),
        field("topicName", Str),
    ]))),
]);

const BY_GROUP_ID_REGULAR_EXPRESSION: &Schema = &schema(0..=0, None, &[
    field("groupId", Str),
    field("regularExpression", Str),
]);

const CONSUMER_GROUP_REGULAR_EXPRESSION_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("topics", Array(&Str)),
    field("version", I64),
    field("timestamp", I64),
]);

const STREAMS_GROUP_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("epoch", I32),
    field("metadataHash", I64),
    field("validatedTopologyEpoch", I32).tag(0).or(-1),
    field("lastAssignmentConfigs", Array(&Struct(&[
        field("key", Str),
        field("value", Str),
    ]))).tag(1).nullable(),
    field("storedDescriptionTopologyEpoch", I32).tag(2).or(-1),
    field("failedDescriptionTopologyEpoch", I32).tag(3).or(-1),
]);

const STREAMS_GROUP_MEMBER_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("instanceId", Str).nullable(),
    field("rackId", Str).nullable(),
    field("clientId", Str),
    field("clientHost", Str),
    field("rebalanceTimeoutMs", I32).or(-1),
    field("topologyEpoch", I32),
    field("processId", Str),
    field("userEndpoint", Struct(&[
        field("host", Str),
        field("port", U16),
    ])).or_null(),
    field("clientTags", Array(&Struct(&[
        field("key", Str),
        field("value", Str),
    ]))),
]);

const STREAMS_GROUP_TARGET_ASSIGNMENT_METADATA_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("assignmentEpoch", I32),
    field("assignmentTimestamp", I64).tag(0),
]);

const STREAMS_GROUP_TARGET_ASSIGNMENT_MEMBER_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("activeTasks", Array(&TASK_IDS)),
    field("standbyTasks", Array(&TASK_IDS)),
    field("warmupTasks", Array(&TASK_IDS)),
]);

const STREAMS_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("memberEpoch", I32),
    field("previousMemberEpoch", I32),
    field("state", I8),
    field("activeTasks", Array(&TASK_IDS_2)),
    field("standbyTasks", Array(&TASK_IDS_2)),
    field("warmupTasks", Array(&TASK_IDS_2)),
    field("activeTasksPendingRevocation", Array(&TASK_IDS_2)),
    field("standbyTasksPendingRevocation", Array(&TASK_IDS_2)),
    field("warmupTasksPendingRevocation", Array(&TASK_IDS_2)),
]);

const STREAMS_GROUP_TOPOLOGY_VALUE: &Schema = &schema(0..=0, Some(0), &[
    field("epoch", I32),
    field("subtopologies", Array(&Struct(&[
        field("subtopologyId", Str),
        field("sourceTopics", Array(&Str)),
        field("sourceTopicRegex", Array(&Str)),
        field("stateChangelogTopics", Array(&TOPIC_INFO)),
        field("repartitionSinkTopics", Array(&Str)),
        field("repartitionSourceTopics", Array(&TOPIC_INFO)),
        field("copartitionGroups", Array(&Struct(&[
            field("sourceTopics", Array(&I16)),
            field("sourceTopicRegex", Array(&I16)),
            field("repartitionSourceTopics", Array(&I16)),
        ]))),
    ]))),
]);

/// Last seen in Kafka 4.0.
const SHARE_GROUP_PARTITION_METADATA_VALUE_4_0: &Schema = &schema(0..=0, Some(0), &[
    field("topics", Array(&Struct(&[
        field("topicId", Uuid),
        field("topicName", Str),
        field("numPartitions", I32),
        field("partitionMetadata", Array(&Struct(&[
            field("partition", I32),
            field("racks", Array(&Str)),
        ]))),
    ]))),
]);

/// Last seen in Kafka 4.0.
const SHARE_GROUP_METADATA_VALUE_4_0: &Schema = &schema(0..=0, Some(0), &[
    field("epoch", I32),
]);

/// Last seen in Kafka 4.0.
const SHARE_GROUP_STATE_PARTITION_METADATA_VALUE_4_0: &Schema = &schema(0..=0, Some(0), &[
    field("initializedTopics", Array(&Struct(&[
        field("topicId", Uuid),
        field("topicName", Str),
        field("partitions", Array(&I32)),
    ]))),
    field("deletingTopics", Array(&Struct(&[
        field("topicId", Uuid),
        field("topicName", Str),
    ]))),
]);

/// Last seen in Kafka 3.9.
const SHARE_GROUP_PARTITION_METADATA_VALUE_3_9: &Schema = &schema(0..=0, Some(0), &[
    field("initializedTopics", Array(&Struct(&[
        field("topicId", Uuid),
        field("topicName", Str),
        field("partitions", Array(&I32)),
    ]))),
    field("deletingTopics", Array(&Struct(&[
        field("topicId", Uuid),
        field("topicName", Str),
    ]))),
]);

/// Last seen in Kafka 3.7.
const CONSUMER_GROUP_PARTITION_METADATA_VALUE_3_7: &Schema = &schema(0..=0, Some(0), &[
    field("epoch", I32),
    field("topics", Array(&Struct(&[
        field("topicId", Uuid),
        field("topicName", Str),
        field("numPartitions", I32),
        field("partitionMetadata", Array(&Struct(&[
            field("partition", I32),
            field("racks", Array(&Str)),
        ]))),
    ]))),
]);

/// Last seen in Kafka 3.7.
const CONSUMER_GROUP_MEMBER_METADATA_VALUE_3_7: &Schema = &schema(0..=0, Some(0), &[
    field("instanceId", Str).nullable(),
    field("rackId", Str).nullable(),
    field("clientId", Str),
    field("clientHost", Str),
    field("subscribedTopicNames", Array(&Str)),
    field("subscribedTopicRegex", Str).nullable(),
    field("rebalanceTimeoutMs", I32).or(-1),
    field("serverAssignor", Str).nullable(),
    field("assignors", Array(&Struct(&[
        field("name", Str),
        field("minimumVersion", I16),
        field("maximumVersion", I16),
        field("reason", I8),
        field("version", I16),
        field("metadata", Bytes),
    ]))),
]);

/// Last seen in Kafka 3.7.
const CONSUMER_GROUP_TARGET_ASSIGNMENT_MEMBER_VALUE_3_7: &Schema = &schema(0..=0, Some(0), &[
    field("error", I8),
    field("topicPartitions", Array(&Struct(&[
        field("topicId", Uuid),
        field("partitions", Array(&I32)),
    ]))),
    field("metadataVersion", I16),
    field("metadataBytes", Bytes),
]);

/// Last seen in Kafka 3.7.
const CONSUMER_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE_3_7: &Schema = &schema(0..=0, Some(0), &[
    field("memberEpoch", I32),
    field("previousMemberEpoch", I32),
    field("targetMemberEpoch", I32),
    field("assignedPartitions", Array(&TOPIC_PARTITIONS_2)),
    field("partitionsPendingRevocation", Array(&TOPIC_PARTITIONS_2)),
    field("partitionsPendingAssignment", Array(&TOPIC_PARTITIONS_2)),
    field("error", I8),
    field("metadataVersion", I16),
    field("metadataBytes", Bytes),
]);

/// Last seen in Kafka 3.5.
const CONSUMER_GROUP_PARTITION_METADATA_VALUE_3_5: &Schema = &schema(0..=0, Some(0), &[
    field("epoch", I32),
    field("topics", Array(&Struct(&[
        field("topicId", Uuid),
        field("numPartitions", I32),
    ]))),
]);

/// Last seen in Kafka 3.5.
const CONSUMER_GROUP_MEMBER_METADATA_VALUE_3_5: &Schema = &schema(0..=0, Some(0), &[
    field("groupEpoch", I32),
    field("instanceId", Str).nullable(),
    field("rackId", Str).nullable(),
    field("clientId", Str),
    field("clientHost", Str),
    field("subscribedTopicNames", Array(&Str)),
    field("subscribedTopicRegex", Str).nullable(),
    field("assignors", Array(&Struct(&[
        field("name", Str),
        field("minimumVersion", I16),
        field("maximumVersion", I16),
        field("reason", I8),
        field("version", I16),
        field("metadata", Bytes),
    ]))),
]);

/// Last seen in Kafka 3.5.
const CONSUMER_GROUP_CURRENT_MEMBER_ASSIGNMENT_VALUE_3_5: &Schema = &schema(0..=0, Some(0), &[
    field("memberEpoch", I32),
    field("error", I8),
    field("topicPartitions", Array(&Struct(&[
        field("topicId", Uuid),
        field("partitions", Array(&I32)),
    ]))),
    field("metadataVersion", I16),
    field("metadataBytes", Bytes),
]);

const TOPIC_PARTITIONS: Type = Struct(&[
    field("topicId", Uuid),
    field("partitions", Array(&I32)),
    field("assignmentEpochs", Array(&I32)).tag(0).nullable(),
]);

const TOPIC_PARTITIONS_INFO: Type = Struct(&[
    field("topicId", Uuid),
    field("topicName", Str),
    field("partitions", Array(&I32)),
]);

const TASK_IDS: Type = Struct(&[
    field("subtopologyId", Str),
    field("partitions", Array(&I32)),
]);

const TASK_IDS_2: Type = Struct(&[
    field("subtopologyId", Str),
    field("partitions", Array(&I32)),
    field("assignmentEpochs", Array(&I32)).tag(0).nullable(),
]);

const TOPIC_CONFIG: Type = Struct(&[
    field("key", Str),
    field("value", Str),
]);

const TOPIC_INFO: Type = Struct(&[
    field("name", Str),
    field("partitions", I32),
    field("replicationFactor", I16),
    field("topicConfigs", Array(&TOPIC_CONFIG)),
]);

const TOPIC_PARTITIONS_2: Type = Struct(&[
    field("topicId", Uuid),
    field("partitions", Array(&I32)),
]);
