//! Tests of invalid payloads, and of old versions that a recent Kafka never writes.

use super::*;
use crate::cluster::{Broker, Endpoint};
use crate::zookeeper::ErrorKind;

fn node(data: &str) -> Node {
    Node { data: data.into(), version: 7, created_zxid: 40, modified_zxid: 41, owner: 0 }
}

#[test]
fn every_version_of_a_broker_is_read() {
    let plain = Endpoint::new("PLAINTEXT", "a", 9092, "PLAINTEXT");
    let tls = Endpoint::new("SSL", "::1", 9093, "SSL");
    let named = Endpoint::new("INSIDE", "b", 1, "SASL_SSL");
    for (data, endpoints, rack) in [
        (r#"{"version":1,"host":"a","port":9092,"jmx_port":-1}"#, vec![plain.clone()], None),
        (
            r#"{"version":2,"host":"a","port":9092,
                "endpoints":["PLAINTEXT://a:9092","SSL://[::1]:9093"]}"#,
            vec![plain, tls.clone()],
            None,
        ),
        (
            r#"{"version":3,"host":null,"port":-1,"endpoints":["SSL://[::1]:9093"],"rack":"r"}"#,
            vec![tls],
            Some("r".to_owned()),
        ),
        (
            r#"{"version":4,"host":null,"port":-1,"endpoints":["INSIDE://b:1"],"rack":null,
                "listener_security_protocol_map":{"INSIDE":"SASL_SSL"}}"#,
            vec![named],
            None,
        ),
    ] {
        let expected = Broker { endpoints, rack, epoch: 40, ..Broker::default() };
        assert_eq!(decode_broker(&node(data)), Ok(expected), "{data}");
    }
}

#[test]
fn every_version_of_a_topic_is_read() {
    let mut expected = Assignment::new([vec![1, 2]]);
    let first = node(r#"{"version":1,"partitions":{"0":[1,2]}}"#);
    assert_eq!(decode_assignment(&first).as_ref(), Ok(&expected));
    expected.adding_replicas.insert(0, vec![2]);
    expected.removing_replicas.insert(0, vec![1]);
    let second = node(
        r#"{"version":2,"partitions":{"0":[1,2]},
            "adding_replicas":{"0":[2]},"removing_replicas":{"0":[1]}}"#,
    );
    assert_eq!(decode_assignment(&second), Ok(expected));
}

#[test]
fn every_version_of_the_controller_and_the_features_is_read() {
    for data in ["3", r#"{"version":1,"brokerid":3,"timestamp":"1"}"#] {
        assert_eq!(decode_controller(&node(data)), Ok(3));
    }
    for data in [
        r#"{"version":1,"status":1,"features":{"f":{"min_version_level":1,"max_version_level":4}}}"#,
        r#"{"version":2,"status":1,"features":{"f":4}}"#,
    ] {
        assert_eq!(decode_features(&node(data)), Ok([("f".to_owned(), 4)].into()));
    }
}

#[test]
fn a_state_takes_its_partition_epoch_from_the_node() {
    let data = r#"{"controller_epoch":1,"leader":0,"version":1,"leader_epoch":0,"isr":[0]}"#;
    let expected = PartitionState {
        controller_epoch: 1,
        partition_epoch: 7,
        ..PartitionState::new(0, vec![0])
    };
    assert_eq!(decode_state(&node(data)), Ok(expected));
}

#[test]
fn foreign_data_is_an_error() {
    for data in ["{", "{\"endpoints\":[\"a:1\"],\"topic_id\":\"!\",\"config\":{\"a\":1}}"] {
        let node = node(data);
        for error in [
            decode_broker(&node).err(),
            decode_assignment(&node).err(),
            decode_state(&node).err(),
            decode_controller(&node).err(),
            decode_config(&node).err(),
            decode_acls(&node).err(),
            decode_reassignments(&node).err(),
        ] {
            assert_eq!(error.map(|error| error.kind()), Some(ErrorKind::InvalidPayload), "{data}");
        }
    }
}

#[test]
fn what_kafka_could_not_use_is_not_written() {
    let endpoint = Endpoint::new("A", "a", 1, "SSL");
    for endpoints in [
        vec![Endpoint::new("A", "a b", 1, "SSL")],
        vec![Endpoint::new("A", "a", 1, "TLS")],
        vec![endpoint.clone(), endpoint],
    ] {
        let error = encode_broker(&Broker { endpoints, ..Broker::default() }).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
    let gap = Assignment { replicas: [(1, vec![1])].into(), ..Assignment::default() };
    let lists = [vec![], vec![1, 1], vec![-1]].map(|replicas| Assignment::new([replicas]));
    for assignment in lists.into_iter().chain([gap, Assignment::default()]) {
        assert_eq!(encode_assignment(&assignment).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}
