//! Reads bytes from a store in few requests.

use std::io;
use std::ops::Range;
use std::path::Path;

use kafka_records::log::{Error, Fault, FaultKind, FileKind, ReadAt, Store};

/// A longer range is requested in parts, so that memory grows only as bytes arrive.
const MAX_REQUEST_SIZE: u64 = 8 << 20;

/// Reads a range of a file. The result is shorter if the file ends first.
pub(crate) fn range(file: &mut dyn ReadAt, range: Range<u64>) -> io::Result<Vec<u8>> {
    let (mut bytes, mut filled) = (Vec::new(), 0);
    while let position = range.start + filled as u64
        && position < range.end
    {
        if filled == bytes.len() {
            bytes.resize(filled + (range.end - position).min(MAX_REQUEST_SIZE) as usize, 0);
        }
        match file.read_at(position, &mut bytes[filled..]) {
            Ok(0) => break,
            Ok(read) => filled = bytes.len().min(filled.saturating_add(read)),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}

/// Returns the size of a regular file. Anything else is an error, because opening a pipe could
/// block forever.
pub(crate) fn size(store: &dyn Store, path: &Path) -> io::Result<u64> {
    let info = store.info(path)?;
    let is_file = info.kind() == FileKind::File;
    is_file.then(|| info.size()).ok_or_else(|| io::Error::other("this is not a file"))
}

/// Reads a whole file, or fails if it is larger than `limit` bytes.
pub(crate) fn whole_file(store: &dyn Store, path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let size = size(store, path).map_err(error_at(path))?;
    if size > limit {
        let message =
            format!("the file is larger than {} MiB, the limit for its kind", limit >> 20);
        return Err(Fault::new(FaultKind::Limit, path, message).into());
    }
    store.open(path).and_then(|mut file| range(&mut *file, 0..size)).map_err(error_at(path))
}

/// Returns a function that adds `path` to a store's error.
pub(crate) fn error_at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Fault::new(FaultKind::Io, path, error).into()
}
