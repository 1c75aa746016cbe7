//! A real broker judges what `verify` advises, what `repair` and `rewrite` make, and what a backup
//! restores.
//!
//! Each case fills a topic, notes what Kafka's consumer reads, damages and mends the files during an
//! outage, and reads again. The cases share their brokers and the outage, so they form one test.

mod backups;
mod client;
mod cluster;
mod damage;
#[path = "../../../common/examples.rs"]
mod examples;
mod followers;
mod operator;
mod recipes;
mod rewrites;
mod tiered;
mod topic;
mod topic_ids;
mod transactions;

use cluster::{Cluster, Outage};

#[test]
fn a_broker_serves_from_mended_files_what_it_served_before() {
    let cases = [
        transactions::CASES,
        topic_ids::CASES,
        followers::CASES,
        tiered::CASES,
        backups::CASES,
        rewrites::CASES,
    ]
    .concat();
    let clean_stop_cases = [&cases, transactions::CLEAN_STOP_CASES, recipes::CASES].concat();
    let mut cluster = Cluster::start();
    for (outage, mut cases) in [(Outage::CleanStop, clean_stop_cases), (Outage::Crash, cases)] {
        cases.push(rewrites::LAST_CASE);
        let failed = cluster.run(&cases, outage);
        assert!(failed.is_empty(), "these cases failed: {failed:?}");
    }
}
