//! The sum that each decoder computes, so that its result can be checked.

/// Returns what a key, a value or a header's key or value adds to the sum: its length plus its
/// first byte. So the decoder must locate the field, and the processor must load it.
#[inline]
pub(crate) fn field_sum(field: Option<&[u8]>) -> i64 {
    match field {
        Some(bytes @ [first, ..]) => bytes.len() as i64 + i64::from(*first),
        _ => 0,
    }
}
