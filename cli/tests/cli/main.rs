//! The commands from end to end, through the binary.
#![allow(dead_code)]

mod support;

mod conventions;
