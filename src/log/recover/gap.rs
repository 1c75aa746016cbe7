//! A cheap check of a gap in the offsets, so that a compacted log needs no full survey.
//!
//! No checksum covers a base offset. A batch that starts too high looks like a gap from compaction,
//! and would make every valid batch after it seem too low. So a gap is accepted only if the offsets
//! in the following headers keep rising.

use std::io::{self, Read};

use super::finding::{Bounds, Span};
use super::frame::Frame;
use crate::log::store::Window;

/// The minimum look-ahead. Any shorter run of stray pages ends within it.
pub(super) const MIN_LOOK_AHEAD: u64 = 32 << 10;
/// The maximum look-ahead, which only a wide gap needs.
pub(super) const MAX_LOOK_AHEAD: u64 = 4 << 20;

/// How far the offsets in the headers are known to rise. Each header is read only once.
#[derive(Debug, Default)]
pub(crate) struct GapCheck {
    position: u64,
    next_offset: i64,
    /// Where the last two headers that were read begin.
    starts: [u64; 2],
}

impl GapCheck {
    /// Whether the following headers confirm the offsets of the valid batch at `frame`. If not, a
    /// survey must decide. If `may_block` is false, no further bytes are read from a pipe.
    pub(crate) fn confirms<R: Read>(
        &mut self,
        window: &mut Window<R>,
        (frame, span): (&Frame, Span),
        bounds: &Bounds,
        may_block: bool,
    ) -> io::Result<bool> {
        let Some(end) = frame.end().filter(|_| bounds.admits(span)) else { return Ok(false) };
        if self.position <= end {
            *self = Self { position: end, next_offset: span.end(), starts: [0; 2] };
        }
        if may_block {
            window.load(frame.position, (end - frame.position + MIN_LOOK_AHEAD) as usize)?;
        }
        // If the batch is misplaced, the real offsets resume within the gap.
        let gap = bounds.next_offset.or(bounds.base_offset).map_or(0, |from| span.first - from);
        loop {
            let ahead = self.position - end;
            let has_covered_gap = self.next_offset - span.first >= gap || ahead >= MAX_LOOK_AHEAD;
            if ahead >= MIN_LOOK_AHEAD && self.starts[0] >= end && has_covered_gap {
                return Ok(true);
            }
            if !may_block && window.buffered(self.position).len() < Frame::SIZE {
                return Ok(true);
            }
            let Some(next) = Frame::plausible_at(window, self.position)? else { return Ok(false) };
            let claimed = Span::claimed_by(&next);
            match next.end() {
                Some(next_end)
                    if claimed.first >= self.next_offset
                        && bounds.admits(claimed)
                        && next_end - end <= 16 * MAX_LOOK_AHEAD =>
                {
                    let starts = [self.starts[1], next.position];
                    *self = Self { position: next_end, next_offset: claimed.end(), starts };
                }
                _ => return Ok(false),
            }
        }
    }
}
