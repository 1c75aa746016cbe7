//! A record as a line of JSON, written straight into the output buffer.

use std::io::{self, Write};

use kafka_records::log::PartitionName;

use super::decode::Field;
use super::printable::Printable;
use crate::encoding::Encoding;
use crate::output::{Console, json};

/// Writes the fields that come before `offset`.
pub(super) fn write_name(prefix: &mut Vec<u8>, name: Option<&PartitionName>) -> io::Result<()> {
    prefix.write_all(br#""topic":"#)?;
    json::write(prefix, &name.map(PartitionName::topic))?;
    prefix.write_all(br#","partition":"#)?;
    json::write(prefix, &name.map(PartitionName::partition))?;
    prefix.write_all(b",")
}

pub(super) fn print(
    console: &mut Console,
    prefix: &[u8],
    record: &impl Printable,
    [key, value]: &[Field<'_>; 2],
    encoding: Encoding,
) -> io::Result<()> {
    let (out, mut digits) = (console.buffer(), itoa::Buffer::new());
    out.push(b'{');
    out.extend_from_slice(prefix);
    out.extend_from_slice(br#""offset":"#);
    out.extend_from_slice(digits.format(record.offset()).as_bytes());
    out.extend_from_slice(br#","timestamp":"#);
    out.extend_from_slice(digits.format(record.timestamp()).as_bytes());
    out.extend_from_slice(br#","key":"#);
    print_field(console, key, encoding)?;
    console.buffer().extend_from_slice(br#","value":"#);
    print_field(console, value, encoding)?;
    console.buffer().extend_from_slice(br#","headers":["#);
    for (index, header) in record.headers().enumerate() {
        console.flush_if_full()?;
        if index > 0 {
            console.buffer().push(b',');
        }
        console.buffer().extend_from_slice(br#"{"key":"#);
        Encoding::Auto.print_json(console, Some(header.key()))?;
        console.buffer().extend_from_slice(br#","value":"#);
        encoding.print_json(console, header.value())?;
        console.buffer().push(b'}');
    }
    console.buffer().extend_from_slice(b"]}\n");
    Ok(())
}

#[inline]
fn print_field(console: &mut Console, field: &Field<'_>, encoding: Encoding) -> io::Result<()> {
    match field {
        Field::Bytes(bytes) => encoding.print_json(console, *bytes),
        Field::Json(json) => console.write_all(json),
    }
}
