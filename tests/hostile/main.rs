//! Input that is made to exhaust a reader. Each test runs in a process with a cap on its memory and
//! its processor time.

// Other systems do not enforce a limit on address space.
#![cfg(target_os = "linux")]

mod bombs;
mod cap;
mod files;
mod huge_lengths;
mod wire;
