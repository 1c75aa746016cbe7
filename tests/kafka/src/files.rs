//! Listing, copying and watching folders.

use std::fs;
use std::path::Path;

/// The names in a folder, sorted.
pub fn file_names(folder: &Path) -> Vec<String> {
    let mut names: Vec<String> = fs::read_dir(folder)
        .unwrap_or_else(|error| panic!("{}: {error}", folder.display()))
        .map(|entry| entry.expect("the folder is readable").file_name())
        .map(|name| name.into_string().expect("the name is UTF-8"))
        .collect();
    names.sort();
    names
}

/// Copies a folder and all that is in it.
pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap_or_else(|error| panic!("{}: {error}", to.display()));
    for name in file_names(from) {
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            copy_folder(&from, &to);
        } else {
            fs::copy(&from, to).unwrap_or_else(|error| panic!("{}: {error}", from.display()));
        }
    }
}

/// Whether the broker has done the compacting and deleting that `client.Workload` gives it.
pub fn is_at_rest(log_dir: &Path) -> bool {
    let inventory = file_names(&log_dir.join("inventory-0"));
    let active = inventory.iter().filter_map(|name| name.strip_suffix(".log")).next_back();
    let active: i64 = active.and_then(|stem| stem.parse().ok()).expect("a segment");
    let cleaned = fs::read_to_string(log_dir.join("cleaner-offset-checkpoint")).unwrap_or_default();
    cleaned.contains(&format!("inventory 0 {active}\n"))
        && !inventory.iter().any(|name| name.ends_with(".deleted"))
        && !file_names(log_dir).iter().any(|name| name.starts_with("short-lived"))
}
