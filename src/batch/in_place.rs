//! Letting a serialiser write a record's value straight into the batch.

use super::{BatchBuilder, Sink};
use crate::record::write::Contents;
use crate::{CallbackError, EncodeErrorKind, NewRecord};

impl<S: Sink> BatchBuilder<S> {
    /// Adds `record` with a value that `write` puts straight into the batch.
    ///
    /// `write` receives a buffer of `max_value_size` bytes with unspecified contents, and returns
    /// how many it used. It is called only if the whole buffer fits in the batch, and a `Vec`
    /// zeroes the buffer first, so keep `max_value_size` small.
    ///
    /// ```
    /// use std::io::{Cursor, Write};
    /// # use kafka_records::{Batch, BatchBuilder, BatchOptions, Decompressor, NewRecord};
    ///
    /// let mut builder = BatchBuilder::new([0; 256], BatchOptions::new());
    /// builder.push_with(NewRecord::new(0).key(b"boiler"), 100, |buffer| {
    ///     let mut value = Cursor::new(buffer);
    ///     write!(value, r#"{{"celsius":{}}}"#, 71.5).map(|()| value.position() as usize)
    /// })?;
    /// for record in Batch::parse(builder.finish()?)?.records(&mut Decompressor::new())? {
    ///     assert_eq!(record?.value(), Some(&br#"{"celsius":71.5}"#[..]));
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn push_with<E>(
        &mut self,
        record: NewRecord<'_>,
        max_value_size: usize,
        write: impl FnOnce(&mut [u8]) -> Result<usize, E>,
    ) -> Result<(), CallbackError<E>> {
        let (tally, deltas) = self.check_record(&record)?;
        let without_value = Contents::of(&record.value_opt(None));
        let largest = without_value.with_value_size(max_value_size);
        let end = self.written + self.growth_for(&record, largest, deltas)?;
        let start = end - largest.record_size(deltas);

        let mut guard = TrimGuard { sink: &mut self.sink, unused: 0 };
        let bytes = guard.sink.grow_to(self.written, end).ok_or(EncodeErrorKind::OutOfMemory)?;
        guard.unused = end - self.written;
        let bytes = bytes.get_mut(start..).unwrap_or_default();
        let written_at = largest.value_position(deltas, max_value_size);
        let room = bytes.get_mut(written_at..).and_then(|rest| rest.get_mut(..max_value_size));
        let size = write(room.unwrap_or_default()).map_err(CallbackError::Callback)?;
        if size > max_value_size {
            return Err(EncodeErrorKind::ValueOverrun.into());
        }

        // A shorter value may need shorter length varints, so it may have to move down.
        let contents = without_value.with_value_size(size);
        move_down(bytes, written_at, contents.value_position(deltas, size), size)
            .and_then(|()| contents.write_around_value(bytes, deltas, size, record.headers))
            .ok_or(EncodeErrorKind::ValueOverrun)?;
        (self.tally, self.written) = (tally, start + contents.record_size(deltas));
        guard.unused = end - self.written;
        Ok(())
    }
}

/// Removes the unused bytes from the sink, even if the caller's function panics.
struct TrimGuard<'a, S: Sink> {
    sink: &'a mut S,
    unused: usize,
}

impl<S: Sink> Drop for TrimGuard<'_, S> {
    fn drop(&mut self) {
        self.sink.remove_last(self.unused);
    }
}

/// Moves `size` bytes from one position to the same or a lower one.
fn move_down(bytes: &mut [u8], from: usize, to: usize, size: usize) -> Option<()> {
    let (span, distance) = (bytes.get_mut(to..from.checked_add(size)?)?, from.checked_sub(to)?);
    if distance > 0 && distance <= span.len() {
        span.copy_within(distance.., 0);
    }
    Some(())
}
