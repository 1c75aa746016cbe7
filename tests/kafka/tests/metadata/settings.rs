//! What `metadata.Workload` needs of a broker.

/// ACLs, a rack, a short log, and a snapshot after every few records.
pub(crate) const SETTINGS: [&str; 6] = [
    "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users=User:ANONYMOUS",
    "broker.rack=north",
    "offsets.topic.num.partitions=1",
    "metadata.max.idle.interval.ms=5000",
    "metadata.log.max.record.bytes.between.snapshots=2048",
];
