//! Runs a command line through both tools, and compares what they print.

use std::env;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{ChildStdout, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use kafka_proof::{Java, Process, cli};

/// What a tool did.
#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// The exception that ended Kafka's tool, or nothing.
    pub thrown: String,
}

/// The one JVM of the suite. It ends when its standard input closes with this process.
static RUNNER: LazyLock<Mutex<(Process, BufReader<ChildStdout>)>> = LazyLock::new(|| {
    let java = Java::kafka().with_package("metadata").with_package("dumplog");
    // Kafka prints the messages of exceptions, which the JVM may leave out once they are frequent.
    let mut runner = java.main_with(&["-XX:-OmitStackTraceInFastThrow"], "dumplog.Runner");
    runner.current_dir(env::temp_dir()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut process = Process::spawn(&mut runner);
    let answers = BufReader::new(process.child().stdout.take().unwrap());
    Mutex::new((process, answers))
});

/// Calls the `main` of a Java class.
pub fn java(class: &str, arguments: &[&str]) -> Outcome {
    let (process, answers) = &mut *RUNNER.lock().unwrap_or_else(PoisonError::into_inner);
    let request = [&[class], arguments].concat().join("\t");
    writeln!(process.child().stdin.as_mut().unwrap(), "{request}").unwrap();
    let mut line = String::new();
    answers.read_line(&mut line).unwrap();
    let mut numbers = line.split_whitespace().map(|number| number.parse::<u32>().unwrap());
    let code = numbers.next().expect("the JVM is alive").cast_signed();
    let [stdout, stderr, thrown] = [(); 3].map(|()| {
        let mut text = String::new();
        answers.take(numbers.next().unwrap().into()).read_to_string(&mut text).unwrap();
        text
    });
    Outcome { code, stdout, stderr, thrown }
}

/// Both tools' outcomes for one command line.
pub struct Run {
    line: String,
    pub ours: Outcome,
    pub kafka: Outcome,
}

impl Run {
    /// Both tools run in the temporary folder. Ours goes first, since Kafka's creates files.
    pub fn new(arguments: &[&str]) -> Self {
        let output = cli().current_dir(env::temp_dir()).arg("dump-log").args(arguments).output();
        let output = output.unwrap();
        let ours = Outcome {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            thrown: String::new(),
        };
        let kafka = java("org.apache.kafka.tools.DumpLogSegments", arguments);
        Self { line: arguments.join(" "), ours, kafka }
    }

    /// Dumps one file with `flags`, which are split at spaces.
    pub fn of(file: &Path, flags: &str) -> Self {
        let mut arguments = vec!["--files", file.to_str().unwrap()];
        arguments.extend(flags.split_whitespace());
        Self::new(&arguments)
    }

    /// Asserts the same exit code and standard output and, unless they fail, the same summaries.
    #[track_caller]
    pub fn assert_same(&self) {
        self.assert_codes(self.kafka.code, self.kafka.code);
        self.assert_stdout(&self.kafka.stdout);
        if self.kafka.code == 0 {
            let [ours, kafka] = [&self.ours, &self.kafka].map(|tool| summaries(&tool.stderr));
            assert_eq!(ours, kafka, "{}", self.line);
        }
    }

    /// As [`assert_same`](Self::assert_same), but where an exception cuts Kafka short in a line or
    /// in an index, we may finish that.
    #[track_caller]
    pub fn assert_same_up_to_a_crash(&self) {
        let is_cut_short = !self.kafka.stdout.ends_with('\n') || self.line.contains("index");
        if self.kafka.thrown.is_empty() || !is_cut_short {
            return self.assert_same();
        }
        self.assert_codes(1, 1);
        self.assert_goes_on();
    }

    /// Asserts that we print all that Kafka does, and then maybe more.
    #[track_caller]
    pub fn assert_goes_on(&self) {
        let shared = self.ours.stdout.get(..self.kafka.stdout.len()).unwrap_or(&self.ours.stdout);
        self.compare(shared, &self.kafka.stdout);
    }

    #[track_caller]
    pub fn assert_stdout(&self, expected: &str) {
        self.compare(&self.ours.stdout, expected);
    }

    #[track_caller]
    pub fn assert_codes(&self, ours: i32, kafka: i32) {
        let actual = (self.ours.code, self.kafka.code);
        assert_eq!(actual, (ours, kafka), "{}", self.context());
    }

    #[track_caller]
    fn compare(&self, ours: &str, kafka: &str) {
        let mut lines = ours.split_inclusive('\n');
        for expected in kafka.split_inclusive('\n').map(Some).chain([None]) {
            assert_eq!(lines.next(), expected, "{}", self.context());
        }
    }

    fn context(&self) -> String {
        format!("{}\nwe said: {}\nKafka threw: {}", self.line, self.ours.stderr, self.kafka.thrown)
    }
}

/// Standard error without our notes and Java's logging. Each side words a short snapshot in its own way.
fn summaries(stderr: &str) -> Vec<&str> {
    const SHORT: &str = "Snapshot failed schema validation";
    let is_short = |line: &str| line.starts_with(SHORT) && !line.contains("version");
    let lines =
        stderr.lines().filter(|line| !line.starts_with("note: ") && !line.starts_with("SLF4J"));
    lines.map(|line| if is_short(line) { SHORT } else { line }).collect()
}
