//! Generating under constraints.

use alloc::vec::Vec;
use core::fmt;

use arbitrary::Unstructured;

use super::choice::{below, number, one_in, pick};
use super::plan::{Format, Place, Plan};
use super::record::{DrawHeader, static_header};
use super::{Defect, NearValidBatch, ValidBatch, ValidLog, enabled_codecs};
use crate::{Codec, Compressor, EncodeError};

const MAX_BATCHES: usize = 32;
/// The offsets of a segment must lie within this distance of its first.
const MAX_SPAN: i64 = i32::MAX as i64;
const MAX_FIRST_OFFSET: i64 = i64::MAX - MAX_SPAN - 1;
/// The default of `max.message.bytes`.
const MAX_PRODUCED_SIZE: usize = 1024 * 1024 + 12;
/// The smallest batch of every format is well below this size, so a higher limit needs no check.
const ALWAYS_ENOUGH_SIZE: usize = 256;

/// Turns a fuzzer's bytes into batches that meet constraints. The batches do not borrow those
/// bytes.
///
/// Every input produces a batch. An error means that the constraints cannot be met, so a fuzz
/// target should fail on it instead of skipping the input.
///
/// ```
/// use arbitrary::Unstructured;
/// use kafka_records::fuzzing::{Generator, ValidBatch};
/// use kafka_records::{Batch, Codec, Decompressor, ProduceRules};
///
/// const SENT: Generator = Generator::new().producible(true).codecs(&[Codec::NONE]).max_size(200);
///
/// let valid: ValidBatch<'static> = SENT.batch(&mut Unstructured::new(&vec![0xd3; 900]))?;
/// let bytes: Vec<u8> = valid.into_bytes();
/// assert!(bytes.len() <= 200);
/// Batch::parse(&bytes)?.validate_produce(&ProduceRules::new(), &mut Decompressor::new())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Keys and values come from the fuzzer's bytes. Headers come from a fixed set, because a
/// [`Header`](crate::Header) can only borrow its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Generator<'c> {
    magics: &'c [u8],
    codecs: Option<&'c [Codec]>,
    max_size: usize,
    producible: bool,
}

impl<'c> Generator<'c> {
    /// Creates a generator with no constraints: every magic, every codec that is compiled in, and
    /// any size.
    pub const fn new() -> Self {
        Self { magics: &[2, 1, 0], codecs: None, max_size: usize::MAX, producible: false }
    }

    /// Allows only these magics, each of which must be 0, 1 or 2.
    pub const fn magics(self, magics: &'c [u8]) -> Self {
        Self { magics, ..self }
    }

    /// Allows only these codecs, each of which must be compiled in.
    pub const fn codecs(self, codecs: &'c [Codec]) -> Self {
        Self { codecs: Some(codecs), ..self }
    }

    /// Limits each batch to `bytes` as stored. Its records may decompress to more.
    pub const fn max_size(self, bytes: usize) -> Self {
        Self { max_size: bytes, ..self }
    }

    /// Sets whether to generate only batches that a client may send to a topic with Kafka's default
    /// settings.
    ///
    /// Some have a producer id. A real broker may still reject those, because it also checks the
    /// producer's sequence number and whether it has begun a transaction.
    pub const fn producible(self, producible: bool) -> Self {
        Self { producible, ..self }
    }

    /// Generates one batch.
    pub fn batch(&self, input: &mut Unstructured<'_>) -> Result<ValidBatch<'static>> {
        self.batch_with(None, static_header, input)
    }

    /// Generates a log. Fails if [`producible`](Self::producible) is set, because a client starts
    /// each batch at offset 0.
    ///
    /// ```
    /// use kafka_records::Batches;
    /// use kafka_records::fuzzing::Generator;
    ///
    /// let log = Generator::new().magics(&[1]).log(&mut arbitrary::Unstructured::new(&[7; 500]))?;
    /// assert!(Batches::new(&log.to_bytes()).flatten().all(|batch| batch.magic() == 1));
    /// # Ok::<(), kafka_records::fuzzing::GeneratorError>(())
    /// ```
    pub fn log(&self, input: &mut Unstructured<'_>) -> Result<ValidLog<'static>> {
        self.log_with(static_header, input)
    }

    /// Generates a batch that would be [`producible`](Self::producible) without `defect`.
    /// [`Defect`] has an example.
    pub fn near_valid(
        &self,
        defect: Defect,
        input: &mut Unstructured<'_>,
    ) -> Result<NearValidBatch> {
        let batch = self.producible(true).batch_with(Some(defect), static_header, input)?;
        Ok(NearValidBatch { bytes: batch.bytes, defect })
    }

    pub(super) fn batch_with<'i, 'a>(
        &self,
        defect: Option<Defect>,
        header: DrawHeader<'i, 'a>,
        input: &mut Unstructured<'i>,
    ) -> Result<ValidBatch<'a>> {
        let compressor = &mut Compressor::new();
        let format = choose(&self.formats(defect, compressor)?, one_in(input, 5), input)?;
        let defect_with_detail = defect.map(|defect| (defect, below(input, 1 << 16) as u16));
        let mut plan = if self.producible {
            Plan::produced(format, header, input)
        } else {
            let leader_epoch = number(input, i32::MAX.into()) as i32 - 1;
            let first = number(input, MAX_FIRST_OFFSET);
            Plan::stored(format, Place { first, span: MAX_SPAN, leader_epoch }, header, input)
        };
        plan.defect = defect_with_detail;
        self.write_or_smallest(plan, Plan::smallest(format, defect), compressor)
    }

    pub(super) fn log_with<'i, 'a>(
        &self,
        header: DrawHeader<'i, 'a>,
        input: &mut Unstructured<'i>,
    ) -> Result<ValidLog<'a>> {
        if self.producible {
            return Err(GeneratorError(Cause::ProducedLog));
        }
        let compressor = &mut Compressor::new();
        let mut formats = self.formats(None, compressor)?;
        let mut format = choose(&formats, one_in(input, 3), input)?;
        let span = MAX_SPAN / MAX_BATCHES as i64;
        let mut place = Place { first: number(input, MAX_FIRST_OFFSET), span, leader_epoch: 0 };
        let plan = Plan::stored(format, place, header, input);
        let mut batch = self.write_or_smallest(plan, Plan::smallest(format, None), compressor)?;
        let mut batches = Vec::new();
        loop {
            place.first = batch.next_offset;
            batches.push(batch);
            if batches.len() == MAX_BATCHES || input.is_empty() || one_in(input, 16) {
                return Ok(ValidLog { batches });
            }
            place.leader_epoch += i32::from(one_in(input, 4));
            // A legacy message has the epoch -1, which cannot follow a real one.
            formats.retain(|next| format.is_legacy() || !next.is_legacy());
            format = choose(&formats, !one_in(input, 4), input)?;
            let plan = Plan::stored(format, place, header, input);
            match plan.write_within(self.limit(), compressor).map_err(GeneratorError::encode)? {
                Some(next) => batch = next,
                None => return Ok(ValidLog { batches }),
            }
        }
    }

    fn limit(&self) -> usize {
        if self.producible { self.max_size.min(MAX_PRODUCED_SIZE) } else { self.max_size }
    }

    fn write_or_smallest<'a>(
        &self,
        plan: Plan<'a>,
        smallest: Plan<'a>,
        compressor: &mut Compressor,
    ) -> Result<ValidBatch<'a>> {
        match plan.write_within(self.limit(), compressor).map_err(GeneratorError::encode)? {
            Some(batch) => Some(batch),
            None => {
                smallest.write_within(self.limit(), compressor).map_err(GeneratorError::encode)?
            }
        }
        .ok_or(GeneratorError(Cause::NoFormat))
    }

    /// Returns the formats that meet every constraint. It uses no input, so neither do its errors.
    fn formats(&self, defect: Option<Defect>, compressor: &mut Compressor) -> Result<Vec<Format>> {
        let codecs = self.codecs.map_or_else(enabled_codecs, Vec::from);
        if let Some(&magic) = self.magics.iter().find(|&&magic| magic > 2) {
            return Err(GeneratorError(Cause::BadMagic(magic)));
        }
        if let Some(&codec) = codecs.iter().find(|codec| !codec.is_enabled()) {
            return Err(GeneratorError(Cause::NoCodec(codec)));
        }
        let with_magic = |&magic| codecs.iter().map(move |&codec| Format { magic, codec });
        let mut formats: Vec<_> = self.magics.iter().flat_map(with_magic).collect();
        formats.retain(|it| !it.is_legacy() || !(self.producible || it.codec == Codec::ZSTD));
        if formats.is_empty() {
            return Err(GeneratorError(Cause::NoFormat));
        }
        if let Some(defect) = defect {
            formats.retain(|format| defect.allows(format.codec));
            formats.first().ok_or(GeneratorError(Cause::NoCodecFor(defect)))?;
        }
        if self.limit() >= ALWAYS_ENOUGH_SIZE {
            return Ok(formats);
        }

        let (mut fitting, mut needed) = (Vec::new(), usize::MAX);
        for format in formats {
            let size = Plan::smallest(format, defect)
                .write(compressor)
                .map_err(GeneratorError::encode)?
                .len();
            fitting.extend((size <= self.limit()).then_some(format));
            needed = needed.min(size);
        }
        fitting.first().ok_or(GeneratorError(Cause::TooSmall { needed }))?;
        Ok(fitting)
    }
}

impl Default for Generator<'_> {
    fn default() -> Self {
        Self::new()
    }
}

/// Chooses a legacy or a magic 2 format as asked, or any format if there is none of that kind.
fn choose(formats: &[Format], wants_legacy: bool, input: &mut Unstructured<'_>) -> Result<Format> {
    let mut wanted = formats.to_vec();
    wanted.retain(|format| format.is_legacy() == wants_legacy);
    pick(input, if wanted.is_empty() { formats } else { &wanted })
        .ok_or(GeneratorError(Cause::NoFormat))
}

type Result<T> = core::result::Result<T, GeneratorError>;

/// Why no batch meets the constraints of a [`Generator`].
///
/// ```
/// use kafka_records::fuzzing::Generator;
///
/// let too_tight = Generator::new().producible(true).max_size(64);
/// let error = too_tight.batch(&mut arbitrary::Unstructured::new(b"any")).unwrap_err();
/// assert_eq!(error.to_string(), "max_size must be at least 68 for a batch with one record");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GeneratorError(Cause);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    BadMagic(u8),
    NoCodec(Codec),
    NoFormat,
    NoCodecFor(Defect),
    TooSmall { needed: usize },
    ProducedLog,
    Encode(EncodeError),
}

impl GeneratorError {
    fn encode(error: EncodeError) -> Self {
        Self(Cause::Encode(error))
    }
}

impl fmt::Display for GeneratorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Cause::BadMagic(magic) => write!(f, "the magic {magic} is not 0, 1 or 2"),
            Cause::NoCodec(codec) => write!(f, "the codec {codec} is not compiled in"),
            Cause::NoFormat => f.write_str(
                "no allowed magic works with an allowed codec: allow at least one of each, \
                 and note that zstd, `producible` and `near_valid` need magic 2",
            ),
            Cause::NoCodecFor(defect) if defect.allows(Codec::NONE) => {
                write!(f, "the defect {defect:?} needs an uncompressed batch")
            }
            Cause::NoCodecFor(defect) => {
                write!(f, "the defect {defect:?} needs a compressed batch")
            }
            Cause::TooSmall { needed } => {
                write!(f, "max_size must be at least {needed} for a batch with one record")
            }
            Cause::ProducedLog => {
                f.write_str("a log cannot be producible, since a client starts each batch at 0")
            }
            Cause::Encode(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for GeneratorError {}
