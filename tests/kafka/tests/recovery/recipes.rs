//! The recipes of docs/recipes.md. Each case first brings about what its recipe speaks of.

use kafka_proof::copy_folder;

use crate::cluster::{Case, PRODUCER_1, PRODUCER_2, Scene};
use crate::damage;
use crate::followers::assert_rejoins;
use crate::operator::{Choice, Operator, Outcome, codes, recipes};
use crate::topic::{NOON, PLAIN, Record, Topic};
use crate::transactions::assert_transactions_go_on;

const WILL_NOT_START: &str = "A broker will not start";
const IN_PLACE: &str = "Putting a copy in place";
const FROM_REPLICA: &str = "Taking lost records from another replica";
const LOST_MARKER: &str = "A transaction whose marker is lost";
const ONE_KEY: &str = "One key's records of one afternoon";
const HANGING: &str = "A hanging transaction";

const HOUR: i64 = 3_600_000;

pub const CASES: &[Case] = &[
    ("recipe-repair", a_broker_starts_on_a_copy_with_a_loss),
    ("recipe-from", a_follower_rejoins_with_records_from_its_leader),
    ("recipe-end-transaction", the_operator_commits_a_transaction),
    ("recipe-key", one_key_is_found_within_a_time),
    ("recipe-hanging", a_hanging_transaction_is_found),
];

#[test]
fn every_recipe_has_a_case() {
    let headings: Vec<_> = recipes().into_iter().map(|recipe| recipe.heading).collect();
    assert_eq!(headings, [WILL_NOT_START, IN_PLACE, FROM_REPLICA, LOST_MARKER, ONE_KEY, HANGING]);
}

fn a_broker_starts_on_a_copy_with_a_loss(scene: &Scene<'_>) {
    let topic = Topic::unreplicated(scene);
    fill_until(&topic, 208);
    let lost = topic.send(PLAIN, 5);
    let mut expected = topic.served();

    scene.during_outage(|| {
        let operator = Operator::new(&topic);
        damage::wipe(&topic.dir(), &[lost[0].offset]);
        assert_eq!(codes(&operator.follow_recipe(WILL_NOT_START)), [1, 1]);
        assert_eq!(codes(&operator.follow_recipe(IN_PLACE)), [0, 0]);

        copy_folder(&topic.dir(), &scene.victim_logs.join(format!("{}.bak", topic.partition())));
        assert_eq!(operator.follow_advice(Choice::First), [0]);
    });
    expected.lose(&lost);
    topic.assert_resumes_with(expected);
}

fn a_follower_rejoins_with_records_from_its_leader(scene: &Scene<'_>) {
    assert_rejoins(scene, |topic, history| {
        let operator = Operator::new(topic);
        damage::wipe(&topic.dir(), &history.data);
        assert_eq!(codes(&operator.follow_recipe(FROM_REPLICA)), [0]);
        assert_eq!(codes(&operator.follow_recipe(IN_PLACE)), [0, 0]);
    });
}

fn the_operator_commits_a_transaction(scene: &Scene<'_>) {
    let (topic, producer) = (Topic::unreplicated(scene), PRODUCER_2);
    fill_until(&topic, 39);
    topic.send(producer, 3);
    let commit = topic.commit(producer);
    topic.send(producer, 2);
    topic.abort(producer);
    let before = topic.served();

    scene.during_outage(|| {
        let operator = Operator::new(&topic);
        damage::wipe(&topic.dir(), &[commit]);
        damage::remove(&topic.dir(), ".txnindex");
        assert_eq!(codes(&operator.follow_recipe(LOST_MARKER)), [1, 0, 0]);
        assert_eq!(codes(&operator.follow_recipe(IN_PLACE)), [0, 0]);
    });
    assert_transactions_go_on(&topic, producer, before);
}

fn one_key_is_found_within_a_time(scene: &Scene<'_>) {
    let topic = Topic::unreplicated(scene);
    for hour in -4..10 {
        let record = |key: &str| (NOON + hour * HOUR, key.to_owned(), format!("hour{hour}"));
        topic.send_these(PLAIN, ["orchid-1", "orchid-14", "orchid-140"].map(record).into());
    }
    let mut expected = topic.served().all.records;
    let afternoon = NOON - HOUR..=NOON + 7 * HOUR;
    expected.retain(|record| record.key == "orchid-14" && afternoon.contains(&record.timestamp));

    let outcomes = scene.during_outage(|| Operator::new(&topic).follow_recipe(ONE_KEY));
    assert_eq!(codes(&outcomes), [0]);
    assert_prints(&outcomes[0], &expected);
}

fn a_hanging_transaction_is_found(scene: &Scene<'_>) {
    let topic = Topic::unreplicated(scene);
    fill_until(&topic, 546);
    let open = topic.send(PRODUCER_1, 2);
    topic.send(PLAIN, 9);
    let served = topic.served();
    let (stable, end) = (served.committed.offsets.end, served.all.offsets.end);

    let outcomes = scene.during_outage(|| Operator::new(&topic).follow_recipe(HANGING));
    assert_eq!(codes(&outcomes), [0, 0]);
    let row = format!("{}\t1\t0\t{stable}\t{}\t{}\t", topic.partition(), open.len(), end - stable);
    assert!(outcomes[0].stdout.contains(&row), "`stats` differs from the broker");
    assert_prints(&outcomes[1], &open);
}

/// Fills a new topic, so that its next record gets this offset.
fn fill_until(topic: &Topic<'_>, offset: usize) {
    for first in (0..offset).step_by(100) {
        topic.send(PLAIN, (offset - first).min(100));
    }
}

/// A line of `cat` has the offset, the time, the key and the value.
#[track_caller]
fn assert_prints(cat: &Outcome, records: &[Record]) {
    let without_time = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        [fields[0], fields[2], fields[3]].join(" ")
    };
    let expected = records.iter().map(|it| format!("{} {} {}", it.offset, it.key, it.value));
    assert_eq!(Vec::from_iter(cat.stdout.lines().map(without_time)), Vec::from_iter(expected));
}
