//! The text files: checkpoints, `partition.metadata`, `meta.properties` and `quorum-state`.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write};
use core::str::{self, FromStr};
use std::path::Path;

use super::error::read_file;
use super::{Error, Fault, FaultKind};

/// A `leader-epoch-checkpoint` file: the offset at which each leader's term began.
///
/// ```
/// use kafka_records::log::LeaderEpochs;
///
/// let epochs = LeaderEpochs::parse(b"0\n2\n0 0\n3 194\n")?;
/// assert_eq!(epochs.iter().collect::<Vec<_>>(), [(0, 0), (3, 194)]);
/// assert_eq!(epochs.epoch_at(200), Some(3));
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LeaderEpochs {
    entries: Vec<(i32, i64)>,
}

impl LeaderEpochs {
    /// Parses the text of a file. Epochs must rise, and their offsets must not fall.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut entries: Vec<(i32, i64)> = Vec::new();
        for line in checkpoint_entries(bytes)? {
            let [epoch, offset] = line.fields("an epoch and an offset")?;
            let entry = (line.number(epoch, "an epoch")?, line.number(offset, "an offset")?);
            if entries.last().is_some_and(|last| entry.0 <= last.0 || entry.1 < last.1) {
                return Err(line.error("the entry does not follow the one before it"));
            }
            entries.push(entry);
        }
        Ok(Self { entries })
    }

    /// Reads and parses a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        read_with(path.as_ref(), Self::parse)
    }

    /// Each epoch with its start offset, rising.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (i32, i64)> + '_ {
        self.entries.iter().copied()
    }

    /// The epoch in which `offset` was written.
    pub fn epoch_at(&self, offset: i64) -> Option<i32> {
        self.entries.iter().rfind(|&&(_, start)| start <= offset).map(|&(epoch, _)| epoch)
    }

    /// Takes note of a batch as a recovering broker does: a lower epoch displaces higher ones, so
    /// one wrecked epoch field does not hide all that follow.
    pub(super) fn observe(&mut self, epoch: i32, offset: i64) {
        if epoch < 0 {
            return;
        }
        while self.entries.pop_if(|last| last.0 > epoch).is_some() {}
        if self.entries.last().is_none_or(|last| last.0 < epoch) {
            self.entries.push((epoch, offset));
        }
    }

    pub(super) fn to_text(&self) -> String {
        checkpoint_text(self.iter().map(|(epoch, offset)| format!("{epoch} {offset}")))
    }
}

/// The four files in which a log directory keeps one offset for each partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CheckpointKind {
    /// The offset below which the log was flushed.
    RecoveryPoint,
    /// The high watermark. It is written now and then, so it lags.
    HighWatermark,
    /// The first offset that is served, where records were deleted within a segment or tiered.
    LogStart,
    /// The first offset that compaction has not yet seen.
    Cleaner,
}

impl CheckpointKind {
    pub(super) const ALL: [Self; 4] =
        [Self::RecoveryPoint, Self::HighWatermark, Self::LogStart, Self::Cleaner];

    /// The name of the file in the log directory.
    pub const fn file_name(self) -> &'static str {
        match self {
            Self::RecoveryPoint => "recovery-point-offset-checkpoint",
            Self::HighWatermark => "replication-offset-checkpoint",
            Self::LogStart => "log-start-offset-checkpoint",
            Self::Cleaner => "cleaner-offset-checkpoint",
        }
    }
}

/// One of a log directory's [offset checkpoints](CheckpointKind).
///
/// ```
/// use kafka_records::log::OffsetCheckpoint;
///
/// let checkpoint = OffsetCheckpoint::parse(b"0\n2\norders 0 557\nclicks 4 12\n")?;
/// assert_eq!(checkpoint.get("orders", 0), Some(557));
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OffsetCheckpoint {
    offsets: BTreeMap<(String, i32), i64>,
}

impl OffsetCheckpoint {
    /// Parses the text of a file.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut offsets = BTreeMap::new();
        for line in checkpoint_entries(bytes)? {
            let [topic, partition, offset] = line.fields("a topic, a partition and an offset")?;
            let partition = line.number(partition, "a partition")?;
            offsets.insert((topic.into(), partition), line.number(offset, "an offset")?);
        }
        Ok(Self { offsets })
    }

    /// Reads and parses a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        read_with(path.as_ref(), Self::parse)
    }

    /// The offset of one partition.
    pub fn get(&self, topic: &str, partition: i32) -> Option<i64> {
        self.offsets.get(&(topic.into(), partition)).copied()
    }

    /// Each topic and partition with its offset, sorted.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, i32, i64)> {
        self.offsets.iter().map(|((topic, partition), &offset)| (&**topic, *partition, offset))
    }

    pub(super) fn to_text(&self) -> String {
        let line = |(topic, partition, offset)| format!("{topic} {partition} {offset}");
        checkpoint_text(self.iter().map(line))
    }
}

/// A `partition.metadata` file, which ties a directory to one incarnation of its topic.
///
/// ```
/// use kafka_records::log::PartitionMetadata;
///
/// let metadata = PartitionMetadata::parse(b"version: 0\ntopic_id: 3_QE2LSM9pGcUEHoWhsVBg")?;
/// assert_eq!(metadata.topic_id(), "3_QE2LSM9pGcUEHoWhsVBg");
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionMetadata {
    version: u32,
    topic_id: String,
}

impl PartitionMetadata {
    /// Parses the text of a file.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let (lines, end) = lines(bytes)?;
        let version_line = lines.first().unwrap_or(&end);
        let version = version_line.number(version_line.value_of("version")?, "a version")?;
        let id_line = lines.get(1).unwrap_or(&end);
        let id = id_line.value_of("topic_id")?;
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
        if id.len() != 22 || !id.bytes().all(is_base64) || id.bytes().all(|byte| byte == b'A') {
            return Err(id_line.expected("a topic id", id));
        }
        Ok(Self { version, topic_id: id.into() })
    }

    /// Reads and parses a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        read_with(path.as_ref(), Self::parse)
    }

    /// The topic's id as Kafka prints it: 22 characters of URL-safe base64.
    pub fn topic_id(&self) -> &str {
        &self.topic_id
    }

    pub(super) fn to_text(&self) -> String {
        format!("version: {}\ntopic_id: {}", self.version, self.topic_id)
    }
}

/// A `meta.properties` file, which says whose log directory this is.
///
/// ```
/// use kafka_records::log::MetaProperties;
///
/// let meta = MetaProperties::parse(b"#\nversion=1\nnode.id=3\ncluster.id=MkU3OEVBNTcwNTJENDM2Qk\n")?;
/// assert_eq!(meta.node_id(), Some(3));
/// assert_eq!(meta.cluster_id(), Some("MkU3OEVBNTcwNTJENDM2Qk"));
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MetaProperties {
    version: u32,
    node_id: Option<i32>,
    cluster_id: Option<String>,
    directory_id: Option<String>,
}

impl MetaProperties {
    /// Parses the text of a file. Unknown keys are passed over.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut meta = Self::default();
        let (lines, end) = lines(bytes)?;
        for line in lines.iter().filter(|line| !line.is_comment()) {
            let Some((key, value)) = line.text.split_once(['=', ':', ' ', '\t']) else {
                return Err(line.expected("key=value", line.text));
            };
            let value = value.trim_start_matches(['=', ':', ' ', '\t']);
            // Java escapes `=` and `:` in values with a backslash.
            let unescaped = || Some(value.replace('\\', ""));
            match key {
                "version" => meta.version = line.number(value, "a version")?,
                "node.id" | "broker.id" => meta.node_id = Some(line.number(value, "an id")?),
                "cluster.id" => meta.cluster_id = unescaped(),
                "directory.id" => meta.directory_id = unescaped(),
                _ => {}
            }
        }
        if meta.version > 0 && (meta.node_id.is_none() || meta.cluster_id.is_none()) {
            return Err(end.error("the file ends without both `node.id` and `cluster.id`"));
        }
        Ok(meta)
    }

    /// Reads and parses a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        read_with(path.as_ref(), Self::parse)
    }

    /// 0 for a broker that used ZooKeeper, 1 for KRaft.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// `node.id`, or in version 0 `broker.id`.
    pub fn node_id(&self) -> Option<i32> {
        self.node_id
    }

    /// `cluster.id`.
    pub fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    /// `directory.id`.
    pub fn directory_id(&self) -> Option<&str> {
        self.directory_id.as_deref()
    }

    pub(super) fn to_text(&self) -> String {
        let node_key = if self.version == 0 { "broker.id" } else { "node.id" };
        let lines = [
            Some(format!("version={}\n", self.version)),
            self.node_id.map(|id| format!("{node_key}={id}\n")),
            self.cluster_id().map(|id| format!("cluster.id={id}\n")),
            self.directory_id().map(|id| format!("directory.id={id}\n")),
        ];
        lines.into_iter().flatten().collect()
    }
}

/// Checks what a broker of any version asks of a `quorum-state` file before it looks at the
/// fields: one line with a JSON object that has a version. Brokers replace the file atomically.
pub(super) fn check_quorum_state(path: &Path) -> Result<(), Error> {
    read_with(path, |bytes| {
        let (lines, end) = lines(bytes)?;
        let line @ Line { text, .. } = lines.first().unwrap_or(&end);
        if text.starts_with('{') && text.ends_with('}') && text.contains("\"data_version\"") {
            return Ok(());
        }
        Err(line.expected("a JSON object with a `data_version`", text))
    })
}

fn read_with<T>(path: &Path, parse: fn(&[u8]) -> Result<T, Error>) -> Result<T, Error> {
    parse(&read_file(path)?).map_err(|error| error.in_file(path))
}

/// A line that is not blank, without the white space around it.
#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    number: usize,
    position: usize,
}

impl<'a> Line<'a> {
    fn error(&self, message: impl fmt::Display) -> Error {
        let message = format_args!("line {}: {message}", self.number);
        Fault::new(FaultKind::Checkpoint, Path::new(""), message).at(self.position as u64).into()
    }

    fn expected(&self, what: &str, found: &str) -> Error {
        if found.is_empty() {
            return self.error(format_args!("expected {what}, found nothing"));
        }
        let shown: String = found.chars().take(60).collect();
        self.error(format_args!("expected {what}, found {shown:?}"))
    }

    fn number<T: FromStr>(&self, field: &str, what: &str) -> Result<T, Error> {
        field.parse().map_err(|_| self.expected(what, field))
    }

    fn fields<const N: usize>(&self, what: &str) -> Result<[&'a str; N], Error> {
        let fields: Vec<&str> = self.text.split_whitespace().take(N + 1).collect();
        fields.try_into().map_err(|_| self.expected(what, self.text))
    }

    fn value_of(&self, key: &str) -> Result<&'a str, Error> {
        let value = self.text.strip_prefix(key).and_then(|rest| rest.strip_prefix(':'));
        value.map(str::trim).ok_or_else(|| self.expected(&format!("`{key}:`"), self.text))
    }

    fn is_comment(&self) -> bool {
        self.text.starts_with(['#', '!'])
    }
}

/// Each line with its end, which as in Java is LF, CR or both, in any mix.
pub(super) fn split_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.chunk_by(|&byte, &next| byte != b'\n' && (byte != b'\r' || next == b'\n'))
}

/// The lines that are not blank, and an empty one that stands for the end of the file.
///
/// A byte-order mark is accepted.
fn lines(bytes: &[u8]) -> Result<(Vec<Line<'_>>, Line<'_>), Error> {
    let mut lines = Vec::new();
    let mut next = Line { text: "", number: 1, position: 0 };
    if matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err(next.error("the text is UTF-16; save it as UTF-8"));
    }
    for raw in split_lines(bytes) {
        let text = match str::from_utf8(raw) {
            Ok(text) => text.trim_start_matches('\u{feff}').trim(),
            // Java writes the comments of a properties file in Latin-1.
            Err(_) if raw.starts_with(b"#") => "#",
            Err(_) => return Err(next.error("the text is not UTF-8")),
        };
        if !text.is_empty() {
            lines.push(Line { text, ..next });
        }
        next.number += 1;
        next.position += raw.len();
    }
    Ok((lines, next))
}

/// The entries of a checkpoint: the lines after its version and its count.
fn checkpoint_entries(bytes: &[u8]) -> Result<Vec<Line<'_>>, Error> {
    let (lines, end) = lines(bytes)?;
    let Some(version) = lines.first() else {
        return Ok(lines);
    };
    if version.text != "0" {
        return Err(version.expected("version 0", version.text));
    }
    let count_line = lines.get(1).unwrap_or(&end);
    let count: usize = count_line.number(count_line.text, "the number of entries")?;
    let entries = lines.get(2..).unwrap_or_default();
    if entries.len() != count {
        let found = entries.len();
        return Err(count_line.error(format_args!("the count is {count}, but {found} follow")));
    }
    Ok(entries.to_vec())
}

fn checkpoint_text(entries: impl ExactSizeIterator<Item = String>) -> String {
    let mut text = format!("0\n{}\n", entries.len());
    for entry in entries {
        // Writing to a string cannot fail.
        let _ = writeln!(text, "{entry}");
    }
    text
}
