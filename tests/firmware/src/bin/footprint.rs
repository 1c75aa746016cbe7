//! Encoding and decoding with all that they call, and nothing else: its size is the codec's.

#![no_std]
#![no_main]

use kafka_records_firmware::{decode, encode, link_without_panic};

link_without_panic!(encode, decode);
