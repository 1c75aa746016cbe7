//! Finding where a batch ends. The checks run in Kafka's order, because the order decides whether
//! bytes that are both invalid and truncated count as damage.

use zerocopy::FromBytes;

use super::layout::{
    HEADER_SIZE, Layout, Legacy, MAGIC, MAGIC_POSITION, MAX_BATCH_SIZE, Modern, PREFIX_SIZE, Prefix,
};
use crate::DecodeErrorKind;

/// Returns the size of the whole batch, if its length field is possible under some magic.
#[inline]
pub(super) fn claimed_size(bytes: &[u8]) -> Result<usize, DecodeErrorKind> {
    let (prefix, _) = Prefix::ref_from_prefix(bytes).map_err(|_| truncated(bytes, PREFIX_SIZE))?;
    let length = prefix.length.get();
    usize::try_from(length)
        .map(|length| length + PREFIX_SIZE)
        .ok()
        .filter(|size| (size_of::<Legacy>()..=MAX_BATCH_SIZE).contains(size))
        .ok_or(DecodeErrorKind::BadLength { length })
}

/// Returns the header and the size of the batch at the start of `bytes`, whose records may be
/// missing.
#[inline]
pub(super) fn header(bytes: &[u8]) -> Result<(Layout<'_>, usize), DecodeErrorKind> {
    let size = claimed_size(bytes)?;
    let batch = bytes.get(..size).unwrap_or(bytes);
    let layout = match batch.get(MAGIC_POSITION) {
        Some(&MAGIC) => Modern::ref_from_prefix(batch).ok().map(|(it, _)| Layout::Modern(it)),
        Some(0 | 1) => Legacy::ref_from_prefix(batch).ok().map(|(it, _)| Layout::Legacy(it)),
        Some(&magic) => return Err(DecodeErrorKind::BadMagic { magic: magic as i8 }),
        None => None,
    };
    match layout {
        Some(layout) => Ok((layout, size)),
        None if bytes.len() < size => Err(truncated(bytes, size)),
        None => Err(DecodeErrorKind::BadLength { length: (size - PREFIX_SIZE) as i32 }),
    }
}

/// The fast path of [`whole`], for a magic 2 batch that passes every check. Returns `None` for any
/// other input.
#[inline(always)]
pub(super) fn whole_magic_2(bytes: &[u8]) -> Option<(Layout<'_>, &[u8])> {
    let (header, _) = Modern::ref_from_prefix(bytes).ok()?;
    let size = (header.prefix.length.get() as u32 as usize).wrapping_add(PREFIX_SIZE);
    if header.magic != MAGIC || !(HEADER_SIZE..=MAX_BATCH_SIZE).contains(&size) {
        return None;
    }
    Some((Layout::Modern(header), bytes.get(..size)?))
}

/// Returns the header and all the bytes of the batch at the start of `bytes`.
#[inline(always)]
pub(super) fn whole(bytes: &[u8]) -> Result<(Layout<'_>, &[u8]), DecodeErrorKind> {
    let (layout, size) = header(bytes)?;
    Ok((layout, bytes.get(..size).ok_or_else(|| truncated(bytes, size))?))
}

#[inline]
pub(super) fn truncated(bytes: &[u8], size: usize) -> DecodeErrorKind {
    DecodeErrorKind::Truncated { needed: size - bytes.len() }
}
