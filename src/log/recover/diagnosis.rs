//! Classifies bytes that are not a valid batch.

use alloc::format;
use alloc::string::String;

use super::extent::Extent;
use super::frame::{Frame, PREFIX_SIZE};
use crate::batch::position as at;
use crate::log::fault::FaultKind;

/// The size of a header up to and including the magic.
pub(super) const SIZE_THROUGH_MAGIC: u64 = at::MAGIC as u64 + 1;

/// The facts that the scanner collected about the damaged bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Symptoms {
    pub(super) frame: Frame,
    pub(super) extent: Extent,
    /// Whether a broker could have written the header.
    pub(super) is_plausible: bool,
    /// Whether zeros begin within the batch and continue to the end of the file.
    pub(super) is_cut_by_zeros: bool,
    /// Whether the file extends beyond the batch, and is all zeros from the batch's last byte on.
    pub(super) runs_into_zeros: bool,
    /// Whether the batch is too long to buffer from a pipe, so that it could not be checked.
    pub(super) exceeds_pipe_buffer: bool,
    pub(super) max_batch_size: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Diagnosis {
    pub(super) end: u64,
    pub(super) kind: FaultKind,
    pub(super) message: String,
    pub(super) header: Header,
    /// Whether a write in progress would look the same.
    pub(super) may_be_unfinished: bool,
}

/// How far the header at the start of the damage can be trusted to name the lost offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Header {
    /// The checksum confirms the header, read as a batch of this magic.
    Proven(u8),
    /// The damage covers exactly this one batch.
    Whole,
    /// The damage starts with this header, and may cover more or less than its batch.
    Front,
}

/// Chooses the fault's kind and message.
///
/// A matching checksum is the strongest evidence, so those cases come first. A torn tail takes
/// precedence over a bad checksum, since a crash explains it and a broker truncates it by itself.
pub(super) fn diagnose(symptoms: &Symptoms) -> Diagnosis {
    let Symptoms { frame, extent, .. } = *symptoms;
    let (Extent::Proven { end, .. } | Extent::Until(end) | Extent::ToEnd(end)) = extent;
    let (size, claimed) = (end - frame.position, frame.end());
    let claimed_size = claimed.map_or(0, |end| end - frame.position);
    let too_large = || {
        let limit = symptoms.max_batch_size;
        format!(
            "a batch of {claimed_size} bytes is above the limit of {limit}; raise `max_batch_size`"
        )
    };
    let (kind, message, header) = match extent {
        Extent::Proven { magic, .. } if magic != frame.magic() => {
            let message = format!("the magic is {}, not {magic}", frame.magic());
            (FaultKind::Framing, message, Header::Proven(magic))
        }
        Extent::Proven { magic, .. } if claimed != Some(end) => {
            let (stored, real) = (frame.length(), size - PREFIX_SIZE);
            let message = format!("the length field says {stored} bytes, not {real}");
            (FaultKind::Framing, message, Header::Proven(magic))
        }
        Extent::Proven { magic, .. } => (FaultKind::Limit, too_large(), Header::Proven(magic)),
        _ if symptoms.exceeds_pipe_buffer => (FaultKind::Limit, too_large(), Header::Whole),
        Extent::ToEnd(_) if size < SIZE_THROUGH_MAGIC => {
            (FaultKind::TornTail, format!("the file ends {size} bytes into a batch"), Header::Front)
        }
        Extent::ToEnd(_) if claimed > Some(end) && frame.magic() <= 2 => {
            let message = format!("the file ends {size} bytes into a batch of {claimed_size}");
            (FaultKind::TornTail, message, Header::Front)
        }
        _ if symptoms.is_cut_by_zeros && (symptoms.is_plausible || frame.magic() == 0) => {
            let message = "the last batch breaks off, and only zeros follow".into();
            (FaultKind::TornTail, message, Header::Front)
        }
        _ if claimed == Some(end) && frame.magic() <= 2 => {
            // Zeros turn any magic into 0, so only its field lengths show that a message is legacy.
            let is_format_known = !frame.is_legacy() || symptoms.is_plausible;
            let header = if is_format_known { Header::Whole } else { Header::Front };
            (FaultKind::Crc, "the batch's checksum does not match its bytes".into(), header)
        }
        _ => {
            let message = format!("{size} bytes hold no sound batch: {}", why_invalid(frame));
            (FaultKind::Framing, message, Header::Front)
        }
    };
    let end =
        claimed.filter(|_| symptoms.exceeds_pipe_buffer).map_or(end, |claimed| claimed.max(end));
    let may_be_unfinished = kind == FaultKind::TornTail || symptoms.runs_into_zeros;
    Diagnosis { end, kind, message, header, may_be_unfinished }
}

fn why_invalid(frame: Frame) -> String {
    match (frame.end(), frame.magic()) {
        _ if frame.is_zeros() => "they begin with zeros".into(),
        (None, _) => format!("the length is {}", frame.length()),
        (_, magic @ 3..) => format!("the magic is {magic}"),
        _ => format!("the length of {} fits neither the checksum nor what follows", frame.length()),
    }
}

#[cfg(test)]
mod tests {
    use super::super::finding::fixtures::frame;
    use super::*;

    /// Returns the symptoms of a batch that claims the bytes from 0 to 100.
    fn symptoms(extent: Extent) -> Symptoms {
        Symptoms {
            frame: frame(0, 100, 5, 9),
            extent,
            is_plausible: true,
            is_cut_by_zeros: false,
            runs_into_zeros: false,
            exceeds_pipe_buffer: false,
            max_batch_size: 80,
        }
    }

    #[test]
    fn the_extent_names_the_fault() {
        let cases = [
            (Extent::Proven { end: 90, magic: 2 }, FaultKind::Framing, Header::Proven(2)),
            (Extent::Proven { end: 100, magic: 2 }, FaultKind::Limit, Header::Proven(2)),
            (Extent::Until(100), FaultKind::Crc, Header::Whole),
            (Extent::ToEnd(100), FaultKind::Crc, Header::Whole),
            (Extent::ToEnd(70), FaultKind::TornTail, Header::Front),
            (Extent::Until(4096), FaultKind::Framing, Header::Front),
        ];
        for (extent, kind, header) in cases {
            let found = diagnose(&symptoms(extent));
            assert_eq!((found.kind, found.header), (kind, header), "{extent:?}");
        }
    }

    #[test]
    fn a_header_whose_magic_was_zeroed_names_no_offsets() {
        let whole = symptoms(Extent::Until(100));
        let zeroed = Symptoms { frame: whole.frame.with_magic(0), is_plausible: false, ..whole };
        let found = diagnose(&zeroed);
        assert_eq!((found.kind, found.header), (FaultKind::Crc, Header::Front));
    }

    #[test]
    fn a_batch_that_breaks_off_in_zeros_may_still_be_written() {
        let found = diagnose(&Symptoms { is_cut_by_zeros: true, ..symptoms(Extent::Until(100)) });
        assert_eq!((found.kind, found.may_be_unfinished), (FaultKind::TornTail, true));
    }
}
