//! A codec for Apache Kafka's record batches: the bytes in a Produce request, a Fetch response
//! and a broker's `.log` file.
//!
//! The crate is `no_std`, reads and writes uncompressed batches with no allocation, and does not
//! panic on any input. It accepts and rejects the same batches as Kafka's Java consumer.
//!
//! ```
//! use kafka_records::{BatchBuilder, BatchOptions, Batches, Decompressor, NewRecord, Tail};
//!
//! let mut builder = BatchBuilder::new([0; 256], BatchOptions::new());
//! builder.push(NewRecord::new(1_700_000_000_000).key(b"boiler").value(b"71.5"))?;
//! let bytes = builder.finish()?;
//!
//! let mut decompressor = Decompressor::new();
//! let mut batches = Batches::new(bytes);
//! for batch in &mut batches {
//!     for record in batch?.records(&mut decompressor)? {
//!         let record = record?;
//!         assert_eq!((record.offset(), record.value()), (0, Some(&b"71.5"[..])));
//!     }
//! }
//! assert_eq!(batches.tail(), Tail::Clean);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where to start
//!
//! | To | Use |
//! |---|---|
//! | read magic 0, 1 or 2 | [`Batches`], [`Batch`], [`Record`] |
//! | write magic 2 | [`BatchBuilder`], [`BatchOptions`], [`NewRecord`] |
//! | fill a batch up to a compressed size | `BatchBuilder::fill` |
//! | filter, recompress or convert | [`Batch::rewrite_data`] |
//! | split or merge | `Batch::split`, [`BatchBuilder::push_batch`] |
//! | produce fetched records again | [`BatchOptions::resending`], [`Batch::is_resendable`] |
//! | keep a batch across `await` | `SharedBatch` |
//! | decode bytes as they arrive | [`PushDecoder`] |
//! | append as a leader | [`Batch::validate_produce`], [`BatchMut`] |
//! | drop aborted transactions | `ReadCommitted` |
//! | read or build an index or a producer snapshot | [`index`] |
//! | read, verify, repair or write a broker's files | the `log` module |
//!
//! # Features
//!
//! No feature is on by default, and each only adds items.
//!
//! | Feature | Adds |
//! |---|---|
//! | `alloc` | `Vec` as a [`Sink`]; `ReadCommitted`; `Batch::stream`; limits on the compressed size |
//! | `std` | the `log` module; conversions to `io::Error` |
//! | `bytes` | `BytesMut` as a [`Sink`]; `SharedBatch`; `Batch::shared_payload` |
//! | `lz4-core`, `snappy-core` | LZ4 or snappy with no heap, through [`Codec::compress_into`] and [`Batch::payload_into`]; with `alloc`, through every other call too |
//! | `gzip` | gzip in pure Rust; implies `alloc` |
//! | `lz4` | `lz4-core` and `alloc`; calls that use the heap get the faster `lz4_flex` |
//! | `snappy` | `snappy-core` and `std` |
//! | `zstd`, `zstd-pure` | zstd through libzstd, or in pure Rust; both imply `alloc`, and libzstd is used if both are on |
//! | `libdeflate` | faster gzip through the C library libdeflate; implies `gzip` and `std` |
//! | `compression` | `gzip`, `libdeflate`, `snappy`, `lz4` and `zstd` |
//! | `arbitrary` | the `fuzzing` module, which generates and mutates batches for fuzz targets |

#![no_std]

#[cfg(any(feature = "alloc", test))]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

// Each module uses only the modules listed above it.
mod codes;
pub mod crc;
mod error;
pub mod varint;

mod record;

mod compression;

mod batch;

#[cfg(feature = "alloc")]
mod transaction;

pub mod index;

#[cfg(feature = "std")]
pub mod log;

#[cfg(feature = "arbitrary")]
pub mod fuzzing;

#[cfg(feature = "alloc")]
pub use batch::RecordStream;
#[cfg(feature = "bytes")]
pub use batch::SharedBatch;
pub use batch::{
    Batch, BatchBuilder, BatchHeader, BatchMut, BatchOptions, Batches, Decoded, ProduceError,
    ProduceRules, PushDecoder, Records, RewriteError, Sink, Tail,
};
pub use codes::{
    Codec, ControlType, ErrorCode, NO_LEADER_EPOCH, NO_PRODUCER_EPOCH, NO_PRODUCER_ID, NO_SEQUENCE,
    NO_TIMESTAMP, ParseNameError, TimestampType,
};
pub use compression::{Compressor, Decompressor};
pub use error::{
    CallbackError, DecodeError, DecodeErrorKind, EncodeError, EncodeErrorKind, RecordField,
};
pub use record::{Header, Headers, Marker, NewRecord, Record};
#[cfg(feature = "alloc")]
pub use transaction::{AbortedTransaction, ReadCommitted};

/// Whether the target is a microcontroller. Code size matters more than speed there, so the fast
/// paths are left out. For the same reason, helpers with many callers are not forced inline when
/// `target_os` is `none`.
const SMALL_TARGET: bool =
    usize::BITS <= 16 || (usize::BITS == 32 && cfg!(any(target_os = "none", target_os = "espidf")));

/// Makes rustdoc compile and run the examples in the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[cfg(feature = "lz4-core")]
    #[doc = include_str!("../docs/embedded.md")]
    struct Embedded;
    #[cfg(any(feature = "zstd", feature = "zstd-pure"))]
    #[doc = include_str!("../docs/tooling.md")]
    struct Tooling;
    #[cfg(all(feature = "bytes", feature = "lz4"))]
    #[doc = include_str!("../docs/from-kafka-protocol.md")]
    struct FromKafkaProtocol;
    #[cfg(all(feature = "std", feature = "compression"))]
    #[doc = include_str!("../docs/log-directories.md")]
    struct LogDirectories;
    #[cfg(all(feature = "arbitrary", feature = "compression"))]
    #[doc = include_str!("../docs/fuzzing.md")]
    struct Fuzzing;
}
