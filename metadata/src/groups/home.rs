//! A group's home: the one partition of `__consumer_offsets` from which Kafka serves it.
//!
//! The home depends on the number of partitions. When the topic grows, most groups move, and their
//! old records stay behind.

use std::collections::{HashMap, HashSet};

use super::partitions::{FoundGroup, LoadedPartition, sorted_groups};
use crate::replay::Walk;
use crate::{ReplayError, ReplayErrorKind};

/// Removes each group from every partition but its home. `count` is the number of partitions
/// according to the metadata log.
pub(super) fn remove_moved_groups(
    walk: &mut Walk,
    partitions: &mut [LoadedPartition],
    count: Option<usize>,
) {
    // A metadata log that does not know one of these partitions is out of date.
    let covers = |count| partitions.iter().all(|it| it.number.is_some_and(|it| it < count));
    let homes =
        count.filter(|&count| covers(count)).map_or_else(|| infer(partitions), Homes::ByHash);

    for LoadedPartition { number, path, table } in partitions {
        let is_away = |id: &str| match &homes {
            Homes::ByHash(count) => Some(home_of(id, *count)) != *number,
            Homes::Listed(homes) => homes.get(id).is_some_and(|home| home != number),
        };
        let count = table.groups.iter().filter(|(id, it)| is_away(id) && table.exists(it)).count();
        table.groups.retain(|id, _| !is_away(id));
        if count > 0 {
            walk.note(ReplayError::new(path, ReplayErrorKind::MovedGroups { count }));
        }
    }
}

enum Homes {
    /// Kafka's rule, for this many partitions.
    ByHash(usize),
    /// The homes of the groups that are in several partitions. Any other group stays where it is.
    Listed(HashMap<String, Option<usize>>),
}

/// Infers the homes without a metadata log. Only a group that is in several partitions then shows
/// that the topic has grown.
fn infer(partitions: &[LoadedPartition]) -> Homes {
    let groups = sorted_groups(partitions);
    let moved = || groups.chunk_by(|a, b| a.0 == b.0).filter(|copies| copies.len() > 1);

    // A broker may have any subset of the partitions. Their count is used as the topic's only if no
    // number is missing and the count explains where every moved group is.
    let count = partitions.len();
    let numbers: HashSet<_> = partitions.iter().map(|partition| partition.number).collect();
    let is_home =
        |&(id, partition, _): &FoundGroup<'_>| partition.number == Some(home_of(id, count));
    if moved().next().is_some()
        && (0..count).all(|number| numbers.contains(&Some(number)))
        && moved().all(|copies| copies.iter().any(is_home))
    {
        return Homes::ByHash(count);
    }
    // Compare first records: the old coordinator later writes records that expire the group.
    let latest_home = |copies: &[FoundGroup<'_>]| {
        let &(id, partition, _) = copies.iter().max_by_key(|(_, _, group)| group.first_written)?;
        Some((id.into(), partition.number))
    };
    Homes::Listed(moved().filter_map(latest_home).collect())
}

/// Java's `String.hashCode`, made positive as Kafka's `Utils.abs` does, modulo `count`.
fn home_of(id: &str, count: usize) -> usize {
    let step = |hash: i32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
    let hash = id.encode_utf16().fold(0, step).checked_abs().unwrap_or(0);
    (hash as usize).checked_rem(count).unwrap_or(0)
}
