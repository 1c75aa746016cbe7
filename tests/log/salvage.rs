//! Reading continues after damage, and reports exactly which offsets are lost.

use std::fs;
use std::ops::Range;

use kafka_records::log::{Fault, FaultKind, Reader};
use kafka_records::{Batch, Codec};

use crate::support::*;

fn starts(bytes: &[u8]) -> Vec<usize> {
    ranges(bytes).iter().map(|range| range.start).collect()
}

/// The first and last lost offset. The last is `None` if the loss has no known end.
type Loss = (i64, Option<i64>);

fn losses(faults: &[Fault]) -> Vec<Loss> {
    faults.iter().filter_map(Fault::lost_offsets).map(|lost| (lost.first(), lost.last())).collect()
}

/// Reads the last offset and the record count from a magic 2 header, without any check.
fn last_offset_and_count(header: &[u8]) -> (i64, i64) {
    let int = |at: usize| i64::from(i32::from_be_bytes(*header[at..].first_chunk().unwrap()));
    (i64::from_be_bytes(*header.first_chunk().unwrap()) + int(23), int(57))
}

/// Whether the attributes, the key and the value make up a message of magic 0 or 1.
fn has_legacy_layout(message: &[u8]) -> bool {
    let skip_field = |at: usize| match i32::from_be_bytes(*message.get(at..)?.first_chunk()?) {
        -1 => Some(at + 4),
        length => Some(at + 4 + usize::try_from(length).ok()?),
    };
    let end = skip_field(18 + 8 * usize::from(message[16])).and_then(skip_field);
    message[16] < 2 && message[17] < 16 && end == Some(message.len())
}

/// Returns the first offset of an undamaged batch, even of a legacy wrapper.
fn first_offset(bytes: &[u8]) -> i64 {
    let batch = Batch::parse(bytes).unwrap();
    batch.base_offset().unwrap_or_else(|| {
        batch.records(&mut ALL.decompressor()).unwrap().next().unwrap().unwrap().offset()
    })
}

#[test]
fn the_damaged_cases_fail_where_kafka_does() {
    let cases = [
        ("torn-header", FaultKind::TornTail),
        ("torn-body", FaultKind::TornTail),
        ("flipped-bit", FaultKind::Crc),
        ("bad-magic", FaultKind::Framing),
        ("length-too-small", FaultKind::Framing),
        ("length-negative", FaultKind::Framing),
        ("count-too-high", FaultKind::Records),
        ("count-too-low", FaultKind::Records),
        ("truncated-compressed", FaultKind::Records),
        ("unknown-codec", FaultKind::Records),
    ];
    for (case, kind) in cases {
        let dir = corpus("damaged").join(case);
        let described = fs::read_to_string(dir.join("fault.txt")).unwrap();
        let position: usize = described.split('\t').next().unwrap().parse().unwrap();
        let first = offset_of(json_lines(&dir.join("expected.jsonl")).last().unwrap()) + 1;
        // Only the torn header lacks its last offset.
        let header = &fs::read(file(&dir, 0, "log")).unwrap()[position..];
        let last = (case != "torn-header").then(|| last_offset_and_count(header).0);
        let [fault] = &alarms(&dir)[..] else { panic!("{case}: {:?}", alarms(&dir)) };
        assert_eq!((fault.kind(), fault.position()), (kind, Some(position as u64)), "{fault}");
        assert_eq!(losses(std::slice::from_ref(fault)), [(first, last)], "{fault}");
        assert_eq!(fault.path(), file(&dir, 0, "log"));
    }
}

/// Returns the loss that the bytes determine, once `wreck` has turned `log[victim]` into `damaged`.
fn determined_loss(log: &[&[u8]], victim: usize, wreck: &str, damaged: &[u8]) -> Loss {
    let batch = Batch::parse(log[victim]).unwrap();
    let floor = log[..victim].last().map_or(0, |it| Batch::parse(it).unwrap().next_offset());
    let next = log.get(victim + 1).map(|it| first_offset(it));
    let is_header_confirmed = match wreck {
        "offset negative" | "header of zeros" | "header of ones" | "all noise" => false,
        // The checksum fails, so only the record count can confirm the last offset.
        "last byte" | "middle byte" | "checksum" if batch.magic() == 2 => {
            let (last, count) = last_offset_and_count(damaged);
            last - first_offset(log[victim]) + 1 == count
        }
        // A legacy checksum covers the magic, so only the field lengths can confirm the format.
        "last byte" | "middle byte" | "checksum" | "magic 7" | "another magic"
            if batch.magic() < 2 =>
        {
            has_legacy_layout(damaged)
        }
        // The checksum matches once the length or the magic is corrected.
        _ => true,
    };
    // After a gap, nothing confirms the last batch's offset. A wrapper's header shows no gap.
    let is_wrapper = batch.magic() < 2 && batch.codec() != Codec::NONE;
    let is_placed = next.is_some() || is_wrapper || first_offset(log[victim]) == floor;
    match batch.base_offset().filter(|_| batch.magic() == 2) {
        _ if !is_header_confirmed || !is_placed => (floor, next.map(|next| next - 1)),
        base => (base.unwrap_or(floor), Some(batch.last_offset())),
    }
}

#[test]
fn only_the_wrecked_batch_is_lost_under_every_magic_and_codec() {
    for case in ["mixed-magic", "java-v0", "java-v1", "python-v2", "compacted", "transactions"] {
        let whole = fs::read(&files(&corpus("valid").join(case), "log")[0]).unwrap();
        let small: Vec<&[u8]> =
            ranges(&whole).into_iter().map(|r| &whole[r]).filter(|b| b.len() < 1200).collect();
        assert!(small.len() >= 4, "{case} has too few small batches");
        for neighbours in small.windows(4).step_by(4) {
            let sound = neighbours.concat();
            for (victim, range) in ranges(&sound).into_iter().enumerate() {
                let next_size = neighbours.get(victim + 1).map_or(9, |next| next.len() as i32);
                let last_offset = Batch::parse(neighbours[victim]).unwrap().last_offset();
                let mut survivors = starts(&sound);
                survivors.remove(victim);
                for (wreck, apply) in WRECKS {
                    let mut bytes = sound.clone();
                    apply(&mut bytes[range.clone()], next_size);
                    let (found, faults) = salvage(&bytes);
                    let context =
                        format!("{case}, offset {last_offset}, {victim}, {wreck}: {faults:?}");
                    assert_eq!(found, survivors, "{context}");
                    if victim == 3 && bytes[range.clone()].iter().all(|&byte| byte == 0) {
                        assert_eq!(faults, [], "zeros at the end are preallocation: {context}");
                        continue;
                    }
                    assert_eq!(faults.len(), 1, "{context}");
                    assert_eq!(faults[0].position(), Some(range.start as u64), "{context}");
                    assert_eq!(faults[0].size(), Some(range.len() as u64), "{context}");
                    let loss = determined_loss(neighbours, victim, wreck, &bytes[range.clone()]);
                    assert_eq!(losses(&faults), [loss], "{context}");
                }
            }
        }
    }
}

#[test]
fn any_bit_of_a_header_costs_one_batch_and_names_its_offsets() {
    let log = batches(1000..1025);
    let size = log[0].len();
    for victim in 0..3 {
        // The leader epoch, bytes 12 to 15, has nothing to be checked against.
        for bit in (0..61 * 8).filter(|bit| !(12..16).contains(&(bit / 8))) {
            let scratch = Scratch::with_segments(&[(1000, &log)]);
            let path = scratch.file(1000, "log");
            edit(&path, |bytes| bytes[victim * size + bit / 8] ^= 1 << (bit % 8));
            let (found, faults) = walk(Reader::open(&path, ALL).unwrap());
            let first = 1000 + 5 * victim as i64;
            assert_eq!((found.len(), faults.len()), (4, 1), "{victim}, bit {bit}: {faults:?}");
            assert_eq!(
                lost(&faults[0]),
                Some(first..=first + 4),
                "{victim}, bit {bit}: {faults:?}"
            );
        }
    }
}

#[test]
fn a_file_cut_anywhere_has_a_torn_tail() {
    let whole = batches(0..15).concat();
    let size = whole.len() / 3;
    for (len, zeros) in (size..whole.len()).flat_map(|len| [(len, 0), (len, 5000)]) {
        let mut bytes = whole[..len].to_vec();
        bytes.resize(len + zeros, 0);
        let (found, faults) = salvage(&bytes);
        assert_eq!(found, starts(&bytes), "{len}");
        let rest = &bytes[found.len() * size..];
        if rest.iter().all(|&byte| byte == 0) {
            assert_eq!(faults, [], "{len}");
            continue;
        }
        // The last offset is known once the header has its record count, which confirms it.
        let first = 5 * found.len() as i64;
        let last = (len % size >= 61).then_some(first + 4);
        assert_eq!(losses(&faults), [(first, last)], "{len} and {zeros} zeros");
        if zeros > 0 && len % size > size - 10 {
            assert_eq!(faults.len(), 1, "{len}");
        } else {
            assert_eq!(kinds(&faults), [FaultKind::TornTail], "{len} and {zeros} zeros");
        }
    }
}

#[test]
fn neighbouring_faults_are_each_reported() {
    let mut log = batches(0..40);
    for victim in [1, 2, 3, 6] {
        log[victim][80] ^= 1;
    }
    let losses: Vec<_> = salvage(&log.concat()).1.iter().map(lost).collect();
    assert_eq!(losses, [5..=9, 10..=14, 15..=19, 30..=34].map(Some));
}

/// Returns the ranges of offsets that are missing between the batches at `found` in `sound`.
fn holes(sound: &[u8], found: &[usize]) -> Vec<Range<i64>> {
    let (mut holes, mut floor, mut end) = (Vec::new(), 0, 0);
    for &start in found {
        let batch = Batch::parse(&sound[start..]).unwrap();
        holes.extend((start > end).then(|| floor..first_offset(&sound[start..])));
        (floor, end) = (batch.next_offset(), start + batch.size());
    }
    holes.extend((end < sound.len()).then_some(floor..i64::MAX));
    holes
}

#[test]
fn wiped_stretches_cost_the_batches_that_they_touch() {
    let sound = batches(0..5000).concat();
    let wipes = [1000..1512, 2048..2560, 3000..3001, 8192..150_000, 200_000..200_600];
    for fill in [vec![0; sound.len()], vec![0xff; sound.len()], noise(sound.len(), 1)] {
        let mut bytes = sound.clone();
        wipes.iter().for_each(|wipe| bytes[wipe.clone()].copy_from_slice(&fill[wipe.clone()]));
        let intact =
            ranges(&sound).into_iter().filter(|range| bytes[range.clone()] == sound[range.clone()]);
        let (found, faults) = salvage(&bytes);
        assert_eq!(found, intact.map(|range| range.start).collect::<Vec<_>>());
        let lost = losses(&faults).into_iter().flat_map(|(first, last)| first..=last.unwrap());
        assert!(lost.eq(holes(&sound, &found).into_iter().flatten()), "{faults:?}");
    }
}

#[test]
fn bytes_put_in_or_taken_out_lose_no_other_batch() {
    let log = batches(0..40);
    let padded = [log[..3].concat(), noise(333, 5), log[3..].concat()].concat();
    let (found, faults) = salvage(&padded);
    assert_eq!(
        (found.len(), kinds(&faults), lost(&faults[0])),
        (8, vec![FaultKind::Framing], None)
    );

    for kept in 1..log[3].len() - 1 {
        let shortened = [&log[..3].concat(), &log[3][..kept], &log[4..].concat()].concat();
        let (found, faults) = salvage(&shortened);
        assert_eq!((found.len(), faults.len()), (7, 1), "{kept}: {faults:?}");
        assert_eq!(lost(&faults[0]), Some(15..=19), "{kept}");
    }
}

#[test]
fn a_repeated_batch_comes_once() {
    let log = batches(0..15);
    let (found, faults) = salvage(&[&log[0][..], &log[1], &log[1], &log[2]].concat());
    assert_eq!(
        (found.len(), kinds(&faults), lost(&faults[0])),
        (3, vec![FaultKind::OffsetOrder], None)
    );
}

#[test]
fn random_stretches_of_real_segments_cost_the_batches_that_they_touch() {
    let logs = PARTITIONS.iter().flat_map(|name| files(&partition(name), "log"));
    let segments: Vec<_> = logs.map(|path| fs::read(path).unwrap()).collect();
    // The last four hit a length that fits by chance, or a base offset just before more damage.
    for seed in (0..300).chain([4202, 5516, 7406, 7966]) {
        let sound = &segments[seed as usize % segments.len()];
        let batches = ranges(sound);
        let mut bytes = sound.clone();
        for dice in noise(5 * (1 + seed as usize % 3), seed).as_chunks::<5>().0 {
            let [batch, at, len, scale, fill] = dice.map(usize::from);
            let batch = &batches[batch % batches.len()];
            let start = batch.start + at % batch.len();
            // Not the base offset and epoch alone, which can change unseen.
            let end =
                (start + 1 + (len >> 4 << (scale % 8))).max(batch.start + 21).min(bytes.len());
            match fill % 3 {
                0 => bytes[start..end].fill(0),
                1 => bytes[start..end].fill(0xff),
                _ => bytes[start..end].copy_from_slice(&noise(end - start, seed)),
            }
        }
        let (found, faults) = salvage(&bytes);
        for batch in batches.iter().filter(|&batch| bytes[batch.clone()] == sound[batch.clone()]) {
            assert!(found.contains(&batch.start), "seed {seed}: {batch:?} is lost");
        }
        assert!(
            found.iter().all(|&at| batches.iter().any(|batch| batch.start == at)),
            "seed {seed}"
        );
        // Each loss lies within a hole, so only one at the end of the file can have no end.
        let (losses, holes) = (losses(&faults), holes(sound, &found));
        let losses: Vec<_> =
            losses.iter().map(|it| it.0..it.1.map_or(i64::MAX, |last| last + 1)).collect();
        for lost in &losses {
            let is_in = |hole: &Range<i64>| hole.start <= lost.start && lost.end <= hole.end;
            assert!(holes.iter().any(is_in), "seed {seed}: {lost:?} is not within {holes:?}");
        }
        for range in batches.iter().filter(|batch| !found.contains(&batch.start)) {
            let batch = Batch::parse(&sound[range.clone()]).unwrap();
            let mut offsets = batch.base_offset().unwrap()..batch.next_offset();
            let is_reported = offsets.all(|at| losses.iter().any(|lost| lost.contains(&at)));
            let is_zero_tail = bytes[range.start..].iter().all(|&byte| byte == 0);
            assert!(is_reported || is_zero_tail, "seed {seed}: {range:?} is not in {losses:?}");
        }
    }
}
