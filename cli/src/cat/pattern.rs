//! `--grep`: a regular expression on the bytes of keys and values.

use std::ops::Range;

use kafka_records::{Codec, Record};
use regex_automata::MatchKind;
use regex_automata::meta::Regex;
use regex_automata::util::prefilter::Prefilter;
use regex_syntax::hir::{ErrorKind, HirKind};
use regex_syntax::{Error, ParserBuilder};

use crate::scan::DecodedBatch;

#[derive(Clone)]
pub(super) struct Pattern {
    regex: Regex,
    /// Finds the literal prefixes that every match starts with, if the pattern has any.
    starts: Option<Prefilter>,
    /// Whether the pattern is a single literal that `starts` matches in full.
    is_literal: bool,
}

impl Pattern {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        // \xff means that byte, but [éè] means those characters.
        let mut parser = ParserBuilder::new().utf8(false).unicode(!text.is_ascii()).build();
        let hir = parser.parse(text).map_err(|error| explain(text, &error))?;
        let regex =
            Regex::builder().configure(Regex::config().utf8_empty(false)).build_from_hir(&hir);
        let regex =
            regex.map_err(|_| "the pattern is too large once its repetitions are expanded")?;
        let starts = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &hir);
        let starts = starts.filter(Prefilter::is_fast);
        // The prefilter uses only a prefix of a long literal.
        let needle_length = starts.as_ref().map(Prefilter::max_needle_len);
        let is_literal =
            matches!(hir.kind(), HirKind::Literal(it) if needle_length == Some(it.0.len()));
        Ok(Self { regex, starts, is_literal })
    }

    /// Starts a search through the records of `batch`.
    #[inline]
    pub(super) fn search<'a>(&'a self, batch: &'a DecodedBatch<'_>) -> Search<'a> {
        let stored = batch.entry.batch();
        let starts = self.starts.as_ref().filter(|_| stored.codec() == Codec::NONE);
        let mut search = Search { pattern: self, starts, bytes: stored.as_bytes(), next: 0..0 };
        search.search_from(0);
        search
    }
}

/// Describes a syntax error in one line. The parser's own message has several, and quotes the
/// pattern unescaped.
fn explain(text: &str, error: &Error) -> String {
    let (reason, span) = match error {
        Error::Parse(error) => (error.kind().to_string(), error.span()),
        Error::Translate(error) => match error.kind() {
            ErrorKind::UnicodeNotAllowed => ("this needs (?u) before it".into(), error.span()),
            kind => (kind.to_string(), error.span()),
        },
        _ => return "not a regular expression".into(),
    };
    let mut message = format!("at character {}: {reason}", span.start.column);
    // A brace in pasted JSON is not meant as a repetition.
    let character = text.get(span.start.offset..).and_then(|rest| rest.chars().next());
    if let Some(sign @ ('{' | '[' | '(' | ')' | '*' | '+' | '?')) = character {
        message += &format!("; to find a {sign} itself, write \\{sign}");
    }
    message
}

/// A search through one batch. Records must be passed to it in order.
///
/// On short fields, starting the regex costs more than running it. So the whole of an uncompressed
/// batch is searched for the pattern's literals, and the regex runs only on records that contain
/// one.
pub(super) struct Search<'a> {
    pattern: &'a Pattern,
    starts: Option<&'a Prefilter>,
    bytes: &'a [u8],
    /// The range in `bytes` of the first literal after the previous record. No match starts before
    /// it.
    next: Range<usize>,
}

impl Search<'_> {
    /// Returns whether no further record can match.
    #[inline]
    pub(super) fn is_exhausted(&self) -> bool {
        self.next.start == self.bytes.len()
    }

    #[inline(always)]
    pub(super) fn matches(&mut self, record: &Record<'_>) -> bool {
        let place = self.range_of(record.as_bytes());
        if place.as_ref().is_some_and(|place| place.end <= self.next.start) {
            return false;
        }
        let matches = |field| self.has_found_in(field) || self.pattern.regex.is_match(field);
        let is_match = record.value().is_some_and(matches) || record.key().is_some_and(matches);
        if let Some(place) = place {
            self.search_from(place.end);
        }
        is_match
    }

    /// Returns whether the literal found is a complete match and lies within `field`.
    #[inline(always)]
    fn has_found_in(&self, field: &[u8]) -> bool {
        let contains_next =
            |it: Range<usize>| it.start <= self.next.start && self.next.end <= it.end;
        self.pattern.is_literal && self.range_of(field).is_some_and(contains_next)
    }

    /// Returns the range of `part` in the stored bytes, or `None` if it is in a decompression
    /// buffer.
    #[inline(always)]
    fn range_of(&self, part: &[u8]) -> Option<Range<usize>> {
        let start = part.as_ptr().addr().checked_sub(self.bytes.as_ptr().addr())?;
        Some(start..start + part.len()).filter(|place| place.end <= self.bytes.len())
    }

    #[inline]
    fn search_from(&mut self, position: usize) {
        if let Some(starts) = self.starts {
            let end = self.bytes.len();
            self.next =
                starts.find(self.bytes, (position..end).into()).map_or(end..end, Into::into);
        }
    }
}
