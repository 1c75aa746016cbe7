//! Decides which lost markers to write again, and at which offsets. Nothing here does I/O.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::RangeInclusive;

use crate::Marker;
use crate::log::fault::LostOffsets;
use crate::log::partition::{Event, LostMarker};
use crate::log::state::{Ending, Fate, MarkerPlace};

/// The operator's statement of how a transaction ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Instruction {
    pub(super) producer_id: i64,
    pub(super) offset: i64,
    pub(super) is_abort: bool,
}

/// Why a marker is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    /// The files or the operator supply both its offset and its outcome.
    Exact,
    /// Its outcome is known, but its offset is only known to be among the lost ones.
    Proved,
    /// Its outcome is unknown. It is an abort, so that aborted records never appear as committed.
    Caution,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NewMarker {
    pub(super) producer_id: i64,
    pub(super) is_abort: bool,
    pub(super) basis: Basis,
    /// As in [`LostMarker`].
    pub(super) remains: Option<(i16, Marker, i64)>,
}

/// What becomes of the transactions whose markers are lost.
#[derive(Debug, Default)]
pub(super) struct Placement {
    pub(super) markers: BTreeMap<i64, NewMarker>,
    /// The transactions that are aborted for lack of evidence.
    pub(super) aborted: Vec<Ending>,
    /// The transactions for whose marker no offset is free. Their batches are left out, because the
    /// producer's next marker would otherwise decide their outcome.
    pub(super) dropped: Vec<Ending>,
}

/// A transaction that ended, or may have ended, among lost offsets.
struct UnmarkedEnding {
    ending: Ending,
    hole: RangeInclusive<i64>,
    /// Whether the producer's next marker is an abort, if one comes before its next such
    /// transaction.
    next_is_abort: Option<bool>,
    instruction: Option<Instruction>,
}

/// Collects a tracker's events about lost markers.
#[derive(Default)]
pub(super) struct LostMarkers {
    markers: BTreeMap<i64, NewMarker>,
    unmarked_endings: Vec<UnmarkedEnding>,
    /// By producer, the index of its latest entry in `unmarked_endings`, until a marker follows.
    latest: BTreeMap<i64, usize>,
    /// The instructions that have not yet been matched with a transaction.
    instructions: Vec<Instruction>,
    /// The instructions that name a free offset at which their producer had a transaction open.
    placed: Vec<Instruction>,
    contradicted: Option<Instruction>,
}

impl LostMarkers {
    pub(super) fn new(instructions: &[Instruction]) -> Self {
        Self { instructions: instructions.into(), ..Self::default() }
    }

    /// Notes offsets that have no batch. Call this before the tracker sees them.
    pub(super) fn add_free_offsets(
        &mut self,
        offsets: RangeInclusive<i64>,
        is_open: impl Fn(i64) -> bool,
    ) {
        let is_here = |it: &&Instruction| offsets.contains(&it.offset) && is_open(it.producer_id);
        self.placed.extend(self.instructions.iter().filter(is_here));
    }

    pub(super) fn take(&mut self, event: Event) {
        match event {
            Event::Ended(ending) => self.add_ending(ending),
            Event::MarkerRead { producer_id, is_abort, .. } => {
                self.add_marker(producer_id, is_abort)
            }
            Event::MarkerLost(LostMarker { offset, producer_id, is_abort, remains }) => {
                self.add_marker(producer_id, is_abort);
                self.markers.insert(
                    offset,
                    NewMarker { producer_id, is_abort, basis: Basis::Exact, remains },
                );
            }
            Event::BadMarker(_) => {}
        }
    }

    fn add_marker(&mut self, producer_id: i64, is_abort: bool) {
        if let Some(index) = self.latest.remove(&producer_id) {
            self.unmarked_endings[index].next_is_abort = Some(is_abort);
        }
    }

    fn add_ending(&mut self, ending: Ending) {
        let producer_id = ending.transaction.producer_id();
        let (last, hole) = match &ending.marker {
            MarkerPlace::At(offset) => (*offset, None),
            MarkerPlace::Within(hole) => (hole.last, Some(hole.first..=hole.last)),
        };
        let offsets = ending.transaction.first_offset()..=last;
        let is_about =
            |it: &mut Instruction| it.producer_id == producer_id && offsets.contains(&it.offset);
        let about: Vec<_> = self.instructions.extract_if(.., is_about).collect();
        // An instruction for an earlier hole applies only to the batches before that hole.
        let is_final =
            |it: &&Instruction| !self.placed.contains(it) || it.offset > ending.last_offset;
        let instruction = about.iter().find(is_final).copied();
        let is_abort = match ending.fate {
            Fate::Unknown => instruction.map(|it| it.is_abort),
            fate => Some(fate == Fate::Aborted),
        };
        // A marker that was read does not rule out an earlier one in a gap.
        let is_bound =
            |it: &&Instruction| is_final(it) && (hole.is_some() || !self.placed.contains(it));
        let is_proved = |it: &&Instruction| ending.fate == Fate::Aborted || is_bound(it);
        let contradicted = about.iter().filter(is_proved).find(|it| Some(it.is_abort) != is_abort);
        self.contradicted = self.contradicted.or(contradicted.copied());
        if let Some(hole) = hole {
            self.latest.insert(producer_id, self.unmarked_endings.len());
            self.unmarked_endings.push(UnmarkedEnding {
                ending,
                hole,
                next_is_abort: None,
                instruction,
            });
        }
    }

    /// Assigns each marker an offset, or returns why an instruction cannot be followed. `losses`
    /// has all the lost offsets, and is `None` if the log's end is lost.
    pub(super) fn place(mut self, losses: Option<&[LostOffsets]>) -> Result<Placement, String> {
        if let Some(Instruction { producer_id, offset, is_abort }) = self.contradicted {
            let fate = if is_abort { "committed" } else { "aborted" };
            return Err(format!(
                "the transaction of producer {producer_id} at offset {offset} is known to be {fate}"
            ));
        }
        if let Some(Instruction { producer_id, offset, .. }) =
            self.instructions.iter().find(|it| !self.placed.contains(it))
        {
            return Err(format!(
                "producer {producer_id} has no transaction at offset {offset} whose marker is lost"
            ));
        }
        for &Instruction { producer_id, offset, is_abort } in &self.placed {
            let marker = NewMarker { producer_id, is_abort, basis: Basis::Exact, remains: None };
            let there = self.markers.entry(offset).or_insert(marker);
            if (there.producer_id, there.is_abort) != (producer_id, is_abort) {
                return Err(format!(
                    "offset {offset} already has another marker, of producer {}",
                    there.producer_id
                ));
            }
        }
        self.unmarked_endings
            .retain(|unmarked| unmarked.instruction.is_none_or(|it| !self.placed.contains(&it)));
        self.unmarked_endings
            .sort_by_key(|unmarked| (!unmarked.needs_marker(), unmarked.basis() == Basis::Caution));
        let mut placement = Placement { markers: self.markers, ..Placement::default() };
        // By the start of a hole, the offset below which none is free.
        let mut taken = BTreeMap::new();
        let mut is_full = None;
        for unmarked in self.unmarked_endings {
            let (is_abort, basis) = (unmarked.is_abort(), unmarked.basis());
            // The markers that must have existed come first. If they fill every lost offset, no
            // other is lost.
            if basis == Basis::Caution || !unmarked.needs_marker() {
                let is_full =
                    *is_full.get_or_insert_with(|| losses.is_some_and(|it| placement.fills(it)));
                if is_full && basis == Basis::Caution && unmarked.is_in_loss() {
                    continue;
                }
            }
            let next = taken.entry(*unmarked.hole.start()).or_insert(*unmarked.hole.start());
            match (*next..=*unmarked.hole.end())
                .find(|offset| !placement.markers.contains_key(offset))
            {
                Some(offset) => {
                    let producer_id = unmarked.ending.transaction.producer_id();
                    placement
                        .markers
                        .insert(offset, NewMarker { producer_id, is_abort, basis, remains: None });
                    *next = offset;
                }
                None if unmarked.needs_marker() => {
                    placement.dropped.push(unmarked.ending);
                    continue;
                }
                None => {}
            }
            placement.aborted.extend((basis == Basis::Caution).then_some(unmarked.ending));
        }
        Ok(placement)
    }
}

impl Placement {
    fn fills(&self, losses: &[LostOffsets]) -> bool {
        let has_marker = |offset| self.markers.contains_key(&offset);
        losses
            .iter()
            .all(|lost| lost.last().is_some_and(|last| (lost.first()..=last).all(has_marker)))
    }
}

impl UnmarkedEnding {
    fn is_in_loss(&self) -> bool {
        matches!(&self.ending.marker, MarkerPlace::Within(hole) if hole.fault.is_some())
    }

    fn is_abort(&self) -> bool {
        self.instruction.map_or(self.ending.fate != Fate::Committed, |it| it.is_abort)
    }

    fn basis(&self) -> Basis {
        if self.instruction.is_none() && self.ending.fate == Fate::Unknown {
            Basis::Caution
        } else {
            Basis::Proved
        }
    }

    /// Whether a marker is needed. Without one, a transaction ends as its producer's next one does.
    fn needs_marker(&self) -> bool {
        self.next_is_abort != Some(self.is_abort())
    }
}

#[cfg(test)]
mod tests {
    use alloc::sync::Arc;
    use std::path::Path;

    use super::*;
    use crate::log::fault::{Fault, FaultKind};
    use crate::log::state::{Evidence, Hole, Transactions};

    /// Gives each producer a transaction at the offset of its id, which ends among the lost
    /// offsets.
    fn gather(
        fates: &[Fate],
        lost: RangeInclusive<i64>,
        instructions: &[Instruction],
    ) -> LostMarkers {
        let mut markers = LostMarkers::new(instructions);
        markers.add_free_offsets(lost.clone(), |_| true);
        let fault = Some(Arc::new(Fault::new(FaultKind::Crc, Path::new("log"), "damage")));
        let hole = Hole { first: *lost.start(), last: *lost.end(), fault, are_aborts_known: false };
        let mut open = Transactions::default();
        open.add_hole(hole);
        for (id, &fate) in (0..).zip(fates) {
            open.adopt(id, 0, id, id);
            open.settle(id, 100, Evidence::Snapshot { since: None }, &mut |ending| {
                markers.take(Event::Ended(Ending { fate, ..ending }));
            });
        }
        markers
    }

    /// Lists each marker's offset, its producer and whether it is an abort.
    fn written(placement: &Placement) -> Vec<(i64, i64, bool)> {
        placement.markers.iter().map(|(&at, it)| (at, it.producer_id, it.is_abort)).collect()
    }

    #[test]
    fn a_transaction_with_no_evidence_is_aborted_and_listed() {
        let placement =
            gather(&[Fate::Unknown, Fate::Committed], 10..=19, &[]).place(None).unwrap();
        assert_eq!(written(&placement), [(10, 1, false), (11, 0, true)]);
        assert_eq!((placement.aborted.len(), placement.dropped.len()), (1, 0));
    }

    #[test]
    fn with_no_offset_left_the_doubtful_transaction_is_dropped() {
        let placement = gather(&[Fate::Unknown, Fate::Aborted], 10..=10, &[]).place(None).unwrap();
        assert_eq!(written(&placement), [(10, 1, true)]);
        assert_eq!(placement.dropped[0].transaction.producer_id(), 0);
    }

    #[test]
    fn proved_markers_that_fill_every_lost_offset_clear_the_other_doubts() {
        let losses = [LostOffsets::new(10, Some(10)).unwrap()];
        let markers = gather(&[Fate::Unknown, Fate::Aborted], 10..=10, &[]);
        let placement = markers.place(Some(&losses)).unwrap();
        assert_eq!(written(&placement), [(10, 1, true)]);
        assert!(placement.aborted.is_empty() && placement.dropped.is_empty());
    }

    #[test]
    fn the_operator_may_name_a_record_or_the_offset_of_the_marker() {
        for (offset, at) in [(0, 10), (15, 15)] {
            let commit = Instruction { producer_id: 0, offset, is_abort: false };
            let placement = gather(&[Fate::Unknown], 10..=19, &[commit]).place(None).unwrap();
            assert_eq!(written(&placement), [(at, 0, false)]);
            assert!(placement.aborted.is_empty());
        }
    }

    #[test]
    fn the_operator_cannot_overrule_proof_or_end_what_is_not_lost() {
        let commit = Instruction { producer_id: 0, offset: 0, is_abort: false };
        let refusal = |fates| gather(fates, 10..=19, &[commit]).place(None).unwrap_err();
        assert!(refusal(&[Fate::Aborted]).ends_with("is known to be aborted"));
        assert!(refusal(&[]).contains("has no transaction at offset 0"));
    }
}
