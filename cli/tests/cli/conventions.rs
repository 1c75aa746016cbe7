//! What all commands have in common.

use std::io::Read;

use serde_json::json;

use crate::support::{ORDERS, PARTITIONS, assert_contains, cli, expected};

#[test]
fn the_version_is_the_package_s() {
    let expected = format!("kafka-records {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(cli("--version").exits(0).text(), expected);
}

#[test]
fn completions_name_the_flags() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert_contains(cli("completions").arg(shell).exits(0).text(), "from-offset");
    }
}

#[test]
fn bad_usage_and_missing_paths_exit_with_2() {
    for usage in ["", "cat", "cat x --format xml", "cat x --max-batch-size 1.5G", "repair x"] {
        cli(usage).exits(2);
    }
    for command in ["cat", "batches", "ls", "stats", "repair --out unused", "write unused --input"]
    {
        assert_contains(&cli(command).arg("no/such/path").exits(2).stderr, "error: no/such/path: ");
    }
    let rest = cli("cat no/such/path").arg(ORDERS).exits(2);
    assert_eq!(rest.text().lines().count(), expected(ORDERS).len());
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for command in ["cat", "cat --format jsonl", "batches --format jsonl", "cat --follow"] {
        let mut child = cli(command).arg("testdata/broker/logs").command.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]), "{command}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let mut cat = cli("cat --limit 1").arg(ORDERS);
    cat.command.stdout(std::fs::File::create("/dev/full").unwrap());
    assert_contains(&cat.exits(2).stderr, "standard output: No space left");
}

#[test]
fn control_characters_are_never_printed_raw() {
    let hostile = "\u{1b}[2J\u{7}\r\n\t\u{7f}\u{9b}\u{202e}\\\"";
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join(if cfg!(unix) { "\u{1b}[2J\u{9b}" } else { "plain" });
    let record =
        json!({"key": hostile, "value": hostile, "headers": [{"key": hostile, "value": hostile}]});
    let mut printed = cli("write").arg(&dir).stdin(record.to_string()).exits(0).text().to_owned();
    printed += &cli("cat").arg(dir.join("missing")).exits(2).stderr;
    for command in ["cat", "batches", "ls", "stats", "verify"] {
        for format in ["text", "jsonl"] {
            let output = cli(command).arg("--format").arg(format).arg(&dir).arg(ORDERS).exits(0);
            printed += output.text();
        }
    }
    assert!(!printed.contains(['\u{1b}', '\u{7}', '\r', '\u{7f}', '\u{9b}', '\u{202e}']));
    assert_contains(&printed, r#"\x1b[2J\x07\r\n\t\x7f\u{9b}\u{202e}\\""#);
    let read_back = cli("cat --format jsonl").arg(&dir).exits(0).json().remove(0);
    assert_eq!(
        (&read_back["value"], &read_back["headers"]),
        (&record["value"], &record["headers"])
    );
}

#[test]
fn usage_errors_escape_what_they_quote() {
    for (command, front, code) in [
        ("", "", 2),
        ("help", "", 2),
        ("cat x", "--", 2),
        ("cat x", "--follow=", 2),
        ("cat x --format", "", 2),
        ("cat x --limit", "", 2),
        ("groups x", "", 2),
        ("dump-log --files x", "--", 1),
        ("dump-log --files x --max-bytes", "", 1),
    ] {
        let mut invocation = cli(command).arg(format!("{front}a\u{1b}[2J\r\u{202e}"));
        // Without colour, clap would strip some of them itself.
        invocation.command.env("CLICOLOR_FORCE", "1");
        let message = invocation.exits(code).stderr;
        assert_contains(&message, r"a\x1b[2J\r\u{202e}");
        assert!(!message.contains("\u{1b}[2J") && !message.contains(['\r', '\u{202e}']));
    }
}

#[test]
fn a_pipe_gets_tabs_and_no_colour_unless_asked() {
    let plain = cli("ls").arg(PARTITIONS).exits(0);
    assert!(plain.text().starts_with("PARTITION\tSEGMENTS\t"));
    assert!(cli("ls --color always").arg(PARTITIONS).exits(0).text().starts_with('\u{1b}'));
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_aligned_tables_and_colour_unless_refused() {
    assert!(cli("ls").arg(PARTITIONS).on_terminal().starts_with("\u{1b}[1mPARTITION  "));
    let mut refusing = cli("ls").arg(PARTITIONS);
    refusing.command.env("NO_COLOR", "1");
    let table = refusing.on_terminal();
    assert!(!table.contains(['\u{1b}', '\t']));
    assert_eq!(table.lines().map(str::len).min(), table.lines().map(str::len).max());
    assert_eq!(table.lines().count(), 5);
}
