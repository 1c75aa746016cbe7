//! The result of escaping, which all routines share.

/// The kinds of byte found while escaping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Found {
    /// Only printable ASCII.
    Ascii,
    /// Printable ASCII and bytes from 0x80 on, which may or may not be UTF-8.
    HighBytes,
    /// An ASCII control character. Nothing was appended.
    Control,
}
