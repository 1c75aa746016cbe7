//! What all commands have in common.

use crate::support::{assert_contains, cli};

#[test]
fn the_version_is_the_package_s() {
    let expected = format!("kafka-records {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(cli("--version").exits(0).text(), expected);
}

#[test]
fn completions_name_the_flags() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert_contains(cli("completions").arg(shell).exits(0).text(), "color");
    }
}
