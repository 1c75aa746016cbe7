//! `cluster --zookeeper`, built with TLS, against a server that requires a certificate and a login.
//!
//! It is a separate suite because it replaces the binary that the other suites run.

#[path = "zookeeper/page.rs"]
mod page;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use futures::executor::block_on;
use kafka_proof::{ZooKeeper, cli_with_features, free_port, stdout_of};
use kafka_records_metadata::cluster::ConfigResource;
use kafka_records_metadata::zookeeper::{Client, Error, Options};
use tempfile::TempDir;

fn openssl(folder: &Path, arguments: &str) {
    stdout_of(Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder));
}

/// Makes `NAME.pem`, `NAME.key`, and `NAME.both` which contains both.
fn make_certificate(folder: &Path, name: &str, issuer: Option<&str>) {
    let signing = issuer.map_or_else(String::new, |issuer| {
        format!(
            "-CA {issuer}.pem -CAkey {issuer}.key -addext basicConstraints=CA:false \
             -addext subjectAltName=IP:127.0.0.1"
        )
    });
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc";
    let files = format!("-keyout {name}.key -out {name}.pem");
    openssl(folder, &format!("req -x509 -days 2 -subj /CN={name} {key} {files} {signing}"));
    let both = ["key", "pem"].map(|end| fs::read(folder.join(format!("{name}.{end}"))).unwrap());
    fs::write(folder.join(format!("{name}.both")), both.concat()).unwrap();
}

fn make_files(folder: &Path) {
    make_certificate(folder, "ca", None);
    make_certificate(folder, "other-ca", None);
    for (name, issuer) in [("server", "ca"), ("client", "ca"), ("stranger", "other-ca")] {
        make_certificate(folder, name, Some(issuer));
    }
    openssl(folder, "pkey -in client.key -aes128 -passout pass:secret -out encrypted.key");
    openssl(folder, "pkcs12 -export -in client.both -passout pass:secret -out client.p12");
    let authority = fs::read_to_string(folder.join("ca.pem")).unwrap();
    fs::write(folder.join("windows.pem"), format!("\u{feff}{}", authority.replace('\n', "\r\n")))
        .unwrap();
    fs::write(folder.join("password"), ZooKeeper::LOGIN.1).unwrap();
}

/// Runs the page's commands in a directory that has only a broker's stores and the passwords.
fn run_the_manual(cli: &Command, folder: &Path, address: &str) {
    let dir = TempDir::with_prefix("manual-").unwrap();
    let import =
        "-importcert -noprompt -storetype PKCS12 -storepass secret -keystore truststore.p12";
    let mut keytool = Command::new("keytool");
    keytool.args(import.split(' ')).arg("-file").arg(folder.join("ca.pem"));
    stdout_of(keytool.current_dir(&dir));
    fs::copy(folder.join("client.p12"), dir.path().join("keystore.p12")).unwrap();
    fs::write(dir.path().join("store-password.txt"), "secret\n").unwrap();
    fs::write(dir.path().join("password.txt"), ZooKeeper::LOGIN.1).unwrap();

    let blocks = ("docs/zookeeper.md", "tests/kafka/tests/zookeeper_tls.rs");
    assert_eq!(page::run_commands(blocks, cli, dir.path(), ("zk1:2182", address)), 3);
}

/// Stores a config that only the login may read, through the port without TLS.
async fn store_a_secret(server: &ZooKeeper) -> Result<(), Error> {
    let (user, password) = ZooKeeper::LOGIN;
    let patience = Duration::from_secs(300);
    let options = Options::new().session_timeout(patience).request_timeout(patience);
    let options = options.sasl_digest(user, password).secure_acls(true);
    let client = Client::connect(&server.address(), options).await?;
    client.create_top_level_paths().await?;
    let quota = [("producer_byte_rate".to_owned(), "4711".to_owned())].into();
    client.set_config(&ConfigResource::User(Some("ann".into())), &quota).await
}

#[test]
fn it_reads_over_tls_or_says_why_it_cannot() {
    let folder = TempDir::with_prefix("certificates-").unwrap();
    make_files(folder.path());
    let (files, port) = (folder.path().display(), free_port());
    let server = ZooKeeper::start_with_settings(&format!(
        "secureClientPortAddress=127.0.0.1\nsecureClientPort={port}\n\
         serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory\n\
         ssl.keyStore.location={files}/server.both\nssl.keyStore.type=PEM\n\
         ssl.trustStore.location={files}/ca.pem\nssl.trustStore.type=PEM\n\
         sessionRequireClientSASLAuth=true\n"
    ));
    block_on(store_a_secret(&server)).unwrap();

    let binary = cli_with_features("zookeeper-tls");
    let expect = |address: &str, flags: &str, code: i32, words: &str| {
        let mut command = Command::new(binary.get_program());
        command.args(["cluster", "--zookeeper", address, "--zookeeper-user", ZooKeeper::LOGIN.0]);
        let flags =
            format!("--timeout 300 --password-file password {flags}").replace("--", "--zookeeper-");
        let output = command.args(flags.split(' ')).current_dir(folder.path()).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(code) && text.contains(words), "{flags}: {text}");
    };
    let secure = &format!("127.0.0.1:{port}");
    let valid = "--ca ca.pem --cert client.both";
    expect(secure, valid, 0, "4711");
    expect(secure, "--ca windows.pem --cert client.pem --key client.key", 0, "4711");
    run_the_manual(&binary, folder.path(), secure);
    for (flags, words) in [
        ("--ca ca.pem", "may require a client certificate"),
        ("--ca ca.pem --cert stranger.both", "may not trust the client's certificate"),
        ("--ca other-ca.pem --cert client.both", "the server's certificate is not trusted"),
        ("--ca client.key", "client.key: there is no valid certificate"),
        ("--ca ca.pem --cert client.pem", "no unencrypted private key"),
        ("--ca ca.pem --cert client.pem --key encrypted.key", "no unencrypted private key"),
        ("--ca ca.pem --cert client.pem --key server.key", "the key is not the certificate's"),
        ("--ca ca.pem --cert client.p12", "convert a JKS or PKCS12 store to PEM"),
    ] {
        expect(secure, flags, 2, words);
    }
    expect(&format!("localhost:{port}"), valid, 2, "not valid for name \"localhost\"");
    expect(&format!("127.1:{port}"), valid, 2, "a valid DNS name or IP address");
    expect(&server.address(), valid, 2, "secureClientPort");
    drop(server);
    expect(secure, valid, 2, "no ZooKeeper server answers");
}
