//! Runs the shell examples of the README and `docs`, and checks that some test runs each other one.

#![cfg(unix)]

#[path = "../../../tests/common/examples.rs"]
mod examples;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use examples::{Block, Step, sections};

use crate::support::{copy_into, entries, read, root};

/// The directories that the examples name, and the test data that stands in for each.
const STAND_INS: [(&str, &str); 5] = [
    ("/var/lib/kafka", "testdata/broker/logs"),
    ("/mnt/other-broker", "testdata/broker/logs"),
    ("/mnt/bucket", "testdata/tiered/aiven/bucket"),
    ("/mnt/broker-2", "testdata/tiered/aiven/broker-2"),
    ("/mnt/broker-3", "testdata/tiered/aiven/broker-3"),
];

fn pages() -> Vec<String> {
    let names = entries("docs").into_iter().map(|path| path.file_name().unwrap().to_owned());
    let docs = names.map(|name| format!("docs/{}", name.display()));
    docs.filter(|page| page.ends_with(".md")).chain(["README.md".into()]).collect()
}

#[test]
fn every_shell_example_succeeds_and_prints_what_it_shows() {
    let mut commands = 0;
    for page in pages() {
        for section in sections(root(), &page) {
            let steps = section.steps(None);
            commands += steps.len();
            if !steps.is_empty() {
                run(&format!("{page}, {}", section.heading), &steps);
            }
        }
    }
    assert!(commands >= 20, "only {commands} commands were found");
}

/// The steps of one section share a directory, so that each can use what the last one wrote.
fn run(place: &str, steps: &[Step]) {
    let scratch = tempfile::tempdir().unwrap();
    let new_dir = |name: &str| {
        let dir = scratch.path().join(name.replace('/', "_"));
        fs::create_dir(&dir).unwrap();
        dir
    };
    let working_dir = new_dir("work");
    std::os::unix::fs::symlink(root().join("testdata"), working_dir.join("testdata")).unwrap();
    let mut replacements = vec![("/var/tmp", new_dir("spare"))];
    for (named, data) in STAND_INS {
        if steps.iter().any(|step| step.command.contains(named)) {
            replacements.push((named, copy_into(&new_dir(named), data)));
        }
    }
    let with_own_paths = |text: &str| {
        let replace = |text: String, (named, own): &(&str, std::path::PathBuf)| {
            text.replace(named, own.to_str().unwrap())
        };
        replacements.iter().fold(text.to_owned(), replace)
    };

    let binary_dir = Path::new(env!("CARGO_BIN_EXE_kafka-records")).parent().unwrap();
    let search_path = format!("{}:{}", binary_dir.display(), std::env::var("PATH").unwrap());
    for step in steps {
        let script = format!("exec 2>&1\n{}", with_own_paths(&step.command));
        let mut shell = Command::new("bash");
        shell.args(["-o", "pipefail", "-c", &script]).env("PATH", &search_path);
        let output = shell.current_dir(&working_dir).stdin(Stdio::null()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{place}: {}\n{printed}", step.command);
        step.assert_shown_in(&printed, with_own_paths);
    }
}

#[test]
fn some_test_runs_every_other_example() {
    let mut unrun = Vec::new();
    for page in pages() {
        for section in sections(root(), &page) {
            let blocks = section.blocks.iter().filter(|block| !is_run(&page, block));
            unrun.extend(blocks.map(|it| format!("{page}, {}: {}", section.heading, it.language)));
        }
    }
    assert!(unrun.is_empty(), "no test runs these blocks: {unrun:#?}");
}

fn is_run(page: &str, block: &Block) -> bool {
    if let Some(runner) = &block.run_by {
        // The runner either takes its blocks from the page, or has the same lines.
        let source = read(runner);
        let steps = block.steps();
        let lines = match steps.is_empty() {
            true => block.lines.clone(),
            false => steps.into_iter().map(|step| step.command).collect(),
        };
        return source.contains(&format!("{page}\""))
            || lines.iter().all(|line| source.contains(line.trim()));
    }
    let is_read_by =
        |files: &[&str]| files.iter().any(|it| read(it).contains(&format!("{page}\"")));
    match block.language.as_str() {
        "console" | "sh" | "text" | "toml" | "json" => true,
        "rust" => is_read_by(&["src/lib.rs", "metadata/src/lib.rs", "tiered/src/lib.rs"]),
        "python" => is_read_by(&["python/tests/support/manual.py"]),
        _ => false,
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages().into_iter().chain(["CHANGELOG.md", "CONTRIBUTING.md"].map(String::from)) {
        let text = read(&page);
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        let local = links.filter(|link| !link.contains("://"));
        broken.extend(local.filter(|link| !exists(&page, link)).map(|it| format!("{page}: {it}")));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

fn exists(page: &str, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.into() } else { Path::new(page).with_file_name(file) };
    let has_anchor = || {
        let text = read(&target);
        let headings = text.lines().filter(|line| line.starts_with('#'));
        headings.map(anchor_of).any(|it| it == anchor)
    };
    root().join(&target).exists() && (anchor.is_empty() || has_anchor())
}

/// As GitHub makes it.
fn anchor_of(heading: &str) -> String {
    let text = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
    text.chars().filter(|&it| it.is_alphanumeric() || it == '-' || it == '_').collect()
}
