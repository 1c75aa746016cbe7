//! Runs the shell commands of a page of the manual. The TLS suite includes this file too.

#[path = "../../../common/examples.rs"]
mod examples;

use std::path::Path;
use std::process::{Command, Stdio};

use kafka_proof::{repository, stdout_of};

/// Runs the commands that `page` marks as run by `runner`, in `dir`, and returns their number.
///
/// The only change to a command is that the address `shown` is replaced by `real`.
pub fn run_commands(
    (page, runner): (&str, &str),
    cli: &Command,
    dir: &Path,
    (shown, real): (&str, &str),
) -> usize {
    let binary_dir = Path::new(cli.get_program()).parent().unwrap();
    let search_path = format!("{}:{}", binary_dir.display(), std::env::var("PATH").unwrap());
    let sections = examples::sections(repository(), page);
    let steps: Vec<_> = sections.iter().flat_map(|section| section.steps(Some(runner))).collect();
    for step in &steps {
        let command = step.command.replace(shown, real);
        let addresses = command.split_whitespace().skip_while(|word| *word != "--zookeeper");
        assert!(addresses.skip(1).take(1).all(|it| it == real), "not the test's server: {command}");
        let mut shell = Command::new("bash");
        shell.args(["-o", "pipefail", "-c", &command]).env("PATH", &search_path);
        step.assert_shown_in(
            &stdout_of(shell.current_dir(dir).stdin(Stdio::null())),
            str::to_owned,
        );
    }
    steps.len()
}
