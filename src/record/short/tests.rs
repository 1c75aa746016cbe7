//! Compares the fast paths with the general ones, which are tested against Kafka's bytes.

use alloc::vec;
use alloc::vec::Vec;

use super::{Plan, Reader};
use crate::record::write::{Contents, Deltas};
use crate::record::{Fields, Header, NewRecord};

/// Calls `check` with records on both sides of every size at which a varint or a copy changes form,
/// and with the general writer's bytes for each.
fn for_each_record(mut check: impl FnMut(&NewRecord<'_>, &[Header<'_>], Deltas, &[u8])) {
    let text: Vec<u8> = (0..9000).map(|index| (index % 251) as u8).collect();
    let mut case = |key: Option<&[u8]>, value: Option<&[u8]>, headers: &[Header<'_>], deltas| {
        let record = NewRecord::new(0).key_opt(key).value_opt(value);
        let contents = Contents::with_headers(&record, headers.iter().copied());
        let mut bytes = vec![0; contents.record_size(deltas)];
        contents.write(&mut &mut bytes[..], deltas, headers.iter().copied()).unwrap();
        check(&record, headers, deltas, &bytes);
    };
    let (word, zero) = (Some(&text[1..11]), Deltas::default());

    let fields = (0..70).chain(8170..8195).map(|length| text.get(..length));
    for field in fields.chain([None]) {
        case(field, word, &[], zero);
        case(None, field, &[], zero);
        case(word, None, &[Header::new_opt(b"key", field)], zero);
        case(None, word, &[Header::new(field.unwrap_or_default(), b"")], zero);
    }
    for count in [2, 63, 64] {
        case(word, word, &vec![Header::new(b"k", b"v"); count], zero);
    }
    let edges = || (0..31).flat_map(|bit| [(1 << bit) - 1, 1 << bit, 0x5555_5555 >> bit]);
    for (edge, offset) in edges().flat_map(|edge| [0, 100, edge].map(|offset| (edge, offset))) {
        for timestamp in [i64::from(edge), !i64::from(edge)] {
            case(word, word, &[], Deltas { timestamp, offset });
        }
    }
}

/// Returns whether the fast reader accepts `input`. If so, asserts that the general reader agrees.
#[track_caller]
fn reads(input: &[u8]) -> bool {
    fn parts<'a>((fields, rest): (Fields<'a>, &'a [u8])) -> impl PartialEq + core::fmt::Debug {
        let Fields { bytes, attributes, timestamp_delta, offset_delta, key, value, headers } =
            fields;
        let headers: Vec<_> = headers.collect();
        (bytes, attributes, timestamp_delta, offset_delta, key, value, headers, rest)
    }
    let (mut fresh, mut branchless) = (Reader::NEW, Reader::NEW);
    // After a negative delta, the reader decodes deltas of every size without a branch.
    branchless.read(&[0x20, 0, 0x81, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    let quick = fresh.read(input);
    assert_eq!(quick.map(parts), branchless.read(input).map(parts), "{input:02x?}");
    let Some(quick) = quick else { return false };
    assert_eq!(Some(parts(quick)), Fields::parse(input).ok().map(parts), "{input:02x?}");
    true
}

fn fits_four_bytes(delta: i64) -> bool {
    (-1 << 27..1 << 27).contains(&delta)
}

#[test]
fn writes_every_short_record_as_the_general_writer_does() {
    for_each_record(|record, headers, deltas, expected| {
        let mut output = vec![0xaa; expected.len()];
        let plan = Plan::new(record, headers.iter().copied(), deltas);
        let size = plan.as_ref().map(Plan::size);
        let written = plan.and_then(|plan| plan.write(&mut output[..]));
        let is_short = (10..2 + 8192).contains(&expected.len())
            && fits_four_bytes(deltas.timestamp)
            && deltas.offset < 8192
            && headers.len() < 64;
        assert_eq!(written.is_some(), is_short, "{expected:02x?}");
        assert_eq!(size, is_short.then_some(expected.len()));
        assert!(!is_short || output == expected, "{output:02x?} is not {expected:02x?}");
    });
}

#[test]
fn writes_only_to_room_of_the_planned_size_and_stays_within_it() {
    const GUARD: [u8; 40] = [0xaa; 40];
    let mut written = 0;
    for_each_record(|record, headers, deltas, expected| {
        let plan = || Plan::new(record, headers.iter().copied(), deltas);
        let mut memory = vec![0xaa; expected.len() + 2 * GUARD.len()];
        let room = &mut memory[GUARD.len()..];
        let Some(first_plan) = plan() else { return };
        assert_eq!(first_plan.write(&mut room[..expected.len() - 1]), None);
        assert_eq!(plan().unwrap().write(&mut room[..expected.len()]), Some(()));
        assert_eq!(memory, [&GUARD, expected, &GUARD].concat());
        written += 1;
    });
    assert!(written > 500, "{written}");
}

#[test]
fn reads_every_short_record_as_the_general_reader_does() {
    for_each_record(|_, _, deltas, bytes| {
        let is_short = fits_four_bytes(deltas.timestamp) && deltas.offset < 1 << 20;
        assert_eq!(reads(&[bytes, &[0xff; 16]].concat()), is_short, "{bytes:02x?}");
        assert_eq!(reads(bytes), is_short && bytes.len() >= 16, "{bytes:02x?}");
    });
}

#[test]
fn reads_no_changed_record_that_the_general_reader_refuses() {
    let (mut accepted, mut declined) = (0, 0);
    for_each_record(|_, _, _, bytes| {
        let mut input = [bytes, &[0; 16]].concat();
        for position in (0..bytes.len().min(24)).chain([bytes.len() - 1]) {
            let byte = bytes[position];
            for changed in [0, 1, 0x7f, 0x80, 0xff, byte ^ 1, byte ^ 2, byte ^ 0x80, byte] {
                input[position] = changed;
                if reads(&input) { accepted += 1 } else { declined += 1 }
            }
        }
    });
    assert!(accepted > 10_000 && declined > 10_000, "{accepted} accepted, {declined} declined");
}
