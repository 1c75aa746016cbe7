//! Text as Java prints it.

use std::fmt::{self, Display};
use std::io::{self, Write};

use kafka_records_metadata::decode_utf8;

use super::Dump;
use crate::output::Escaped;

impl Dump<'_> {
    /// Prints text that comes from outside: as it is, unless to a terminal.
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

    /// Prints bytes as UTF-8, with U+FFFD for each piece that is not.
    pub(super) fn utf8(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.text(&decode_utf8(bytes))
    }
}

/// Displays as Java's class of that name.
pub(super) struct OptionalLong(pub(super) Option<i64>);

impl Display for OptionalLong {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(value) => write!(f, "OptionalLong[{value}]"),
            None => f.write_str("OptionalLong.empty"),
        }
    }
}
