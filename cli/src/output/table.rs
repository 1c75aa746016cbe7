//! Rows that are aligned on a terminal, and separated by tabs elsewhere.

use std::fmt::Display;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::console::{Console, style};
use super::text::Escaped;

/// How many rows are measured before they are printed. After that, columns can only widen.
const MAX_BUFFERED_ROWS: usize = 1000;

/// A column's heading and alignment.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    Left(&'static str),
    Right(&'static str),
}

/// A table of any length. One with no rows prints nothing.
pub(crate) struct Table {
    columns: Vec<(Column, usize)>,
    rows: Vec<Vec<String>>,
    has_heading: bool,
}

impl Table {
    pub(crate) fn new(columns: &[Column]) -> Self {
        let columns = columns.iter().map(|&column| (column, 0)).collect();
        Self { columns, rows: Vec::new(), has_heading: false }
    }

    /// Adds a row, and escapes the control characters in it.
    pub(crate) fn row(&mut self, console: &mut Console, cells: &[&dyn Display]) -> io::Result<()> {
        let cells = cells.iter().map(|cell| Escaped::message(&cell.to_string()).to_string());
        self.rows.push(cells.collect());
        if self.rows.len() >= MAX_BUFFERED_ROWS { self.print(console) } else { Ok(()) }
    }

    /// Prints the buffered rows. Call it after adding the last row.
    pub(crate) fn print(&mut self, console: &mut Console) -> io::Result<()> {
        let rows = std::mem::take(&mut self.rows);
        let heading = (!self.has_heading && !rows.is_empty()).then(|| {
            let name = |&(Column::Left(name) | Column::Right(name), _): &_| name.to_owned();
            self.columns.iter().map(name).collect::<Vec<_>>()
        });
        for row in heading.iter().chain(&rows) {
            for ((_, width), cell) in self.columns.iter_mut().zip(row) {
                *width = cell.width().max(*width);
            }
        }
        if let Some(heading) = heading {
            self.has_heading = true;
            let line = console.paint(style::HEADING, self.line(&heading, console));
            writeln!(console, "{line}")?;
        }
        for row in rows {
            let line = self.line(&row, console);
            writeln!(console, "{line}")?;
        }
        Ok(())
    }

    fn line(&self, cells: &[String], console: &Console) -> String {
        if !console.is_terminal() {
            return cells.join("\t");
        }
        let mut line = String::new();
        for (&(column, width), cell) in self.columns.iter().zip(cells) {
            let padding = " ".repeat(width - cell.width());
            match column {
                Column::Left(_) => line.extend([cell, &padding, "  "]),
                Column::Right(_) => line.extend([&padding, cell, "  "]),
            }
        }
        line.trim_end().into()
    }
}
