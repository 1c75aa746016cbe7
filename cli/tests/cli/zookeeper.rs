//! `cluster --zookeeper` without a server. The tests with one are in `tests/kafka`.

use std::net::TcpListener;

use crate::support::{assert_contains, cli};

#[test]
fn a_closed_port_is_reported() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let output = cli(&format!("cluster --zookeeper {address}/kafka")).exits(2);
    assert_contains(&output.stderr, &format!("no ZooKeeper server answers at {address}/kafka"));
    assert_eq!(output.text(), "");
}

#[test]
fn the_source_is_either_a_path_or_an_address() {
    assert_contains(&cli("cluster").exits(2).stderr, "required");
    for extra in ["testdata/broker/logs", "--as-of 1", "--skip-damaged"] {
        let output = cli(&format!("cluster --zookeeper 127.0.0.1:0 {extra}")).exits(2);
        assert_contains(&output.stderr, "cannot be used with");
    }
    assert_contains(&cli("cluster --zookeeper 127.0.0.1:port").exits(2).stderr, "HOST[:PORT]");
}
