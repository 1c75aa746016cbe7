//! `cluster --zookeeper` without a server. The tests with one are in `tests/kafka`.

use std::io::Read;
use std::net::TcpListener;
use std::{fs, thread};

use crate::support::{assert_contains, cli};

#[test]
fn a_closed_port_is_reported() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let output = cli(&format!("cluster --zookeeper {address}/kafka")).exits(2);
    assert_contains(&output.stderr, &format!("no ZooKeeper server answers at {address}/kafka"));
    assert_contains(&output.stderr, "a secureClientPort needs --zookeeper-ca");
    assert_eq!(output.text(), "");
}

#[test]
fn the_timeout_is_the_one_that_the_server_is_asked_for() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let line =
        format!("cluster --zookeeper {} --zookeeper-timeout 300", server.local_addr().unwrap());
    let request = thread::spawn(move || {
        // A length, the protocol's version, the last zxid, and the timeout in milliseconds.
        let mut start = [0; 20];
        server.accept().unwrap().0.read_exact(&mut start).map(|()| start).unwrap()
    });
    assert_contains(&cli(&line).exits(2).stderr, "no ZooKeeper server answers");
    assert_eq!(request.join().unwrap()[16..], 300_000_u32.to_be_bytes());
    assert_contains(&refusal("--zookeeper-timeout 0"), "--zookeeper-timeout");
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

/// Runs the command with flags that it must reject before it connects, and returns the message.
fn refusal(flags: &str) -> String {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let line = format!("cluster --zookeeper {} {flags}", server.local_addr().unwrap());
    let message = cli(&line).exits(2).stderr;
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "{flags}");
    message
}

#[test]
fn a_security_flag_needs_its_partner() {
    assert_contains(&refusal("--zookeeper-user kafka"), "--zookeeper-password-file");
    assert_contains(&refusal("--zookeeper-password-file password"), "--zookeeper-user");
    assert_contains(&refusal("--zookeeper-cert client.pem"), "--zookeeper-ca");
    assert_contains(&refusal("--zookeeper-ca ca.pem --zookeeper-key key"), "--zookeeper-cert");
    let output = cli("cluster testdata/broker/logs --zookeeper-ca ca.pem").exits(2);
    assert_contains(&output.stderr, "cannot be used with");
}

#[test]
fn a_file_that_is_no_password_is_named_but_not_shown() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("password");
    let flags = format!("--zookeeper-user kafka --zookeeper-password-file {}", file.display());
    assert_contains(&refusal(&flags), &file.display().to_string());
    for (contents, words) in [
        (&b"\n"[..], "on one line"),
        (b"Client {\n  password=\"hunter2\";\n};\n", "on one line"),
        (b"\xff\xfeh\0u\0", "save it as UTF-8"),
        (&vec![b'x'; 5 << 20], "larger than"),
    ] {
        fs::write(&file, contents).unwrap();
        let message = refusal(&flags);
        assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn tls_needs_its_feature_and_then_a_certificate() {
    let words = if cfg!(feature = "zookeeper-tls") {
        "no valid certificate"
    } else {
        "--features zookeeper-tls"
    };
    assert_contains(&refusal("--zookeeper-ca README.md"), words);
}
