//! The `kafka-records` command.

fn main() {}
