//! Input: raw bytes, whose checksums only the mutator fixes. Checks that a consumer can fully read
//! whatever a leader accepts.
//!
//! By default it uses the library's mutator. `MUTATION=plain` uses libFuzzer's own, and
//! `MUTATION=sealed` also fixes the checksums of that one's output. `fuzz/run` compares the
//! coverage of the three.

#![no_main]

use std::env;
use std::sync::LazyLock;

use kafka_records::fuzzing::mutate;
use kafka_records::{Batches, Decompressor, ProduceRules};
use kafka_records_fuzz::{LIMIT, wire};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static MUTATION: LazyLock<String> = LazyLock::new(|| env::var("MUTATION").unwrap_or_default());

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match MUTATION.as_str() {
        "plain" => fuzzer_mutate(data, size, max_size),
        "sealed" => {
            let size = fuzzer_mutate(data, size, max_size);
            wire::seal(&mut data[..size]);
            size
        }
        _ => mutate(data, size, max_size, seed, fuzzer_mutate),
    }
});

fuzz_target!(|bytes: &[u8]| {
    let decompressor = &mut Decompressor::with_limit(LIMIT);
    for batch in Batches::new(bytes).flatten() {
        let is_accepted = batch.validate_produce(&ProduceRules::new(), decompressor).is_ok();
        assert!(batch.is_control() || batch.marker(decompressor) == Ok(None));
        let mut count = 0;
        for record in batch.records(decompressor).into_iter().flatten().flatten() {
            assert_eq!(record.headers().count(), record.headers().len());
            count += 1;
        }
        assert!(!is_accepted || batch.record_count() == Some(count));
    }
});
