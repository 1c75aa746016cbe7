//! A ZooKeeper server on loopback, from the jars of the last Kafka release that can use one.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::{Java, Process, free_port, wait_for};

/// Short ticks let a session expire quickly, and the limits leave its timeout to the client.
const SETTINGS: &str = "\
tickTime=200
minSessionTimeout=400
maxSessionTimeout=600000
maxClientCnxns=0
forceSync=no
clientPortAddress=127.0.0.1
admin.enableServer=false
authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider
";

/// A server and its folder. Dropping it kills the process and removes the folder.
#[derive(Debug)]
pub struct ZooKeeper {
    // Declared first so that the process ends before its folder goes.
    process: Option<Process>,
    command: Command,
    folder: TempDir,
    port: u16,
}

impl ZooKeeper {
    /// The user and the password that the server knows. It also serves clients that give none.
    pub const LOGIN: (&str, &str) = ("kafka", "a-test-password");

    /// The jars of Kafka 3.9 and of ZooKeeper.
    pub fn java() -> Java {
        Java::artifacts(&["org.apache.kafka:kafka_2.13:3.9.1", "org.slf4j:slf4j-simple:1.7.36"])
    }

    /// Starts a server with no nodes. `jvm_options` override the usual ones.
    pub fn start(jvm_options: &[&str]) -> Self {
        Self::start_from(&Self::java(), jvm_options)
    }

    /// Like [`start`](Self::start), from the jars of another release.
    pub fn start_from(java: &Java, jvm_options: &[&str]) -> Self {
        let folder = TempDir::with_prefix("zookeeper-").expect("a temporary folder");
        let (port, (user, password)) = (free_port(), Self::LOGIN);
        let module = "org.apache.zookeeper.server.auth.DigestLoginModule required";
        let logins = format!(
            "Server {{ {module} user_{user}=\"{password}\"; }};\n\
             Client {{ {module} username=\"{user}\" password=\"{password}\"; }};\n"
        );
        let settings = format!("{SETTINGS}clientPort={port}\ndataDir=./data\n");
        fs::write(folder.path().join("logins"), logins).expect("the folder is writable");
        fs::write(folder.path().join("zoo.cfg"), settings).expect("the folder is writable");
        let mut options = vec![
            "-Djava.security.auth.login.config=logins",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
        ];
        options.extend(jvm_options);
        let class = "org.apache.zookeeper.server.ZooKeeperServerMain";
        let mut command = java.main_with(&options, class);
        command.arg("./zoo.cfg").current_dir(folder.path());
        let mut server = Self { process: None, command, folder, port };
        server.resume();
        server
    }

    /// Starts the server on its data as it stands, and waits until it serves clients.
    pub fn resume(&mut self) {
        let mut process = Process::spawn(&mut self.command);
        wait_for("ZooKeeper to start", || {
            assert_eq!(process.status(), None, "ZooKeeper ended");
            self.report().ok().filter(|report| report.contains("Mode: standalone"))
        });
        self.process = Some(process);
    }

    /// Ends the server as `kill -9` does and keeps its data.
    pub fn kill(&mut self) {
        drop(self.process.take().expect("the server is running"));
    }

    /// The `host:port` for clients.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The option with which another JVM logs in as [`LOGIN`](Self::LOGIN).
    pub fn login_option(&self) -> String {
        format!("-Djava.security.auth.login.config={}", self.folder.path().join("logins").display())
    }

    fn report(&self) -> std::io::Result<String> {
        let mut connection = TcpStream::connect(self.address())?;
        connection.set_read_timeout(Some(Duration::from_secs(2)))?;
        connection.write_all(b"srvr")?;
        let mut report = String::new();
        connection.read_to_string(&mut report).map(|_| report)
    }
}
