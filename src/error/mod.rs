//! The errors of reading and writing. None of them allocates.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

pub(crate) use decode::Location;
pub use decode::{DecodeError, DecodeErrorKind, RecordField};
pub use encode::{CallbackError, EncodeError, EncodeErrorKind};

use crate::Codec;
use core::fmt;

fn write_missing_feature(f: &mut fmt::Formatter<'_>, codec: Codec) -> fmt::Result {
    write!(f, "{codec} is not compiled in: enable the `{codec}` ")?;
    if codec == Codec::ZSTD {
        f.write_str("or the `zstd-pure` ")?;
    }
    f.write_str("feature of kafka-records")?;
    if codec == Codec::LZ4 || codec == Codec::SNAPPY {
        write!(f, ", or `{codec}-core` where there is no heap")?;
    }
    Ok(())
}
