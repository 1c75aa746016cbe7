//! Quotes paths for a POSIX shell.

use std::fmt::{self, Display, Write};
use std::path::Path;

use crate::output::needs_escaping;

/// Displays a path as one shell word, on one line and with no control character.
#[derive(Clone, Copy)]
pub(super) struct ShellWord<'a>(pub(super) &'a Path);

impl Display for ShellWord<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = self.0.as_os_str().as_encoded_bytes();
        // A leading dash would be parsed as an option.
        let bytes = [if given.starts_with(b"-") { &b"./"[..] } else { &[] }, given].concat();
        match std::str::from_utf8(&bytes) {
            Ok(text) if !text.is_empty() && text.bytes().all(is_plain) => f.write_str(text),
            Ok(text) if !text.contains(needs_escaping) => {
                write!(f, "'{}'", text.replace('\'', r"'\''"))
            }
            _ => write_in_octal(&bytes, f),
        }
    }
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"/._-+,:@".contains(&byte)
}

/// Writes the path through `printf`. Not every `sh` supports `$'...'`, so that is used only for
/// trailing newlines, which `$(...)` drops.
fn write_in_octal(bytes: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let newlines = bytes.iter().rev().take_while(|&&byte| byte == b'\n').count();
    f.write_str("\"$(printf '")?;
    for &byte in &bytes[..bytes.len() - newlines] {
        if is_plain(byte) { f.write_char(byte.into()) } else { write!(f, "\\{byte:03o}") }?;
    }
    f.write_str("')\"")?;
    if newlines > 0 {
        write!(f, "$'{}'", r"\n".repeat(newlines))?;
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::process::Command;

    use super::*;

    fn as_read_by(shell: &str, paths: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let word = |path: &Vec<u8>| format!(" {}", ShellWord(Path::new(OsStr::from_bytes(path))));
        let words: String = paths.iter().map(word).collect();
        assert!(!words.contains(needs_escaping));
        let script = format!(r"printf '%s\000'{words}");
        let output = Command::new(shell).args(["-c", &script]).output().unwrap().stdout;
        output.split(|&byte| byte == 0).take(paths.len()).map(Vec::from).collect()
    }

    #[test]
    fn every_byte_comes_through_a_shell() {
        let ways = |byte| [vec![b'a', byte, b'7'], vec![b'\t', byte, b'7'], vec![byte, b'/']];
        let paths: Vec<_> = (1..=255).flat_map(ways).filter(|path| path[0] != b'-').collect();
        assert_eq!(as_read_by("sh", &paths), paths);
    }

    #[test]
    fn a_last_newline_is_kept_and_a_first_dash_is_no_option() {
        let paths = [b"a\n\n".to_vec(), b"-rf".to_vec()];
        assert_eq!(as_read_by("bash", &paths), [&b"a\n\n"[..], b"./-rf"]);
    }
}
