//! The commands from end to end, through the binary.
#![allow(dead_code)]

mod answers;
mod support;

mod conventions;
mod dump_log;
mod metadata;
