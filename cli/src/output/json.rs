//! JSON that is safe on a terminal: it escapes more characters than the standard demands.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::text::needs_escaping;

/// Writes `value` on one line, without a newline.
pub(crate) fn write(out: &mut impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, TerminalSafe))?)
}

/// Writes text that is compact JSON already, and so has nothing to escape outside its strings.
pub(crate) fn write_raw(out: &mut impl Write, json: &str) -> io::Result<()> {
    TerminalSafe.write_string_fragment(out, json)
}

struct TerminalSafe;

impl Formatter for TerminalSafe {
    #[inline]
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        // No early exit, so that the loop is vectorized.
        if text.bytes().fold(0, u8::max) < 0x7f {
            return out.write_all(text.as_bytes());
        }
        for piece in text.split_inclusive(needs_escaping) {
            let mut chars = piece.chars();
            match chars.next_back().filter(|&last| needs_escaping(last)) {
                Some(last) => write!(out, "{}\\u{:04x}", chars.as_str(), u32::from(last))?,
                None => out.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }
}
