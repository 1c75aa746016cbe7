//! The files that identify the data's owner: `partition.metadata`, `meta.properties` and
//! `quorum-state`.

use alloc::format;
use alloc::string::String;

use super::lines::Lines;
use crate::log::error::Error;

/// A `partition.metadata` file, which contains the topic id. The id distinguishes a topic from an
/// earlier topic of the same name.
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
        let mut lines = Lines::new(bytes)?;
        let version_line = lines.next_or_end()?;
        let version = version_line.number(version_line.value_of("version")?, "a version")?;
        let id_line = lines.next_or_end()?;
        let id = id_line.value_of("topic_id")?;
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
        if id.len() != 22 || !id.bytes().all(is_base64) || id.bytes().all(|byte| byte == b'A') {
            return Err(id_line.expected("a topic id", id));
        }
        Ok(Self { version, topic_id: id.into() })
    }

    /// Returns the topic id as Kafka prints it: 22 characters of URL-safe base64.
    pub fn topic_id(&self) -> &str {
        &self.topic_id
    }

    pub(crate) fn to_text(&self) -> String {
        format!("version: {}\ntopic_id: {}", self.version, self.topic_id)
    }
}

/// A `meta.properties` file, which names the cluster and node that own a log directory.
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
    /// Parses the text of a file. Unknown keys are ignored.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut meta = Self::default();
        let mut lines = Lines::new(bytes)?;
        for line in &mut lines {
            let line = line?;
            if line.is_comment() {
                continue;
            }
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
            let end = lines.next_or_end()?;
            return Err(end.error("the file ends without both `node.id` and `cluster.id`"));
        }
        Ok(meta)
    }

    /// Returns the format version: 0 for a broker that used ZooKeeper, 1 for KRaft.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Returns `node.id`, or `broker.id` in version 0.
    pub fn node_id(&self) -> Option<i32> {
        self.node_id
    }

    /// Returns `cluster.id`.
    pub fn cluster_id(&self) -> Option<&str> {
        self.cluster_id.as_deref()
    }

    /// Returns `directory.id`.
    pub fn directory_id(&self) -> Option<&str> {
        self.directory_id.as_deref()
    }

    pub(crate) fn to_text(&self) -> String {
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

/// Checks that a `quorum-state` file is one line with a JSON object that has a `data_version`, as
/// every broker version requires. Brokers replace the file atomically, so it is never half written.
pub(crate) fn check_quorum_state(bytes: &[u8]) -> Result<(), Error> {
    let line = Lines::new(bytes)?.next_or_end()?;
    let text = line.text;
    if text.starts_with('{') && text.ends_with('}') && text.contains("\"data_version\"") {
        return Ok(());
    }
    Err(line.expected("a JSON object with a `data_version`", text))
}
