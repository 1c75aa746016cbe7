//! Finds aborted transactions that began below the first segment. With tiered storage their records
//! are still served, and only an entry in a local `.txnindex` hides them.

use alloc::collections::BTreeMap;
use core::iter;

use super::source::Source;
use crate::index::TransactionEntry;
use crate::log::fault::{Fault, FaultKind};
use crate::log::files::name;
use crate::log::verify::Report;

/// Returns, by producer, the first such abort that the original or a replica lists.
pub(super) fn early_aborts(source: &Source<'_>) -> BTreeMap<i64, TransactionEntry> {
    let (mut aborts, early) = (BTreeMap::new(), 0..source.partition.base_offset());
    if !early.is_empty() {
        for_each_abort(source, |entry| {
            if early.contains(&entry.first_offset()) && entry.last_offset() >= early.end {
                aborts.entry(entry.producer_id()).or_insert(entry);
            }
        });
    }
    aborts
}

/// Reports each aborted transaction that may have begun below the first segment, if neither an
/// index nor a snapshot has its start. `first_markers` has each producer's first marker: its
/// offset, and whether it is an abort.
pub(super) fn report_unknown_starts(
    source: &Source<'_>,
    first_markers: &BTreeMap<i64, (i64, bool)>,
    report: &mut Report<'_>,
) {
    let partition = source.partition;
    let known_from = partition
        .producer_snapshots()
        .iter()
        .filter(|file| file.end_offset() >= partition.base_offset())
        .find(|file| matches!(file.read_producers(partition.store()), Ok(Some(_))))
        .map_or(i64::MAX, |file| file.end_offset());
    let mut unknown = first_markers.clone();
    unknown.retain(|_, &mut (offset, is_abort)| is_abort && offset < known_from);
    if unknown.is_empty() {
        return;
    }
    for_each_abort(source, |entry| {
        if unknown.get(&entry.producer_id()) == Some(&(entry.last_offset(), true)) {
            unknown.remove(&entry.producer_id());
        }
    });
    for (producer_id, (offset, _)) in unknown {
        let message = format_args!(
            "no file shows the start of the transaction that producer {producer_id} aborts at offset \
             {offset}, so a broker would serve its remote records, if any, as committed; give a \
             replica with Repairer::replica"
        );
        report.unrepaired(Fault::new(FaultKind::TransactionIndex, partition.path(), message));
    }
}

/// Visits the transaction index entries of the original, and then those of the replicas.
fn for_each_abort(source: &Source<'_>, mut take: impl FnMut(TransactionEntry)) {
    let logs = iter::once(source.partition).chain(source.replicas.iter().map(|it| &it.partition));
    for segment in logs.flat_map(|log| log.segments()) {
        if let Some(mut index) = segment.index_if_readable(name::TRANSACTION_INDEX) {
            index.entries_from(0).for_each(&mut take);
        }
    }
}
