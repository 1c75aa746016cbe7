//! A program that contains only the encoder, to measure its size.

#![no_std]
#![no_main]

use kafka_records_firmware::{encode, link_without_panic};

link_without_panic!(encode);
