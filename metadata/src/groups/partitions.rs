//! Loads each partition of `__consumer_offsets` from its best replica.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use kafka_records::log::{Partition, PartitionName};

use super::checkpoints::Checkpoints;
use super::coordinator;
use super::table::{StoredGroup, Table};
use crate::ReplayError;
use crate::replay::{Walk, directory_of};

/// One partition of `__consumer_offsets`.
#[derive(Debug)]
pub(super) struct LoadedPartition {
    /// The partition's number, or `None` for files that were moved out of their directory.
    pub(super) number: Option<usize>,
    pub(super) path: PathBuf,
    pub(super) table: Table,
}

/// A group's id, the partition that it was found in, and what is stored there.
pub(super) type FoundGroup<'a> = (&'a str, &'a LoadedPartition, &'a StoredGroup);

/// Loads the partitions, sorted by number.
pub(super) fn load(
    walk: &mut Walk,
    checkpoints: &Checkpoints,
    logs: Vec<Partition>,
) -> Result<Vec<LoadedPartition>, ReplayError> {
    let mut by_number = BTreeMap::<_, Vec<_>>::new();
    for log in logs {
        by_number.entry(number_of(&log)).or_default().push(log);
    }
    let mut loaded = Vec::new();
    for (number, replicas) in by_number {
        let best = match &replicas[..] {
            [only] => Some((only, load_one(walk, checkpoints, only)?)),
            several => load_best(walk, checkpoints, several)?,
        };
        loaded.extend(best.map(|(log, table)| LoadedPartition {
            number,
            path: log.path().into(),
            table,
        }));
    }
    Ok(loaded)
}

/// Returns the groups of all partitions sorted by id, including deleted groups.
pub(super) fn sorted_groups(partitions: &[LoadedPartition]) -> Vec<FoundGroup<'_>> {
    let mut found = Vec::with_capacity(partitions.iter().map(|it| it.table.groups.len()).sum());
    for partition in partitions {
        found.extend(partition.table.groups.iter().map(|(id, group)| (&**id, partition, group)));
    }
    found.sort_unstable_by_key(|&(id, partition, _)| (id, partition.number));
    found
}

fn number_of(log: &Partition) -> Option<usize> {
    PartitionName::parse(directory_of(log).file_name()?.to_str()?)?.partition().try_into().ok()
}

fn load_one(
    walk: &mut Walk,
    checkpoints: &Checkpoints,
    log: &Partition,
) -> Result<Table, ReplayError> {
    let table = coordinator::load(walk, log)?;
    match checkpoints.shortfall(log) {
        Some(loss) if loss.is_damage() => walk.skip(loss.into())?,
        Some(doubt) => walk.note(doubt.into()),
        None => {}
    }
    Ok(table)
}

/// Loads the best replica. If it is damaged, another is used only if that one is not behind.
fn load_best<'a>(
    walk: &mut Walk,
    checkpoints: &Checkpoints,
    replicas: &'a [Partition],
) -> Result<Option<(&'a Partition, Table)>, ReplayError> {
    let mut ranked = Vec::new();
    for log in replicas {
        match checkpoints.end_of(log) {
            Ok(end) => ranked.push((end, log)),
            Err(error) => walk.skip(error.into())?,
        }
    }
    let newest = ranked.iter().map(|(end, _)| end.leader_epoch).max().unwrap_or(-1);
    ranked.sort_by_key(|(end, _)| Reverse(end.rank(newest)));

    let (mut ranked, mut best) = (ranked.into_iter().peekable(), None);
    while let Some((end, log)) = ranked.next() {
        if best.is_some() {
            end.faults.into_iter().for_each(|fault| walk.note(fault.into()));
        } else if ranked.peek().is_none_or(|(next, _)| next.rank(newest) < end.rank(newest)) {
            best = Some((log, load_one(walk, checkpoints, log)?));
        } else {
            let mut attempt = walk.strict();
            match load_one(&mut attempt, checkpoints, log) {
                Ok(table) => {
                    walk.merge(attempt);
                    best = Some((log, table));
                }
                Err(error) => walk.note(error),
            }
        }
    }
    Ok(best)
}
