//! Passing the selected batches of the inputs to a command.

mod decoded;
mod feed;
mod follow;
mod scanner;
mod selection;
mod threads;
mod topics;
mod visitor;

use crate::failure::Failure;
use crate::input::{Input, Inputs};
use crate::output::Console;
pub(crate) use decoded::DecodedBatch;
pub(crate) use scanner::Scan;
use scanner::Step;
pub(crate) use selection::{Isolation, Selection};
pub(crate) use topics::Topics;
pub(crate) use visitor::Visitor;

/// Returns whether a record of `input` can be found again by its offset. A file that is not named
/// like a segment may contain batches with no offsets assigned.
pub(crate) fn can_seek(input: &Input) -> bool {
    !input.is_stream() && input.segments().iter().all(|segment| segment.base_offset().is_some())
}

impl Scan {
    /// Like [`run`](Self::run), but also handles `--follow`, and shows a progress bar if the output
    /// goes to a file.
    pub(crate) fn print(
        &mut self,
        inputs: &Inputs,
        console: &mut Console,
        visitor: &mut impl Visitor,
    ) -> Result<(), Failure> {
        if self.selection.follow {
            self.follow(inputs, console, visitor)?;
            return Ok(visitor.print_pending(console)?);
        }
        if self.selection.is_one_pass() && console.is_redirected_to_file() {
            console.start_progress(|| inputs.list.iter().map(Input::size).sum());
        }
        self.run(&inputs.list, console, visitor)
    }

    /// Passes the batches of each input in turn to `visitor`. An input that fails is reported, and
    /// the others are still read.
    pub(crate) fn run(
        &mut self,
        inputs: &[Input],
        console: &mut Console,
        visitor: &mut impl Visitor,
    ) -> Result<(), Failure> {
        for input in inputs {
            let mut cursor = self.open(input.clone())?;
            let mut step = self.read_in_parallel(&mut cursor, console, visitor)?;
            if step == Step::More {
                step = self.read_batches(&mut cursor, usize::MAX, console, visitor)?;
            }
            if step == Step::Quit {
                break;
            }
        }
        Ok(visitor.print_pending(console)?)
    }
}
