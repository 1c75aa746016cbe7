//! The routine for any processor. Tests compare the SIMD routine with it.

use super::found::Found;

/// For each byte: its escaped form, first byte lowest, and the length of that in bits.
const ESCAPED: [(u16, u8); 256] = {
    let (mut table, mut byte) = ([(0, 0); 256], 0);
    while byte < 256 {
        table[byte as usize] = match byte as u8 {
            b'"' | b'\\' => (byte << 8 | b'\\' as u16, 16),
            _ => (byte, 8),
        };
        byte += 1;
    }
    table
};

/// Implements [`escape`](super::escape).
pub(crate) fn escape(bytes: &[u8], out: &mut Vec<u8>) -> Found {
    let (found, has_quotes) = classify(bytes);
    match found {
        Found::Control => {}
        _ if has_quotes => expand(bytes, out),
        _ => out.extend_from_slice(bytes),
    }
    found
}

/// Returns the kinds of byte present, and whether there is a quote or backslash.
fn classify(bytes: &[u8]) -> (Found, bool) {
    // The compiler vectorizes folds over bytes, and not those over `bool`.
    let (mut lowest, mut highest, mut to_delete, mut to_quote) = (u8::MAX, 0, u8::MAX, u8::MAX);
    for &byte in bytes {
        (lowest, highest) = (lowest.min(byte), highest.max(byte));
        to_delete = to_delete.min(byte ^ 0x7f);
        to_quote = to_quote.min(byte ^ b'"').min(byte ^ b'\\');
    }
    let found = match highest {
        _ if lowest < b' ' || to_delete == 0 => Found::Control,
        0x80.. => Found::HighBytes,
        _ => Found::Ascii,
    };
    (found, to_quote == 0)
}

/// Escapes four bytes at a time into one word, which takes one store.
fn expand(bytes: &[u8], out: &mut Vec<u8>) {
    let mut end = out.len();
    out.resize(end + 2 * bytes.len() + size_of::<u64>(), 0);
    let mut put = |group: &[u8]| {
        let (word, bits) = group.iter().fold((0, 0), |(word, bits), &byte| {
            let (escaped, width) = ESCAPED[usize::from(byte)];
            (word | u64::from(escaped) << bits, bits + usize::from(width))
        });
        out[end..end + size_of::<u64>()].copy_from_slice(&word.to_le_bytes());
        end += bits / 8;
    };
    let (groups, rest) = bytes.as_chunks::<4>();
    groups.iter().for_each(|group| put(group));
    put(rest);
    out.truncate(end);
}
