//! Guesses where a batch starts, without an index and without reading the bytes before it.

use core::ops::Range;
use std::io::Read;

use super::reader::Reader;
use crate::batch::position as at;
use crate::log::recover::{Frame, Span};

/// How many positions are ruled out at once.
const GROUP: usize = 64;

impl<R: Read> Reader<R> {
    /// Returns the first magic 2 header `within` these positions that fits the segment's offsets
    /// and the next header. It may lie inside a record's value, so only speed may depend on it.
    pub(crate) fn guess_batch(&mut self, within: Range<u64>) -> Option<Frame> {
        let (window, bounds) = (&mut self.scanner.window, &self.progress.bounds);
        let mut position = within.start;
        while position < within.end && !window.is_stream() {
            let bytes = window.load(position, GROUP + Frame::SIZE).ok()?;
            let starts = bytes.len().checked_sub(Frame::SIZE).filter(|&starts| starts > 0)?;
            let starts = (starts as u64).min(within.end - position) as usize;
            let Some(skipped) = first_header(bytes, starts) else {
                position += starts as u64;
                continue;
            };
            let frame = Frame::new(position + skipped as u64, &bytes[skipped..]);
            if bounds.admits(Span::claimed_by(&frame))
                && let Some(next) = Frame::plausible_at(window, frame.end()?).ok()?
                && next.stored_offset() > frame.last_offset()
            {
                return Some(frame);
            }
            position = frame.position + 1;
        }
        None
    }
}

/// Returns the first position below `starts` at which a header may begin. `bytes` must have room
/// for a whole header at each such position.
fn first_header(bytes: &[u8], starts: usize) -> Option<usize> {
    let field = |at: usize, group: &Range<usize>| &bytes[at + group.start..at + group.end];
    let groups = (0..starts).step_by(GROUP).map(|start| start..starts.min(start + GROUP));
    // The magic is 2, and the attributes begin with 0. A fold with no early exit is vectorized.
    let may_have_header = |group: &Range<usize>| {
        let pairs = field(at::MAGIC, group).iter().zip(field(at::ATTRIBUTES, group));
        pairs.fold(u8::MAX, |least, (magic, attributes)| least.min(magic ^ 2 | attributes)) == 0
    };
    let mut positions = groups.filter(may_have_header).flatten();
    positions.find(|&start| bytes[start + at::MAGIC] == 2 && Frame::may_start(&bytes[start..]))
}
