//! The offsets of a captured Produce request, which no broker has numbered yet.

/// Detects a captured Produce request from the offsets of the lines that name no partition.
///
/// A producer starts each batch at 0 or -1 and counts up by one. Any other pattern is from a log,
/// whose offsets are changed only on request.
#[derive(Default)]
pub(super) struct ProduceOffsets {
    previous: Option<i64>,
    is_ruled_out: bool,
}

impl ProduceOffsets {
    /// Returns whether all offsets so far match a producer's pattern. A log with every offset from
    /// 0 matches too, but renumbering it changes nothing.
    pub(super) fn fit(&mut self, offset: i64) -> bool {
        self.is_ruled_out |= offset > 0 && Some(offset - 1) != self.previous;
        self.previous = Some(offset);
        !self.is_ruled_out
    }
}
