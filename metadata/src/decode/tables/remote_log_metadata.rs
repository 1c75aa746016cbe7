// Generated from the jars of Apache Kafka 3.3 to 4.4. Do not edit.

use crate::decode::schema::{Type::*, *};

pub(in crate::decode) const TYPES: &[RecordType] = &[
    record(0, "REMOTE_LOG_SEGMENT_METADATA_RECORD", None, &[REMOTE_LOG_SEGMENT_METADATA_RECORD, REMOTE_LOG_SEGMENT_METADATA_RECORD_3_5]),
    record(1, "REMOTE_LOG_SEGMENT_METADATA_UPDATE_RECORD", None, &[REMOTE_LOG_SEGMENT_METADATA_UPDATE_RECORD, REMOTE_LOG_SEGMENT_METADATA_UPDATE_RECORD_3_5]),
    record(2, "REMOTE_PARTITION_DELETE_METADATA_RECORD", None, &[REMOTE_PARTITION_DELETE_METADATA_RECORD]),
    record(3, "REMOTE_LOG_SEGMENT_METADATA_SNAPSHOT_RECORD", None, &[REMOTE_LOG_SEGMENT_METADATA_SNAPSHOT_RECORD, REMOTE_LOG_SEGMENT_METADATA_SNAPSHOT_RECORD_3_5]),
];

const REMOTE_LOG_SEGMENT_METADATA_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("remoteLogSegmentId", Struct(&[
        field("topicIdPartition", Struct(&[
            field("name", Str),
            field("id", Uuid),
            field("partition", I32),
        ])),
        field("id", Uuid),
    ])),
    field("startOffset", I64),
    field("endOffset", I64),
    field("brokerId", I32),
    field("maxTimestampMs", I64),
    field("eventTimestampMs", I64),
    field("segmentLeaderEpochs", Array(&Struct(&[
        field("leaderEpoch", I32),
        field("offset", I64),
    ]))),
    field("segmentSizeInBytes", I32),
    field("customMetadata", Bytes).or_null(),
    field("remoteLogSegmentState", I8),
    field("txnIndexEmpty", Bool).tag(0),
]);

const REMOTE_LOG_SEGMENT_METADATA_UPDATE_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("remoteLogSegmentId", Struct(&[
        field("topicIdPartition", Struct(&[
            field("name", Str),
            field("id", Uuid),
            field("partition", I32),
        ])),
        field("id", Uuid),
    ])),
    field("brokerId", I32),
    field("eventTimestampMs", I64),
    field("customMetadata", Bytes).or_null(),
    field("remoteLogSegmentState", I8),
]);

const REMOTE_PARTITION_DELETE_METADATA_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("topicIdPartition", Struct(&[
        field("name", Str),
        field("id", Uuid),
        field("partition", I32),
    ])),
    field("brokerId", I32),
    field("eventTimestampMs", I64),
    field("remotePartitionDeleteState", I8),
]);

const REMOTE_LOG_SEGMENT_METADATA_SNAPSHOT_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("segmentId", Uuid),
    field("startOffset", I64),
    field("endOffset", I64),
    field("brokerId", I32),
    field("maxTimestampMs", I64),
    field("eventTimestampMs", I64),
    field("segmentLeaderEpochs", Array(&Struct(&[
        field("leaderEpoch", I32),
        field("offset", I64),
    ]))),
    field("segmentSizeInBytes", I32),
    field("customMetadata", Bytes).or_null(),
    field("remoteLogSegmentState", I8),
    field("txnIndexEmpty", Bool).tag(0),
]);

/// Last seen in Kafka 3.5.
const REMOTE_LOG_SEGMENT_METADATA_RECORD_3_5: &Schema = &schema(0..=0, Some(0), &[
    field("remoteLogSegmentId", Struct(&[
        field("topicIdPartition", Struct(&[
            field("name", Str),
            field("id", Uuid),
            field("partition", I32),
        ])),
        field("id", Uuid),
    ])),
    field("startOffset", I64),
    field("endOffset", I64),
    field("brokerId", I32),
    field("maxTimestampMs", I64),
    field("eventTimestampMs", I64),
    field("segmentLeaderEpochs", Array(&Struct(&[
        field("leaderEpoch", I32),
        field("offset", I64),
    ]))),
    field("segmentSizeInBytes", I32),
    field("remoteLogSegmentState", I8),
]);

/// Last seen in Kafka 3.5.
const REMOTE_LOG_SEGMENT_METADATA_UPDATE_RECORD_3_5: &Schema = &schema(0..=0, Some(0), &[
    field("remoteLogSegmentId", Struct(&[
        field("topicIdPartition", Struct(&[
            field("name", Str),
            field("id", Uuid),
            field("partition", I32),
        ])),
        field("id", Uuid),
    ])),
    field("brokerId", I32),
    field("eventTimestampMs", I64),
    field("remoteLogSegmentState", I8),
]);

/// Last seen in Kafka 3.5.
const REMOTE_LOG_SEGMENT_METADATA_SNAPSHOT_RECORD_3_5: &Schema = &schema(0..=0, Some(0), &[
    field("segmentId", Uuid),
    field("startOffset", I64),
    field("endOffset", I64),
    field("brokerId", I32),
    field("maxTimestampMs", I64),
    field("eventTimestampMs", I64),
    field("segmentLeaderEpochs", Array(&Struct(&[
        field("leaderEpoch", I32),
        field("offset", I64),
    ]))),
    field("segmentSizeInBytes", I32),
    field("remoteLogSegmentState", I8),
]);
