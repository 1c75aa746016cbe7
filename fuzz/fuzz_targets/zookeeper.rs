//! Input: any bytes, as each of Kafka's ZooKeeper payloads. Checks that whatever parses
//! round-trips.

#![no_main]

use libfuzzer_sys::fuzz_target;

fuzz_target!(|data: &[u8]| kafka_records_metadata::zookeeper::check_payloads(data));
