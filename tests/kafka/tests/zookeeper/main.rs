//! The ZooKeeper client against a real server, and against Kafka 3.9.

mod any_node;
mod command;
mod controller;
mod ensemble;
mod example;
mod faults;
mod kafka;
mod manual;
mod nodes;
mod page;
mod proxy;
mod readings;
mod support;
mod watches;
