//! A program that contains only the encoder and the decoder, to measure their size.

#![no_std]
#![no_main]

use kafka_records_firmware::{decode, encode, link_without_panic};

link_without_panic!(encode, decode);
