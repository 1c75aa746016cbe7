//! Names what Kafka did with a changed node, by comparing it with what it did with the healthy one.

use std::collections::BTreeSet;

use crate::files::Files;
use crate::kafka::{Loaded, Records, Served};

/// The values of `brokerOutcome`, from the mildest.
pub const OUTCOMES: [&str; 5] =
    [SERVES_CORRECTLY, "serves-wrongly", "deletes", "sets-aside", "halts"];
pub const SERVES_CORRECTLY: &str = "serves-correctly";

/// A node as Kafka wrote it.
pub struct Healthy {
    pub files: Files,
    pub loaded: Loaded,
    /// The offsets of `orders-0` that are aborted or still open.
    pub never_committed: BTreeSet<i64>,
}

/// What a change left of the batches.
#[derive(Default)]
pub struct Remains {
    /// For each segment, where its last intact batch ends.
    intact_ends: Vec<(String, usize)>,
    /// The offsets of `orders-0` whose batches were hit.
    pub destroyed: BTreeSet<i64>,
    has_lost_marker: bool,
}

impl Remains {
    pub fn of(healthy: &Files, changed: &Files) -> Self {
        let mut remains = Self::default();
        for segment in healthy.named("", ".log") {
            let before = &healthy.0[&segment];
            let after = changed.0.get(&segment).map_or(&[][..], Vec::as_slice);
            let mut intact_end = 0;
            for batch in healthy.batches(&segment) {
                let bytes = &before[batch.bytes.clone()];
                let moved_up = (batch.bytes.start + after.len()).saturating_sub(before.len());
                let holds = |&at: &usize| after.get(at..).is_some_and(|it| it.starts_with(bytes));
                match [batch.bytes.start, moved_up].into_iter().find(holds) {
                    Some(start) => intact_end = start + bytes.len(),
                    None if segment.contains("orders-0") => {
                        remains.destroyed.extend(batch.offsets);
                        remains.has_lost_marker |= batch.is_marker;
                    }
                    None => {}
                }
            }
            remains.intact_ends.push((segment, intact_end));
        }
        remains
    }

    fn intact(&self, partition: &str, records: &Records) -> Records {
        let is_intact = |offset| partition != "orders-0" || !self.destroyed.contains(offset);
        records.iter().filter(|(offset, _)| is_intact(offset)).map(|(&k, &v)| (k, v)).collect()
    }
}

impl Healthy {
    /// Whether `orders-0` looks compacted.
    pub fn has_gaps(&self) -> bool {
        let segments = self.files.named("disk1/orders-0/", ".log");
        let batches: Vec<_> = segments.iter().flat_map(|it| self.files.batches(it)).collect();
        batches.windows(2).any(|pair| pair[0].offsets.end < pair[1].offsets.start)
    }

    /// One of [`OUTCOMES`], and the evidence.
    pub fn outcome(
        &self,
        remains: &Remains,
        loaded: &Result<Loaded, String>,
    ) -> (&'static str, String) {
        let loaded = match loaded {
            Ok(loaded) => loaded,
            Err(reason) => return ("halts", reason.clone()),
        };
        let is_cut = |(path, end): &&(String, usize)| loaded.sizes.get(path).unwrap_or(&0) < end;
        match remains.intact_ends.iter().find(is_cut) {
            // Strays that follow from a cut metadata log come back with another voter's records.
            Some((path, _)) if path.contains("__cluster_metadata") || !loaded.has_strays => {
                return ("deletes", format!("intact batches of {path}"));
            }
            _ if loaded.has_strays => return ("sets-aside", String::new()),
            _ => {}
        }
        if loaded.partitions.values().any(|served| !served.has_remote_epochs) {
            return ("deletes", "remote segments".into());
        }
        let flaw = |(name, served): (&String, _)| {
            self.flaw(name, served, remains, remains.has_lost_marker)
        };
        let mut flaws = loaded.partitions.iter().filter_map(flaw);
        let flaw = flaws.next().or_else(|| self.unnoticed_loss(loaded, remains));
        flaw.map_or((SERVES_CORRECTLY, String::new()), |flaw| ("serves-wrongly", flaw.into()))
    }

    /// A shorter log is what any crash can leave, and a follower then fetches the rest again.
    fn unnoticed_loss(&self, loaded: &Loaded, remains: &Remains) -> Option<&'static str> {
        let (served, first) = (loaded.partitions.get("orders-0")?, *remains.destroyed.first()?);
        if first < served.end {
            return Some("lost records are passed over");
        }
        let was_stopped_cleanly = !self.files.named("", ".kafka_cleanshutdown").is_empty();
        was_stopped_cleanly.then_some("offsets are given out twice")
    }

    /// How a partition falls short of serving every intact record, and no other.
    pub fn flaw(
        &self,
        name: &str,
        served: &Served,
        remains: &Remains,
        may_withhold: bool,
    ) -> Option<&'static str> {
        let truth = &self.loaded.partitions[name];
        let is_forbidden = |offset| name == "orders-0" && self.never_committed.contains(offset);
        let is_withheld = |offset| !served.committed.contains_key(offset);
        // Records below the log start come back if its checkpoint is lost.
        let from_start = served.uncommitted.range(truth.start..).map(|(&k, &v)| (k, v));
        let is_hidden = |marker: &i64| !served.remote_aborts.contains(marker);
        if served.fails {
            Some("a fetch, a seek or an append fails")
        } else if from_start.collect::<Records>() != remains.intact(name, &truth.uncommitted) {
            Some("the records are not the intact ones")
        } else if served.committed.keys().any(is_forbidden) {
            Some("records that were never committed are served as committed")
        } else if !may_withhold && remains.intact(name, &truth.committed).keys().any(is_withheld) {
            Some("committed records are withheld")
        } else if !may_withhold
            && served.start == truth.start
            && truth.remote_aborts.iter().any(is_hidden)
        {
            Some("an abort of remote records is forgotten")
        } else {
            None
        }
    }
}
