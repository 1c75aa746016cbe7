//! Splits the input into lines of limited length.

use std::hint::black_box;
use std::io::{BufRead, Read};
use std::path::Path;

use super::line::{Line, bad_line};
use crate::failure::Failure;

/// A line is read in pieces of this size. Nearly all fit in one.
const PIECE: usize = 1 << 20;

/// Parsing needs this many times a line's size: a buffer for unescaping that doubles, and a copy.
const PARSING_ROOM: usize = 3;

/// The memory that a header needs besides its bytes: slots in two lists, and two allocations.
const HEADER_ROOM: usize = 256;

pub(super) struct Lines<'a> {
    input: Box<dyn BufRead>,
    source: &'a Path,
    limit: usize,
    text: Vec<u8>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(input: Box<dyn BufRead>, source: &'a Path, limit: usize) -> Self {
        Self { input, source, limit, text: Vec::new() }
    }

    /// Returns the next line, including its newline if it has one.
    pub(super) fn next(&mut self) -> Result<Option<&[u8]>, Failure> {
        self.text.clear();
        self.text.shrink_to(PIECE);
        while !self.read_piece()? {
            // Reject input that is not a record now, before it fills memory up to the limit.
            if self.text.len() == PIECE {
                Line::check_start(&self.text).map_err(bad_line)?;
            }
        }
        if self.text.len() > PIECE {
            // The parser aborts if it runs out of memory, and that would leave files behind.
            self.text.shrink_to_fit();
            black_box(&mut Vec::<u8>::new())
                .try_reserve_exact(self.room_to_parse())
                .map_err(|_| self.no_memory())?;
        }
        Ok((!self.text.is_empty()).then_some(&self.text))
    }

    /// Reads more of the line, and returns whether the line is complete.
    fn read_piece(&mut self) -> Result<bool, Failure> {
        let most = PIECE.min((self.limit - self.text.len()).saturating_add(1));
        // Doubling the buffer may fail where an exact reservation succeeds.
        (self.text.try_reserve(most).or_else(|_| self.text.try_reserve_exact(most)))
            .map_err(|_| self.no_memory())?;
        let read = self.input.by_ref().take(most as u64).read_until(b'\n', &mut self.text);
        let read = read.map_err(|error| Failure::io(self.source, &error))?;
        let has_end = self.text.ends_with(b"\n");
        if self.text.len() - usize::from(has_end) > self.limit {
            let limit = self.limit;
            return Err(bad_line(format_args!(
                "it is longer than {limit} bytes; raise --max-line-size"
            )));
        }
        Ok(has_end || read < most)
    }

    fn room_to_parse(&self) -> usize {
        // Within a string the quotes would be escaped.
        const KEY: &[u8] = br#""key""#;
        const HEADERS: &[u8] = br#""headers""#;
        let start = self.text.windows(HEADERS.len()).position(|text| text == HEADERS);
        let rest = start.map_or(&[][..], |start| &self.text[start..]);
        // In the forms without objects, a comma or a colon follows each header's name.
        let headers = match rest.windows(KEY.len()).filter(|&text| text == KEY).count() {
            0 | 1 => rest.windows(2).filter(|text| matches!(text, [b'"', b',' | b':'])).count(),
            objects => objects,
        };
        // A byte that is not UTF-8 becomes a two-byte character.
        let widening = if str::from_utf8(&self.text).is_ok() { 1 } else { 3 };
        let room = self.text.len().saturating_mul(PARSING_ROOM * widening);
        room.saturating_add(headers.saturating_mul(HEADER_ROOM))
    }

    fn no_memory(&self) -> Failure {
        let (size, limit) = (self.text.len(), self.limit);
        bad_line(format_args!(
            "out of memory after reading {size} bytes of this line (--max-line-size is {limit})"
        ))
    }
}
