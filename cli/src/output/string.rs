//! A record's bytes as a JSON string, the same as [`json`](super::json) would write it but faster.

use std::io;

use super::console::Console;
use super::quotes::{self, Found};
use super::text::needs_escaping;

/// Longer text is escaped in pieces, so that memory stays bounded.
const PIECE: usize = 32 << 10;

/// Prints `bytes` as a JSON string if they are UTF-8, and returns whether they are.
#[inline]
pub(crate) fn print_string(console: &mut Console, bytes: &[u8]) -> io::Result<bool> {
    if bytes.len() <= PIECE {
        let out = console.buffer();
        let start = out.len();
        out.push(b'"');
        let is_done = match quotes::escape(bytes, out) {
            Found::Ascii => true,
            Found::HighBytes => as_text(bytes).is_some_and(|text| !has_non_ascii_to_escape(text)),
            Found::Control => false,
        };
        if is_done {
            out.push(b'"');
            return Ok(true);
        }
        out.truncate(start);
    }
    as_text(bytes).map_or(Ok(false), |text| print_in_pieces(console, text).map(|()| true))
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok()
}

fn print_in_pieces(console: &mut Console, mut text: &str) -> io::Result<()> {
    console.buffer().push(b'"');
    while let Some((piece, rest)) =
        (1..=PIECE.min(text.len())).rev().find_map(|length| text.split_at_checked(length))
    {
        console.flush_if_full()?;
        let out = console.buffer();
        if has_non_ascii_to_escape(piece) || quotes::escape(piece.as_bytes(), out) == Found::Control
        {
            escape_all(piece, out);
        }
        text = rest;
    }
    console.buffer().push(b'"');
    Ok(())
}

/// Returns whether `text` has a non-ASCII character for which [`needs_escaping`] is true.
fn has_non_ascii_to_escape(text: &str) -> bool {
    let bytes = text.as_bytes();
    let from = |start| bytes.get(start..).unwrap_or_default();
    // A fold over bytes, with no early exit, is vectorized.
    let found = bytes.iter().zip(from(1)).zip(from(2)).fold(0, |found, ((&a, &b), &c)| {
        let is_mark = (b == 0x80) & (c.wrapping_sub(0xa8) < 7);
        let is_isolate = (b == 0x81) & (c.wrapping_sub(0xa6) < 4);
        found | u8::from((a == 0xc2) & (b < 0xa0) | (a == 0xe2) & (is_mark | is_isolate))
    });
    found != 0 || matches!(bytes, [.., 0xc2, ..0xa0])
}

fn escape_all(text: &str, out: &mut Vec<u8>) {
    for line in text.split_inclusive(needs_escaping) {
        let mut chars = line.chars();
        let Some(last) = chars.next_back().filter(|&last| needs_escaping(last)) else {
            quotes::escape(line.as_bytes(), out);
            continue;
        };
        quotes::escape(chars.as_str().as_bytes(), out);
        match last {
            '\u{8}' => out.extend(br"\b"),
            '\t' => out.extend(br"\t"),
            '\n' => out.extend(br"\n"),
            '\u{c}' => out.extend(br"\f"),
            '\r' => out.extend(br"\r"),
            _ => {
                let digit = |shift: usize| b"0123456789abcdef"[last as usize >> shift & 15];
                out.extend(br"\u".iter().copied().chain([12, 8, 4, 0].map(digit)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::json;

    /// Compares the string with serde_json's, and the two routines for quotes with each other.
    #[track_caller]
    fn check(bytes: &[u8]) {
        let (mut console, mut expected) =
            (Console::new(clap::ColorChoice::Never).for_thread(), Vec::new());
        let text = str::from_utf8(bytes).ok();
        text.iter().for_each(|text| json::write(&mut expected, text).unwrap());
        assert_eq!(print_string(&mut console, bytes).unwrap(), text.is_some(), "{bytes:?}");
        assert_eq!(*console.buffer(), expected, "{bytes:?}");

        let [best, portable] = [quotes::escape, quotes::portable::escape].map(|escape| {
            let mut out = b"before".to_vec();
            (escape(bytes, &mut out), out)
        });
        assert_eq!(best, portable, "{bytes:?}");
    }

    #[test]
    fn every_byte_at_every_place() {
        for length in 0..=34 {
            check(&vec![b'"'; length]);
            for (place, byte) in (0..length).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
                let mut bytes = vec![b'a'; length];
                bytes[place] = byte;
                check(&bytes);
            }
        }
    }

    #[test]
    fn every_pattern_of_quotes() {
        for mask in 0..=255_u16 {
            let mask = mask << 8 | (255 - mask);
            check(&std::array::from_fn::<_, 16, _>(|at| {
                b"a\"b\\"[usize::from(mask >> at & 1) + at % 2 * 2]
            }));
        }
    }

    #[test]
    fn every_character_that_needs_escaping_is_found() {
        for c in '\u{80}'..=char::MAX {
            assert_eq!(
                has_non_ascii_to_escape(c.encode_utf8(&mut [0; 4])),
                needs_escaping(c),
                "{c:?}"
            );
        }
    }

    #[test]
    fn seeded_mixtures_of_any_length() {
        let words = [
            "plain",
            " ",
            "\"",
            "\\",
            "{\"a\":\"b\"}",
            "é",
            "°",
            "€",
            "—",
            "配達",
            "🎁",
            "\n",
            "\0",
            "\u{7f}",
            "\u{85}",
            "\u{2028}",
            "\u{2069}",
        ];
        let mut state = 1_u64;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % bound
        };
        for round in 0..3_000 {
            let (kinds, count) =
                (1 + below(words.len()), if round < 20 { PIECE } else { below(80) });
            let mut bytes: Vec<_> = (0..count).flat_map(|_| words[below(kinds)].bytes()).collect();
            check(&bytes);
            bytes.truncate(below(bytes.len() + 1));
            check(&bytes);
        }
    }
}
