//! The fallback for targets with no hardware kernel.

use super::Hardware;

pub(super) const KERNELS: &[Hardware] = &[];

#[inline]
pub(super) fn usable() -> u8 {
    0
}
