//! Any bytes as each of Kafka's ZooKeeper payloads. What is read means the same once it is written.

#![no_main]

use libfuzzer_sys::fuzz_target;

fuzz_target!(|data: &[u8]| kafka_records_metadata::zookeeper::check_payloads(data));
