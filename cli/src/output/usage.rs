//! Usage errors, which quote the command line.

use clap::error::{ContextKind, ContextValue};

use super::text::Escaped;

/// Returns the error with the control characters in its quoted arguments escaped.
pub(crate) fn escape_usage_error(mut error: clap::Error) -> clap::Error {
    let escaped = error.context().filter_map(|(kind, value)| {
        let ContextValue::String(quoted) = value else { return None };
        Some((kind, Escaped::message(quoted).to_string())).filter(|(_, text)| text != quoted)
    });
    for (kind, text) in escaped.collect::<Vec<_>>() {
        error.insert(kind, ContextValue::String(text));
        // Drop the tip, which quotes the argument again between clap's own colour codes.
        error.insert(ContextKind::Suggested, ContextValue::None);
    }
    error
}
