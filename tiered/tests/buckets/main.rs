//! Buckets that brokers filled, as they are and rearranged. The expected records come from Kafka's
//! consumer.

mod damage;
mod downloads;
mod requests;
mod support;
mod traps;
