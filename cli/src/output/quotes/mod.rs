//! Escapes quotes and backslashes, which is all that most text needs in JSON.
//!
//! Payloads that are JSON themselves have a quote every few bytes, so no routine branches on one.

mod found;
pub(crate) mod portable;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod ssse3;

pub(crate) use found::Found;

/// Appends `bytes` to `out` with quotes and backslashes escaped. It may reserve twice their length.
#[inline]
pub(crate) fn escape(bytes: &[u8], out: &mut Vec<u8>) -> Found {
    #[cfg(target_arch = "x86_64")]
    if let Some(found) = ssse3::escape(bytes, out) {
        return found;
    }
    portable::escape(bytes, out)
}
