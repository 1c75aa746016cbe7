//! Measuring and writing a magic 2 record. The layout is at the top of `read.rs`.

use super::{Header, HeaderList, NewRecord};
use crate::varint;

/// A destination for a record's bytes. Its methods return `None` if there is no room.
#[allow(unreachable_pub, reason = "the sealed supertrait of `Sink` names it")]
pub trait Output {
    fn put(&mut self, bytes: &[u8]) -> Option<()>;

    /// Leaves room for `N` bytes that are written later.
    #[inline(always)]
    fn skip<const N: usize>(&mut self) -> Option<()> {
        self.put(&[0; N])
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn put_varint(&mut self, zigzag: u64) -> Option<()> {
        let group = |index: u32| (zigzag >> (7 * index)) as u8;
        // Arrays, so that each copy has a size known to the compiler.
        match zigzag {
            _ if crate::SMALL_TARGET => self.put(varint::encode(zigzag).as_bytes()),
            0..0x80 => self.put(&[group(0)]),
            0x80..0x4000 => self.put(&[group(0) | 0x80, group(1)]),
            0x4000..0x20_0000 => self.put(&[group(0) | 0x80, group(1) | 0x80, group(2)]),
            _ => self.put(encode_long(zigzag).as_bytes()),
        }
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn put_nullable(&mut self, bytes: Option<&[u8]>) -> Option<()> {
        match bytes {
            Some(bytes) => {
                self.put_varint(zigzag_length(bytes.len()))?;
                self.put(bytes)
            }
            None => self.put_varint(varint::zigzag(-1)),
        }
    }
}

impl Output for &mut [u8] {
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn put(&mut self, bytes: &[u8]) -> Option<()> {
        let (target, rest) = core::mem::take(self).split_at_mut_checked(bytes.len())?;
        target.copy_from_slice(bytes);
        *self = rest;
        Some(())
    }

    #[inline(always)]
    fn skip<const N: usize>(&mut self) -> Option<()> {
        self.split_off_mut(..N).map(drop)
    }
}

#[cold]
fn encode_long(zigzag: u64) -> varint::Encoded {
    varint::encode(zigzag)
}

/// A record's timestamp and offset, relative to its batch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Deltas {
    pub(crate) timestamp: i64,
    pub(crate) offset: u32,
}

/// A record's key, value and headers, measured.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contents<'a> {
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    header_count: usize,
    /// Saturates, since many headers can borrow the same large slice.
    size: usize,
}

impl<'a> Contents<'a> {
    pub(crate) fn of(record: &NewRecord<'a>) -> Self {
        match record.headers {
            HeaderList::Given(headers) => Self::with_headers(record, headers.iter().copied()),
            HeaderList::Stored(headers) => Self::with_headers(record, headers),
        }
    }

    #[inline(always)]
    pub(crate) fn with_headers<'h>(
        record: &NewRecord<'a>,
        headers: impl Iterator<Item = Header<'h>>,
    ) -> Self {
        let mut size = pair_size(record.key, record.value);
        let mut header_count = 0_usize;
        for header in headers {
            size = size.saturating_add(pair_size(Some(header.key()), header.value()));
            header_count = header_count.wrapping_add(1);
        }
        let size = size.saturating_add(length_size(header_count));
        Self { key: record.key, value: record.value, header_count, size }
    }

    /// Returns the contents with the null value replaced by `size` bytes, which the caller will
    /// write.
    #[inline]
    pub(crate) fn with_value_size(self, size: usize) -> Self {
        Self { size: self.size.saturating_add(size).saturating_add(length_size(size) - 1), ..self }
    }

    /// Returns where in the record a value of `size` bytes starts.
    #[inline]
    pub(crate) fn value_position(&self, deltas: Deltas, size: usize) -> usize {
        let length = self.length(deltas);
        let key_size = self.key.map_or(0, <[u8]>::len);
        let before_key = length_size(length) + length.wrapping_sub(self.size);
        before_key + length_size(key_size) + key_size + length_size(size)
    }

    /// Returns the size of the whole record.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn record_size(&self, deltas: Deltas) -> usize {
        let length = self.length(deltas);
        length.saturating_add(length_size(length))
    }

    /// Writes the record, with the same headers that were measured.
    #[inline(always)]
    pub(crate) fn write<'h>(
        &self,
        output: &mut impl Output,
        deltas: Deltas,
        headers: impl Iterator<Item = Header<'h>>,
    ) -> Option<()> {
        self.write_through_key(output, deltas)?;
        output.put_nullable(self.value)?;
        self.write_headers(output, headers)
    }

    /// Writes the record except for its value, which is already in place and has `size` bytes.
    pub(crate) fn write_around_value<'h>(
        &self,
        mut output: &mut [u8],
        deltas: Deltas,
        size: usize,
        headers: impl Iterator<Item = Header<'h>>,
    ) -> Option<()> {
        self.write_through_key(&mut output, deltas)?;
        output.put_varint(zigzag_length(size))?;
        self.write_headers(&mut output.get_mut(size..)?, headers)
    }

    #[inline(always)]
    fn write_through_key(&self, output: &mut impl Output, deltas: Deltas) -> Option<()> {
        output.put_varint(zigzag_length(self.length(deltas)))?;
        output.put(&[0])?;
        output.put_varint(varint::zigzag(deltas.timestamp))?;
        output.put_varint(varint::zigzag(deltas.offset.into()))?;
        output.put_nullable(self.key)
    }

    #[inline(always)]
    fn write_headers<'h>(
        &self,
        output: &mut impl Output,
        headers: impl Iterator<Item = Header<'h>>,
    ) -> Option<()> {
        output.put_varint(zigzag_length(self.header_count))?;
        let mut unwritten = self.header_count;
        for header in headers {
            unwritten = unwritten.checked_sub(1)?;
            output.put_nullable(Some(header.key()))?;
            output.put_nullable(header.value())?;
        }
        (unwritten == 0).then_some(())
    }

    /// Returns the value of the record's length field.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn length(&self, deltas: Deltas) -> usize {
        let before_key =
            1 + varint::size_i64(deltas.timestamp) + varint::size_i64(deltas.offset.into());
        self.size.saturating_add(before_key)
    }
}

#[cfg_attr(not(target_os = "none"), inline(always))]
fn pair_size(key: Option<&[u8]>, value: Option<&[u8]>) -> usize {
    // A null takes one byte, as an empty slice does.
    let size = |bytes: Option<&[u8]>| {
        let length = bytes.map_or(0, <[u8]>::len);
        length + length_size(length)
    };
    size(key).saturating_add(size(value))
}

#[cfg_attr(not(target_os = "none"), inline(always))]
fn length_size(length: usize) -> usize {
    varint::size(zigzag_length(length))
}

#[inline(always)]
fn zigzag_length(length: usize) -> u64 {
    (length as u64) << 1
}
