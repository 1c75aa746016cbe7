//! The commands from end to end, through the binary.

mod answers;
mod support;

// The simulator's model of a broker, of which these tests need only some.
#[allow(dead_code, unexpected_cfgs, unused_imports)]
#[path = "../../../tests/simulation/broker/mod.rs"]
mod broker;
#[allow(dead_code)]
#[path = "../../../tests/simulation/injury.rs"]
mod injury;
#[path = "../../../tests/simulation/random.rs"]
mod random;

mod advice;
mod appending;
mod conventions;
mod corpus;
mod diff;
mod dump_log;
mod finding;
mod follow;
mod interface;
#[cfg(target_os = "linux")]
mod large;
mod manual;
mod mending;
mod metadata;
mod overview;
mod released;
mod repair;
mod rewrite;
mod selection;
mod template;
mod threads;
mod tiered;
mod write;
mod zookeeper;
