//! The command line's routines for escaping quotes agree with each other, and with `serde_json`.

#![no_main]

#[path = "../../cli/src/output/quotes/mod.rs"]
mod quotes;

use libfuzzer_sys::fuzz_target;
use quotes::Found;

fuzz_target!(|input: (u8, bool, &[u8])| {
    let (before, is_printable, bytes) = input;
    // Most random inputs contain a control character, which ends the work early.
    let printable = |&byte: &u8| if byte < b' ' || byte == 0x7f { b'"' } else { byte };
    // Both allocations are exact, so that the sanitizer sees any access past them.
    let bytes: Box<[u8]> =
        if is_printable { bytes.iter().map(printable).collect() } else { bytes.into() };
    let [best, portable] = [quotes::escape, quotes::portable::escape].map(|escape| {
        let mut out = vec![b'-'; before.into()];
        (escape(&bytes, &mut out), out)
    });
    assert_eq!(best, portable);

    if let (Found::Ascii | Found::HighBytes, Ok(text)) = (best.0, str::from_utf8(&bytes)) {
        let expected = serde_json::to_vec(text).unwrap();
        assert_eq!(best.1[before.into()..], expected[1..expected.len() - 1]);
    }
});
