//! Questions for `java/oracle`, and its answers.

use std::io::{BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::thread;

use kafka_proof::{Java, OwnedRecord, Process};

/// Kafka allocates whatever a length field claims. A small heap makes that fail quickly.
const HEAP: &str = "-Xmx96m";

/// What Kafka returned, or the chain of exceptions that it threw.
pub type Outcome<T = Answer> = Result<T, String>;

/// A JVM that answers questions of one kind.
pub struct Oracle {
    // Declared first so that the JVM ends before its pipes close.
    _process: Process,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Oracle {
    pub fn start(kind: &str) -> Self {
        let mut command = Java::kafka().with_package("oracle").main_with(&[HEAP], "oracle.Oracle");
        let mut process =
            Process::spawn(command.arg(kind).stdin(Stdio::piped()).stdout(Stdio::piped()));
        let input = process.child().stdin.take().unwrap();
        let output = BufReader::new(process.child().stdout.take().unwrap());
        Self { input, output, _process: process }
    }

    /// Asks many questions at once, since a round trip costs more than an answer.
    pub fn ask(&mut self, questions: impl IntoIterator<Item = Question>) -> Vec<Outcome> {
        let (mut frames, mut count) = (Vec::new(), 0);
        for Question(question) in questions {
            frames.extend(i32::try_from(question.len()).unwrap().to_be_bytes());
            frames.extend_from_slice(&question);
            count += 1;
        }
        frames.extend((-1_i32).to_be_bytes());
        thread::scope(|scope| {
            scope.spawn(|| self.input.write_all(&frames).expect("the oracle is running"));
            (0..count).map(|_| receive(&mut self.output)).collect()
        })
    }
}

fn receive(output: &mut impl Read) -> Outcome {
    let mut head = [0; 5];
    output.read_exact(&mut head).expect("the oracle is running");
    let [returned, length @ ..] = head;
    let mut bytes = vec![0; u32::from_be_bytes(length) as usize];
    output.read_exact(&mut bytes).expect("the oracle is running");
    match returned {
        0 => Err(String::from_utf8(bytes).unwrap()),
        _ => Ok(Answer { bytes, position: 0 }),
    }
}

/// Written as `Wire.java` reads it.
#[derive(Default)]
pub struct Question(Vec<u8>);

impl Question {
    pub fn about(batch: &[u8]) -> Self {
        Self::default().bytes(Some(batch))
    }

    pub fn number(mut self, number: impl Into<i64>) -> Self {
        self.0.extend_from_slice(&number.into().to_be_bytes());
        self
    }

    /// A flag, then the number or -1.
    pub fn optional(self, number: Option<impl Into<i64>>) -> Self {
        self.number(number.is_some()).number(number.map_or(-1, Into::into))
    }

    pub fn bytes(mut self, bytes: Option<&[u8]>) -> Self {
        self = self.number(bytes.map_or(-1, |bytes| bytes.len() as i64));
        self.0.extend_from_slice(bytes.unwrap_or_default());
        self
    }

    pub fn record(self, record: &OwnedRecord) -> Self {
        let question = self.number(record.offset).number(record.timestamp);
        let question = question.bytes(record.key.as_deref()).bytes(record.value.as_deref());
        record
            .headers
            .iter()
            .fold(question.number(record.headers.len() as i64), |question, (key, value)| {
                question.bytes(Some(key)).bytes(value.as_deref())
            })
    }
}

/// Read as `Wire.java` writes it.
pub struct Answer {
    bytes: Vec<u8>,
    position: usize,
}

impl Answer {
    pub fn number(&mut self) -> i64 {
        i64::from_be_bytes(self.take(8).try_into().unwrap())
    }

    pub fn flag(&mut self) -> bool {
        self.number() != 0
    }

    pub fn optional(&mut self) -> Option<i64> {
        self.flag().then_some(self.number())
    }

    pub fn bytes(&mut self) -> Option<Vec<u8>> {
        usize::try_from(self.number()).ok().map(|length| self.take(length).to_vec())
    }

    pub fn into_batch(mut self) -> Vec<u8> {
        self.bytes().unwrap()
    }

    pub fn record(&mut self) -> OwnedRecord {
        OwnedRecord {
            offset: self.number(),
            timestamp: self.number(),
            key: self.bytes(),
            value: self.bytes(),
            headers: (0..self.number()).map(|_| (self.bytes().unwrap(), self.bytes())).collect(),
        }
    }

    fn take(&mut self, length: usize) -> &[u8] {
        self.position += length;
        &self.bytes[self.position - length..self.position]
    }
}
