//! The programs that the harness starts, each built when it is first needed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::job::Job;
use crate::worker;

/// Resolves a path relative to this package's directory.
pub(crate) fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Runs a command, and returns what it printed.
pub(crate) fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    ensure!(output.status.success(), "{command:?}: {}\n{text}", output.status);
    Ok(text)
}

/// Runs a build command in this package, unless it has run before.
fn build(program: impl AsRef<Path>, arguments: &[&str]) -> Result<()> {
    static DONE: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut command = Command::new(program.as_ref());
    command.args(arguments).current_dir(path(""));
    if DONE.lock().expect("one thread").insert(format!("{command:?}")) {
        output_of(&mut command)?;
    }
    Ok(())
}

fn jdk_program(name: &str) -> PathBuf {
    env::var_os("JAVA_HOME").map_or(name.into(), |home| Path::new(&home).join("bin").join(name))
}

/// Returns a `java` command with `Peer` and the jars of the Kafka release that the test suites use.
pub(crate) fn java() -> Result<Command> {
    let jars = path("target/classpath");
    let list_jars = format!("-Dmdep.outputFile={}", jars.display());
    let pom = "../../tests/kafka/pom.xml";
    build("mvn", &["-q", "-B", "-f", pom, "dependency:build-classpath", &list_jars])?;
    let classpath = format!("{}:{}", path("target/classes").display(), fs::read_to_string(jars)?);
    let lints = ["-Xlint:all,-path,-options", "-Werror", "-proc:none", "--release", "17"];
    let files = ["-cp", &classpath, "-d", "target/classes", "java/Peer.java"];
    build(jdk_program("javac"), &[lints, files].concat())?;

    let mut command = Command::new(jdk_program("java"));
    // The collector with the cheapest barriers, and a heap that never has to grow.
    command.args(["-XX:+UseSerialGC", "-Xms1g", "-Xmx1g", "-Xmn8m", "-cp", &classpath]);
    command.args([
        "--enable-native-access=ALL-UNNAMED",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    ]);
    Ok(command)
}

pub(crate) fn java_worker(operation: &str, file: &Path, parameter: &str) -> Result<Box<dyn Job>> {
    let warm_up = Duration::from_secs(2);
    worker::start(java()?.args(["Peer", operation]).arg(file).arg(parameter), warm_up)
}

pub(crate) fn go_worker(operation: &str, file: &Path, parameter: &str) -> Result<Box<dyn Job>> {
    build("go", &["-C", "go", "build", "-buildvcs=false", "-o", "../target/franz-go"])?;
    let mut command = Command::new(path("target/franz-go"));
    worker::start(command.arg(operation).arg(file).arg(parameter), Duration::ZERO)
}

/// Starts this program as a worker, built with Cargo's default release profile.
pub(crate) fn worker_without_lto(operation: &str, workload: &str) -> Result<Box<dyn Job>> {
    let target = "--target-dir=target";
    build("cargo", &["build", "-q", "--release", "--no-default-features", target])?;
    let mut command = Command::new(path("target/release/peers"));
    worker::start(command.args(["--worker", operation, workload]), Duration::ZERO)
}

/// Returns a command that runs `kafka-records` pinned to one core. By default it uses all cores.
pub(crate) fn cli() -> Result<Command> {
    let (manifest, target) = ("--manifest-path=../../cli/Cargo.toml", "--target-dir=../../target");
    build("cargo", &["build", "-q", "--release", manifest, target])?;
    let status = fs::read_to_string("/proc/self/status")?;
    let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
    let core = cores.and_then(|cores| cores.trim().split([',', '-']).next()).context("no core")?;
    let mut command = Command::new("taskset");
    command.args(["--cpu-list", core]).arg(path("../../target/release/kafka-records"));
    Ok(command)
}
