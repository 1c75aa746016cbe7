//! Turns the findings in a range of a file into decisions for the reader.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::finding::{Bounds, Finding, Span};
use super::frame::Frame;
use super::loss::{Hole, HoleEnd, Loss, assign_losses};
use crate::log::fault::{FaultKind, LostOffsets};

/// What the reader does at one position.
#[derive(Clone, Debug)]
pub(crate) enum Decision {
    Keep(Frame),
    Reject(Rejection),
    /// The batches end here, with or without zeros after them.
    End {
        has_zeros: bool,
    },
}

/// Bytes that yield no batch, and the fault to report for them.
#[derive(Clone, Debug)]
pub(crate) struct Rejection {
    pub(crate) end: u64,
    pub(crate) kind: FaultKind,
    pub(crate) message: String,
    pub(crate) lost: Option<LostOffsets>,
    pub(crate) is_one_batch: bool,
    /// The offset at which the log continues, if known.
    pub(crate) next_offset: Option<i64>,
    /// Whether a write in progress would look the same.
    pub(crate) may_be_unfinished: bool,
}

impl Rejection {
    /// Creates a rejection of the bytes up to `end`, with no lost offsets.
    pub(crate) fn new(end: u64, kind: FaultKind, message: String) -> Self {
        let (lost, next_offset) = (None, None);
        Self {
            end,
            kind,
            message,
            lost,
            is_one_batch: false,
            next_offset,
            may_be_unfinished: false,
        }
    }
}

/// Returns the decisions for `findings`. `kept` marks the accepted batches, and `end` is what is
/// known about the offset after the last finding.
pub(super) fn decide(
    findings: &[Finding],
    kept: &[bool],
    bounds: &Bounds,
    end: HoleEnd,
) -> Vec<Decision> {
    let (mut decisions, mut floor, mut start) = (Vec::new(), bounds.floor(), 0);
    for group in kept.chunk_by(|a, b| a == b) {
        let (members, rest) = findings[start..].split_at(group.len());
        start += group.len();
        if group[0] {
            decisions.extend(members.iter().map(|finding| Decision::Keep(finding.frame)));
            floor = members.last().and_then(|last| last.span).map_or(floor, Span::end);
            continue;
        }
        let end =
            rest.first().and_then(|next| next.span).map_or(end, |next| HoleEnd::At(next.first));
        let hole = Hole { floor, end, is_before_batch: !rest.is_empty() };
        let is_run = |a: &Finding, b: &Finding| a.damage.is_none() && b.damage.is_none();
        let faults: Vec<_> = members.chunk_by(is_run).collect();
        let losses = assign_losses(&faults, hole);
        decisions.extend(
            faults.iter().zip(losses).filter_map(|(fault, loss)| reject(fault, loss, hole)),
        );
    }
    decisions
}

fn reject(fault: &[Finding], loss: Loss, hole: Hole) -> Option<Decision> {
    let (first, last) = (fault.first()?, fault.last()?);
    let next_offset = if let HoleEnd::At(end) = hole.end { Some(end) } else { None };
    let (kind, message, may_be_unfinished) = match &first.damage {
        Some(damage) => (damage.kind, damage.message.clone(), damage.may_be_unfinished),
        None => (FaultKind::OffsetOrder, misplaced(fault, hole.floor, next_offset)?, false),
    };
    Some(Decision::Reject(Rejection {
        end: last.end,
        kind,
        message,
        lost: loss.offsets,
        is_one_batch: loss.is_one_batch,
        next_offset: next_offset.filter(|&next| next >= hole.floor),
        may_be_unfinished,
    }))
}

fn misplaced(run: &[Finding], floor: i64, next_offset: Option<i64>) -> Option<String> {
    let (head, span) = (run.first()?, run.first()?.span?);
    let problem = match next_offset {
        _ if !span.is_valid() => "no log holds such offsets".into(),
        _ if head.valid_span().is_none() => {
            format!("its header says that they end at {}", head.frame.last_offset())
        }
        _ if span.first < floor => format!("the log has reached offset {floor}"),
        Some(next) if span.last >= next => format!("the log goes on at offset {next}"),
        _ => "the bytes around it show that its offset cannot be trusted".into(),
    };
    let (first, last) = (span.first, run.last()?.span?.last);
    Some(match run.len() {
        1 => format!("the batch claims offsets {first} to {last}, but {problem}"),
        count => format!("{count} batches claim offsets {first} to {last}, but {problem}"),
    })
}
