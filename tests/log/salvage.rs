//! Going on after damage.

use std::fs;

use kafka_records::Batch;
use kafka_records::log::{FaultKind, Reader};

use crate::support::*;

fn starts(bytes: &[u8]) -> Vec<usize> {
    ranges(bytes).iter().map(|range| range.start).collect()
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
        let position = described.split('\t').next().unwrap().parse().ok();
        let next_offset = json_lines(&dir.join("expected.jsonl")).last().map(|r| offset_of(r) + 1);
        let [fault] = &alarms(&dir)[..] else { panic!("{case}: {:?}", alarms(&dir)) };
        assert_eq!((fault.kind(), fault.position()), (kind, position), "{fault}");
        assert_eq!(lost(fault).map(|lost| *lost.start()), next_offset, "{fault}");
        assert_eq!(fault.path(), file(&dir, 0, "log"));
    }
}

#[test]
fn only_the_wrecked_batch_is_lost_under_every_magic_and_codec() {
    for case in ["mixed-magic", "java-v0", "java-v1", "python-v2", "compacted", "transactions"] {
        let whole = fs::read(&files(&corpus("valid").join(case), "log")[0]).unwrap();
        let small: Vec<&[u8]> =
            ranges(&whole).into_iter().map(|r| &whole[r]).filter(|b| b.len() < 1200).collect();
        // Each batch first, in the middle and last.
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
                    if victim == 3 && bytes[range.clone()].iter().all(|&byte| byte == 0) {
                        continue; // a zero tail
                    }
                    let (found, faults) = salvage(&bytes);
                    let context =
                        format!("{case}, offset {last_offset}, {victim}, {wreck}: {faults:?}");
                    assert_eq!((&found, faults.len()), (&survivors, 1), "{context}");
                    assert_eq!(faults[0].position(), Some(range.start as u64), "{context}");
                    assert_eq!(faults[0].size(), Some(range.len() as u64), "{context}");
                    let is_named = lost(&faults[0]).is_some_and(|lost| lost.contains(&last_offset));
                    assert!(is_named || (victim, wreck) == (3, "offset negative"), "{context}");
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
        } else if zeros > 0 && len % size > size - 10 {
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
    let losses: Vec<_> = salvage(&log.concat()).1.iter().filter_map(lost).collect();
    assert_eq!(losses, [5..=9, 10..=14, 15..=19, 30..=34]);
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
        assert_eq!(salvage(&bytes).0, intact.map(|range| range.start).collect::<Vec<_>>());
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
        let found = salvage(&bytes).0;
        for batch in batches.iter().filter(|&batch| bytes[batch.clone()] == sound[batch.clone()]) {
            assert!(found.contains(&batch.start), "seed {seed}: {batch:?} is lost");
        }
        assert!(
            found.iter().all(|&at| batches.iter().any(|batch| batch.start == at)),
            "seed {seed}"
        );
    }
}
