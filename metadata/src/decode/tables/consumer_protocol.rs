// Generated from the jars of Apache Kafka 3.3 to 4.4. Do not edit.

use crate::decode::schema::{Type::*, *};

pub(in crate::decode) const SUBSCRIPTION: &Schema = &schema(0..=3, None, &[
    field("topics", Array(&Str)),
    field("userData", Bytes).or_null(),
    field("ownedPartitions", Array(&Struct(&[
        field("topic", Str).since(1),
        field("partitions", Array(&I32)).since(1),
    ]))).since(1),
    field("generationId", I32).since(2).or(-1),
    field("rackId", Str).since(3).or_null(),
]);

pub(in crate::decode) const ASSIGNMENT: &Schema = &schema(0..=3, None, &[
    field("assignedPartitions", Array(&Struct(&[
        field("topic", Str),
        field("partitions", Array(&I32)),
    ]))),
    field("userData", Bytes).or_null(),
]);
