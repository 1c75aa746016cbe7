//! `--template`: prints a record with a format string like that of kcat's `-f`.

use std::io::{self, Write};

use kafka_records::log::PartitionName;

use super::decode::Field;
use super::printable::Printable;
use crate::encoding::Encoding;
use crate::output::{Console, Escaped};

#[derive(Clone)]
pub(super) struct Template(Vec<Piece>);

#[derive(Clone)]
enum Piece {
    Text(Vec<u8>),
    Topic,
    Partition,
    Offset,
    Timestamp,
    Key,
    KeyLength,
    Value,
    ValueLength,
    BinaryValueLength,
    Headers,
}

impl Template {
    pub(super) fn parse(mut rest: &str) -> Result<Self, String> {
        const FIELDS: &str = "the fields are %t %p %o %T %k %K %s %S %R %h, and %% prints a %";
        let mut pieces = Vec::new();
        // As in kcat, a backslash does not escape a percent sign.
        while let Some((text, after)) = rest.split_once('%') {
            pieces.push(Piece::Text(unescape(text)?));
            let mut chars = after.chars();
            pieces.push(match chars.next() {
                Some('t') => Piece::Topic,
                Some('p') => Piece::Partition,
                Some('o') => Piece::Offset,
                Some('T') => Piece::Timestamp,
                Some('k') => Piece::Key,
                Some('K') => Piece::KeyLength,
                Some('s') => Piece::Value,
                Some('S') => Piece::ValueLength,
                Some('R') => Piece::BinaryValueLength,
                Some('h') => Piece::Headers,
                Some('%') => Piece::Text(b"%".into()),
                Some(other) => {
                    return Err(format!("%{} is unknown; {FIELDS}", other.escape_debug()));
                }
                None => return Err(format!("it ends with a lone %; {FIELDS}")),
            });
            rest = chars.as_str();
        }
        pieces.push(Piece::Text(unescape(rest)?));
        Ok(Self(pieces))
    }

    pub(super) fn print(
        &self,
        console: &mut Console,
        name: Option<&PartitionName>,
        record: &impl Printable,
        [key, value]: &[Field<'_>; 2],
        encoding: Encoding,
    ) -> io::Result<()> {
        // No field is longer than its batch, whose length is an `i32`.
        let length = |field: Option<&[u8]>| field.map_or(-1, |bytes| bytes.len() as i32);
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Text(text) => console.write_all(text),
            Piece::Topic => print_raw(console, name.map_or("", PartitionName::topic).as_bytes()),
            Piece::Partition => print_number(console, name.map_or(-1, PartitionName::partition)),
            Piece::Offset => print_number(console, record.offset()),
            Piece::Timestamp => print_number(console, record.timestamp()),
            Piece::Key => print_field(console, key, encoding),
            Piece::KeyLength => print_number(console, length(record.key())),
            Piece::Value => print_field(console, value, encoding),
            Piece::ValueLength => print_number(console, length(record.value())),
            Piece::BinaryValueLength => print_raw(console, &length(record.value()).to_be_bytes()),
            Piece::Headers => print_headers(console, record, encoding),
        })
    }
}

fn unescape(mut rest: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while let Some((text, after)) = rest.split_once('\\').filter(|(_, after)| !after.is_empty()) {
        bytes.extend(text.bytes());
        let mut chars = after.chars();
        rest = match chars.next() {
            Some('x') => take_number(chars.as_str(), 16, &mut bytes)?,
            // kcat parses these like C integer literals.
            Some('0') => match chars.as_str().strip_prefix(['x', 'X']) {
                Some(digits) => take_number(digits, 16, &mut bytes)?,
                None => take_number(after, 8, &mut bytes)?,
            },
            Some('1'..='9') => take_number(after, 10, &mut bytes)?,
            other => {
                let meant = other.map(|letter| match letter {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    itself => itself,
                });
                bytes.extend(String::from_iter(meant).bytes());
                chars.as_str()
            }
        };
    }
    bytes.extend(rest.bytes());
    Ok(bytes)
}

/// Parses the digits at the start of `text` as one byte, appends it, and returns the rest of
/// `text`.
fn take_number<'a>(text: &'a str, radix: u32, bytes: &mut Vec<u8>) -> Result<&'a str, String> {
    let rest = text.trim_start_matches(|digit: char| digit.is_digit(radix));
    let digits = &text[..text.len() - rest.len()];
    bytes.push(u8::from_str_radix(digits, radix).map_err(|_| match digits {
        "" => r"\x needs hexadecimal digits after it".into(),
        _ => format!("an escape takes all the digits after it, and {digits} is more than a byte"),
    })?);
    Ok(rest)
}

fn print_number(console: &mut Console, number: impl itoa::Integer) -> io::Result<()> {
    console.write_all(itoa::Buffer::new().format(number).as_bytes())
}

fn print_headers(
    console: &mut Console,
    record: &impl Printable,
    encoding: Encoding,
) -> io::Result<()> {
    for (index, header) in record.headers().enumerate() {
        console.write_all(if index > 0 { b"," } else { b"" })?;
        print_raw(console, header.key())?;
        console.write_all(b"=")?;
        match header.value() {
            None => console.write_all(b"NULL")?,
            value => print_field(console, &Field::Bytes(value), encoding)?,
        }
    }
    Ok(())
}

fn print_field(console: &mut Console, field: &Field<'_>, encoding: Encoding) -> io::Result<()> {
    match (field, encoding) {
        (Field::Json(json), _) => console.write_all(json),
        (Field::Bytes(None), _) => Ok(()),
        (Field::Bytes(Some(bytes)), Encoding::Auto) => print_raw(console, bytes),
        (Field::Bytes(Some(bytes)), _) => encoding.print_text(console, bytes),
    }
}

/// Writes the bytes unchanged to a file or a pipe, as kcat does, and escaped to a terminal.
fn print_raw(console: &mut Console, bytes: &[u8]) -> io::Result<()> {
    if console.is_terminal() {
        write!(console, "{}", Escaped::new(bytes))
    } else {
        console.write_all(bytes)
    }
}
