//! The ZooKeeper client against a real server, and against Kafka 3.9.

mod command;
mod controller;
mod faults;
mod kafka;
mod nodes;
mod proxy;
mod support;
mod watches;
