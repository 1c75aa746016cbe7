//! Running the binary, and the files to run it on.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

/// The command whose output has the form of the corpus's expected files.
pub(crate) const CAT: &str = "cat --format jsonl --encoding base64";
pub(crate) const PARTITIONS: &str = "testdata/corpus/partitions";
pub(crate) const ORDERS: &str = "testdata/corpus/partitions/orders-0";
pub(crate) const FLIPPED_BIT: &str = "testdata/corpus/damaged/flipped-bit";

/// The repository's root, where every command runs, so that paths can start with `testdata/`.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The binary with `line`, split at spaces, as its first arguments.
pub(crate) fn cli(line: &str) -> Invocation {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kafka-records"));
    command.current_dir(root()).args(line.split_whitespace());
    command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Invocation { command, input: Vec::new() }
}

pub(crate) struct Invocation {
    pub(crate) command: Command,
    input: Vec<u8>,
}

impl Invocation {
    pub(crate) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    /// Adds `line`, split at spaces.
    pub(crate) fn args(mut self, line: &str) -> Self {
        self.command.args(line.split_whitespace());
        self
    }

    pub(crate) fn in_dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub(crate) fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// Runs it to its end, and asserts the exit code.
    #[track_caller]
    pub(crate) fn exits(mut self, code: i32) -> Output {
        let mut child = self.command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // A command that fails early does not read all of its input.
        let feeder = std::thread::spawn(move || drop(stdin.write_all(&self.input)));
        let output = child.wait_with_output().unwrap();
        feeder.join().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{:?}\n{stderr}", self.command);
        Output { stdout: output.stdout, stderr }
    }
}

#[cfg(unix)]
impl Invocation {
    /// Runs it with standard output on a terminal, asserts success, and returns the output.
    pub(crate) fn on_terminal(mut self) -> String {
        use rustix::fs::{Mode, OFlags, open};
        use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
        use std::io::Read;

        let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
        let device = ptsname(&screen, []).unwrap();
        self.command.stdout(
            open(device, OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap(),
        );
        let mut child = self.command.env("TERM", "xterm").stderr(Stdio::null()).spawn().unwrap();
        drop(self);
        let mut shown = Vec::new();
        // Linux reports the end of a terminal's output as an error.
        let _ = fs::File::from(screen).read_to_end(&mut shown);
        assert!(child.wait().unwrap().success());
        String::from_utf8(shown).unwrap().replace("\r\n", "\n")
    }
}

pub(crate) struct Output {
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Output {
    pub(crate) fn text(&self) -> &str {
        std::str::from_utf8(&self.stdout).unwrap()
    }

    /// The `offset` field of each line.
    pub(crate) fn offsets(&self) -> Vec<i64> {
        offsets(&self.json())
    }

    pub(crate) fn json(&self) -> Vec<Value> {
        json_lines(self.text())
    }
}

pub(crate) fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub(crate) fn offsets<'a>(records: impl IntoIterator<Item = &'a Value>) -> Vec<i64> {
    records.into_iter().map(|record| record["offset"].as_i64().unwrap()).collect()
}

/// The `.log` files of a directory.
pub(crate) fn segments(dir: impl AsRef<Path>) -> Vec<PathBuf> {
    entries(dir).into_iter().filter(|path| path.extension().is_some_and(|it| it == "log")).collect()
}

/// The directories of `testdata/corpus/KIND`, each with one segment and Kafka's answers for it.
pub(crate) fn corpus_cases(kind: &str) -> Vec<PathBuf> {
    let cases = entries(Path::new("testdata/corpus").join(kind));
    assert!(cases.len() >= 10, "only {} {kind} cases were found", cases.len());
    cases
}

/// Flips every bit of one byte of a file.
pub(crate) fn corrupt_byte(file: &Path, position: usize) {
    let mut bytes = fs::read(file).unwrap();
    bytes[position] ^= 0xff;
    fs::write(file, bytes).unwrap();
}

/// The records that Kafka reads from a partition of the corpus.
pub(crate) fn expected(partition: &str) -> Vec<Value> {
    json_lines(&read(format!("{partition}.expected.jsonl")))
}

/// A text file, by a path that is absolute or starts at the root.
pub(crate) fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

/// The entries of a directory, sorted.
pub(crate) fn entries(dir: impl AsRef<Path>) -> Vec<PathBuf> {
    let listing = fs::read_dir(root().join(dir)).unwrap();
    let mut paths: Vec<_> = listing.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Copies a file or a directory into `parent`, under its own name.
pub(crate) fn copy_into(parent: &Path, source: impl AsRef<Path>) -> PathBuf {
    let source = root().join(source);
    let target = parent.join(source.file_name().unwrap());
    if source.is_dir() {
        fs::create_dir(&target).unwrap();
        for entry in entries(source) {
            copy_into(&target, entry);
        }
    } else {
        fs::write(&target, fs::read(source).unwrap()).unwrap();
    }
    target
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, part: &str) {
    assert!(!part.is_empty(), "every text contains the empty string");
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
