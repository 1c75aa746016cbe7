//! Plain, idempotent and transactional producers, under every codec.

use fastrand::Rng;
use kafka_proof::{CODECS, OwnedRecord, wait_for};
use kafka_records::{BatchBuilder, BatchOptions, Codec, Compressor};

use crate::connection::{Connection, Producer};

/// What was sent to a topic, with the offsets that the broker gave it.
#[derive(Default)]
pub struct Topic {
    pub name: &'static str,
    pub records: Vec<OwnedRecord>,
    /// What a consumer of committed records must see.
    pub committed: Vec<OwnedRecord>,
}

pub fn fill_topics(connection: &mut Connection) -> Vec<Topic> {
    let mut client = Client { connection, compressor: Compressor::new(), rng: Rng::with_seed(1) };
    let idempotent = client.connection.init_producer(None);
    vec![
        client.fill("plain", Sequencer(None, 0)),
        client.fill("idempotent", Sequencer(Some(idempotent), 0)),
        client.fill_in_transactions("transactional"),
    ]
}

/// A producer, if it has an id, and its next sequence number.
struct Sequencer(Option<Producer>, i32);

struct Client<'a> {
    connection: &'a mut Connection,
    compressor: Compressor,
    rng: Rng,
}

impl Client<'_> {
    fn fill(&mut self, name: &'static str, mut sequencer: Sequencer) -> Topic {
        self.connection.create_topic(name, &[]);
        let mut records = Vec::new();
        for codec in CODECS {
            // The largest batch spans several blocks of every codec.
            for count in [1, 2, 20, 5, 3000, 3, 10] {
                records.extend(self.send(name, &mut sequencer, codec, count));
            }
        }
        Topic { name, committed: records.clone(), records }
    }

    /// Two producers whose transactions overlap, and of which the first ends with one open.
    fn fill_in_transactions(&mut self, name: &'static str) -> Topic {
        self.connection.create_topic(name, &[]);
        let producers = ["first", "second"].map(|id| self.connection.init_producer(Some(id)));
        let mut sequencers = producers.map(|producer| Sequencer(Some(producer), 0));
        let mut topic = Topic { name, ..Topic::default() };
        for codec in CODECS {
            for commits in [[true, false], [false, false], [false, true], [true, true]] {
                producers.iter().for_each(|&it| self.connection.begin_transaction(it, name));
                for turn in [0, 1, 0, 1] {
                    let records = self.send(name, &mut sequencers[turn], codec, 4);
                    topic.committed.extend(records.iter().filter(|_| commits[turn]).cloned());
                    topic.records.extend(records);
                }
                for (producer, commit) in producers.into_iter().zip(commits) {
                    self.connection.end_transaction(producer, commit);
                }
            }
        }
        for (producer, sequencer) in producers.into_iter().zip(&mut sequencers) {
            self.connection.begin_transaction(producer, name);
            topic.records.extend(self.send(name, sequencer, Codec::NONE, 3));
        }
        self.connection.end_transaction(producers[1], true);
        let last_record = topic.records.last().unwrap().offset;
        wait_for("the last marker", || {
            let end = self.connection.fetch(name, 0, 1, false).high_watermark;
            (end > last_record + 1).then_some(())
        });
        topic
    }

    fn send(
        &mut self,
        topic: &str,
        Sequencer(producer, sequence): &mut Sequencer,
        codec: Codec,
        count: i32,
    ) -> Vec<OwnedRecord> {
        let transactional_id = producer.and_then(|producer| producer.transactional_id);
        let options = BatchOptions::new().codec(codec).transactional(transactional_id.is_some());
        let mut builder = BatchBuilder::new(Vec::new(), options);
        let mut records: Vec<_> = (0..count).map(|offset| self.record(offset.into())).collect();
        records.iter().for_each(|record| record.push_to(&mut builder).unwrap());
        if let Some(producer) = producer {
            builder.set_producer(producer.id, producer.epoch, *sequence);
            *sequence += count;
        }
        let batch = builder.finish_compressed(&mut self.compressor).unwrap();

        let response = self.connection.produce(topic, transactional_id, batch);
        assert_eq!(response.error_code, 0, "{topic}, {codec}: {response:?}");
        if producer.is_some() {
            let retry = self.connection.produce(topic, transactional_id, batch);
            assert_eq!(retry.base_offset, response.base_offset, "a retry is known as a duplicate");
        }
        records.iter_mut().for_each(|record| record.offset += response.base_offset);
        records
    }

    fn record(&mut self, offset: i64) -> OwnedRecord {
        let timestamp = 1_700_000_000_000 + self.rng.i64(0..100_000);
        let mut record = OwnedRecord::random(&mut self.rng, offset, timestamp);
        // kcat prints a header's value only as far as its first zero byte.
        for value in record.headers.iter_mut().filter_map(|(_, value)| value.as_mut()) {
            value.retain(|&byte| byte != 0);
        }
        record
    }
}
