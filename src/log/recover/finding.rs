//! The facts that recovery decisions are based on.

use super::diagnosis::Diagnosis;
use super::frame::Frame;
use crate::{Batch, Decompressor, Record};

/// The first and last offset of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) first: i64,
    pub(crate) last: i64,
}

impl Span {
    /// Returns the offsets of `batch`. For a legacy wrapper that cannot be decompressed, the span
    /// is its last offset alone.
    pub(crate) fn of(batch: &Batch<'_>, decompressor: &mut Decompressor) -> Self {
        let last = batch.last_offset();
        let inner = || {
            let widen = |span: Option<Self>, record: Record<'_>| {
                let last = record.offset();
                Some(Self { first: span.map_or(last, |it| it.first), last })
            };
            batch.fold_records(decompressor, None, widen).ok()?
        };
        let stated = batch.base_offset().map(|first| Self { first, last });
        stated.or_else(inner).unwrap_or(Self { first: last, last })
    }

    /// Returns the offsets that a header claims. A legacy wrapper's header has only the last
    /// offset.
    pub(crate) fn claimed_by(frame: &Frame) -> Self {
        let last = frame.last_offset();
        Self { first: frame.first_offset().unwrap_or(last), last }
    }

    pub(crate) fn count(self) -> i64 {
        self.last.saturating_sub(self.first).saturating_add(1)
    }

    /// Returns the offset after the last.
    pub(crate) fn end(self) -> i64 {
        self.last.saturating_add(1)
    }

    pub(crate) fn is_valid(self) -> bool {
        0 <= self.first && self.first <= self.last && self.last < i64::MAX
    }
}

/// What is known about the offsets at a reader's position.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bounds {
    /// The offset in the file's name.
    pub(crate) base_offset: Option<i64>,
    /// Whether the file is read as a segment of a partition, and not alone.
    pub(crate) in_partition: bool,
    /// The offset after the segments that were read before.
    pub(crate) previous_end: Option<i64>,
    /// The offset in the next segment's name.
    pub(crate) next_base: Option<i64>,
    /// The offset after the last accepted batch.
    pub(crate) next_offset: Option<i64>,
    /// The offset after the last accepted batch, or after the damage that followed it.
    pub(crate) passed_offset: Option<i64>,
    /// Whether an accepted batch had an offset that only a broker assigns: neither 0 nor -1.
    pub(crate) is_numbered: bool,
}

impl Bounds {
    /// Returns the lowest offset that the next batch may have.
    #[inline]
    pub(crate) fn lowest(&self) -> i64 {
        self.next_offset.or(self.base_offset).unwrap_or(0)
    }

    /// Returns the lowest offset that is neither read nor reported as lost.
    #[inline]
    pub(crate) fn floor(&self) -> i64 {
        self.passed_offset.or(self.base_offset).unwrap_or(0)
    }

    /// Whether `span` lies between the last batch and the next segment.
    pub(crate) fn admits(&self, span: Span) -> bool {
        span.is_valid()
            && span.first >= self.lowest()
            && self.next_base.is_none_or(|next| span.last < next)
    }
}

/// A valid batch, or a damaged range. The findings of a file are contiguous.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    /// Its first bytes.
    pub(super) frame: Frame,
    pub(super) end: u64,
    /// The offsets that it claims, if it has a header that a broker could have written.
    pub(super) span: Option<Span>,
    /// `None` for a batch with a valid checksum.
    pub(super) damage: Option<Diagnosis>,
    /// Whether an entry of the offset index confirms its position and offset.
    pub(super) is_indexed: bool,
    /// Whether the segment names or the indexes show that it came from a stray page.
    pub(super) is_refuted: bool,
}

impl Finding {
    pub(super) fn new(
        frame: Frame,
        end: u64,
        span: Option<Span>,
        damage: Option<Diagnosis>,
    ) -> Self {
        Self { frame, end, span, damage, is_indexed: false, is_refuted: false }
    }

    /// Returns the offsets of a batch with a valid checksum, if they are possible in a log.
    pub(super) fn valid_span(&self) -> Option<Span> {
        // The messages in a magic 0 wrapper have absolute offsets. Producers leave the wrapper's at
        // 0.
        let agrees = |span: &Span| [span.last, 0].contains(&self.frame.last_offset());
        self.span.filter(|span| self.damage.is_none() && span.is_valid() && agrees(span))
    }
}

/// Synthetic findings for unit tests.
#[cfg(test)]
pub(super) mod fixtures {
    use alloc::string::String;
    use alloc::vec::Vec;

    use super::super::diagnosis::Header;
    use super::*;
    use crate::batch::position as at;
    use crate::log::fault::FaultKind;

    /// Builds a magic 2 header with these offsets, for a batch of `size` bytes.
    pub(crate) fn frame(position: u64, size: i32, first: i64, last: i64) -> Frame {
        let mut bytes = [0; 61];
        let mut put = |at: usize, field: &[u8]| bytes[at..][..field.len()].copy_from_slice(field);
        put(at::OFFSET, &first.to_be_bytes());
        put(at::LENGTH, &(size - 12).to_be_bytes());
        put(at::MAGIC, &[2]);
        put(at::LAST_OFFSET_DELTA, &((last - first) as i32).to_be_bytes());
        put(at::RECORD_COUNT, &((last - first + 1) as i32).to_be_bytes());
        Frame::new(position, &bytes)
    }

    /// Builds findings of 100 bytes each from `start` on. In the text, `5` and `5-9` are valid
    /// batches, `!` marks an indexed batch, `x` marks a bad checksum, and `?` is noise.
    pub(crate) fn findings_at(start: u64, text: &str) -> Vec<Finding> {
        let finding = |(word, position): (&str, u64)| {
            let offsets = word.trim_matches(['!', 'x', '?']);
            let (first, last) = offsets.split_once('-').unwrap_or((offsets, offsets));
            let span = first.parse().ok().map(|first| Span { first, last: last.parse().unwrap() });
            let frame = span.map_or(Frame::new(position, &[0xff; 61]), |span| {
                frame(position, 100, span.first, span.last)
            });
            let damage = match word.chars().next_back() {
                Some('x') => Some((FaultKind::Crc, Header::Whole)),
                Some('?') => Some((FaultKind::Framing, Header::Front)),
                _ => None,
            };
            let end = position + 100;
            let damage = damage.map(|(kind, header)| Diagnosis {
                end,
                kind,
                message: String::new(),
                header,
                may_be_unfinished: false,
            });
            Finding { frame, end, span, damage, is_indexed: word.contains('!'), is_refuted: false }
        };
        text.split(' ').zip((start..).step_by(100)).map(finding).collect()
    }

    pub(crate) fn findings(text: &str) -> Vec<Finding> {
        findings_at(100, text)
    }

    /// Returns the bounds after a batch that ended just before `offset`.
    pub(crate) fn after(offset: i64) -> Bounds {
        let next_offset = Some(offset);
        Bounds { next_offset, passed_offset: next_offset, is_numbered: true, ..Bounds::default() }
    }
}
