//! Reading one file of batches.

mod damage;
mod entry;
mod order;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

pub use entry::{Entry, EntryRecords};
pub(super) use order::{Bounds, Span};

use super::error::IoContext;
use super::salvage::{Frame, HEADER_SIZE, Salvage};
use super::window::Window;
use super::{Error, Fault, FaultKind, ReadOptions, Segment};
use crate::{Batch, Decompressor};

/// A batch above this size must show a good checksum before it is loaded, since a wrecked length
/// field would otherwise decide how much memory is used.
const LOADED_ON_TRUST: u64 = 4 << 20;

/// Reads the batches of one segment, or of any file or pipe that holds batches end to end.
///
/// Every batch that it hands out has passed its checksum. It reads into one buffer, which it reuses.
///
/// ```
/// use kafka_records::log::{ReadOptions, Reader};
///
/// let path = "testdata/corpus/damaged/flipped-bit/00000000000000000000.log";
/// let mut reader = Reader::open(path, ReadOptions::new())?;
/// let (mut sound, mut damaged) = (0, 0);
/// loop {
///     match reader.next_batch() {
///         Ok(Some(_entry)) => sound += 1,
///         Ok(None) => break,
///         Err(error) if error.is_damage() => {
///             eprintln!("{error}");
///             damaged += 1;
///             reader.skip_damage();
///         }
///         Err(error) => return Err(error),
///     }
/// }
/// assert!(sound > 1 && damaged == 1);
/// # Ok::<(), kafka_records::log::Error>(())
/// ```
#[derive(Debug)]
pub struct Reader<R = File> {
    window: Window<R>,
    path: PathBuf,
    options: ReadOptions,
    pub(super) bounds: Bounds,
    /// Where the next batch starts.
    position: u64,
    /// The batch that was handed out last.
    current: Option<Frame>,
    /// The lowest offset that it could hold.
    current_floor: i64,
    /// The offset after the last sound batch.
    next_offset: Option<i64>,
    /// The offset after the last sound batch or skipped damage.
    passed_offset: Option<i64>,
    /// Whether bytes before `position` were passed over since the last sound batch.
    has_skipped: bool,
    /// Batches, records and damage wholly below this offset are of no interest.
    pub(super) from: i64,
    stuck: Option<Stuck>,
    salvage: Salvage,
    /// The furthest end of a batch that failed. Up to there checksums go through `salvage`.
    suspect_until: u64,
    zero_tail: Option<u64>,
    /// Whether a broker seems to be writing to the source just now.
    is_being_written: fn(&R) -> bool,
    /// Opens legacy wrappers, whose first offset is inside.
    wrappers: Decompressor,
}

/// A batch that cannot be read, and where to go on.
#[derive(Debug)]
struct Stuck {
    fault: Fault,
    end: u64,
    /// The first offset after it, if known.
    next_offset: Option<i64>,
}

impl Reader {
    /// Opens a file of any name, or a named pipe. If the name is a segment's, it is checked against
    /// the offsets.
    pub fn open(path: impl AsRef<Path>, options: ReadOptions) -> Result<Self, Error> {
        Segment::lone(path.as_ref())?.reader(options)
    }

    pub(super) fn of_file(mut file: File, path: &Path, options: ReadOptions) -> Self {
        let reader = match file.stream_position() {
            Ok(_) => Self::new(file, options),
            Err(_) => Self::from_stream(file, options),
        };
        Self { is_being_written: super::live::is_being_written, ..reader.named(path) }
    }

    pub(super) fn file(&self) -> &File {
        self.window.source()
    }
}

impl<R: Read + Seek> Reader<R> {
    /// Reads `source` from its start.
    pub fn new(source: R, options: ReadOptions) -> Self {
        Self::over(Window::seekable(source), options)
    }
}

impl<R: Read> Reader<R> {
    /// Reads a source that cannot seek, such as standard input.
    ///
    /// It finds the same batches and damage. But it must hold what it looks ahead at, so damage can
    /// take as much memory as the largest batch allowed.
    ///
    /// ```
    /// use kafka_records::log::{ReadOptions, Reader};
    ///
    /// let bytes = std::fs::read("testdata/corpus/partitions/orders-0/00000000000000000208.log")?;
    /// let mut reader = Reader::from_stream(&bytes[..], ReadOptions::new()).named("download");
    /// assert_eq!(reader.next_batch()?.unwrap().batch().base_offset(), Some(208));
    /// # Ok::<(), kafka_records::log::Error>(())
    /// ```
    pub fn from_stream(source: R, options: ReadOptions) -> Self {
        Self::over(Window::stream(source), options)
    }

    fn over(mut window: Window<R>, options: ReadOptions) -> Self {
        let salvage = Salvage::new(options.max_batch_size as u64);
        window.hold_at_most(salvage.most_held());
        Self {
            window,
            path: PathBuf::new(),
            options,
            bounds: Bounds::default(),
            position: 0,
            current: None,
            current_floor: 0,
            next_offset: None,
            passed_offset: None,
            has_skipped: false,
            from: options.log_start_offset,
            stuck: None,
            salvage,
            suspect_until: 0,
            zero_tail: None,
            is_being_written: |_| false,
            wrappers: options.decompressor(),
        }
    }

    /// Sets the path that entries and errors carry.
    #[must_use]
    pub fn named(self, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// The next batch, or `None` at the end of the file or of its data.
    ///
    /// After an error the reader stays where it is, until [`skip_damage`](Self::skip_damage).
    #[inline]
    pub fn next_batch(&mut self) -> Result<Option<Entry<'_>>, Error> {
        if self.advance()? { self.entry() } else { Ok(None) }
    }

    /// Goes past the bytes that the last call to [`next_batch`](Self::next_batch) failed on, to the
    /// next batch. That works for one above the size limit too.
    ///
    /// It does nothing after other errors. A batch whose records fail has been passed already.
    pub fn skip_damage(&mut self) {
        if let Some(stuck) = self.stuck.take() {
            let lost_through = stuck.fault.lost_offsets().and_then(|lost| lost.last());
            let after = lost_through.map(|last| last.saturating_add(1));
            self.passed_offset = self.passed_offset.max(after);
            (self.position, self.has_skipped) = (stuck.end, true);
        }
    }

    /// The byte position of the next batch.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Once `next_batch` has given `None`: where the preallocated zeros begin, if there are any.
    pub fn zero_tail(&self) -> Option<u64> {
        self.zero_tail
    }

    /// The batch that `advance` came to.
    #[inline]
    pub(super) fn entry(&self) -> Result<Option<Entry<'_>>, Error> {
        let Some(position) = self.current.as_ref().map(|frame| frame.position) else {
            return Ok(None);
        };
        let batch = Batch::parse_again(self.window.held(position), position);
        let batch = batch.map_err(|error| Error::from(error).in_file(&self.path))?;
        Ok(Some(Entry::new(batch, &self.path, self.current_floor, self.from)))
    }

    /// Moves to the next batch that reaches `from`.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<bool, Error> {
        loop {
            match self.step().in_file(&self.path)? {
                Step::Batch if self.next_offset > Some(self.from) => return Ok(true),
                Step::Batch => {}
                Step::End => return Ok(false),
                Step::Stuck(stuck) => {
                    let is_behind = stuck.next_offset.is_some_and(|next| next <= self.from);
                    let error = Error::from(stuck.fault.clone());
                    self.stuck = Some(*stuck);
                    if !is_behind {
                        return Err(error);
                    }
                    self.skip_damage();
                }
            }
        }
    }

    /// Like `advance`, but passes over whatever cannot be read.
    pub(super) fn advance_past_damage(&mut self) -> Result<bool, Error> {
        loop {
            match self.advance() {
                Err(error) if error.kind() != FaultKind::Io => self.skip_damage(),
                result => return result,
            }
        }
    }

    #[inline]
    fn step(&mut self) -> io::Result<Step> {
        if self.stuck.is_some() {
            match self.stuck.take() {
                Some(stuck) if self.window.is_stream() => return Ok(Step::Stuck(stuck.into())),
                _ => self.forget(),
            }
        }
        self.zero_tail = None;
        self.window.release(self.position);
        if self.window.load(self.position, HEADER_SIZE)?.is_empty() {
            return Ok(Step::End);
        }
        match self.load_sound()? {
            Some(frame) => self.accept(frame),
            None => self.investigate(),
        }
    }

    /// Loads the batch at `position`, if it is whole, sound and within the limit.
    #[inline]
    fn load_sound(&mut self) -> io::Result<Option<Frame>> {
        let frame = Frame::read(&mut self.window, self.position)?;
        let Some(end) = frame.end() else { return Ok(None) };
        let size = end - self.position;
        if size > self.options.max_batch_size as u64 {
            return Ok(None);
        }
        if (size > LOADED_ON_TRUST || self.position < self.suspect_until)
            && !self.salvage.is_sound(&mut self.window, frame)?
        {
            return Ok(None);
        }
        if Batch::parse(self.window.load(self.position, size as usize)?).is_err() {
            self.suspect_until = self.suspect_until.max(end);
            return Ok(None);
        }
        Ok(Some(frame))
    }

    /// Passes a sound batch, if its offsets fit.
    #[inline]
    fn accept(&mut self, frame: Frame) -> io::Result<Step> {
        let is_next = self.next_offset.is_some() && frame.first_offset() == self.next_offset;
        let last = frame.last_offset();
        let is_ordinary = is_next && Some(last) >= self.next_offset && last < i64::MAX;
        if !is_ordinary
            && self.options.check_order
            && let Some(stuck) = self.check_order(frame)?
        {
            return Ok(Step::Stuck(stuck.into()));
        }
        self.position = frame.end().unwrap_or(self.position);
        self.current_floor = self.floor();
        self.next_offset = Some(last.saturating_add(1));
        (self.current, self.passed_offset, self.has_skipped) =
            (Some(frame), self.next_offset, false);
        Ok(Step::Batch)
    }

    /// The lowest offset that is not yet accounted for.
    #[inline]
    fn floor(&self) -> i64 {
        self.passed_offset.or(self.bounds.base_offset).unwrap_or(0)
    }

    /// Drops everything that was read ahead, since a broker may have written over it.
    pub(super) fn forget(&mut self) {
        self.window.forget();
        self.salvage.forget();
    }

    /// Goes to a position that an index gave.
    pub(super) fn jump(&mut self, position: u64) {
        (self.position, self.has_skipped) = (position, position > 0);
        (self.current, self.next_offset, self.passed_offset, self.stuck) = (None, None, None, None);
    }

    /// The offset after the last sound batch.
    pub(super) fn next_offset(&self) -> Option<i64> {
        self.next_offset
    }

    /// The offset after everything that was read or skipped.
    pub(super) fn passed_offset(&self) -> Option<i64> {
        self.passed_offset
    }

    /// The header of the batch at `position`, if it is sound. The reader is left there.
    pub(super) fn sound_frame_at(&mut self, position: u64) -> Result<Option<Frame>, Error> {
        self.jump(position);
        self.window.release(position);
        self.load_sound().in_file(&self.path)
    }

    /// Whether the last batch that was read is still in the file, and not truncated away.
    pub(super) fn still_holds_current(&mut self) -> Result<bool, Error> {
        self.forget();
        let Some(frame) = self.current.filter(|_| !self.window.is_stream()) else {
            return Ok(true);
        };
        let now = Frame::read(&mut self.window, frame.position).in_file(&self.path)?;
        Ok(now.is_same_batch(&frame))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn options(&self) -> ReadOptions {
        self.options
    }

    pub(super) fn set_follow(&mut self, follow: bool) {
        self.options.follow = follow;
    }
}

enum Step {
    Batch,
    End,
    Stuck(alloc::boxed::Box<Stuck>),
}
