//! Chooses the valid batches that belong to the log.
//!
//! A valid checksum proves a batch's records, but neither its base offset nor its position. So a
//! flipped bit or a stray page allows several interpretations of a file. Each interpretation is a
//! chain of batches with rising offsets, and the chain with the best score is kept.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cmp::Reverse;

use super::finding::{Bounds, Finding, Span};

/// The score of a chain. The fields are in order of importance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// The batches that the index confirms. One of them outweighs any number of strays.
    indexed: u32,
    batches: u32,
    /// How well each batch fits the one before it.
    fit: i64,
}

/// A chain, identified by its last batch. Of two with the same score, the earlier one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Chain {
    score: Score,
    /// `None` for the chain that has no batch yet.
    last: Reverse<Option<usize>>,
    /// The offset after the last batch.
    end: i64,
}

/// Returns, for each finding, whether it is a batch to keep.
///
/// `known_end` is the end offset according to the indexes or a snapshot, if the findings reach the
/// end of the file. `final_end` is the same offset, but only if the broker stopped cleanly there.
pub(super) fn choose(
    findings: &[Finding],
    bounds: &Bounds,
    known_end: Option<i64>,
    final_end: Option<i64>,
) -> Vec<bool> {
    let is_valid = |finding: &Finding| finding.damage.is_none();
    if is_produce_payload(findings, bounds) {
        return findings.iter().map(is_valid).collect();
    }
    let lowest = if is_misnamed(findings, bounds, final_end) { 0 } else { bounds.lowest() };
    let end = bounds.next_base.or(known_end);
    let mut kept = best_chain(findings, lowest, bounds, end, final_end);
    for index in 0..findings.len() {
        if kept[index]
            && !findings[index].is_indexed
            && (has_offset_in_damage(findings, &kept, index, end)
                || has_body_of_a_stray(findings, &kept, index)
                || is_one_bit_from_the_end(findings, index, final_end)
                || is_raised_last_batch(findings, &kept, index, bounds, known_end))
        {
            kept[index] = false;
        }
    }
    kept
}

/// Whether the batches are as a producer sent them, with every base offset 0 or -1. A file with a
/// segment's name never counts as such.
fn is_produce_payload(findings: &[Finding], bounds: &Bounds) -> bool {
    let mut valid = findings.iter().filter(|finding| finding.damage.is_none());
    bounds.base_offset.is_none()
        && !bounds.is_numbered
        && valid.all(|finding| finding.frame.is_unnumbered())
}

/// Whether the first batches lie below the file's name because the name is wrong.
///
/// The alternatives are that a single batch has a corrupt offset, or that a run which ends in
/// damage is a stray page.
fn is_misnamed(findings: &[Finding], bounds: &Bounds, final_end: Option<i64>) -> bool {
    let (Some(base), None, [first, rest @ ..]) = (bounds.base_offset, bounds.next_offset, findings)
    else {
        return false;
    };
    let Some(span) = first.valid_span().filter(|span| span.first < base) else { return false };
    let mut later = findings.iter().skip_while(|it| it.valid_span().is_some_and(|s| s.last < base));
    let is_stray_run = later.next().is_some_and(|after| after.damage.is_some())
        && later.find_map(Finding::valid_span).is_some_and(|next| next.first >= base);
    // A second batch after a gap may be corrupt too. It counts only if the offsets rise, and if they
    // lead to where the broker stopped, which a wrong name does not change.
    let reaches = |end| findings.iter().any(|it| it.span.map(Span::end) == Some(end));
    let is_after_gap = |first| (span.end()..base).contains(&first) && final_end.is_none_or(reaches);
    let is_continued = match rest.first().and_then(|next| next.span) {
        Some(next) => next.first == span.end() || is_after_gap(next.first),
        None => !bounds.in_partition || bounds.next_base == Some(span.end()),
    };
    Some(span.first) >= bounds.previous_end && is_continued && !is_stray_run && !first.is_refuted
}

/// Finds the best chain from offset `lowest` on, in `n log n` steps.
fn best_chain(
    findings: &[Finding],
    lowest: i64,
    bounds: &Bounds,
    end: Option<i64>,
    final_end: Option<i64>,
) -> Vec<bool> {
    // A broker sets every wrapper's offset, so in a partition a mismatch with its messages is
    // damage.
    let is_eligible = |finding: &Finding, span: Span| {
        !finding.is_refuted && (span.last == finding.frame.last_offset() || !bounds.in_partition)
    };
    let empty = Chain { score: Score::default(), last: Reverse(None), end: lowest };
    // Chains by end offset. `best_up_to` has a chain only if it beats all that end lower.
    let mut best_at = BTreeMap::from([(lowest, empty)]);
    let mut best_up_to = best_at.clone();
    let mut before = alloc::vec![None; findings.len()];
    let (mut nearest, mut winner) = ([Some(empty), None], empty);
    for (index, finding) in findings.iter().enumerate() {
        let chain =
            finding.valid_span().filter(|span| is_eligible(finding, *span)).and_then(|span| {
                let below = best_up_to.range(..=span.first).next_back().map(|(_, chain)| *chain);
                let options = [below, best_at.get(&span.first).copied(), nearest[0], nearest[1]];
                // A gap may not lead past the next segment's base offset. Nor may it lead past
                // `final_end`, unless several batches follow.
                let limit = bounds.next_base.or(final_end.filter(|_| index + 2 >= findings.len()));
                let is_past = limit.is_some_and(|limit| span.last >= limit);
                let may_precede =
                    |chain: &Chain| chain.end == span.first || (chain.end < span.first && !is_past);
                let extend = |chain: Chain| {
                    let between = &findings[chain.last.0.map_or(0, |last| last + 1)..index];
                    let Score { indexed, batches, fit } = chain.score;
                    let indexed = indexed + u32::from(finding.is_indexed);
                    let fit = fit + fit_of(chain.end, between, span);
                    (Score { indexed, batches: batches + 1, fit }, chain.last)
                };
                let (score, last) =
                    options.into_iter().flatten().filter(may_precede).map(extend).max()?;
                before[index] = last.0;
                Some(Chain { score, last: Reverse(Some(index)), end: span.end() })
            });
        nearest = [chain, nearest[0]];
        let Some(chain) = chain else { continue };
        let at_end = best_at.entry(chain.end).or_insert(chain);
        *at_end = chain.max(*at_end);
        if best_up_to.range(..=chain.end).next_back().is_none_or(|(_, other)| *other < chain) {
            while let Some((&higher, _)) =
                best_up_to.range(chain.end..).next().filter(|(_, other)| **other < chain)
            {
                best_up_to.remove(&higher);
            }
            best_up_to.insert(chain.end, chain);
        }
        let left_out = &findings[index + 1..];
        let fit = end.map_or(0, |end| fit_of(chain.end, left_out, Span { first: end, last: end }));
        winner = winner
            .max(Chain { score: Score { fit: chain.score.fit + fit, ..chain.score }, ..chain });
    }
    let mut kept = alloc::vec![false; findings.len()];
    for index in core::iter::successors(winner.last.0, |&index| before[index]) {
        kept[index] = true;
    }
    kept
}

/// Scores how well `span` follows a batch that ends before offset `end`, if `between` is skipped.
fn fit_of(end: i64, between: &[Finding], span: Span) -> i64 {
    let gap = span.first.saturating_sub(end);
    match between {
        [] if gap == 0 => 4,
        // The skipped batch has exactly the size of the gap, so only its offset is corrupt.
        [one] if one.span.is_some_and(|left_out| left_out.count() == gap) => 4,
        _ if gap == 0 => 2,
        // An index entry cannot represent so wide a gap.
        _ if gap > i32::MAX.into() => -8,
        [] => 1,
        _ => 0,
    }
}

/// Whether the damage before this batch ends at a page boundary inside its base offset or later,
/// and the next batch does not confirm that offset. The first four bytes are zeros in most logs, so
/// they are ignored.
fn has_offset_in_damage(
    findings: &[Finding],
    kept: &[bool],
    index: usize,
    end: Option<i64>,
) -> bool {
    let finding = &findings[index];
    let next_offset = findings.get(index + 1).map_or(end, |next| Some(next.span?.first));
    index.checked_sub(1).is_some_and(|before| !kept[before])
        && finding.frame.bytes_before_page().is_some_and(|bytes| bytes > 4)
        && finding.span.map(Span::end) != next_offset
}

/// Whether a stray page begins just after this batch's offset field. If all batches have one size,
/// such a page can complete the header with the checksum and records of another batch.
fn has_body_of_a_stray(findings: &[Finding], kept: &[bool], index: usize) -> bool {
    let (finding, Some(next)) = (&findings[index], findings.get(index + 1)) else { return false };
    let is_left_out = |index: usize| kept.get(index) == Some(&false);
    let is_stray = |claimed: Span| {
        let mut later = (index + 1..findings.len()).filter(|&later| kept[later]);
        let resumed = later.next().and_then(|later| findings[later].span);
        finding.span.is_some_and(|span| claimed.first < span.end())
            || resumed.is_some_and(|resumed| claimed.first >= resumed.first)
    };
    finding.frame.bytes_before_page().is_some()
        && finding.end - finding.frame.position < super::frame::PAGE_SIZE
        && is_left_out(index + 1)
        && (next.damage.is_some() || is_left_out(index + 2))
        && next.span.is_some_and(is_stray)
}

/// Whether the log's last batch follows a gap, and without that gap would end exactly at
/// `known_end`. No later batch exists that could expose its wrong offset.
fn is_raised_last_batch(
    findings: &[Finding],
    kept: &[bool],
    index: usize,
    bounds: &Bounds,
    known_end: Option<i64>,
) -> bool {
    let from = match index.checked_sub(1) {
        Some(before) => findings[before].span.filter(|_| kept[before]).map(Span::end),
        None => Some(bounds.floor()),
    };
    let is_raised = |(span, from): (Span, i64)| {
        // The cleaner leaves such gaps, and an old broker indexes a batch by its first offset.
        let may_be_named = bounds.next_base.is_some() && Some(span.first) < known_end;
        span.first > from
            && known_end.is_some()
            && from.checked_add(span.count()) == known_end
            && !may_be_named
    };
    findings[index].span.zip(from).is_some_and(is_raised) && !kept[index + 1..].contains(&true)
}

/// Whether the last batch follows damage, and would end at `final_end` with one bit of its offset
/// flipped.
fn is_one_bit_from_the_end(findings: &[Finding], index: usize, final_end: Option<i64>) -> bool {
    let is_flipped = |(span, end): (Span, i64)| {
        (span.first ^ end.saturating_sub(span.count())).count_ones() == 1
    };
    matches!(&findings[index.saturating_sub(1)..], [before, _] if index > 0 && before.damage.is_some())
        && findings[index].span.zip(final_end).is_some_and(is_flipped)
}

#[cfg(test)]
mod tests {
    use alloc::string::String;

    use super::super::finding::fixtures::{after, findings, findings_at};
    use super::*;

    /// Returns a `+` for each finding that is kept.
    fn verdicts(findings: &[Finding], bounds: Bounds, known_end: Option<i64>) -> String {
        choose(findings, &bounds, known_end, known_end)
            .iter()
            .map(|&k| if k { '+' } else { '-' })
            .collect()
    }

    fn from_10(text: &str) -> String {
        verdicts(&findings(text), after(10), None)
    }

    #[test]
    fn the_chain_that_keeps_more_batches_wins() {
        assert_eq!(from_10("10 ? 50 51 ? 14 15 16"), "+----+++");
        assert_eq!(from_10("10 ? 2 3 4 5 ? 14"), "+------+");
        assert_eq!(from_10("20 35 70"), "+++");
    }

    #[test]
    fn a_tie_goes_to_the_batch_that_fits_its_neighbours() {
        assert_eq!(from_10("11 11 12"), "-++");
        assert_eq!(from_10("10 10 12"), "+-+");
        assert_eq!(from_10("14-18 15-19"), "-+");
    }

    #[test]
    fn an_index_entry_outweighs_a_page_of_strays() {
        assert_eq!(from_10("? 50 51 52 ? 14!"), "-----+");
    }

    #[test]
    fn only_a_run_with_no_gap_goes_past_the_next_segments_name() {
        let bounds = Bounds { next_base: Some(12), ..after(10) };
        assert_eq!(verdicts(&findings("10 11 12 13"), bounds, None), "++++");
        assert_eq!(verdicts(&findings("10 ? 50 51 52"), bounds, None), "+----");
    }

    #[test]
    fn a_last_batch_that_is_raised_is_known_by_the_end_of_the_log() {
        assert_eq!(verdicts(&findings("10 75-79"), after(10), Some(16)), "+-");
        assert_eq!(verdicts(&findings("10 75-79"), after(10), Some(80)), "++");
    }

    #[test]
    fn the_last_batches_must_fit_where_the_broker_stopped() {
        let stopped_at = |text, end| verdicts(&findings(text), after(10), Some(end));
        assert_eq!(stopped_at("10 75 140", 13), "+--");
        assert_eq!(stopped_at("10 ? 75 76 77", 13), "+-+++");
        assert_eq!(stopped_at("10 ? 22", 31), "+--");
        assert_eq!(stopped_at("10 ? 23", 31), "+-+");
    }

    #[test]
    fn an_offset_that_lies_in_a_damaged_page_needs_the_next_batch() {
        assert_eq!(verdicts(&findings_at(3989, "? 20 40"), after(10), None), "--+");
        assert_eq!(verdicts(&findings_at(3989, "? 39 40"), after(10), None), "-++");
    }

    #[test]
    fn a_batch_that_a_stray_page_completes_is_rejected() {
        assert_eq!(verdicts(&findings_at(4086, "10 3 4 ? 14"), after(10), None), "----+");
        assert_eq!(verdicts(&findings_at(4086, "10 3 12"), after(10), None), "+-+");
    }

    #[test]
    fn a_run_below_the_name_is_kept_unless_the_named_offsets_follow_damage() {
        let bounds = Bounds { base_offset: Some(10), in_partition: true, ..Bounds::default() };
        assert_eq!(verdicts(&findings("3 4 5"), bounds, None), "+++");
        assert_eq!(verdicts(&findings("3 4 5 ? 14"), bounds, None), "----+");
        assert_eq!(verdicts(&findings("3 11 12"), bounds, None), "-++");
    }

    #[test]
    fn two_lowered_offsets_do_not_overrule_the_name() {
        let bounds = Bounds { base_offset: Some(10), in_partition: true, ..Bounds::default() };
        assert_eq!(verdicts(&findings("8 3 12"), bounds, None), "--+");
        assert_eq!(verdicts(&findings("2 7"), bounds, Some(12)), "--");
        assert_eq!(verdicts(&findings("2 7"), bounds, Some(8)), "++");
    }

    #[test]
    fn only_a_file_with_no_name_can_be_a_produce_payload() {
        let named = Bounds { base_offset: Some(0), ..Bounds::default() };
        assert_eq!(verdicts(&findings("0-4 0-2"), Bounds::default(), None), "++");
        assert_eq!(verdicts(&findings("0-4 0-2"), named, None), "+-");
    }
}
