//! JSON that is safe on a terminal: it escapes more characters than the standard demands.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::Console;
use super::text::steers;

/// Longer strings take the general way, which needs no room for the whole of them.
const LONGEST_IN_PLACE: usize = 32 << 10;

/// Writes `value` on one line, without the line's end.
pub(crate) fn write(out: &mut impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, Inert))?)
}

/// Writes text that is compact JSON already, and so has nothing to escape outside its strings.
pub(crate) fn write_raw(out: &mut impl Write, json: &str) -> io::Result<()> {
    Inert.write_string_fragment(out, json)
}

/// Prints a string, with a short cut for printable ASCII, which most records are.
#[inline]
pub(crate) fn write_string(console: &mut Console, text: &str) -> io::Result<()> {
    let is_special = |byte| byte == b'"' || byte == b'\\';
    // Neither fold exits early, so both are vectorized.
    let is_printable = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if !is_printable || text.len() > LONGEST_IN_PLACE {
        return write(console, text);
    }
    console.buffer().push(b'"');
    if text.bytes().fold(false, |any, byte| any | is_special(byte)) {
        // Quotes are frequent in JSON payloads, and a branch on each would be mispredicted.
        console.fill(2 * text.len(), |out| {
            Ok(text.bytes().fold(0, |at, byte| {
                let next = at + usize::from(is_special(byte));
                out[at] = b'\\';
                out[next] = byte;
                next + 1
            }))
        })?;
    } else {
        console.buffer().extend_from_slice(text.as_bytes());
    }
    console.buffer().push(b'"');
    Ok(())
}

struct Inert;

impl Formatter for Inert {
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
        for piece in text.split_inclusive(steers) {
            let mut chars = piece.chars();
            match chars.next_back().filter(|&last| steers(last)) {
                Some(last) => write!(out, "{}\\u{:04x}", chars.as_str(), u32::from(last))?,
                None => out.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }
}
