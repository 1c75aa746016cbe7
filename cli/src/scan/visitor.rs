//! The trait through which a command receives the batches of a scan.

use std::io;
use std::ops::ControlFlow;

use super::decoded::DecodedBatch;
use crate::output::Console;

/// What a command does with each batch.
pub(crate) trait Visitor: Sized + Send + Sync {
    /// How many bytes a thread takes at a time.
    const PART_SIZE: usize = 4 << 20;

    /// Processes a batch. Returning `Break` ends the whole scan.
    fn visit(
        &mut self,
        console: &mut Console,
        batch: &DecodedBatch<'_>,
    ) -> io::Result<ControlFlow<()>>;

    /// Prints any output that the visitor has buffered.
    fn print_pending(&mut self, _console: &mut Console) -> io::Result<()> {
        Ok(())
    }

    /// Returns an empty visitor for later batches on another thread, or `None` if that is not
    /// supported.
    fn fork(&self) -> Option<Self> {
        None
    }

    /// Returns the bytes of state in a fork, which count towards its limit on buffered output.
    fn buffered_size(&self) -> usize {
        0
    }

    /// Returns whether `fork`'s result equals what this visitor would produce from the same
    /// batches.
    fn can_join(&self, _fork: &Self) -> bool {
        true
    }

    /// Merges `fork`, as if this visitor had processed its batches.
    fn join(&mut self, _fork: Self) {}
}
