//! Just enough of a Kafka client to carry the codec's batches to a broker and back.

use std::io::{Read, Write};
use std::net::TcpStream;

use bytes::Bytes;
use kafka_proof::wait_for;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::add_partitions_to_txn_request::AddPartitionsToTxnTopic;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::fetch_request::{FetchPartition, FetchTopic};
use kafka_protocol::messages::fetch_response::PartitionData;
use kafka_protocol::messages::produce_request::{PartitionProduceData, TopicProduceData};
use kafka_protocol::messages::produce_response::PartitionProduceResponse;
use kafka_protocol::messages::{
    AddPartitionsToTxnRequest, CreateTopicsRequest, EndTxnRequest, FetchRequest,
    FindCoordinatorRequest, InitProducerIdRequest, ProduceRequest, RequestHeader, ResponseHeader,
};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};

const TIMEOUT_MS: i32 = 120_000;

/// A producer as the broker knows it.
#[derive(Clone, Copy, Debug)]
pub struct Producer {
    pub transactional_id: Option<&'static str>,
    pub id: i64,
    pub epoch: i16,
}

/// A connection that speaks of partition 0 of each topic.
pub struct Connection(TcpStream);

impl Connection {
    pub fn open(address: &str) -> Self {
        Self(TcpStream::connect(address).unwrap())
    }

    pub fn create_topic(&mut self, topic: &str, configs: &[(&str, &str)]) {
        let config = |(name, value): &(&str, &str)| {
            CreatableTopicConfig::default().with_name(text(name)).with_value(Some(text(value)))
        };
        let creatable = CreatableTopic::default()
            .with_name(text(topic))
            .with_num_partitions(1)
            .with_replication_factor(1)
            .with_configs(configs.iter().map(config).collect());
        let request = CreateTopicsRequest::default().with_topics(vec![creatable]);
        self.succeed(5, &request.with_timeout_ms(TIMEOUT_MS), |it| it.topics[0].error_code);
        // A fetch succeeds once the broker leads the partition.
        self.fetch(topic, 0, 1, false);
    }

    pub fn init_producer(&mut self, transactional_id: Option<&'static str>) -> Producer {
        if let Some(id) = transactional_id {
            let request = FindCoordinatorRequest::default().with_key_type(1).with_key(text(id));
            self.succeed(3, &request, |it| it.error_code);
        }
        let request = InitProducerIdRequest::default()
            .with_transactional_id(transactional_id.map(text))
            .with_transaction_timeout_ms(900_000);
        let response = self.succeed(4, &request, |it| it.error_code);
        Producer { transactional_id, id: response.producer_id.0, epoch: response.producer_epoch }
    }

    /// Adds the topic to the producer's transaction, once its previous one has wholly ended.
    pub fn begin_transaction(&mut self, producer: Producer, topic: &str) {
        let topic = AddPartitionsToTxnTopic::default().with_name(text(topic));
        let request = AddPartitionsToTxnRequest::default()
            .with_v3_and_below_transactional_id(text(producer.transactional_id.unwrap()))
            .with_v3_and_below_producer_id(producer.id.into())
            .with_v3_and_below_producer_epoch(producer.epoch)
            .with_v3_and_below_topics(vec![topic.with_partitions(vec![0])]);
        self.succeed(3, &request, |it| {
            it.results_by_topic_v3_and_below[0].results_by_partition[0].partition_error_code
        });
    }

    pub fn end_transaction(&mut self, producer: Producer, commit: bool) {
        let request = EndTxnRequest::default()
            .with_transactional_id(text(producer.transactional_id.unwrap()))
            .with_producer_id(producer.id.into())
            .with_producer_epoch(producer.epoch)
            .with_committed(commit);
        self.succeed(3, &request, |it| it.error_code);
    }

    pub fn produce(
        &mut self,
        topic: &str,
        transactional_id: Option<&str>,
        batch: &[u8],
    ) -> PartitionProduceResponse {
        let partition = PartitionProduceData::default().with_records(Some(batch.to_vec().into()));
        let topic = TopicProduceData::default().with_name(text(topic));
        let request = ProduceRequest::default()
            .with_transactional_id(transactional_id.map(text))
            .with_acks(-1)
            .with_timeout_ms(TIMEOUT_MS)
            .with_topic_data(vec![topic.with_partition_data(vec![partition])]);
        self.call(11, &request).responses.remove(0).partition_responses.remove(0)
    }

    pub fn fetch(
        &mut self,
        topic: &str,
        offset: i64,
        limit: i32,
        committed: bool,
    ) -> PartitionData {
        let partition =
            FetchPartition::default().with_fetch_offset(offset).with_partition_max_bytes(limit);
        let topic = FetchTopic::default().with_topic(text(topic)).with_partitions(vec![partition]);
        let request =
            FetchRequest::default().with_isolation_level(committed.into()).with_topics(vec![topic]);
        let mut response =
            self.succeed(12, &request, |it| it.responses[0].partitions[0].error_code);
        response.responses.remove(0).partitions.remove(0)
    }

    /// Repeats a request for as long as the broker says that it is not ready.
    fn succeed<R: Request>(
        &mut self,
        version: i16,
        request: &R,
        error_code: fn(&R::Response) -> i16,
    ) -> R::Response {
        wait_for(std::any::type_name::<R>(), || {
            let response = self.call(version, request);
            let Some(error) = ResponseError::try_from_code(error_code(&response)) else {
                return Some(response);
            };
            let may_retry = error.is_retriable() || error == ResponseError::ConcurrentTransactions;
            assert!(may_retry, "{} failed: {error}", std::any::type_name::<R>());
            None
        })
    }

    fn call<R: Request>(&mut self, version: i16, request: &R) -> R::Response {
        let header =
            RequestHeader::default().with_request_api_key(R::KEY).with_request_api_version(version);
        let mut body = Vec::new();
        header.encode(&mut body, R::header_version(version)).unwrap();
        request.encode(&mut body, version).unwrap();
        self.0.write_all(&[&(body.len() as u32).to_be_bytes(), &body[..]].concat()).unwrap();

        let mut length = [0; 4];
        self.0.read_exact(&mut length).unwrap();
        let mut response = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut response).unwrap();
        let mut response = Bytes::from(response);
        ResponseHeader::decode(&mut response, R::Response::header_version(version)).unwrap();
        R::Response::decode(&mut response, version).unwrap()
    }
}

fn text<T: From<StrBytes>>(text: &str) -> T {
    StrBytes::from_string(text.to_owned()).into()
}
