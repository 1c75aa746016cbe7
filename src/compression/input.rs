//! Reading compressed input. Running out of bytes means that the input is corrupt.

use super::Failure;

/// Takes `N` bytes off the front of `input`.
#[inline]
pub(super) fn take_array<const N: usize>(input: &mut &[u8]) -> Result<[u8; N], Failure> {
    let (bytes, rest) = input.split_first_chunk().ok_or(Failure::Corrupt)?;
    *input = rest;
    Ok(*bytes)
}

/// Takes `size` bytes off the front of `input`.
#[inline]
pub(super) fn take<'a>(input: &mut &'a [u8], size: usize) -> Result<&'a [u8], Failure> {
    let (bytes, rest) = input.split_at_checked(size).ok_or(Failure::Corrupt)?;
    *input = rest;
    Ok(bytes)
}

#[inline]
pub(super) fn require(condition: bool) -> Result<(), Failure> {
    if condition { Ok(()) } else { Err(Failure::Corrupt) }
}
