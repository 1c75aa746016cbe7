//! Saying what is wrong where no sound batch can be loaded.

use alloc::format;
use alloc::string::String;
use std::io::{self, Read};

use super::{LOADED_ON_TRUST, Reader, Step, Stuck};
use crate::log::salvage::{Extent, Frame, OWN_ZEROS, PREFIX_SIZE};
use crate::log::{Fault, FaultKind, LostOffsets, live};

/// How far a follower looks into zeros. It comes back often, and they may go on for a gigabyte.
const ZEROS_WHEN_FOLLOWING: u64 = 256 << 10;
/// The offset, the length, and up to the magic.
const SHORTEST_FRAME: u64 = 17;

impl<R: Read> Reader<R> {
    #[cold]
    pub(super) fn investigate(&mut self) -> io::Result<Step> {
        let frame = Frame::read(&mut self.window, self.position)?;
        let enough = if self.options.follow { ZEROS_WHEN_FOLLOWING } else { u64::MAX };
        if self.salvage.at(&mut self.window, frame).is_zero_tail(enough)? {
            self.zero_tail = Some(self.position);
            if !self.window.is_stream() {
                self.forget();
            }
            return Ok(Step::End);
        }
        let stuck = self.diagnose(frame)?;
        if self.window.is_stream() {
            return Ok(Step::Stuck(stuck.into()));
        }
        let is_torn = stuck.fault.kind() == FaultKind::TornTail || self.runs_into_zeros(frame)?;
        if is_torn && self.options.follow {
            self.forget();
            return Ok(Step::End);
        }
        // A broker may have been in the middle of this batch, so look again before raising alarm.
        let mut patience = live::Patience::new();
        while !self.has_become_sound()? {
            if !(is_torn && (self.is_being_written)(self.window.source()) && patience.wait()) {
                return Ok(Step::Stuck(stuck.into()));
            }
        }
        self.salvage.forget();
        self.window.release(self.position);
        match self.load_sound()? {
            Some(frame) => self.accept(frame),
            None => Ok(Step::Stuck(stuck.into())),
        }
    }

    /// Whether the batch may lack only its last few bytes, in a file that was preallocated.
    fn runs_into_zeros(&mut self, frame: Frame) -> io::Result<bool> {
        let Some(end) = frame.end() else { return Ok(false) };
        Ok(self.window.reaches(end + 1)?
            && self.salvage.at(&mut self.window, frame).only_zeros_from(end - 1)?)
    }

    fn has_become_sound(&mut self) -> io::Result<bool> {
        if !self.salvage.afford(64, self.position) {
            return Ok(false);
        }
        self.window.forget();
        let Some(end) = Frame::read(&mut self.window, self.position)?.end() else {
            return Ok(false);
        };
        let size = end - self.position;
        Ok(size <= LOADED_ON_TRUST
            && self.salvage.afford(size / 64, self.position)
            && crate::Batch::parse(self.window.load(self.position, size as usize)?).is_ok())
    }

    fn diagnose(&mut self, frame: Frame) -> io::Result<Stuck> {
        let plausible = frame.is_plausible(&mut self.window)?;
        let seen = self.next_offset.filter(|_| self.options.check_order).map(|next| next - 1);
        let mut search = self.salvage.at(&mut self.window, frame);
        let extent = search.extent(seen)?;
        let mut end = match extent {
            Extent::Proven { end, .. } | Extent::Until(end) | Extent::ToEnd(end) => end,
        };
        let (start, claimed) = (frame.position, frame.end());
        let cut_by_zeros = !frame.is_zeros() && {
            let written = claimed.filter(|_| plausible).map(|end| end - OWN_ZEROS - 1);
            search.only_zeros_from(written.unwrap_or(start + SHORTEST_FRAME - 1))?
        };
        let held = start + self.salvage.most_held();
        let outgrew_pipe =
            self.window.is_stream() && plausible && claimed > Some(held) && end >= held;

        let (kind, message, header) = match extent {
            Extent::Proven { magic, .. } if magic != frame.magic() => {
                let message = format!("the magic is {}, not {magic}", frame.magic());
                (FaultKind::Framing, message, Header::Proven(frame.with_magic(magic)))
            }
            Extent::Proven { .. } if claimed != Some(end) => {
                let (stored, real) = (frame.length(), end - start - PREFIX_SIZE);
                let message = format!("the length field says {stored} bytes, not {real}");
                (FaultKind::Framing, message, Header::Proven(frame))
            }
            Extent::Proven { .. } => {
                (FaultKind::Limit, self.too_large(frame), Header::Proven(frame))
            }
            _ if outgrew_pipe => {
                end = claimed.map_or(end, |claimed| claimed.max(end));
                (FaultKind::Limit, self.too_large(frame), Header::Whole(frame))
            }
            Extent::ToEnd(_) if end - start < SHORTEST_FRAME => {
                let message = format!("the file ends {} bytes into a batch", end - start);
                (FaultKind::TornTail, message, Header::Unknown)
            }
            Extent::ToEnd(_) if claimed > Some(end) && frame.magic() <= 2 => {
                let (have, size) = (end - start, claimed.unwrap_or(end) - start);
                let message = format!("the file ends {have} bytes into a batch of {size}");
                (FaultKind::TornTail, message, Header::Front(frame, plausible))
            }
            _ if cut_by_zeros && (plausible || frame.magic() == 0) => {
                let message = "the last batch breaks off, and only zeros follow".into();
                (FaultKind::TornTail, message, Header::Front(frame, plausible))
            }
            Extent::Until(_) | Extent::ToEnd(_) if claimed == Some(end) && frame.magic() <= 2 => {
                let message = "the batch's checksum does not match its bytes".into();
                (FaultKind::Crc, message, Header::Whole(frame))
            }
            _ => {
                let message =
                    format!("{} bytes hold no sound batch: {}", end - start, why_not(frame));
                (FaultKind::Framing, message, Header::Front(frame, plausible))
            }
        };
        self.stuck_until(end, kind, message, header)
    }

    fn too_large(&self, frame: Frame) -> String {
        let size = frame.end().map_or(0, |end| end - frame.position);
        let limit = self.options.max_batch_size;
        format!("a batch of {size} bytes is above the limit of {limit}; raise `max_batch_size`")
    }

    /// Describes the bytes from `position` to `end`, with the offsets that they must have held.
    pub(super) fn stuck_until(
        &mut self,
        end: u64,
        kind: FaultKind,
        message: String,
        header: Header,
    ) -> io::Result<Stuck> {
        let floor = self.floor();
        let next_offset = self.span_at(end)?.map(|next| next.first);
        let next_offset = next_offset.or(self.bounds.next_base).filter(|&next| next >= floor);
        let ceiling = next_offset.map(|next| next - 1);
        let fits = |frame: &Frame| {
            let last = frame.last_offset();
            let first = frame.first_offset().unwrap_or(last);
            floor <= first && first <= last && ceiling.is_none_or(|ceiling| last <= ceiling)
        };
        // A legacy message's own bytes say whether it is a wrapper, and they may be the damaged ones.
        let first = |frame: Frame| frame.first_offset().filter(|_| !frame.is_legacy());
        let (first, last) = match header {
            Header::Proven(frame) if fits(&frame) => {
                (frame.first_offset(), Some(frame.last_offset()))
            }
            Header::Whole(frame) if fits(&frame) && frame.is_dense() => {
                (first(frame), Some(frame.last_offset()))
            }
            Header::Whole(frame) if fits(&frame) => (first(frame), ceiling),
            Header::Front(frame, true) if fits(&frame) => {
                let own_last = kind == FaultKind::TornTail && frame.is_dense();
                (first(frame), ceiling.or(own_last.then(|| frame.last_offset())))
            }
            Header::Misplaced { count } => (None, ceiling.or(floor.checked_add(count - 1))),
            _ => (None, ceiling),
        };
        let lost = LostOffsets::new(first.unwrap_or(floor), last);
        let fault = Fault::new(kind, &self.path, message).spanning(self.position, end).losing(lost);
        Ok(Stuck { fault, end, next_offset })
    }
}

/// What the header at the start of the damage is worth as a witness to the lost offsets.
pub(super) enum Header {
    /// The checksum vouches for it.
    Proven(Frame),
    /// The damage is this one batch.
    Whole(Frame),
    /// The damage begins with it, and it may be plausible.
    Front(Frame, bool),
    /// Only the number of its offsets is right.
    Misplaced {
        count: i64,
    },
    Unknown,
}

fn why_not(frame: Frame) -> String {
    match (frame.end(), frame.magic()) {
        _ if frame.is_zeros() => "they begin with zeros".into(),
        (None, _) => format!("the length is {}", frame.length()),
        (_, magic @ 3..) => format!("the magic is {magic}"),
        _ => format!("the length of {} fits neither the checksum nor what follows", frame.length()),
    }
}
