//! Criterion benchmarks: `cargo bench --bench codec [-- FILTER]`.

mod batches;
mod checksum;
#[path = "../common/mod.rs"]
mod common;
mod varints;
#[path = "../common/with_kafka_protocol.rs"]
mod with_kafka_protocol;

use std::time::Duration;

use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .sample_size(20)
        .nresamples(10_000)
        .configure_from_args();
    varints::bench(&mut criterion);
    checksum::bench(&mut criterion);
    batches::decode(&mut criterion);
    batches::encode(&mut criterion);
    criterion.final_summary();
}
