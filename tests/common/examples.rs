//! The code blocks of a page of the manual, so that tests can run them as they are printed.

// Several suites include this file, and each needs a part of it.
#![allow(dead_code)]

use std::path::Path;

/// A heading, and the code blocks between it and the next heading.
pub(crate) struct Section {
    pub(crate) heading: String,
    pub(crate) blocks: Vec<Block>,
}

pub(crate) struct Block {
    pub(crate) language: String,
    /// The file named by a `<!-- run by PATH -->` line just above the block.
    pub(crate) run_by: Option<String>,
    pub(crate) lines: Vec<String>,
}

/// A shell command, and the output that the page shows for it.
pub(crate) struct Step {
    pub(crate) command: String,
    pub(crate) shown: Vec<String>,
}

/// Reads a page, such as `docs/cli.md`. Panics on an indented code block, which no test would run.
pub(crate) fn sections(repository: &Path, page: &str) -> Vec<Section> {
    let text = std::fs::read_to_string(repository.join(page)).unwrap();
    let mut sections = vec![Section { heading: String::new(), blocks: Vec::new() }];
    let (mut lines, mut previous) = (text.lines(), "");
    while let Some(line) = lines.next() {
        if let Some((indent, language)) = line.split_once("```") {
            assert!(indent.is_empty(), "{page}: a code block does not start its line: {line}");
            let run_by =
                previous.strip_prefix("<!-- run by ").and_then(|it| it.strip_suffix(" -->"));
            sections.last_mut().unwrap().blocks.push(Block {
                language: language.into(),
                run_by: run_by.map(String::from),
                lines: lines.by_ref().take_while(|line| *line != "```").map(String::from).collect(),
            });
        } else if line.starts_with('#') {
            let heading = line.trim_start_matches(['#', ' ']).into();
            sections.push(Section { heading, blocks: Vec::new() });
        } else {
            let is_indented_code = previous.is_empty() && line.starts_with("    ");
            assert!(!is_indented_code, "{page}: no test runs an indented block: {line}");
        }
        previous = line;
    }
    sections
}

impl Section {
    /// The commands of the blocks that are marked as run by this file, or of those with no mark.
    pub(crate) fn steps(&self, run_by: Option<&str>) -> Vec<Step> {
        let blocks = self.blocks.iter().filter(|block| block.run_by.as_deref() == run_by);
        blocks.flat_map(Block::steps).collect()
    }
}

impl Block {
    /// In `console`, a command starts with `$` and other lines are output. `sh` has only commands.
    pub(crate) fn steps(&self) -> Vec<Step> {
        let prompt = match self.language.as_str() {
            "console" => "$ ",
            "sh" => "",
            _ => return Vec::new(),
        };
        let mut steps: Vec<Step> = Vec::new();
        for line in self.lines.iter().filter(|line| !line.is_empty() && *line != "...") {
            match (steps.last_mut(), line.strip_prefix(prompt)) {
                (Some(step), _) if step.command.ends_with(['\\', '&', '|']) => {
                    step.command = format!("{}\n{line}", step.command);
                }
                (_, Some(command)) => steps.push(Step { command: command.into(), shown: vec![] }),
                (step, None) => step.expect("output follows a command").shown.push(line.clone()),
            }
        }
        steps
    }
}

impl Step {
    /// Asserts that the shown lines are printed, in order, once `with_own_paths` has been applied.
    /// Within a line, `...` stands for any text.
    pub(crate) fn assert_shown_in(&self, printed: &str, with_own_paths: impl Fn(&str) -> String) {
        let mut lines = printed.lines().map(with_single_spaces);
        for shown in &self.shown {
            let shown = with_single_spaces(&with_own_paths(shown));
            let is_printed = lines.any(|line| matches(&shown, &line));
            assert!(
                is_printed,
                "`{}` should print {shown:?}, but printed:\n{printed}",
                self.command
            );
        }
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, later)) = pattern.split_once("...") else { return pattern == text };
    text.strip_prefix(start).is_some_and(|rest| {
        (0..=rest.len()).filter_map(|skipped| rest.get(skipped..)).any(|end| matches(later, end))
    })
}

/// A terminal gets aligned columns where a pipe gets tabs.
fn with_single_spaces(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}
