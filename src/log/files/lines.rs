//! Splits a broker's text files into lines, and makes errors that include the line number.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::str::{self, FromStr};
use std::path::Path;

use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};

/// A line that is not blank, without the white space around it.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) text: &'a str,
    number: usize,
    position: usize,
}

impl<'a> Line<'a> {
    pub(super) fn error(&self, message: impl fmt::Display) -> Error {
        let message = format_args!("line {}: {message}", self.number);
        Fault::new(FaultKind::Checkpoint, Path::new(""), message).at(self.position as u64).into()
    }

    pub(super) fn expected(&self, what: &str, found: &str) -> Error {
        if found.is_empty() {
            return self.error(format_args!("expected {what}, found nothing"));
        }
        let shown: String = found.chars().take(60).collect();
        self.error(format_args!("expected {what}, found {shown:?}"))
    }

    pub(super) fn number<T: FromStr>(&self, field: &str, what: &str) -> Result<T, Error> {
        field.parse().map_err(|_| self.expected(what, field))
    }

    pub(super) fn fields<const N: usize>(&self, what: &str) -> Result<[&'a str; N], Error> {
        let fields: Vec<&str> = self.text.split_whitespace().take(N + 1).collect();
        fields.try_into().map_err(|_| self.expected(what, self.text))
    }

    pub(super) fn value_of(&self, key: &str) -> Result<&'a str, Error> {
        let value = self.text.strip_prefix(key).and_then(|rest| rest.strip_prefix(':'));
        value.map(str::trim).ok_or_else(|| self.expected(&format!("`{key}:`"), self.text))
    }

    pub(super) fn is_comment(&self) -> bool {
        self.text.starts_with(['#', '!'])
    }
}

/// Returns each line with its terminator. As in Java, that is LF, CR or CRLF, in any mix.
pub(crate) fn split_lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.chunk_by(|&byte, &next| byte != b'\n' && (byte != b'\r' || next == b'\n'))
}

/// The lines that are not blank. A byte-order mark is accepted.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    rest: &'a [u8],
    /// The number and position of the next line. Its text is empty.
    next: Line<'a>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Result<Self, Error> {
        let next = Line { text: "", number: 1, position: 0 };
        if matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(next.error("the text is UTF-16; save it as UTF-8"));
        }
        Ok(Self { rest: bytes, next })
    }

    /// Returns the next line, or an empty line at the end of the file.
    pub(super) fn next_or_end(&mut self) -> Result<Line<'a>, Error> {
        self.next().unwrap_or(Ok(self.next))
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Result<Line<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        for raw in split_lines(self.rest) {
            let place = self.next;
            self.rest = &self.rest[raw.len()..];
            self.next.number += 1;
            self.next.position += raw.len();
            let text = match str::from_utf8(raw) {
                Ok(text) => text.trim_start_matches('\u{feff}').trim(),
                // Java writes the comments of a properties file in Latin-1.
                Err(_) if raw.starts_with(b"#") => "#",
                Err(_) => return Some(Err(place.error("the text is not UTF-8"))),
            };
            if !text.is_empty() {
                return Some(Ok(Line { text, ..place }));
            }
        }
        None
    }
}
