// Generated from the jars of Apache Kafka 3.3 to 4.4. Do not edit.

use crate::decode::schema::{Type::*, *};

pub(in crate::decode) const TYPES: &[RecordType] = &[
    record(0, "REGISTER_BROKER_RECORD", None, &[REGISTER_BROKER_RECORD]),
    record(1, "UNREGISTER_BROKER_RECORD", None, &[UNREGISTER_BROKER_RECORD]),
    record(2, "TOPIC_RECORD", None, &[TOPIC_RECORD]),
    record(3, "PARTITION_RECORD", None, &[PARTITION_RECORD]),
    record(4, "CONFIG_RECORD", None, &[CONFIG_RECORD]),
    record(5, "PARTITION_CHANGE_RECORD", None, &[PARTITION_CHANGE_RECORD]),
    record(6, "ACCESS_CONTROL_RECORD", None, &[ACCESS_CONTROL_RECORD_3_4]),
    record(7, "FENCE_BROKER_RECORD", None, &[FENCE_BROKER_RECORD]),
    record(8, "UNFENCE_BROKER_RECORD", None, &[UNFENCE_BROKER_RECORD]),
    record(9, "REMOVE_TOPIC_RECORD", None, &[REMOVE_TOPIC_RECORD]),
    record(10, "DELEGATION_TOKEN_RECORD", None, &[DELEGATION_TOKEN_RECORD, DELEGATION_TOKEN_RECORD_3_5]),
    record(11, "USER_SCRAM_CREDENTIAL_RECORD", None, &[USER_SCRAM_CREDENTIAL_RECORD, USER_SCRAM_CREDENTIAL_RECORD_3_4]),
    record(12, "FEATURE_LEVEL_RECORD", None, &[FEATURE_LEVEL_RECORD]),
    record(14, "CLIENT_QUOTA_RECORD", None, &[CLIENT_QUOTA_RECORD]),
    record(15, "PRODUCER_IDS_RECORD", None, &[PRODUCER_IDS_RECORD]),
    record(17, "BROKER_REGISTRATION_CHANGE_RECORD", None, &[BROKER_REGISTRATION_CHANGE_RECORD]),
    record(18, "ACCESS_CONTROL_ENTRY_RECORD", None, &[ACCESS_CONTROL_ENTRY_RECORD]),
    record(19, "REMOVE_ACCESS_CONTROL_ENTRY_RECORD", None, &[REMOVE_ACCESS_CONTROL_ENTRY_RECORD]),
    record(20, "NO_OP_RECORD", None, &[NO_OP_RECORD]),
    record(21, "ZK_MIGRATION_STATE_RECORD", None, &[ZK_MIGRATION_STATE_RECORD]),
    record(22, "REMOVE_USER_SCRAM_CREDENTIAL_RECORD", None, &[REMOVE_USER_SCRAM_CREDENTIAL_RECORD]),
    record(23, "BEGIN_TRANSACTION_RECORD", None, &[BEGIN_TRANSACTION_RECORD]),
    record(24, "END_TRANSACTION_RECORD", None, &[END_TRANSACTION_RECORD]),
    record(25, "ABORT_TRANSACTION_RECORD", None, &[ABORT_TRANSACTION_RECORD]),
    record(26, "REMOVE_DELEGATION_TOKEN_RECORD", None, &[REMOVE_DELEGATION_TOKEN_RECORD]),
    record(27, "REGISTER_CONTROLLER_RECORD", None, &[REGISTER_CONTROLLER_RECORD]),
    record(28, "CLEAR_ELR_RECORD", None, &[CLEAR_ELR_RECORD]),
    record(29, "UNREGISTER_CONTROLLER_RECORD", None, &[UNREGISTER_CONTROLLER_RECORD]),
];

const REGISTER_BROKER_RECORD: &Schema = &schema(0..=4, Some(0), &[
    field("brokerId", I32),
    field("isMigratingZkBroker", Bool).since(2),
    field("incarnationId", Uuid),
    field("brokerEpoch", I64),
    field("endPoints", Array(&Struct(&[
        field("name", Str),
        field("host", Str),
        field("port", U16),
        field("securityProtocol", I16),
    ]))),
    field("features", Array(&Struct(&[
        field("name", Str),
        field("minSupportedVersion", I16),
        field("maxSupportedVersion", I16),
    ]))),
    field("rack", Str).nullable(),
    field("fenced", Bool).or(1),
    field("inControlledShutdown", Bool).since(1),
    field("logDirs", Array(&Uuid)).since(3).tag(0),
    field("cordonedLogDirs", Array(&Uuid)).since(4).tag(1).or_null(),
]);

const UNREGISTER_BROKER_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("brokerId", I32),
    field("brokerEpoch", I64),
]);

const TOPIC_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("name", Str),
    field("topicId", Uuid),
]);

const PARTITION_RECORD: &Schema = &schema(0..=2, Some(0), &[
    field("partitionId", I32).or(-1),
    field("topicId", Uuid),
    field("replicas", Array(&I32)),
    field("isr", Array(&I32)),
    field("removingReplicas", Array(&I32)),
    field("addingReplicas", Array(&I32)),
    field("leader", I32).or(-1),
    field("leaderRecoveryState", I8).tag(0),
    field("leaderEpoch", I32).or(-1),
    field("partitionEpoch", I32).or(-1),
    field("directories", Array(&Uuid)).since(1),
    field("eligibleLeaderReplicas", Array(&I32)).since(2).tag(1).or_null(),
    field("lastKnownElr", Array(&I32)).since(2).tag(2).or_null(),
]);

const CONFIG_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("resourceType", I8),
    field("resourceName", Str),
    field("name", Str),
    field("value", Str).nullable(),
]);

const PARTITION_CHANGE_RECORD: &Schema = &schema(0..=2, Some(0), &[
    field("partitionId", I32).or(-1),
    field("topicId", Uuid),
    field("isr", Array(&I32)).tag(0).or_null(),
    field("leader", I32).tag(1).or(-2),
    field("replicas", Array(&I32)).tag(2).or_null(),
    field("removingReplicas", Array(&I32)).tag(3).or_null(),
    field("addingReplicas", Array(&I32)).tag(4).or_null(),
    field("leaderRecoveryState", I8).tag(5).or(-1),
    field("directories", Array(&Uuid)).since(1).tag(8).or_null(),
    field("eligibleLeaderReplicas", Array(&I32)).since(2).tag(6).or_null(),
    field("lastKnownElr", Array(&I32)).since(2).tag(7).or_null(),
]);

const FENCE_BROKER_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("id", I32),
    field("epoch", I64),
]);

const UNFENCE_BROKER_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("id", I32),
    field("epoch", I64),
]);

const REMOVE_TOPIC_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("topicId", Uuid),
]);

const DELEGATION_TOKEN_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("owner", Str),
    field("requester", Str),
    field("renewers", Array(&Str)),
    field("issueTimestamp", I64),
    field("maxTimestamp", I64),
    field("expirationTimestamp", I64),
    field("tokenId", Str),
]);

const USER_SCRAM_CREDENTIAL_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("name", Str),
    field("mechanism", I8),
    field("salt", Bytes),
    field("storedKey", Bytes),
    field("serverKey", Bytes),
    field("iterations", I32),
]);

const FEATURE_LEVEL_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("name", Str),
    field("featureLevel", I16),
]);

const CLIENT_QUOTA_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("entity", Array(&Struct(&[
        field("entityType", Str),
        field("entityName", Str).nullable(),
    ]))),
    field("key", Str),
    field("value", F64),
    field("remove", Bool),
]);

const PRODUCER_IDS_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("brokerId", I32),
    field("brokerEpoch", I64).or(-1),
    field("nextProducerId", I64),
]);

const BROKER_REGISTRATION_CHANGE_RECORD: &Schema = &schema(0..=3, Some(0), &[
    field("brokerId", I32),
    field("brokerEpoch", I64),
    field("fenced", I8).tag(0),
    field("inControlledShutdown", I8).since(1).tag(1),
    field("logDirs", Array(&Uuid)).since(2).tag(2),
    field("cordonedLogDirs", Array(&Uuid)).since(3).tag(3).or_null(),
]);

const ACCESS_CONTROL_ENTRY_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("id", Uuid),
    field("resourceType", I8),
    field("resourceName", Str),
    field("patternType", I8),
    field("principal", Str),
    field("host", Str),
    field("operation", I8),
    field("permissionType", I8),
]);

const REMOVE_ACCESS_CONTROL_ENTRY_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("id", Uuid),
]);

const NO_OP_RECORD: &Schema = &schema(0..=0, Some(0), &[]);

const ZK_MIGRATION_STATE_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("zkMigrationState", I8),
]);

const REMOVE_USER_SCRAM_CREDENTIAL_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("name", Str),
    field("mechanism", I8),
]);

const BEGIN_TRANSACTION_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("name", Str).tag(0).or_null(),
]);

const END_TRANSACTION_RECORD: &Schema = &schema(0..=0, Some(0), &[]);

const ABORT_TRANSACTION_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("reason", Str).tag(0).or_null(),
]);

const REMOVE_DELEGATION_TOKEN_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("tokenId", Str),
]);

const REGISTER_CONTROLLER_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("controllerId", I32),
    field("incarnationId", Uuid),
    field("zkMigrationReady", Bool),
    field("endPoints", Array(&Struct(&[
        field("name", Str),
        field("host", Str),
        field("port", U16),
        field("securityProtocol", I16),
    ]))),
    field("features", Array(&Struct(&[
        field("name", Str),
        field("minSupportedVersion", I16),
        field("maxSupportedVersion", I16),
    ]))),
]);

const CLEAR_ELR_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("topicName", Str),
]);

const UNREGISTER_CONTROLLER_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("controllerId", I32),
]);

/// Last seen in Kafka 3.5.
const DELEGATION_TOKEN_RECORD_3_5: &Schema = &schema(0..=0, Some(0), &[
    field("owner", Str),
    field("renewers", Array(&Str)),
    field("issueTimestamp", I64),
    field("maxTimestamp", I64),
    field("expirationTimestamp", I64),
    field("tokenId", Str),
]);

/// Last seen in Kafka 3.4.
const ACCESS_CONTROL_RECORD_3_4: &Schema = &schema(0..=0, Some(0), &[
    field("resourceType", I8),
    field("resourceName", Str).nullable(),
    field("patternType", I8),
    field("principal", Str),
    field("host", Str),
    field("operation", I8),
    field("permissionType", I8),
]);

/// Last seen in Kafka 3.4.
const USER_SCRAM_CREDENTIAL_RECORD_3_4: &Schema = &schema(0..=0, Some(0), &[
    field("name", Str),
    field("credentialInfos", Array(&Struct(&[
        field("mechanism", I8),
        field("salt", Bytes),
        field("saltedPassword", Bytes),
        field("iterations", I32),
    ]))),
]);
