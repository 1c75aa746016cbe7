//! Converts bytes to and from text.

use std::io::{self, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use clap::ValueEnum;

use crate::output::{Console, Escaped, print_string};

/// Long fields are encoded in pieces of this size, a multiple of 3, so that memory stays bounded.
const PIECE: usize = 3 << 13;

/// The value of `--encoding`.
#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Encoding {
    /// UTF-8 unchanged; other bytes as {"base64":"..."} in JSON, and as \xNN in text
    #[default]
    Auto,
    /// Standard base64, padded
    Base64,
    /// Two hexadecimal digits per byte
    Hex,
}

impl Encoding {
    /// Decodes a string in this encoding.
    pub(crate) fn decode(self, text: Vec<u8>) -> Result<Vec<u8>, String> {
        match self {
            Self::Auto => Ok(text),
            Self::Base64 => {
                BASE64_STANDARD.decode(text).map_err(|why| format!("not base64: {why}"))
            }
            Self::Hex => hex::decode(text).map_err(|why| format!("not hex: {why}")),
        }
    }

    /// Prints a JSON value.
    #[inline]
    pub(crate) fn print_json(self, console: &mut Console, bytes: Option<&[u8]>) -> io::Result<()> {
        let Some(bytes) = bytes else { return console.write_all(b"null") };
        match self {
            Self::Auto if print_string(console, bytes)? => Ok(()),
            Self::Auto => {
                between(console, br#"{"base64":""#, br#""}"#, |out| print_base64(out, bytes))
            }
            Self::Base64 => between(console, b"\"", b"\"", |out| print_base64(out, bytes)),
            Self::Hex => between(console, b"\"", b"\"", |out| print_hex(out, bytes)),
        }
    }

    /// Prints text for people.
    pub(crate) fn print_text(self, console: &mut Console, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Auto => write!(console, "{}", Escaped::new(bytes)),
            Self::Base64 => print_base64(console, bytes),
            Self::Hex => print_hex(console, bytes),
        }
    }
}

/// Converts bytes to the JSON value that [`Encoding::Auto`] prints.
pub(crate) fn to_json(bytes: &[u8]) -> serde_json::Value {
    let as_base64 = |_| serde_json::json!({ "base64": BASE64_STANDARD.encode(bytes) });
    str::from_utf8(bytes).map_or_else(as_base64, Into::into)
}

#[inline]
fn between(
    console: &mut Console,
    before: &[u8],
    after: &[u8],
    print: impl FnOnce(&mut Console) -> io::Result<()>,
) -> io::Result<()> {
    console.buffer().extend_from_slice(before);
    print(console)?;
    console.buffer().extend_from_slice(after);
    Ok(())
}

fn print_base64(console: &mut Console, bytes: &[u8]) -> io::Result<()> {
    bytes.chunks(PIECE).try_for_each(|piece| {
        console.fill(piece.len().div_ceil(3) * 4, |out| {
            BASE64_STANDARD.encode_slice(piece, out).map_err(io::Error::other)
        })
    })
}

fn print_hex(console: &mut Console, bytes: &[u8]) -> io::Result<()> {
    bytes.chunks(PIECE).try_for_each(|piece| {
        console.fill(piece.len() * 2, |out| {
            hex::encode_to_slice(piece, out).map(|()| out.len()).map_err(io::Error::other)
        })
    })
}
