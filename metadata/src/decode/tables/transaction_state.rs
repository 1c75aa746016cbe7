// Generated from the jars of Apache Kafka 3.3 to 4.4. Do not edit.

use crate::decode::schema::{Type::*, *};

pub(in crate::decode) const TYPES: &[RecordType] = &[
    record(0, "TRANSACTION_LOG", Some(BY_TRANSACTIONAL_ID), &[TRANSACTION_LOG_VALUE]),
];

const BY_TRANSACTIONAL_ID: &Schema = &schema(0..=0, None, &[
    field("transactionalId", Str),
]);

const TRANSACTION_LOG_VALUE: &Schema = &schema(0..=1, Some(1), &[
    field("producerId", I64),
    field("previousProducerId", I64).since(1).tag(0).or(-1),
    field("nextProducerId", I64).since(1).tag(1).or(-1),
    field("producerEpoch", I16),
    field("nextProducerEpoch", I16).since(1).tag(3).or(-1),
    field("transactionTimeoutMs", I32),
    field("transactionStatus", I8),
    field("transactionPartitions", Array(&Struct(&[
        field("topic", Str),
        field("partitionIds", Array(&I32)),
    ]))).nullable(),
    field("transactionLastUpdateTimestampMs", I64),
    field("transactionStartTimestampMs", I64),
    field("clientTransactionVersion", I16).since(1).tag(2),
]);
