//! Assigns the offsets that are missing between two batches to the faults that lie between them.

use alloc::vec::Vec;

use super::diagnosis::Header;
use super::finding::{Finding, Span};
use super::frame::{Frame, PAGE_SIZE};
use crate::log::fault::{FaultKind, LostOffsets};

/// The offsets on either side of a group of faults.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hole {
    /// The first offset that is neither read nor reported as lost.
    pub(super) floor: i64,
    pub(super) end: HoleEnd,
    /// Whether an accepted batch follows in the same file.
    pub(super) is_before_batch: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum HoleEnd {
    /// The next batch, the next segment or the final producer snapshot has this offset.
    At(i64),
    /// No batch follows, and an index or a snapshot shows that the log reached at least this
    /// offset.
    AtLeast(i64),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Loss {
    pub(super) offsets: Option<LostOffsets>,
    /// Whether the fault covers exactly one batch, and these are its offsets.
    pub(super) is_one_batch: bool,
}

/// Returns the loss of each fault. A fault is one damaged range, or a run of misplaced batches.
///
/// If every fault is one batch with a credible header, each loses the offsets in its header.
/// Otherwise any header may be from a stray page, so the whole hole is assigned to the first fault.
pub(super) fn assign_losses(faults: &[&[Finding]], hole: Hole) -> Vec<Loss> {
    let limit = if let HoleEnd::At(end) = hole.end { end } else { i64::MAX };
    // Iterate backwards, so that each header is compared with the next one that fits.
    let mut next = limit;
    let mut claims: Vec<Option<Span>> = Vec::new();
    for fault in faults.iter().rev() {
        let fits = |span: &Span| span.is_valid() && hole.floor <= span.first && span.last < next;
        let claim = fault.first().and_then(|it| it.span.filter(|_| it.damage.is_some()));
        let claim = claim.filter(fits);
        claims.push(claim);
        next = claim.map_or(next, |span| span.first);
    }
    claims.reverse();
    let is_all_exact = faults
        .iter()
        .zip(&claims)
        .all(|(fault, claim)| claim.is_some() && fault.first().is_some_and(is_one_credible_batch));
    // The active segment has no gaps, so at the end of the log a header after a gap is a stray.
    let is_unbroken = claims
        .iter()
        .try_fold(hole.floor, |from, claim| claim.filter(|span| span.first == from).map(Span::end));
    let has_wrapper = faults.iter().any(|fault| fault[0].frame.first_offset().is_none());
    let is_all_exact = is_all_exact && (limit < i64::MAX || is_unbroken.is_some() || has_wrapper);
    let mut floor = hole.floor;
    let lose = |(fault, claim): (&&[Finding], Option<Span>)| {
        let (first, last) = match claim {
            // Only its possibly corrupt attributes say whether a legacy message is a wrapper.
            Some(span) if is_all_exact && !fault[0].frame.is_legacy() => {
                (span.first, Some(span.last))
            }
            Some(span) if is_all_exact => (floor, Some(span.last)),
            _ if limit < i64::MAX => (floor, Some(limit.saturating_sub(1))),
            _ => (floor, last_lost_at_end_of_log(fault, claim, hole).filter(|_| faults.len() == 1)),
        };
        let reached = if let HoleEnd::AtLeast(end) = hole.end { Some(end) } else { None };
        let offsets = match last {
            _ if floor == i64::MAX => None,
            Some(_) => LostOffsets::new(first, last),
            None => Some(LostOffsets::open_ended(first, reached)),
        };
        floor = offsets.map_or(floor, |lost| lost.end().unwrap_or(i64::MAX));
        let is_misplaced_batch = matches!((faults, *fault), ([_], [one]) if fills_hole(one, hole));
        Loss { offsets, is_one_batch: is_all_exact || is_misplaced_batch }
    };
    faults.iter().zip(claims).map(lose).collect()
}

/// Whether the hole consists of one valid batch whose offset alone is wrong.
///
/// At the end of a file, the batch could instead be a stray that is followed by zeros or a
/// truncation. So there it must have enough offsets to fill the hole.
fn fills_hole(finding: &Finding, hole: Hole) -> bool {
    let has_enough =
        |end: i64| finding.span.is_some_and(|it| it.count() >= end.saturating_sub(hole.floor));
    let is_within_page = !finding.frame.position.is_multiple_of(PAGE_SIZE);
    finding.damage.is_none()
        && match hole.end {
            _ if hole.is_before_batch => true,
            HoleEnd::At(end) => has_enough(end),
            HoleEnd::AtLeast(end) => has_enough(end) && is_within_page,
            HoleEnd::Unknown => is_within_page,
        }
}

/// Whether the damage is one batch whose header can be trusted for its offsets.
///
/// With a bad checksum the last offset may be corrupt, unless the record count confirms it. A stray
/// page that begins within the header may have replaced both fields.
fn is_one_credible_batch(finding: &Finding) -> bool {
    finding.damage.as_ref().is_some_and(|damage| match damage.header {
        Header::Proven(_) => true,
        Header::Whole => {
            finding.frame.is_dense() && finding.frame.rest_of_page() >= Frame::SIZE as u64
        }
        Header::Front => false,
    })
}

/// Returns the last offset lost to the only fault at the end of the log, if that can be known. An
/// index alone is not enough: the damage may cover batches after its last entry.
fn last_lost_at_end_of_log(fault: &[Finding], claim: Option<Span>, hole: Hole) -> Option<i64> {
    let own_last = match fault {
        // The active segment has no gaps, so a header after a gap came from elsewhere.
        [one] if one.damage.as_ref().is_some_and(|it| it.kind == FaultKind::TornTail) => {
            claim.filter(|span| one.frame.is_dense() && span.first == hole.floor)?.last
        }
        // Several whole batches with old offsets were appended again, and overwrote nothing.
        [first, .., last]
            if last
                .span
                .zip(first.span)
                .is_some_and(|(last, first)| first.last < last.first && last.last < hole.floor) =>
        {
            hole.floor.saturating_sub(1)
        }
        _ => return None,
    };
    Some(if let HoleEnd::AtLeast(end) = hole.end { own_last.max(end - 1) } else { own_last })
}

#[cfg(test)]
mod tests {
    use alloc::format;
    use alloc::string::String;

    use super::super::finding::fixtures::findings;
    use super::*;

    /// Formats the loss of each fault in a hole that starts at offset 10.
    fn losses(text: &str, end: HoleEnd) -> Vec<String> {
        let findings = findings(text);
        let is_run = |a: &Finding, b: &Finding| a.damage.is_none() && b.damage.is_none();
        let faults: Vec<_> = findings.chunk_by(is_run).collect();
        let show = |loss: &Loss| match loss.offsets.map(|lost| (lost.first(), lost.last())) {
            Some((first, Some(last))) => format!("{first}-{last}"),
            Some((first, None)) => format!("{first}-"),
            None => String::new(),
        };
        assign_losses(&faults, Hole { floor: 10, end, is_before_batch: false })
            .iter()
            .map(show)
            .collect()
    }

    #[test]
    fn whole_batches_lose_what_their_headers_say() {
        assert_eq!(losses("12-14x 20-24x", HoleEnd::At(30)), ["12-14", "20-24"]);
    }

    #[test]
    fn where_a_header_may_be_a_stray_the_whole_hole_is_lost() {
        assert_eq!(losses("10x 70 71 72x", HoleEnd::At(30)), ["10-29", "", ""]);
        assert_eq!(losses("? 20-24x", HoleEnd::At(30)), ["10-29", ""]);
    }

    #[test]
    fn a_misplaced_batch_at_the_end_of_a_file_stands_for_no_more_offsets_than_it_has() {
        let fills = |end, is_before_batch| {
            fills_hole(&findings("70-74")[0], Hole { floor: 10, end, is_before_batch })
        };
        assert!(fills(HoleEnd::At(15), false) && fills(HoleEnd::At(30), true));
        assert!(!fills(HoleEnd::At(30), false) && !fills(HoleEnd::AtLeast(30), false));
    }

    #[test]
    fn offsets_that_were_kept_are_never_lost() {
        assert_eq!(losses("5 6 7", HoleEnd::At(10)), [""]);
        assert_eq!(losses("5 6 7", HoleEnd::Unknown), [""]);
    }

    #[test]
    fn a_loss_at_the_end_of_the_log_is_open_unless_evidence_bounds_it() {
        assert_eq!(losses("? ?", HoleEnd::Unknown), ["10-", ""]);
        assert_eq!(losses("? 70x", HoleEnd::Unknown), ["10-", ""]);
        assert_eq!(losses("70x", HoleEnd::Unknown), ["10-"]);
        assert_eq!(losses("10x 11x", HoleEnd::Unknown), ["10-10", "11-11"]);
        assert_eq!(losses("?", HoleEnd::AtLeast(25)), ["10-"]);
        assert_eq!(losses("?", HoleEnd::At(25)), ["10-24"]);
        assert_eq!(losses("?", HoleEnd::At(10)), [""]);
    }
}
