//! Usage errors, which quote the command line.

use clap::error::{ContextKind, ContextValue};

use super::Escaped;

/// The same error, with the control characters in what it quotes escaped.
pub(crate) fn escape_usage_error(mut error: clap::Error) -> clap::Error {
    let escaped = error.context().filter_map(|(kind, value)| {
        let ContextValue::String(quoted) = value else { return None };
        Some((kind, Escaped::message(quoted).to_string())).filter(|(_, text)| text != quoted)
    });
    for (kind, text) in escaped.collect::<Vec<_>>() {
        error.insert(kind, ContextValue::String(text));
        // A tip quotes it again, among clap's own codes for colour.
        error.insert(ContextKind::Suggested, ContextValue::None);
    }
    error
}
