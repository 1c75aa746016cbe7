//! The two output streams, and the exit code so far.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Stdout, Write};
use std::time::{Duration, Instant};

use anstream::AutoStream;
use anstyle::Style;
use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

use super::json;
use super::text::Escaped;
use crate::failure::{Failure, Status};

/// The capacity of a Linux pipe.
const BUFFER_SIZE: usize = 64 << 10;
/// A console [for a thread](Console::for_thread) fails once its buffer has this size.
const MAX_THREAD_BUFFER: usize = 8 << 20;
/// Work that finishes sooner shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

/// The few styles that all commands share.
pub(crate) mod style {
    use anstyle::{AnsiColor, Style};

    pub(crate) const HEADING: Style = Style::new().bold();
    pub(crate) const FAINT: Style = Style::new().dimmed();
    pub(crate) const NAME: Style = AnsiColor::Cyan.on_default();
    pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
    pub(crate) const NOTE: Style = AnsiColor::Yellow.on_default();
    pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
}

/// Buffers standard output, which it does not alter, and prints messages on standard error.
pub(crate) struct Console {
    buffer: Vec<u8>,
    /// The buffer is flushed once it has this size.
    flush_size: usize,
    /// `None` in a console [for a thread](Self::for_thread).
    stdout: Option<AutoStream<Stdout>>,
    /// Whether a console for a thread was asked to print on standard error.
    needed_stderr: bool,
    is_terminal: bool,
    has_colour: bool,
    /// Whether the reader of standard output has gone away.
    is_closed: bool,
    status: Status,
    progress: Option<ProgressBar>,
    started: Instant,
}

impl Console {
    pub(crate) fn new(colour: ColorChoice) -> Self {
        match colour {
            ColorChoice::Auto => {}
            ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
        let stdout = io::stdout();
        let has_colour = AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        Self {
            buffer: Vec::with_capacity(2 * BUFFER_SIZE),
            flush_size: BUFFER_SIZE,
            is_terminal: stdout.is_terminal(),
            // Styles are omitted where text is formatted. Stripping them here would be slow, and
            // alter data.
            stdout: Some(AutoStream::always_ansi(stdout)),
            needed_stderr: false,
            has_colour,
            is_closed: false,
            status: Status::Success,
            progress: None,
            started: Instant::now(),
        }
    }

    /// Returns a console for another thread. It prints nothing, and collects standard output in its
    /// buffer.
    pub(crate) fn for_thread(&self) -> Self {
        Self {
            buffer: Vec::new(),
            flush_size: MAX_THREAD_BUFFER,
            stdout: None,
            needed_stderr: false,
            is_closed: false,
            status: Status::Success,
            progress: None,
            ..*self
        }
    }

    /// Returns whether the exit code is still 0 and no message for standard error was dropped.
    pub(crate) fn is_clean(&self) -> bool {
        !self.needed_stderr && self.status == Status::Success
    }

    /// Prints another thread's output. A large buffer is swapped in, not copied.
    pub(crate) fn print_buffer(&mut self, output: &mut Vec<u8>) -> io::Result<()> {
        if output.len() < BUFFER_SIZE {
            return self.write_all(output);
        }
        self.flush()?;
        std::mem::swap(&mut self.buffer, output);
        self.flush()
    }

    /// Returns whether standard output is a terminal.
    pub(crate) fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Returns whether standard output is a file, so that no pager or filter shares the terminal.
    pub(crate) fn is_redirected_to_file(&self) -> bool {
        std::fs::metadata("/dev/stdout").is_ok_and(|found| found.is_file())
    }

    /// Returns `text` in `style`, or unstyled if colour is off.
    pub(crate) fn paint<T: Display>(&self, style: Style, text: T) -> impl Display + use<T> {
        Painted(if self.has_colour { style } else { Style::new() }, text)
    }

    /// Returns the codes that start and end `style`, for text that is printed in pieces.
    pub(crate) fn style_codes(&self, style: Style) -> (impl Display + use<>, impl Display + use<>) {
        let style = if self.has_colour { style } else { Style::new() };
        (style.render(), style.render_reset())
    }

    /// Lets `encode` write up to `most` bytes directly into the buffer. It returns how many it
    /// wrote.
    #[inline]
    pub(crate) fn fill(
        &mut self,
        most: usize,
        encode: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<()> {
        self.flush_if_full()?;
        let start = self.buffer.len();
        self.buffer.resize(start + most, 0);
        let written = encode(&mut self.buffer[start..])?;
        self.buffer.truncate(start + written);
        Ok(())
    }

    /// Returns the output buffer, for hot loops to append to. They must call
    /// [`flush_if_full`](Self::flush_if_full) often.
    #[inline]
    pub(crate) fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.buffer
    }

    /// Flushes the buffer if it is full.
    #[inline]
    pub(crate) fn flush_if_full(&mut self) -> io::Result<()> {
        if self.buffer.len() >= self.flush_size { self.flush() } else { Ok(()) }
    }

    /// Fails if the reader of standard output has gone away, for a command that has nothing to
    /// write.
    pub(crate) fn check_reader(&mut self) -> io::Result<()> {
        self.is_closed = has_hung_up(&io::stdout());
        if self.is_closed { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }

    /// Prints `value` as one line of JSON.
    pub(crate) fn json_line(&mut self, value: &impl Serialize) -> io::Result<()> {
        json::write(self, value)?;
        self.write_all(b"\n")
    }

    /// Prints an error, or a note if its status is success, and raises the exit code to match.
    pub(crate) fn report(&mut self, failure: impl Into<Failure>) {
        let failure = failure.into();
        self.raise(failure.status());
        match failure.status() {
            Status::Success => self.note(failure),
            _ => self.eprint_labelled(style::BAD, "error", failure),
        }
    }

    /// Prints a note on standard error.
    pub(crate) fn note(&mut self, message: impl Display) {
        self.eprint_labelled(style::NOTE, "note", message);
    }

    /// Prints lines on standard error with no label, for messages that scripts look for.
    pub(crate) fn eprint_lines(&mut self, lines: impl IntoIterator<Item = String>) {
        if !self.prepare_stderr() {
            return;
        }
        let mut stderr = io::BufWriter::new(io::stderr());
        let print = |line: String| writeln!(stderr, "{}", Escaped::message(&line));
        let _ = lines.into_iter().try_for_each(print);
    }

    /// Drops the output that could not be written, so that it does not fail the command.
    pub(crate) fn abandon_output(&mut self) {
        self.buffer.clear();
    }

    /// Makes the exit code at least `status`.
    pub(crate) fn raise(&mut self, status: Status) {
        self.status = self.status.max(status);
    }

    /// Prints a labelled line on standard error.
    pub(crate) fn eprint_labelled(&mut self, style: Style, label: &str, message: impl Display) {
        if !self.prepare_stderr() {
            return;
        }
        let line =
            format!("{}: {}\n", Painted(style, label), Escaped::message(&message.to_string()));
        // A failure to print on standard error cannot be reported.
        let _ = with_bar_hidden(self.progress.as_ref(), || {
            anstream::stderr().write_all(line.as_bytes())
        });
    }

    /// Flushes standard output, and returns whether this console may print on standard error.
    fn prepare_stderr(&mut self) -> bool {
        // Flushing keeps the two streams in order. If it fails, the next flush reports the error.
        let _ = self.flush();
        self.needed_stderr = self.stdout.is_none();
        !self.needed_stderr
    }

    /// Prepares a progress bar on standard error, if that is a terminal.
    pub(crate) fn start_progress(&mut self, total_bytes: impl FnOnce() -> u64) {
        const TEMPLATE: &str = "{wide_bar} {bytes} of {total_bytes}, {eta} left";
        if let (true, Ok(style)) =
            (io::stderr().is_terminal(), ProgressStyle::with_template(TEMPLATE))
        {
            let bar =
                ProgressBar::with_draw_target(Some(total_bytes()), ProgressDrawTarget::hidden());
            self.progress = Some(bar.with_style(style));
        }
    }

    /// Shows a spinner for work of unknown length, if standard error is a terminal.
    pub(crate) fn start_spinner(&mut self, activity: &'static str) {
        let spinner = ProgressBar::new_spinner().with_message(activity);
        spinner.enable_steady_tick(Duration::from_millis(100));
        self.progress = Some(spinner);
    }

    /// Removes the progress bar or the spinner.
    pub(crate) fn stop_progress(&mut self) {
        if let Some(bar) = self.progress.take() {
            bar.finish_and_clear();
        }
    }

    /// Advances the progress bar.
    #[inline]
    pub(crate) fn advance(&self, bytes: u64) {
        if let Some(bar) = &self.progress {
            if bar.is_hidden() && self.started.elapsed() > PROGRESS_DELAY {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.inc(bytes);
        }
    }

    /// Finishes a command that returned `result`, and returns the exit code. A closed pipe is not
    /// an error.
    pub(crate) fn finish(mut self, result: Result<(), Failure>) -> Status {
        self.stop_progress();
        if let Err(failure) = result.and_then(|()| Ok(self.flush()?))
            && !(self.is_closed && failure.status() == Status::UsageOrIo)
        {
            self.report(failure);
        }
        self.status
    }
}

impl Write for Console {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush_if_full()?;
        let piece = bytes.get(..BUFFER_SIZE).unwrap_or(bytes);
        self.buffer.extend_from_slice(piece);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let bar = self.progress.as_ref().filter(|_| self.is_terminal && !self.buffer.is_empty());
        let stdout = self.stdout.as_mut().ok_or(io::ErrorKind::OutOfMemory)?;
        let write = || stdout.write_all(&self.buffer).and_then(|()| stdout.flush());
        with_bar_hidden(bar, write).map_err(|error| {
            self.is_closed = error.kind() == io::ErrorKind::BrokenPipe;
            io::Error::new(error.kind(), format!("standard output: {error}"))
        })?;
        self.buffer.clear();
        Ok(())
    }
}

#[cfg(unix)]
fn has_hung_up(stdout: &Stdout) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    let mut polled = [PollFd::new(stdout, PollFlags::OUT)];
    poll(&mut polled, Some(&Timespec::default())).is_ok()
        && polled[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

/// On this platform only a write detects a closed pipe.
#[cfg(not(unix))]
fn has_hung_up(_: &Stdout) -> bool {
    false
}

/// Runs `write` with the progress bar hidden.
fn with_bar_hidden<T>(bar: Option<&ProgressBar>, write: impl FnOnce() -> T) -> T {
    match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

struct Painted<T>(Style, T);

impl<T: Display> Display for Painted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{0}{1}{0:#}", self.0, self.1)
    }
}
