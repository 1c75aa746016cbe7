//! Partition directories: reading, seeking, following, verifying, repairing and writing.

mod appending;
mod broker;
mod comparing;
mod copying;
mod discovery;
mod embedded;
mod examples;
mod forecasts;
mod indexes;
mod indexing;
mod live;
mod mending;
mod reading;
mod repair;
mod rewriting;
mod salvage;
mod scale;
mod support;
mod text;
mod verify;
mod views;
mod writing;
