//! Everything that reaches standard output or standard error goes through here.

mod console;
pub(crate) mod json;
mod quotes;
mod string;
mod table;
mod text;
mod usage;

pub(crate) use console::{Console, style};
pub(crate) use string::print_string;
pub(crate) use table::{Column, Table};
pub(crate) use text::{Count, Escaped, Size, Time, first_few, needs_escaping, or_dash};
pub(crate) use usage::escape_usage_error;
