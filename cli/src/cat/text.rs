//! A record as a line of text: offset, time, key, value, and a field for each header.

use std::io::{self, Write};

use super::decode::Field;
use super::printable::{Origin, Printable};
use crate::encoding::Encoding;
use crate::output::{Console, Escaped, Time, style};

/// Writes the field that comes before the offset.
pub(super) fn write_name(
    prefix: &mut Vec<u8>,
    console: &Console,
    origin: Origin<'_>,
) -> io::Result<()> {
    let name = origin.name.map_or_else(|| origin.file.display().to_string(), ToString::to_string);
    write!(prefix, "{}{}", console.paint(style::HEADING, Escaped::message(&name)), gap(console))
}

pub(super) fn print(
    console: &mut Console,
    prefix: &[u8],
    record: &impl Printable,
    [key, value]: &[Field<'_>; 2],
    encoding: Encoding,
) -> io::Result<()> {
    let gap = gap(console);
    let offset = console.paint(style::GOOD, record.offset());
    let time = console.paint(style::FAINT, Time(record.timestamp()));
    let (name, plain) = console.style_codes(style::NAME);
    console.write_all(prefix)?;
    write!(console, "{offset}{gap}{time}{gap}{name}")?;
    print_field(console, key, encoding)?;
    write!(console, "{plain}{gap}")?;
    print_field(console, value, encoding)?;
    for header in record.headers() {
        write!(console, "{gap}{name}{}={plain}", Escaped::new(header.key()))?;
        print_field(console, &Field::Bytes(header.value()), encoding)?;
    }
    writeln!(console)
}

fn print_field(console: &mut Console, field: &Field<'_>, encoding: Encoding) -> io::Result<()> {
    match field {
        Field::Json(json) => console.write_all(json),
        Field::Bytes(None) => {
            let null = console.paint(style::FAINT, "null");
            write!(console, "{null}")
        }
        Field::Bytes(Some([])) if console.is_terminal() => console.write_all(br#""""#),
        Field::Bytes(Some(bytes)) => encoding.print_text(console, bytes),
    }
}

fn gap(console: &Console) -> &'static str {
    if console.is_terminal() { "  " } else { "\t" }
}
