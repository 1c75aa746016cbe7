//! How a transaction ended, when its marker may lie in a hole of the log.
//!
//! A producer's batches with no marker between them look like one transaction. But each hole among
//! them may have contained a marker, so they are kept in groups, split at the holes, whose outcomes
//! may differ.

/// Offsets that could not be read.
#[derive(Clone, Debug)]
pub(crate) struct Hole<F> {
    pub(crate) first: i64,
    pub(crate) last: i64,
    /// `None` for a harmless gap, such as the cleaner leaves.
    pub(crate) fault: Option<F>,
    /// Whether a valid transaction index lists every abort in the hole.
    pub(crate) are_aborts_known: bool,
}

impl<F> Hole<F> {
    fn may_hide_abort(&self) -> bool {
        self.fault.is_some() && !self.are_aborts_known
    }
}

/// Batches of one producer that certainly belong to one transaction.
#[derive(Clone, Debug)]
pub(super) struct BatchGroup<F> {
    pub(super) first: i64,
    pub(super) last: i64,
    pub(super) epoch: i16,
    pub(super) first_timestamp: i64,
    pub(super) records: u64,
    /// The hole most likely to hide an abort, between this group and the next sign of its producer.
    pub(super) hole_after: Option<Hole<F>>,
}

/// Evidence about a producer's transaction. `since` is that transaction's first offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Evidence {
    Commit,
    /// An abort marker. `since` comes from the transaction index, if that lists the abort.
    Abort {
        since: Option<i64>,
    },
    /// A producer snapshot. `since` is `None` if the producer has no open transaction.
    Snapshot {
        since: Option<i64>,
    },
    /// The log has ended, so no more evidence will come.
    EndOfLog,
}

/// The first `ended` groups ended in holes: the first `unknown` of them with an unknown outcome,
/// and the others with a commit. The evidence decides the outcome of the remaining groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Split {
    pub(super) unknown: usize,
    pub(super) ended: usize,
}

/// Decides which groups ended in holes. To count as committed, a group needs two proofs: that its
/// transaction ended in a hole, and that the hole contains no abort. A gap counts only where the
/// evidence shows that a marker is missing, because the cleaner removes a marker only after the
/// batches of its transaction.
pub(super) fn split<F>(groups: &[BatchGroup<F>], evidence: Evidence) -> Split {
    let up_to_last = |count: usize, is_suspect: fn(&Hole<F>) -> bool| {
        let is_before = |group: &BatchGroup<F>| group.hole_after.as_ref().is_some_and(is_suspect);
        groups[..count].iter().rposition(is_before).map_or(0, |index| index + 1)
    };
    let all_unknown = |ended| Split { unknown: ended, ended };
    let since = match evidence {
        // With no abort in the holes, it does not matter which marker committed a group.
        Evidence::Commit => return all_unknown(up_to_last(groups.len(), Hole::may_hide_abort)),
        Evidence::Abort { since: Some(since) } if can_begin_at(groups, since) => since,
        Evidence::Snapshot { since } => since.unwrap_or(i64::MAX),
        Evidence::Abort { .. } | Evidence::EndOfLog => {
            return all_unknown(up_to_last(groups.len(), |hole| hole.fault.is_some()));
        }
    };
    let ended = groups.partition_point(|group| group.last < since);
    match groups[..ended].last().and_then(|group| group.hole_after.as_ref()) {
        Some(hole) if hole.are_aborts_known => {
            Split { unknown: up_to_last(ended, Hole::may_hide_abort), ended }
        }
        Some(_) => all_unknown(ended),
        // No hole could contain the marker, so the evidence belongs to another log.
        None => all_unknown(0),
    }
}

/// Returns whether a batch could have started at `since`. This needs checking, because the
/// transaction index has no checksum.
fn can_begin_at<F>(groups: &[BatchGroup<F>], since: i64) -> bool {
    let is_in = |hole: &Hole<F>| (hole.first..=hole.last).contains(&since);
    groups.first().is_none_or(|first| since <= first.first)
        || groups.iter().any(|it| it.first == since || it.hole_after.as_ref().is_some_and(is_in))
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    /// Splits groups at offsets 0, 10, 20 and so on, each followed by a hole from +5 to +7. In
    /// `holes`, `?` is a loss, `v` a loss whose aborts are known, `g` a gap, and `.` no hole.
    fn split_counts(holes: &str, evidence: Evidence) -> (usize, usize) {
        let group = |(kind, first): (char, i64)| {
            let fault = (kind != 'g').then_some(());
            let hole =
                Hole { first: first + 5, last: first + 7, fault, are_aborts_known: kind == 'v' };
            BatchGroup {
                first,
                last: first + 2,
                epoch: 0,
                first_timestamp: 0,
                records: 3,
                hole_after: (kind != '.').then_some(hole),
            }
        };
        let groups: Vec<_> = holes.chars().zip((0..).step_by(10)).map(group).collect();
        let Split { unknown, ended } = split(&groups, evidence);
        (unknown, ended)
    }

    #[test]
    fn a_commit_does_not_reach_back_over_a_loss_that_may_hide_an_abort() {
        assert_eq!(split_counts("?.", Evidence::Commit), (1, 1));
        assert_eq!(split_counts("v?v", Evidence::Commit), (2, 2));
        assert_eq!(split_counts("vg.", Evidence::Commit), (0, 0));
    }

    #[test]
    fn an_abort_reaches_back_as_far_as_its_index_entry_says() {
        let abort = |since| Evidence::Abort { since };
        assert_eq!(split_counts("?.", abort(Some(0))), (0, 0));
        assert_eq!(split_counts("v.", abort(Some(10))), (0, 1));
        assert_eq!(split_counts("?.", abort(Some(10))), (1, 1));
        assert_eq!(split_counts("v.", abort(None)), (1, 1));
        assert_eq!(split_counts("v.", abort(Some(4))), (1, 1), "no batch of it can stand at 4");
    }

    #[test]
    fn a_snapshot_proves_a_commit_only_together_with_a_valid_index() {
        let closed = Evidence::Snapshot { since: None };
        assert_eq!(split_counts("v", closed), (0, 1));
        assert_eq!(split_counts("?v", closed), (1, 2));
        assert_eq!(split_counts("?", closed), (1, 1));
        assert_eq!(split_counts("g", closed), (1, 1));
        assert_eq!(split_counts("?.", Evidence::Snapshot { since: Some(0) }), (0, 0));
    }

    #[test]
    fn a_snapshot_that_no_hole_explains_is_ignored() {
        assert_eq!(split_counts(".", Evidence::Snapshot { since: None }), (0, 0));
    }

    #[test]
    fn at_the_end_of_the_log_a_loss_makes_the_outcome_unknown_and_a_gap_does_not() {
        assert_eq!(split_counts("v.", Evidence::EndOfLog), (1, 1));
        assert_eq!(split_counts("g", Evidence::EndOfLog), (0, 0));
    }
}
