use crate::EncodeErrorKind;
use crate::record::short::{HeaderWalk, Plan};
use crate::record::write::Output;

/// Memory that a [`BatchBuilder`](crate::BatchBuilder) writes to. The trait is sealed.
///
/// | Sink | Feature | Where the batch goes |
/// |---|---|---|
/// | `[u8]`, `[u8; N]` | | at the start; its length limits the batch |
/// | `Vec<u8>` | `alloc` | after the existing contents |
/// | `BytesMut` | `bytes` | after the existing contents |
/// | `&mut` any of these | | as for the sink itself |
pub trait Sink: Storage {}

/// The operations of a sink. A sink keeps no state, so calls pass `written`: the number of bytes
/// that the builder has put in it.
#[allow(unreachable_pub, reason = "a supertrait that cannot be named is what seals `Sink`")]
pub trait Storage {
    /// Returns the size of the largest batch that fits.
    fn room(&self) -> usize;

    /// Returns the builder's bytes.
    fn batch_mut(&mut self, written: usize) -> &mut [u8];

    /// Makes sure that `size` more bytes can be added with no further allocation.
    fn make_room(&mut self, size: usize) -> Option<()>;

    /// Adds exactly `size` bytes from `source`, or none.
    fn add(&mut self, written: usize, size: usize, source: impl Source) -> Option<()>;

    /// Adds a short record at `start`. If `start` is past `written`, the bytes between are for the
    /// batch header. Fails if the sink would have to grow.
    fn add_short<'a>(
        &mut self,
        written: usize,
        start: usize,
        plan: Plan<'a, impl HeaderWalk<'a>>,
    ) -> Option<()>;

    /// Removes the last `size` bytes.
    fn remove_last(&mut self, size: usize);

    /// Grows the builder's bytes from `written` to `size`, for the caller to fill. Returns all of
    /// them.
    fn grow_to(&mut self, written: usize, size: usize) -> Option<&mut [u8]>;
}

/// Bytes that can write themselves to any [`Output`].
#[allow(unreachable_pub, reason = "the sealed supertrait of `Sink` names it")]
pub trait Source {
    fn write_to(self, output: &mut impl Output) -> Option<()>;
}

impl Source for &[u8] {
    #[inline(always)]
    fn write_to(self, output: &mut impl Output) -> Option<()> {
        output.put(self)
    }
}

/// Appends encoded bytes after the `written` ones, if their size is within `limit`.
#[inline]
pub(super) fn append_to(
    sink: &mut impl Sink,
    written: usize,
    bytes: &[u8],
    limit: usize,
) -> Result<(), EncodeErrorKind> {
    let (needed, limit) = (bytes.len(), limit.min(sink.room().saturating_sub(written)));
    if needed > limit {
        return Err(EncodeErrorKind::RecordTooLarge { needed, limit });
    }
    let added = sink.make_room(needed).and_then(|()| sink.add(written, needed, bytes));
    added.ok_or(EncodeErrorKind::OutOfMemory)
}

impl Sink for [u8] {}

impl Storage for [u8] {
    #[inline]
    fn room(&self) -> usize {
        self.len()
    }

    #[inline]
    fn batch_mut(&mut self, written: usize) -> &mut [u8] {
        self.get_mut(..written).unwrap_or_default()
    }

    #[inline]
    fn make_room(&mut self, _: usize) -> Option<()> {
        Some(())
    }

    #[inline(always)]
    fn add(&mut self, written: usize, size: usize, source: impl Source) -> Option<()> {
        let mut output = self.get_mut(written..)?.get_mut(..size)?;
        source.write_to(&mut output)?;
        output.is_empty().then_some(())
    }

    #[inline(always)]
    fn add_short<'a>(
        &mut self,
        _: usize,
        start: usize,
        plan: Plan<'a, impl HeaderWalk<'a>>,
    ) -> Option<()> {
        let room = self.get_mut(start..start + plan.size())?;
        plan.write(room)
    }

    #[inline]
    fn remove_last(&mut self, _: usize) {}

    #[inline(always)]
    fn grow_to(&mut self, _: usize, size: usize) -> Option<&mut [u8]> {
        self.get_mut(..size)
    }
}

/// Implements `Sink` for a type by forwarding to another sink.
macro_rules! forwarding_sink {
    ([$($generics:tt)*] $sink:ty => $inner:ty) => {
        impl<$($generics)*> Sink for $sink {}

        impl<$($generics)*> Storage for $sink {
            #[inline]
            fn room(&self) -> usize {
                <$inner>::room(self)
            }

            #[inline]
            fn batch_mut(&mut self, written: usize) -> &mut [u8] {
                <$inner>::batch_mut(self, written)
            }

            #[inline]
            fn make_room(&mut self, size: usize) -> Option<()> {
                <$inner>::make_room(self, size)
            }

            #[inline(always)]
            fn add(&mut self, written: usize, size: usize, source: impl Source) -> Option<()> {
                <$inner>::add(self, written, size, source)
            }

            #[inline(always)]
            fn add_short<'a>(
                &mut self,
                written: usize,
                start: usize,
                plan: Plan<'a, impl HeaderWalk<'a>>,
            ) -> Option<()> {
                <$inner>::add_short(self, written, start, plan)
            }

            #[inline]
            fn remove_last(&mut self, size: usize) {
                <$inner>::remove_last(self, size)
            }

            #[inline(always)]
            fn grow_to(&mut self, written: usize, size: usize) -> Option<&mut [u8]> {
                <$inner>::grow_to(self, written, size)
            }
        }
    };
}

forwarding_sink!([const N: usize] [u8; N] => [u8]);
forwarding_sink!([S: Sink + ?Sized] &mut S => S);
