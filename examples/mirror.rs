//! A mirror: it sends the committed records of a fetch to another topic, as its own idempotent
//! producer and in zstd batches that fit that topic's `max.message.bytes`.
//!
//! ```text
//! cargo run --example mirror --features bytes,compression [SECRET] < SEGMENT.log > BATCHES
//! ```

use std::error::Error;
use std::io::{self, Cursor, Read, Write};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use kafka_records::{
    AbortedTransaction, Batch, BatchBuilder, BatchMut, BatchOptions, Batches, Codec, Compressor,
    Decompressor, NO_LEADER_EPOCH, NewRecord, ReadCommitted, RewriteError, SharedBatch,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(crate) struct Mirror {
    producer: (i64, i16),
    next_sequence: i32,
    max_size: usize,
    /// Text that must not reach the other topic.
    secret: Option<Vec<u8>>,
    /// The records of small batches, which are being merged into one.
    merged: BatchBuilder<Vec<u8>>,
    decompressor: Decompressor,
    compressor: Compressor,
}

impl Mirror {
    pub(crate) fn new(producer: (i64, i16), max_size: usize, secret: Option<Vec<u8>>) -> Self {
        Self {
            producer,
            next_sequence: 0,
            max_size,
            secret: secret.filter(|text| !text.is_empty()),
            merged: BatchBuilder::new(Vec::new(), BatchOptions::new()),
            decompressor: Decompressor::new(),
            compressor: Compressor::new(),
        }
    }

    /// Returns the batches of committed data in a Fetch response. They share the response's memory,
    /// so they can wait in a queue or move to another task.
    pub(crate) fn receive(
        &mut self,
        fetched: &Bytes,
        aborted: &[AbortedTransaction],
    ) -> Result<Vec<SharedBatch>> {
        let mut filter = ReadCommitted::new(aborted.iter().copied());
        let mut batches = Vec::new();
        for batch in Batches::new(fetched) {
            let batch = batch?;
            if filter.admit(&batch, &mut self.decompressor)? && !batch.is_control() {
                batches.push(batch.to_shared(fetched));
            }
        }
        Ok(batches)
    }

    /// Sends the records of `batches` in their order. Each call of `send` is one Produce request.
    pub(crate) async fn forward(
        &mut self,
        batches: Vec<SharedBatch>,
        send: &mut impl AsyncFnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        for shared in batches {
            let shared = self.without_secret(shared)?;
            let batch = shared.as_batch();
            let has_good_size = (self.max_size / 2..=self.max_size).contains(&batch.size());
            if has_good_size && batch.codec() == Codec::ZSTD && batch.is_resendable() {
                self.send_merged(send).await?;
                self.send_as_ours(&mut batch.as_bytes().to_vec(), send).await?;
            } else if !self.merge(&batch)? {
                self.send_merged(send).await?;
                if !self.merge(&batch)? {
                    self.send_split(&batch, send).await?;
                }
            }
        }
        self.send_merged(send).await
    }

    /// If the batch contains the secret, returns an uncompressed copy with the secret overwritten.
    fn without_secret(&mut self, shared: SharedBatch) -> Result<SharedBatch> {
        let Some(secret) = &self.secret else { return Ok(shared) };
        let (decompressor, compressor) = (&mut self.decompressor, &mut self.compressor);
        let batch = shared.as_batch();
        if positions_of(secret, batch.payload(decompressor)?).next().is_none() {
            return Ok(shared);
        }
        let (mut plain, options) = (Vec::new(), BatchOptions::like(&batch).codec(Codec::NONE));
        batch.rewrite_data(&mut plain, options, decompressor, compressor, |_| true)?;

        // Search only the records' own fields, because a length or a delta may have the same bytes.
        let mut edited = plain.clone();
        for record in Batch::parse(&plain)?.records(decompressor)? {
            let record = record?;
            let headers = record.headers().flat_map(|it| [Some(it.key()), it.value()]);
            for field in [record.key(), record.value()].into_iter().chain(headers).flatten() {
                let start = field.as_ptr().addr() - plain.as_ptr().addr();
                positions_of(secret, field)
                    .for_each(|at| edited[start + at..][..secret.len()].fill(b'*'));
            }
        }
        Batch::reseal(&mut edited)?;
        Ok(SharedBatch::parse(&edited.into())?)
    }

    /// Adds all the records of `batch` to `merged`. Returns false if they do not fit.
    fn merge(&mut self, batch: &Batch<'_>) -> Result<bool> {
        if self.merged.record_count() == 0 {
            self.merged.reset(BatchOptions::resending(batch).max_size(self.max_size));
        }
        match self.merged.push_batch(batch, &mut self.decompressor) {
            Ok(()) => Ok(true),
            // If the cause is not a lack of room, the split will report it.
            Err(RewriteError::Encode(_)) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    async fn send_merged(
        &mut self,
        send: &mut impl AsyncFnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        // A compressor of the program's own: here libzstd, called directly.
        let batch = self.merged.finish_with(Codec::ZSTD, |plain| {
            let mut output = vec![0; zstd_safe::compress_bound(plain.len())];
            let size = zstd_safe::compress(&mut output[..], plain, 9);
            output.truncate(size.map_err(zstd_safe::get_error_name)?);
            Ok::<_, &str>(output)
        });
        let mut batch = batch?.to_vec();
        self.merged.reset(BatchOptions::new());
        self.send_as_ours(&mut batch, send).await
    }

    async fn send_split(
        &mut self,
        batch: &Batch<'_>,
        send: &mut impl AsyncFnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        let options = BatchOptions::resending(batch).codec(Codec::ZSTD);
        let options = options.max_compressed_size(self.max_size).checked()?;
        let (decompressor, compressor) = (&mut self.decompressor, &mut self.compressor);
        let mut parts = Vec::new();
        batch.rewrite_data(&mut parts, options, decompressor, compressor, |_| true)?;
        self.send_as_ours(&mut parts, send).await
    }

    /// Sends each of `batches` under this mirror's producer and its next sequence numbers.
    async fn send_as_ours(
        &mut self,
        mut batches: &mut [u8],
        send: &mut impl AsyncFnMut(&[u8]) -> io::Result<()>,
    ) -> Result<()> {
        while !batches.is_empty() {
            let mut batch;
            (batch, batches) = BatchMut::parse(batches)?;
            batch.set_base_offset(0);
            batch.set_partition_leader_epoch(NO_LEADER_EPOCH);
            batch.set_transactional(false)?;
            batch.set_producer(self.producer.0, self.producer.1, self.next_sequence)?;
            send(batch.as_ref()).await?;
            self.next_sequence = batch.as_batch().last_sequence().wrapping_add(1) & i32::MAX;
        }
        Ok(())
    }
}

fn positions_of(text: &[u8], bytes: &[u8]) -> impl Iterator<Item = usize> {
    (0..).zip(bytes.windows(text.len())).filter_map(move |(at, it)| (it == text).then_some(at))
}

/// Builds a batch for a checkpoint topic, which records the mirror's progress.
pub(crate) fn checkpoint(timestamp: i64, next_offset: i64) -> Result<Vec<u8>> {
    let mut builder = BatchBuilder::new(Vec::new(), BatchOptions::new());
    builder.push_with(NewRecord::new(timestamp).key(b"mirror"), 40, |buffer| {
        let mut value = Cursor::new(buffer);
        write!(value, r#"{{"nextOffset":{next_offset}}}"#).map(|()| value.position() as usize)
    })?;
    builder.finish()?;
    Ok(builder.into_inner())
}

/// Runs a future without an async runtime. That works because nothing here has to wait.
pub(crate) fn run<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

fn main() -> Result<()> {
    let mut fetched = Vec::new();
    io::stdin().read_to_end(&mut fetched)?;
    let mut mirror = Mirror::new((4001, 0), 16 << 10, std::env::args().nth(1).map(Vec::from));
    // A Fetch response lists its aborted transactions. A segment does not.
    let batches = mirror.receive(&fetched.into(), &[])?;
    let end = batches.last().map(|it| (it.as_batch().max_timestamp(), it.as_batch().next_offset()));
    run(mirror.forward(batches, &mut async |batch| io::stdout().write_all(batch)))?;
    if let Some((timestamp, next_offset)) = end {
        eprintln!("a checkpoint takes {} bytes", checkpoint(timestamp, next_offset)?.len());
    }
    Ok(())
}
