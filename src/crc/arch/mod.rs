//! Stands in for this folder's other files on a target with no hardware kernel.

use super::Hardware;

pub(super) const KERNELS: &[Hardware] = &[];

#[inline]
pub(super) fn usable() -> u8 {
    0
}
