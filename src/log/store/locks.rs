//! The local store's locks: one against other writers, and one against Kafka.

use alloc::boxed::Box;
use std::fs::File;
use std::io;
use std::path::Path;

use super::owner::create_new;
use super::traits::Lock;

/// A lock that is released explicitly on drop. Closing the file may not release it at once, because
/// a forked child process shares every open file until it calls `exec`.
#[derive(Debug)]
struct LockGuard {
    file: File,
    unlock: fn(&File) -> io::Result<()>,
}

impl Lock for LockGuard {}

impl Drop for LockGuard {
    fn drop(&mut self) {
        let _ = (self.unlock)(&self.file);
    }
}

pub(super) fn lock_dir(path: &Path) -> io::Result<Box<dyn Lock>> {
    // Only Unix can lock a directory itself.
    let file = if cfg!(unix) { File::open(path) } else { create(&path.join(".writer")) }?;
    file.try_lock().map_err(|error| explain(error.into(), "another writer has this directory"))?;
    Ok(Box::new(LockGuard { file, unlock: File::unlock }))
}

pub(super) fn lock_out_broker(path: &Path) -> io::Result<Box<dyn Lock>> {
    let file = create(path)?;
    let is_running = "a running broker holds this log directory; stop it first";
    java_compatible::try_lock_shared(&file).map_err(|error| explain(error, is_running))?;
    Ok(Box::new(LockGuard { file, unlock: java_compatible::unlock }))
}

fn explain(error: io::Error, holder: &str) -> io::Error {
    match error.kind() {
        kind @ io::ErrorKind::WouldBlock => io::Error::new(kind, holder),
        _ => error,
    }
}

fn create(path: &Path) -> io::Result<File> {
    create_new(path).or_else(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => File::options().read(true).write(true).open(path),
        _ => Err(error),
    })
}

/// Java locks with `fcntl`, which on Linux is independent of the standard library's `flock`.
///
/// Java's `fcntl` lock belongs to the process, and is lost when any code in the process closes the
/// file. The lock used here belongs to one open file description. The two kinds exclude each other.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library has no `fcntl`")]
mod java_compatible {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;

    pub(super) fn try_lock_shared(file: &File) -> io::Result<()> {
        set(file, libc::F_RDLCK)
    }

    pub(super) fn unlock(file: &File) -> io::Result<()> {
        set(file, libc::F_UNLCK)
    }

    fn set(file: &File, kind: libc::c_int) -> io::Result<()> {
        // SAFETY: the struct contains only integers. A start and length of zero mean the whole
        // file.
        let mut request: libc::flock = unsafe { core::mem::zeroed() };
        request.l_type = kind as libc::c_short;
        // SAFETY: the file is open, and this command only reads the struct that it is given.
        match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &raw const request) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}

/// On macOS, the BSDs and Windows, the standard library's locks and Java's exclude each other.
#[cfg(not(target_os = "linux"))]
mod java_compatible {
    use std::fs::File;
    use std::io;

    pub(super) fn try_lock_shared(file: &File) -> io::Result<()> {
        Ok(file.try_lock_shared()?)
    }

    pub(super) fn unlock(file: &File) -> io::Result<()> {
        file.unlock()
    }
}
