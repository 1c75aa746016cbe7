//! Parses the names of objects and directories.

use std::ffi::OsString;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use kafka_records::log::PartitionName;

pub(crate) const LOG: &str = "log";
pub(crate) const OFFSET_INDEX: &str = "index";
pub(crate) const TIME_INDEX: &str = "timeindex";
pub(crate) const TRANSACTION_INDEX: &str = "txnindex";
pub(crate) const SNAPSHOT: &str = "snapshot";
pub(crate) const EPOCHS: &str = "leader_epoch_checkpoint";
pub(crate) const INDEXES: &str = "indexes";
pub(crate) const MANIFEST: &str = "rsm-manifest";

/// The files that Pinterest's uploader keeps beside the segments. Nothing else distinguishes its
/// directories from a broker's.
pub(crate) const PINTEREST_FILES: [&str; 2] = ["offset.wm", "_metadata"];

/// The length of a topic id or segment id. An id may contain `-`.
const ID_LENGTH: usize = 22;

/// The naming and storage scheme of a directory of objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Aiven,
    LocalTieredStorage,
    Pinterest,
}

impl Layout {
    /// Returns the layout of a directory with this name and these files, or `None` if it is not
    /// part of a bucket.
    pub(crate) fn of(dir: &str, names: &[OsString]) -> Option<Self> {
        let names = || names.iter().filter_map(|name| name.to_str());
        if names().any(is_only_on_disk) {
            return None;
        }
        let objects = || names().filter_map(ObjectName::parse);
        let has_ids = objects().any(|object| object.has_id && object.extension != LOG);
        if !has_ids && objects().any(|object| !object.has_id) {
            return names().any(|name| PINTEREST_FILES.contains(&name)).then_some(Self::Pinterest);
        }
        if objects().any(|object| [MANIFEST, INDEXES].contains(&object.extension)) {
            return Some(Self::Aiven);
        }
        let is_local = objects().any(|object| object.extension != LOG);
        // If only an upload's first object exists, the directory's name decides.
        objects().next()?;
        if is_local || parse_local_dir(dir).is_some() {
            return Some(Self::LocalTieredStorage);
        }
        number::<i32>(dir).map(|_| Self::Aiven)
    }
}

/// `{start}-{id}.{extension}`, or `{start}.{extension}` as on a disk.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ObjectName<'a> {
    pub(crate) start: i64,
    /// The part of the name that all objects of one upload share.
    pub(crate) stem: &'a str,
    pub(crate) extension: &'static str,
    pub(crate) has_id: bool,
}

impl<'a> ObjectName<'a> {
    pub(crate) fn parse(name: &'a str) -> Option<Self> {
        const EXTENSIONS: [&str; 8] =
            [LOG, OFFSET_INDEX, TIME_INDEX, TRANSACTION_INDEX, SNAPSHOT, EPOCHS, INDEXES, MANIFEST];
        let (stem, extension) = name.split_once('.')?;
        let extension = EXTENSIONS.into_iter().find(|&known| known == extension)?;
        let prefix = split_id(stem).map(|(prefix, _)| prefix);
        Some(Self {
            start: number(prefix.unwrap_or(stem))?,
            stem,
            extension,
            has_id: prefix.is_some(),
        })
    }
}

/// Returns the stem of an object's name with any suffix, such as the one that a sync tool adds to
/// an unfinished file.
pub(crate) fn stem_in(name: &str) -> Option<&str> {
    let (stem, _) = name.trim_start_matches('.').split_once('.')?;
    number::<i64>(split_id(stem).map_or(stem, |(prefix, _)| prefix)).map(|_| stem)
}

/// Returns whether this file name occurs only in a broker's partition directory or log directory.
pub(crate) fn is_only_on_disk(name: &str) -> bool {
    ["meta.properties", "partition.metadata", "leader-epoch-checkpoint"].contains(&name)
        || name.ends_with("-offset-checkpoint")
}

/// Splits `{prefix}-{id}`.
pub(crate) fn split_id(name: &str) -> Option<(&str, &str)> {
    let (prefix, id) = name.split_at_checked(name.len().checked_sub(ID_LENGTH)?)?;
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    Some((prefix.strip_suffix('-')?, id)).filter(|_| id.bytes().all(is_base64))
}

/// Returns whether the id is a version 4 UUID, as Kafka generates. The end of a long directory name
/// rarely is.
pub(crate) fn is_random_uuid(id: &str) -> bool {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(id).unwrap_or_default();
    matches!(bytes[..], [_, _, _, _, _, _, 0x40..=0x4f, _, 0x80..=0xbf, ..])
}

/// Parses `{topic}-{partition}-{id}` into the partition and the topic id.
pub(crate) fn parse_local_dir(name: &str) -> Option<(PartitionName, &str)> {
    let (prefix, id) = split_id(name)?;
    Some((PartitionName::parse(prefix)?, id))
}

pub(crate) fn partition_name(topic: &str, partition: u32) -> Option<PartitionName> {
    PartitionName::parse(&format!("{topic}-{partition}"))
}

/// Parses a number that has no sign.
pub(crate) fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}
