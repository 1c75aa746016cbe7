// Generated from the jars of Apache Kafka 3.3 to 4.4. Do not edit.

use crate::decode::schema::{Type::*, *};

pub(in crate::decode) const TYPES: &[RecordType] = &[
    record(2, "LEADER_CHANGE", None, &[LEADER_CHANGE_MESSAGE]),
    record(3, "SNAPSHOT_HEADER", None, &[SNAPSHOT_HEADER_RECORD]),
    record(4, "SNAPSHOT_FOOTER", None, &[SNAPSHOT_FOOTER_RECORD]),
    record(5, "KRAFT_VERSION", None, &[KRAFT_VERSION_RECORD]),
    record(6, "KRAFT_VOTERS", None, &[VOTERS_RECORD]),
];

const LEADER_CHANGE_MESSAGE: &Schema = &schema(0..=1, Some(0), &[
    field("version", I16),
    field("leaderId", I32),
    field("voters", Array(&VOTER)),
    field("grantingVoters", Array(&VOTER)),
]);

const SNAPSHOT_HEADER_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("version", I16),
    field("lastContainedLogTimestamp", I64),
]);

const SNAPSHOT_FOOTER_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("version", I16),
]);

const KRAFT_VERSION_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("version", I16),
    field("kRaftVersion", I16),
]);

const VOTERS_RECORD: &Schema = &schema(0..=0, Some(0), &[
    field("version", I16),
    field("voters", Array(&Struct(&[
        field("voterId", I32),
        field("voterDirectoryId", Uuid),
        field("endpoints", Array(&Struct(&[
            field("name", Str),
            field("host", Str),
            field("port", U16),
        ]))),
        field("kRaftVersionFeature", Struct(&[
            field("minSupportedVersion", I16),
            field("maxSupportedVersion", I16),
        ])),
    ]))),
]);

const VOTER: Type = Struct(&[
    field("voterId", I32),
    field("voterDirectoryId", Uuid).since(1),
]);
