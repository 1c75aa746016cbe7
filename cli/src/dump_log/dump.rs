//! The state of one run, and printing text as Java does.

use std::fmt::{self, Display};
use std::io::{self, Write};

use kafka_records_metadata::decode_utf8;

use super::args::{Args, Decoder};
use super::findings::Findings;
use crate::output::{Console, Escaped};

/// One run of the command. The methods for each kind of file are in that kind's module.
pub(super) struct Dump<'a> {
    pub(super) args: &'a Args,
    /// How keys and values are printed, if they are.
    pub(super) decoder: Option<Decoder>,
    pub(super) console: &'a mut Console,
    pub(super) findings: Findings,
}

impl Dump<'_> {
    /// Prints untrusted text: escaped on a terminal, and unchanged elsewhere.
    pub(super) fn text(&mut self, text: &str) -> io::Result<()> {
        if self.console.is_terminal() {
            write!(self.console, "{}", Escaped::message(text))
        } else {
            self.console.write_all(text.as_bytes())
        }
    }

    /// Prints [`text`](Self::text) and ends the line.
    pub(super) fn line(&mut self, text: &str) -> io::Result<()> {
        self.text(text)?;
        writeln!(self.console)
    }

    /// Prints bytes as UTF-8, with U+FFFD for each invalid sequence.
    pub(super) fn utf8(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.text(&decode_utf8(bytes))
    }
}

/// Displays like Java's `OptionalLong`.
pub(super) struct OptionalLong(pub(super) Option<i64>);

impl Display for OptionalLong {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(value) => write!(f, "OptionalLong[{value}]"),
            None => f.write_str("OptionalLong.empty"),
        }
    }
}
