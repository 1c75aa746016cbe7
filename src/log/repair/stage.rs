//! Helpers that repairs and rewrites share.

use alloc::sync::Arc;
use core::fmt;
use std::path::{Component, Path};

use crate::log::error::Error;
use crate::log::fault::{Fault, FaultKind};
use crate::log::options::ReadOptions;
use crate::log::store::Store;
use crate::log::verify::{Report, Summary, check_metadata_snapshot};
use crate::log::write::Staging;

/// Lets `fill` write to a staging directory, which is renamed to `out` on success.
pub(crate) fn stage(
    store: &Arc<dyn Store>,
    input: &Path,
    out: &Path,
    report: impl FnMut(Fault),
    fill: impl FnOnce(&Path, &mut Report<'_>) -> Result<(), Error>,
) -> Result<Summary, Error> {
    let existing = out.ancestors().find(|it| store.kind(it).is_some()).unwrap_or(Path::new(""));
    if out.components().skip(existing.components().count()).any(|it| it == Component::ParentDir) {
        let reason = "`..` follows a directory that does not exist, so the path is ambiguous";
        return Err(Fault::new(FaultKind::Io, out, reason).into());
    }
    let existing = store.canonicalize(&Path::new(".").join(existing));
    if store.canonicalize(input).is_ok_and(|input| existing.is_ok_and(|it| it.starts_with(input))) {
        let reason = "the copy cannot go inside the original, which must stay as it is";
        return Err(Fault::new(FaultKind::Io, out, reason).into());
    }
    let staging = Staging::create_in(store.clone(), out)?;
    let mut result = Ok(());
    let summary = Report::collect(report, |report| result = fill(staging.path(), report));
    result.and_then(|()| staging.finish()).map(|()| summary)
}

/// Builds the error that explains why no copy is made.
pub(crate) fn refusal(path: &Path, reason: impl fmt::Display) -> Error {
    Fault::new(FaultKind::Refused, path, format_args!("no copy is made: {reason}")).into()
}

/// Reports a damaged side file and returns `None` for it. Any other error ends the repair.
pub(super) fn report_if_damaged<T>(
    result: Result<Option<T>, Error>,
    report: &mut Report<'_>,
) -> Result<Option<T>, Error> {
    match result {
        Err(error) if error.is_damage() => Ok(report.ok(Err(error))),
        result => result,
    }
}

/// Copies a KRaft snapshot if it is valid, and returns whether it is.
pub(super) fn copy_metadata_snapshot(
    store: &Arc<dyn Store>,
    dir: &Path,
    path: &Path,
    options: ReadOptions,
    report: &mut Report<'_>,
) -> Result<bool, Error> {
    let is_valid =
        report_if_damaged(check_metadata_snapshot(store, path, options).map(Some), report)?
            == Some(true);
    if is_valid {
        store.copy_into(dir, path)?;
    }
    Ok(is_valid)
}
