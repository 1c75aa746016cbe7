//! Formats values for people.

use std::fmt::{self, Display};
use std::path::Path;

use indicatif::{HumanBytes, HumanCount};
use kafka_records::NO_TIMESTAMP;

/// Displays untrusted bytes as one line of text, with control characters escaped.
#[derive(Clone, Copy)]
pub(crate) struct Escaped<'a> {
    bytes: &'a [u8],
    /// Whether a backslash is doubled, so that different data never looks the same.
    is_data: bool,
}

impl<'a> Escaped<'a> {
    /// Escapes a key, a value or a name.
    pub(crate) fn new(bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { bytes: bytes.as_ref(), is_data: true }
    }

    /// Escapes text that may be escaped already, so backslashes are not doubled.
    pub(crate) fn message(text: &'a str) -> Self {
        Self { bytes: text.as_bytes(), is_data: false }
    }

    pub(crate) fn path(path: &'a Path) -> Self {
        Self { bytes: path.as_os_str().as_encoded_bytes(), is_data: false }
    }
}

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.bytes.utf8_chunks() {
            let mut plain = 0;
            for (at, found) in
                chunk.valid().match_indices(|c| needs_escaping(c) || c == '\\' && self.is_data)
            {
                f.write_str(&chunk.valid()[plain..at])?;
                match found.as_bytes() {
                    [byte] => byte.escape_ascii().fmt(f)?,
                    _ => found.escape_unicode().fmt(f)?,
                }
                plain = at + found.len();
            }
            f.write_str(&chunk.valid()[plain..])?;
            chunk.invalid().escape_ascii().fmt(f)?;
        }
        Ok(())
    }
}

/// Returns whether `c` is a control character, a line separator, or a mark that reorders text.
#[inline]
pub(crate) fn needs_escaping(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Formats a value, or `-` if there is none.
pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// Lists the first ten names, and how many more there are.
pub(crate) fn first_few(names: impl IntoIterator<Item = impl Display>) -> String {
    let mut names = names.into_iter();
    let named: Vec<_> = names.by_ref().take(10).map(|name| name.to_string()).collect();
    match names.count() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

/// Displays epoch milliseconds as RFC 3339 in UTC: `-` if absent, and the number if out of range.
#[derive(Clone, Copy)]
pub(crate) struct Time(pub(crate) i64);

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match jiff::Timestamp::from_millisecond(self.0) {
            _ if self.0 == NO_TIMESTAMP => f.write_str("-"),
            Ok(time) => write!(f, "{time:.3}"),
            Err(_) => write!(f, "{}", self.0),
        }
    }
}

/// A number of bytes, such as `1.50 MiB`.
#[derive(Clone, Copy)]
pub(crate) struct Size(pub(crate) u64);

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        HumanBytes(self.0).fmt(f)
    }
}

/// A number of things, such as `1 batch` or `1,200 batches`.
#[derive(Clone, Copy)]
pub(crate) struct Count(pub(crate) u64, pub(crate) &'static str);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ending = match *self {
            Self(1, _) => "",
            Self(_, noun) if noun.ends_with("ch") => "es",
            Self(..) => "s",
        };
        write!(f, "{} {}{ending}", HumanCount(self.0), self.1)
    }
}
