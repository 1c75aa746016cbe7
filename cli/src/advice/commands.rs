//! Builds the shell commands that `verify` advises.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use kafka_records::log::PartitionName;
use kafka_records_metadata::Uuid;

use super::shell::ShellWord;

/// The working directory may be a broker's, and `/tmp` is often in memory, so neither is used.
const SCRATCH_DIR: &str = "/var/tmp";

/// Allocates paths below [`SCRATCH_DIR`] that do not exist and that no earlier command uses.
#[derive(Default)]
pub(super) struct ScratchPaths {
    /// How many directories have been tried, by purpose and name. Replicas share a name.
    tried: HashMap<(&'static str, OsString), usize>,
}

impl ScratchPaths {
    fn take(&mut self, purpose: &'static str, name: OsString) -> (PathBuf, PathBuf) {
        let tried = self.tried.entry((purpose, name.clone())).or_default();
        loop {
            *tried += 1;
            let number = if *tried == 1 { String::new() } else { tried.to_string() };
            let directory = PathBuf::from(format!("{SCRATCH_DIR}/{purpose}{number}"));
            let path = directory.join(&name);
            if path.symlink_metadata().is_err() {
                return (directory, path);
            }
        }
    }

    /// Returns a command that moves `path` away. A file that may contain records is never deleted.
    pub(super) fn move_out(&mut self, path: &Path) -> String {
        let path = with_final_name(path);
        let (directory, _) = self.take("removed", path.file_name().unwrap_or_default().into());
        format!("mkdir -p {0} && mv {1} {0}/", ShellWord(&directory), ShellWord(&path))
    }

    /// Returns a `repair` command and the path of its copy. The copy of a single segment is named
    /// after the file, so that it is not mistaken for a partition.
    pub(super) fn repair(&mut self, path: &Path) -> (String, PathBuf) {
        let named = with_final_name(path);
        let name = if path.is_dir() { named.file_name() } else { named.file_stem() };
        let (_, copy) = self.take("repaired", name.unwrap_or_default().into());
        (format!("kafka-records repair {} --out {}", ShellWord(path), ShellWord(&copy)), copy)
    }

    /// Returns a command that replaces `path` with `copy`. It does nothing if `repair` made no
    /// copy.
    pub(super) fn replace(&mut self, path: &Path, copy: &Path) -> String {
        let (move_out, path) = (self.move_out(path), with_final_name(path));
        let disk = path.parent().filter(|disk| *disk != Path::new("")).unwrap_or(Path::new("."));
        let (copy, path, disk) = (ShellWord(copy), ShellWord(&path), ShellWord(disk));
        format!(
            "test -d {copy} && {move_out} && mv {copy} {path} && chown -R --reference {disk} {path}"
        )
    }
}

/// Returns an equivalent path that ends in a file name, which `.` for example does not.
pub(super) fn with_final_name(path: &Path) -> PathBuf {
    let resolved = path.file_name().is_none().then(|| path.canonicalize().ok()).flatten();
    resolved.unwrap_or_else(|| path.components().collect())
}

pub(super) fn remove<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> String {
    files.into_iter().fold("rm -f".into(), |command, file| format!("{command} {}", ShellWord(file)))
}

pub(super) fn write_topic_id(file: &Path, id: Uuid) -> String {
    format!(r"printf 'version: 0\ntopic_id: %s\n' {id} > {}", ShellWord(file))
}

/// Returns a command that removes blank lines, a byte-order mark, and white space that a broker
/// rejects.
pub(super) fn normalize_text(file: &Path) -> String {
    let lines = r#"tr '\r' '\n' | awk 'NF { sub(/:/, ": "); $1 = $1; print }'"#;
    rewrite(file, r"tr -d '\357\273\277'", &format!(" | {lines}"))
}

pub(super) fn drop_checkpoint_entry(file: &Path, name: &PartitionName) -> String {
    let topic = ShellWord(Path::new(name.topic()));
    let is_entry = format!(r#"NF == 3 && $1 "" == ENVIRON["TOPIC"] && $2 == {}"#, name.partition());
    rewrite(file, &format!("TOPIC={topic} awk 'NR == 2 {{ $0 = $1 - 1 }} !({is_entry})'"), "")
}

pub(super) fn drop_directory_id(file: &Path) -> String {
    rewrite(file, "grep -v '^[[:space:]]*directory[.]id'", "")
}

/// Returns a command that filters `file` in place, so that the file keeps its owner.
fn rewrite(file: &Path, filter: &str, further_filters: &str) -> String {
    let file = ShellWord(file);
    // If no text is left, the file must be empty: a broker rejects a blank line.
    let write = format!(r#"printf '%s\n' "$text" | awk NF > {file}"#);
    format!("text=$({filter} < {file}{further_filters}) && {write}")
}
