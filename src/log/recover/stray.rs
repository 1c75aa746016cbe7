//! Detects batches from a stray page that no neighbouring batch contradicts.
//!
//! A stray page can overwrite all the batches that would expose it, as in a short segment or at the
//! end of the log. Then only the file names and the indexes can expose it. Those have no checksums,
//! so they count only against a run that already looks like a stray: the run begins and ends with a
//! break in the log, and no index entry confirms it.

use alloc::vec::Vec;

use super::diagnosis::Header;
use super::finding::{Bounds, Finding, Span};
use super::foreign::SECTOR_SIZE;
use super::frame::{Frame, PAGE_SIZE};
use crate::index::{OffsetEntry, TimeEntry};

/// A run of more bytes than this is better evidence than an index.
const LONGEST_STRAY: u64 = 64 << 10;

/// What the indexes and snapshots say about a range of a segment.
#[derive(Clone, Debug, Default)]
pub(super) struct Expected {
    /// The offset index entries that point into the range.
    pub(super) offset_entries: Vec<OffsetEntry>,
    /// The time index entries for the range's offsets, and the entry after them.
    pub(super) time_entries: Vec<TimeEntry>,
    /// The log's end offset, if the broker stopped cleanly there.
    pub(super) final_end: Option<i64>,
    /// False if the range is known to be followed by a zero tail.
    pub(super) ends_cleanly: bool,
}

/// Returns, for each finding, whether it is part of a run that cannot belong here.
pub(super) fn refute(findings: &[Finding], bounds: &Bounds, expected: &Expected) -> Vec<bool> {
    let (mut refuted, mut is_index_wrong) = (Vec::new(), false);
    let mut suspects = Vec::new();
    for run in findings.chunk_by(is_continued_by) {
        let range = refuted.len()..refuted.len() + run.len();
        let (before, after) = (&findings[..range.start], &findings[range.end..]);
        let is_suspect = looks_like_stray(before, run, after, bounds, expected);
        // A truncation leaves stale entries in the last segment's indexes. So those count only
        // against a run that is clearly one page.
        let trusts_index = bounds.next_base.is_some()
            || (size_of(run) <= PAGE_SIZE && !after.first().is_some_and(is_junk));
        let is_contradicted = discredits_run(run, |it| is_contradicted(it, run, expected));
        // An index that contradicts unsuspicious batches is stale, as from before a compaction.
        // Batches with impossible offsets are not the log's, so they say nothing about the index.
        let is_impossible = is_out_of_range(run, bounds, expected);
        is_index_wrong |=
            is_contradicted && !is_suspect && !is_impossible && !run.iter().any(|it| it.is_indexed);
        let is_out = is_suspect && is_impossible;
        // A run that reaches the next segment's offsets is accepted only if it ends cleanly.
        let is_cut_short = ends_with_break(after, expected) && size_of(run) <= LONGEST_STRAY;
        let overruns = |finding: &Finding| {
            finding.span.zip(bounds.next_base).is_some_and(|(span, next)| span.last >= next)
        };
        refuted.extend(
            run.iter().map(|it| is_out || (is_cut_short && overruns(it) && !it.is_indexed)),
        );
        suspects.extend((is_suspect && is_contradicted && trusts_index).then_some(range));
    }
    for range in suspects.into_iter().filter(|_| !is_index_wrong) {
        refuted[range].fill(true);
    }
    refuted
}

/// Whether two findings belong to one run. Offsets rise within a run. A gap ends the run if it is
/// at a sector boundary or next to a damaged batch.
fn is_continued_by(earlier: &Finding, later: &Finding) -> bool {
    let Some((a, b)) = whole_span(earlier).zip(whole_span(later)) else { return false };
    let is_valid = earlier.damage.is_none() && later.damage.is_none();
    a.end() == b.first || (a.end() < b.first && is_valid && !is_at_sector(later))
}

fn whole_span(finding: &Finding) -> Option<Span> {
    finding.span.filter(|_| finding.damage.as_ref().is_none_or(|it| it.header != Header::Front))
}

/// Whether the finding is noise. A stray page of a log ends in a batch or in zeros, never in noise.
fn is_junk(finding: &Finding) -> bool {
    finding.span.is_none()
        && !finding.frame.is_zeros()
        && (Frame::SIZE as u64..PAGE_SIZE).contains(&finding.frame.rest_of_page())
}

fn is_at_sector(finding: &Finding) -> bool {
    finding.frame.position.is_multiple_of(SECTOR_SIZE as u64)
}

fn size_of(run: &[Finding]) -> u64 {
    run.first().zip(run.last()).map_or(0, |(first, last)| last.end - first.frame.position)
}

fn looks_like_stray(
    before: &[Finding],
    run: &[Finding],
    after: &[Finding],
    bounds: &Bounds,
    expected: &Expected,
) -> bool {
    let Some((head, span)) = run.first().and_then(|it| Some((it, whole_span(it)?))) else {
        return false;
    };
    let (previous_end, follows_damage) = match before.last() {
        Some(previous) => (previous.span.map(Span::end), previous.damage.is_some()),
        None => (bounds.next_offset.or(bounds.base_offset), false),
    };
    (follows_damage || is_at_sector(head))
        && previous_end != Some(span.first)
        && ends_with_break(after, expected)
        && size_of(run) <= LONGEST_STRAY
        && !run.iter().any(|finding| finding.is_indexed || is_in_time_index(finding, expected))
}

fn ends_with_break(after: &[Finding], expected: &Expected) -> bool {
    match after.first() {
        Some(next) => next.damage.is_some() || is_at_sector(next),
        None => !expected.ends_cleanly,
    }
}

/// Whether the run claims offsets that this segment cannot have.
fn is_out_of_range(run: &[Finding], bounds: &Bounds, expected: &Expected) -> bool {
    let Some(base) = bounds.base_offset else { return false };
    // More than a page of batches below the base offset may mean that the file was renamed.
    let is_one_page = bounds.in_partition && size_of(run) <= PAGE_SIZE;
    // An index stores offsets as 32 bits above the base, and a broker rolls before it needs more.
    let indexable = base.saturating_add(i32::MAX.into()).saturating_add(1);
    let end = bounds.next_base.or(expected.final_end).or(is_one_page.then_some(indexable));
    let is_out =
        |span: Span| (span.first < base && is_one_page) || end.is_some_and(|end| span.last >= end);
    discredits_run(run, |finding| finding.valid_span().is_some_and(is_out))
}

/// Whether the batches that match `is_wrong` discredit the whole run. A single batch that is
/// contiguous with neither neighbour may just have a flipped offset, and then the others are real.
fn discredits_run(run: &[Finding], is_wrong: impl Fn(&Finding) -> bool) -> bool {
    let mut wrong = (0..run.len()).filter(|&index| is_wrong(&run[index]));
    let Some(index) = wrong.next() else { return false };
    let joins = |pair: &[Finding]| pair[0].span.map(Span::end) == pair[1].span.map(|it| it.first);
    let around = &run[index.saturating_sub(1)..run.len().min(index + 2)];
    wrong.next().is_some() || run.len() == 1 || around.windows(2).any(joins)
}

/// Returns the first time index entry at or after a batch's first offset.
fn time_entry_for(finding: &Finding, expected: &Expected) -> Option<(TimeEntry, Span)> {
    let (span, entries) = (finding.valid_span()?, &expected.time_entries);
    Some((*entries.get(entries.partition_point(|entry| entry.offset() < span.first))?, span))
}

fn is_in_time_index(finding: &Finding, expected: &Expected) -> bool {
    time_entry_for(finding, expected).is_some_and(|(entry, span)| {
        entry.offset() <= span.last && entry.timestamp() == finding.frame.max_timestamp()
    })
}

fn is_contradicted(finding: &Finding, run: &[Finding], expected: &Expected) -> bool {
    let Some(span) = finding.valid_span() else { return false };
    // A time entry has the largest timestamp so far, and the offset of the batch with that
    // timestamp.
    let by_time = time_entry_for(finding, expected).is_some_and(|(entry, _)| {
        let (own, largest) = (finding.frame.max_timestamp(), entry.timestamp());
        own > largest || (own < largest && entry.offset() <= span.last)
    });
    let (start, entries) = (finding.frame.position, &expected.offset_entries);
    let next = entries.get(entries.partition_point(|entry| entry.position() < start));
    let by_position = next.is_some_and(|entry| match entry.position() {
        position if position == start => entry.offset() < span.first,
        position => position < finding.end || entry.offset() <= span.last,
    });
    // A copy that repeats or drops a block shifts all later batches, which are still the log's.
    by_time || (by_position && size_of(run) <= PAGE_SIZE)
}

#[cfg(test)]
mod tests {
    use alloc::string::String;

    use super::super::finding::fixtures::{after, findings, findings_at};
    use super::*;
    use crate::index::{OffsetIndex, TimeIndex};

    fn segment() -> Bounds {
        Bounds { base_offset: Some(10), in_partition: true, ..after(10) }
    }

    /// Returns an `x` for each finding that is refuted.
    fn verdicts(findings: &[Finding], bounds: Bounds, expected: &Expected) -> String {
        refute(findings, &bounds, expected).iter().map(|&it| if it { 'x' } else { '.' }).collect()
    }

    fn indexed(entries: &[(i64, u32)]) -> Expected {
        let bytes: Vec<_> = entries
            .iter()
            .flat_map(|it| OffsetEntry::new(it.0, it.1.into()).to_bytes(0).unwrap())
            .collect();
        let offset_entries = OffsetIndex::new(0, bytes).entries().collect();
        Expected { offset_entries, ..Expected::default() }
    }

    #[test]
    fn a_page_of_offsets_that_the_names_rule_out_is_a_stray() {
        let (start, nothing) = (Bounds { next_offset: None, ..segment() }, Expected::default());
        assert_eq!(verdicts(&findings_at(0, "3 4 ?"), start, &nothing), "xx.");
        let closed = Bounds { next_base: Some(21), ..segment() };
        assert_eq!(verdicts(&findings("10 ? 20 21 ?"), closed, &nothing), "..xx.");
        assert_eq!(verdicts(&findings("10 ? 19 20 ?"), closed, &nothing), ".....");
    }

    #[test]
    fn one_flipped_offset_does_not_condemn_its_run() {
        let closed = Bounds { next_offset: None, next_base: Some(30), ..segment() };
        assert_eq!(verdicts(&findings_at(0, "3 11 12 ?"), closed, &Expected::default()), "....");
        assert_eq!(verdicts(&findings_at(0, "11 12 77 ?"), closed, &Expected::default()), "..x.");
    }

    #[test]
    fn a_stray_lies_beyond_where_the_broker_stopped() {
        let stopped = Expected { final_end: Some(30), ..Expected::default() };
        assert_eq!(verdicts(&findings("10 ? 50 51 ?"), segment(), &stopped), "..xx.");
    }

    #[test]
    fn a_run_that_breaks_off_past_the_next_name_is_cut_there() {
        let (closed, nothing) = (Bounds { next_base: Some(12), ..segment() }, Expected::default());
        assert_eq!(verdicts(&findings("10 11 12 13 ?"), closed, &nothing), "..xx.");
        assert_eq!(
            verdicts(&findings("10 11 12 13"), closed, &Expected { ends_cleanly: true, ..nothing }),
            "...."
        );
    }

    #[test]
    fn a_run_that_continues_the_log_or_ends_the_file_is_no_suspect() {
        let stopped = Expected { final_end: Some(11), ends_cleanly: true, ..Expected::default() };
        assert_eq!(verdicts(&findings("10 11x 12 ?"), segment(), &stopped), "....");
        assert_eq!(verdicts(&findings("10 ? 50 51"), segment(), &stopped), "....");
    }

    #[test]
    fn an_index_counts_unless_it_is_wrong_about_the_log_too() {
        let log = findings("10 ? 50 51 52x");
        assert_eq!(verdicts(&log, segment(), &indexed(&[(14, 350)])), "..xxx");
        assert_eq!(verdicts(&log, segment(), &indexed(&[(14, 400)])), "..xxx");
        assert_eq!(verdicts(&log, segment(), &indexed(&[(53, 400)])), ".....");
        assert_eq!(verdicts(&log, segment(), &indexed(&[(10, 150), (14, 350)])), ".....");
    }

    #[test]
    fn a_batch_with_an_impossible_offset_does_not_discredit_the_index() {
        let closed = Bounds { next_base: Some(90), ..segment() };
        let (log, index) = (findings("10 ? 50 51 ? 9000 60"), indexed(&[(14, 400), (16, 600)]));
        assert_eq!(verdicts(&log, closed, &index), "..xx...");
    }

    #[test]
    fn the_last_segments_index_does_not_refute_a_run_that_ends_in_noise() {
        let (log, index) = (findings("10 ? 50 51 ?"), indexed(&[(14, 400)]));
        assert_eq!(verdicts(&log, segment(), &index), ".....");
        assert_eq!(verdicts(&log, Bounds { next_base: Some(90), ..segment() }, &index), "..xx.");
    }

    #[test]
    fn a_time_entry_names_a_batch_with_its_timestamp() {
        let timed = |timestamp, offset| {
            let entries = TimeIndex::new(0, TimeEntry::new(timestamp, offset).to_bytes(0).unwrap());
            Expected { time_entries: entries.entries().collect(), ..Expected::default() }
        };
        let log = findings("10 ? 50 51 52x");
        assert_eq!(verdicts(&log, segment(), &timed(7, 51)), "..xxx");
        assert_eq!(verdicts(&log, segment(), &timed(7, 60)), ".....");
    }
}
