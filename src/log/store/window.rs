//! Buffered access by position to a file or a pipe.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;
use std::io::{self, Read, Seek, SeekFrom};

use super::traits::ReadAt;

/// The first read after a jump is small, so that a seek is cheap.
const FIRST_READ: usize = 8 << 10;
/// Reads double up to this size, which still fits in a core's cache.
const LARGEST_READ: usize = 256 << 10;

type SeekFn<R> = fn(&mut R, SeekFrom) -> io::Result<u64>;

/// A buffer that moves forward over a source, and can also peek at other positions.
///
/// For a file, a peek uses a second, small buffer. A pipe cannot seek, so its window keeps
/// everything from the last [released](Self::release) position up to the furthest peek.
pub(crate) struct Window<R> {
    source: Source<R>,
    is_stream: bool,
    main: Buffer,
    side: Buffer,
    read_size: usize,
    /// Read-ahead stops near this position.
    last_wanted: u64,
    released: u64,
    /// The most bytes of a pipe to buffer. Beyond that, the pipe appears to end.
    buffer_limit: u64,
}

enum Source<R> {
    /// The caller's reader, and its position if known.
    Reader {
        inner: R,
        seek: Option<SeekFn<R>>,
        position: Option<u64>,
    },
    Stored(Box<dyn ReadAt>),
    Closed,
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    start: u64,
    len: usize,
}

impl<R: Read + Seek> Window<R> {
    pub(crate) fn seekable(inner: R) -> Self {
        Self::new(Source::Reader { inner, seek: Some(R::seek), position: None }, false)
    }
}

impl<R: Read> Window<R> {
    pub(crate) fn stream(inner: R) -> Self {
        Self::new(Source::Reader { inner, seek: None, position: Some(0) }, true)
    }

    pub(crate) fn stored(file: Box<dyn ReadAt>, is_stream: bool) -> Self {
        Self::new(Source::Stored(file), is_stream)
    }

    fn new(source: Source<R>, is_stream: bool) -> Self {
        let (main, side) = Default::default();
        Self {
            source,
            is_stream,
            main,
            side,
            read_size: FIRST_READ,
            last_wanted: u64::MAX,
            released: 0,
            buffer_limit: u64::MAX,
        }
    }

    pub(crate) fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// Closes the file and frees the buffers, until [`reopen`](Self::reopen).
    pub(crate) fn close(&mut self) {
        *self = Self::new(Source::Closed, false);
    }

    pub(crate) fn reopen(&mut self, file: Box<dyn ReadAt>) {
        *self = Self::stored(file, false);
    }

    pub(crate) fn set_buffer_limit(&mut self, bytes: u64) {
        self.buffer_limit = bytes;
    }

    /// Replaces the main buffer of a file's window and returns the old one, so that another window
    /// can reuse the allocation.
    pub(crate) fn replace_memory(&mut self, bytes: Vec<u8>) -> Vec<u8> {
        core::mem::replace(&mut self.main, Buffer { bytes, ..Buffer::default() }).bytes
    }

    /// Limits read-ahead, since the caller will need little beyond `position`.
    pub(crate) fn expect_end(&mut self, position: u64) {
        self.last_wanted = position;
    }

    /// Lets a pipe's window discard the bytes before `position`.
    #[inline]
    pub(crate) fn release(&mut self, position: u64) {
        self.released = position;
    }

    pub(crate) fn released(&self) -> u64 {
        self.released
    }

    /// Discards the buffered bytes of a file, since a broker may have changed it.
    pub(crate) fn forget(&mut self) {
        if !self.is_stream() {
            (self.main.len, self.side.len, self.read_size) = (0, 0, FIRST_READ);
        }
    }

    /// Returns the buffered bytes from `position` on.
    #[inline]
    pub(crate) fn buffered(&self, position: u64) -> &[u8] {
        self.main.tail(position)
    }

    /// Moves the window to `position` and returns all buffered bytes from there. That is at least
    /// `len` bytes, unless the source ends first.
    #[inline]
    pub(crate) fn load(&mut self, position: u64, len: usize) -> io::Result<&[u8]> {
        if self.buffered(position).len() < len {
            self.fill(position, len)?;
        }
        Ok(self.buffered(position))
    }

    /// Like [`load`](Self::load), but keeps the reads small.
    #[inline]
    pub(crate) fn load_small(&mut self, position: u64, len: usize) -> io::Result<&[u8]> {
        self.read_size = FIRST_READ;
        self.load(position, len)
    }

    /// Returns the `len` bytes at `position`, or fewer if the source ends, without moving the
    /// window.
    #[inline]
    pub(crate) fn peek(&mut self, position: u64, len: usize) -> io::Result<&[u8]> {
        self.peek_reading(position, len, FIRST_READ)
    }

    /// Like [`peek`](Self::peek), but without read-ahead.
    pub(crate) fn peek_exactly(&mut self, position: u64, len: usize) -> io::Result<&[u8]> {
        self.peek_reading(position, len, len)
    }

    #[inline]
    fn peek_reading(&mut self, position: u64, len: usize, read_size: usize) -> io::Result<&[u8]> {
        let bytes = if self.is_stream() || self.buffered(position).len() >= len {
            self.load(position, len)?
        } else {
            if self.side.tail(position).len() < len {
                (self.side.start, self.side.len) = (position, 0);
                self.side.read_until(position + len as u64, read_size, &mut self.source)?;
            }
            self.side.tail(position)
        };
        Ok(bytes.get(..len).unwrap_or(bytes))
    }

    /// Returns whether the source is at least `end` bytes long.
    pub(crate) fn reaches(&mut self, end: u64) -> io::Result<bool> {
        Ok(end == 0 || !self.peek(end - 1, 1)?.is_empty())
    }

    fn fill(&mut self, position: u64, len: usize) -> io::Result<()> {
        let mut end = position + len as u64;
        if self.is_stream() {
            end = end.min(self.released.saturating_add(self.buffer_limit));
            while self.main.end() < self.released {
                (self.main.start, self.main.len) = (self.main.end(), 0);
                self.main.read_until(self.main.start + 1, LARGEST_READ, &mut self.source)?;
                if self.main.len == 0 {
                    return Ok(());
                }
            }
            self.main.drop_before(self.released);
        } else if (self.main.start..=self.main.end()).contains(&position) {
            self.main.drop_before(position);
        } else {
            (self.main.start, self.main.len, self.read_size) = (position, 0, FIRST_READ);
        }
        let wanted = self.last_wanted.saturating_sub(self.main.end()).max(FIRST_READ as u64);
        self.main.read_until(end, wanted.min(self.read_size as u64) as usize, &mut self.source)?;
        self.read_size = (2 * self.read_size).min(LARGEST_READ);
        Ok(())
    }
}

impl<R> fmt::Debug for Window<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Window").field(&(self.main.start..self.main.end())).finish()
    }
}

impl<R: Read> Source<R> {
    fn read_at(&mut self, position: u64, into: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.try_read_at(position, into) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }

    fn try_read_at(&mut self, at: u64, into: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Reader { inner, seek, position } => {
                if let Some(seek) = seek
                    && position.take() != Some(at)
                {
                    seek(inner, SeekFrom::Start(at))?;
                }
                inner.read(into).inspect(|&read| *position = Some(at + read as u64))
            }
            Self::Stored(file) => file.read_at(at, into),
            Self::Closed => Err(io::Error::other("the file is closed")),
        }
    }
}

impl Buffer {
    fn end(&self) -> u64 {
        self.start + self.len as u64
    }

    #[inline]
    fn tail(&self, position: u64) -> &[u8] {
        let skip = usize::try_from(position.wrapping_sub(self.start)).unwrap_or(usize::MAX);
        self.bytes.get(skip..self.len).unwrap_or_default()
    }

    /// Moves the bytes from `position` on to the front, if that frees at least half as much as it
    /// copies. This keeps the total copying linear, however small the steps.
    fn drop_before(&mut self, position: u64) {
        let dropped = position.saturating_sub(self.start) as usize;
        if dropped > 0 && dropped >= (self.len - dropped) / 2 {
            self.bytes.copy_within(dropped..self.len, 0);
            (self.start, self.len) = (position, self.len - dropped);
        }
    }

    /// Reads up to `end` or the end of the source. The buffer grows only as bytes arrive.
    fn read_until<R: Read>(
        &mut self,
        end: u64,
        read_size: usize,
        source: &mut Source<R>,
    ) -> io::Result<()> {
        while self.end() < end {
            let missing = (end - self.end()).min(LARGEST_READ as u64) as usize;
            let filled = self.len + missing.max(read_size);
            if filled > self.bytes.len() {
                if filled > self.bytes.capacity() {
                    let more = (filled - self.bytes.len()).max(self.bytes.len() / 4);
                    self.bytes.try_reserve_exact(more).map_err(io::Error::other)?;
                }
                self.bytes.resize(filled, 0);
            }
            match source.read_at(self.end(), &mut self.bytes[self.len..filled])? {
                0 => break,
                read => self.len = filled.min(self.len.saturating_add(read)),
            }
        }
        Ok(())
    }
}
