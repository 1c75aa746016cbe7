//! One partition, assembled from a bucket and a broker's disk.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use kafka_records::log::{Error, Fault, FaultKind, Partition, PartitionName};

use crate::lineage::{self, Lineage};
use crate::plan::Plan;
use crate::replica::Replica;
use crate::store::Backend;
use crate::upload::{Candidate, Owner, Unreadable, Uploads};

/// One partition of one topic: its objects in a bucket, followed by one replica up to its high
/// watermark. Either part may be absent. The [crate documentation](crate) has an example.
#[derive(Clone, Debug)]
pub struct Log {
    owner: Owner,
    partition: Partition,
    /// The notes, followed by the faults.
    findings: Vec<Fault>,
    unread_copies: Vec<Partition>,
    pub(crate) plan: Plan,
    pub(crate) disk: Option<Partition>,
    /// The high watermark.
    pub(crate) limit: i64,
    pub(crate) backend: Arc<Backend>,
    pub(crate) threads: usize,
}

/// Everything that was found for one partition.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    /// One of the directories that contain the uploads.
    pub(crate) dir: Option<PathBuf>,
    /// Whether the user named only some of a directory's objects.
    pub(crate) is_selection: bool,
    pub(crate) uploads: Uploads,
    pub(crate) replicas: Vec<Partition>,
    /// A failure of the store. It fails the whole log, which would otherwise look complete without
    /// the object.
    pub(crate) failure: Option<Error>,
}

impl Sources {
    pub(crate) fn merge(&mut self, mut other: Self) {
        self.dir = self.dir.take().or(other.dir);
        self.failure = self.failure.take().or(other.failure);
        self.is_selection |= other.is_selection;
        self.uploads.append(other.uploads);
        self.replicas.append(&mut other.replicas);
    }
}

impl Log {
    /// Wraps a single file, or a directory that is not named as a partition.
    pub(crate) fn standalone(
        name: Option<PartitionName>,
        partition: Partition,
        backend: &Arc<Backend>,
    ) -> Self {
        let (findings, unread_copies, plan) = Default::default();
        let (owner, disk) = (Owner { name, ..Owner::default() }, Some(partition.clone()));
        let backend = backend.clone();
        Self {
            owner,
            partition,
            findings,
            unread_copies,
            plan,
            disk,
            limit: i64::MAX,
            backend,
            threads: 1,
        }
    }

    /// Builds the log. Also returns the faults that make all of its records doubtful.
    pub(crate) fn assemble(
        owner: Owner,
        sources: Sources,
        backend: &Arc<Backend>,
        threads: usize,
    ) -> Result<(Self, Vec<Fault>), Error> {
        let Sources { dir, is_selection, uploads, replicas, failure } = sources;
        failure.map_or(Ok(()), Err)?;
        let dir = dir.unwrap_or_default();
        let Uploads { mut candidates, mut unreadable, mut findings, unfinished } = uploads;
        // A broker finishes one segment before it starts the next.
        let objects_are_missing = unfinished.len() > 1 || is_selection;
        if let Some(&start) = unfinished.first()
            && objects_are_missing
            && candidates.is_empty()
            && unreadable.is_empty()
        {
            let message = "no upload here is finished; a download needs all the objects of each";
            unreadable.push(Unreadable::new(start, Fault::new(FaultKind::Refused, &dir, message)));
        }
        sort_flawed_copies_last(&mut candidates, backend);
        let mut unread_copies = Vec::new();
        let mut replica = Replica::best(&replicas, &mut findings, &mut unread_copies)?;
        let lineage =
            newest_lineage(&candidates, &unreadable, replica.as_ref(), backend, &mut findings)?;
        let candidates = remove_epoch_mismatches(candidates, &lineage, backend, &mut unreadable)?;
        let newest =
            candidates.iter().map(Candidate::last_epoch).fold(lineage.last_epoch(), Ord::max);
        let bucket_end = lineage.end_of(&candidates);
        let is_behind = |it: &mut Replica| bucket_end.is_some_and(|end| it.is_behind(newest, end));
        if let Some(Replica { partition, .. }) = replica.take_if(is_behind) {
            let message = "this replica is behind the bucket, which is read in its place";
            findings.push(Fault::new(FaultKind::Ignored, partition.path(), message));
            unread_copies.push(partition);
        }

        let disk_start = replica.as_ref().and_then(Replica::first_offset).unwrap_or(i64::MAX);
        let mut unneeded: Vec<_> =
            unreadable.extract_if(.., |it| has_complete_copy(it, &candidates)).collect();
        let choice = lineage::choose(candidates, &lineage, disk_start, &mut findings);
        // The reader itself reports the damage in an object that it reads.
        let read: HashSet<_> = choice.objects.iter().map(|object| object.path.as_path()).collect();
        unreadable.retain(|it| !(it.has_readable_prefix && read.contains(it.fault.path())));
        let (kind, message) = match is_selection {
            true => (FaultKind::Refused, "none of the given objects contains these offsets"),
            false => (FaultKind::MissingRecords, "the bucket has a hole here"),
        };
        let hole = Fault::new(kind, &dir, message);
        let (gaps, mut covered) =
            lineage::find_gaps(&choice.objects, unreadable, (disk_start, &hole));
        unneeded.append(&mut covered);
        let mut log_errors = Vec::new();
        for Unreadable { fault, lineage, .. } in
            unneeded.into_iter().filter(|it| !it.has_readable_prefix)
        {
            if lineage.last_epoch().is_some() || replica.is_some() {
                findings.push(fault);
                continue;
            }
            let message = format!(
                "{}; other objects cover its offsets, but an unclean election may have replaced those",
                fault.message()
            );
            log_errors.push(Fault::new(fault.kind(), fault.path(), message));
        }
        let plan = Plan { dir, objects: choice.objects.into(), gaps };
        let identity = (owner.name.as_ref(), owner.topic_id.as_deref());
        for object in choice.unread_copies {
            unread_copies.push(Plan::of_one(object).partition(backend, identity, None)?);
        }

        let mut limit = i64::MAX;
        if let Some(replica) = &replica {
            limit = replica.served_end(bucket_end, &mut findings);
            findings.extend(replica.note_earlier_start(&plan));
        }
        let disk = replica.map(|replica| replica.partition);
        let partition = match &disk {
            Some(disk) if plan.is_empty() => disk.clone(),
            disk => plan.partition(backend, identity, disk.as_ref())?,
        };
        let rank = |finding: &Fault| !finding.kind().is_note();
        findings.sort_by(|a, b| (rank(a), a.path()).cmp(&(rank(b), b.path())));
        findings.dedup();
        let (partition, backend) = (partition.as_of_offset(limit), backend.clone());
        Ok((
            Self { owner, partition, findings, unread_copies, plan, disk, limit, backend, threads },
            log_errors,
        ))
    }

    /// Returns the topic and partition, if the directory names or the manifests identify them.
    pub fn name(&self) -> Option<&PartitionName> {
        self.owner.name.as_ref()
    }

    /// Returns the topic id, if it is known. A topic that was deleted and created again is a
    /// separate log with the same name.
    pub fn topic_id(&self) -> Option<&str> {
        self.owner.topic_id.as_deref()
    }

    /// Returns the log as a [`Partition`]. Its reader reports each gap, and each needed object that
    /// cannot be read.
    pub fn partition(&self) -> &Partition {
        &self.partition
    }

    /// Returns notes on what is left out: unfinished uploads, records that an unclean election
    /// replaced, other replicas, and offsets past the high watermark.
    pub fn notes(&self) -> &[Fault] {
        self.notes_and_faults().0
    }

    /// Returns the faults in objects that a reader of this log does not need.
    pub fn faults(&self) -> &[Fault] {
        self.notes_and_faults().1
    }

    fn notes_and_faults(&self) -> (&[Fault], &[Fault]) {
        self.findings.split_at(self.findings.partition_point(|finding| finding.kind().is_note()))
    }

    /// Returns the replicas and objects that are not read, so that they can be
    /// [verified](Partition::verify) too.
    pub fn unread_copies(&self) -> &[Partition] {
        &self.unread_copies
    }
}

/// Sorts flawed copies last. A retried upload leaves several copies of a segment, and the first is
/// the one that is read.
fn sort_flawed_copies_last(candidates: &mut [Candidate], backend: &Backend) {
    candidates.sort_by_key(|it| (it.object.offsets.start, it.object.offsets.end));
    for copies in candidates.chunk_by_mut(|a, b| a.object.offsets == b.object.offsets) {
        if copies.len() > 1 {
            copies.sort_by_cached_key(|it| (it.has_wrong_size(backend), !it.has_lineage));
        }
    }
}

/// Returns whether a retry uploaded a complete copy of the same segment.
fn has_complete_copy(upload: &Unreadable, candidates: &[Candidate]) -> bool {
    let from = candidates.partition_point(|it| it.object.offsets.start < upload.start);
    let mut same_start =
        candidates[from..].iter().take_while(|it| it.object.offsets.start == upload.start);
    let epoch = upload.lineage.last_epoch().filter(|_| upload.end.is_none());
    epoch.is_some() && same_start.any(|it| it.object.end.is_some() && it.last_epoch() == epoch)
}

/// Moves to `unreadable` each replaced object whose manifest and indexes disagree on the epoch.
/// Records count as replaced only if the two agree.
fn remove_epoch_mismatches(
    candidates: Vec<Candidate>,
    lineage: &Lineage,
    backend: &Arc<Backend>,
    unreadable: &mut Vec<Unreadable>,
) -> Result<Vec<Candidate>, Error> {
    let mut kept = Vec::with_capacity(candidates.len());
    for candidate in candidates {
        let is_suspect = candidate.object.packing.is_some() && lineage.replaces(&candidate);
        match is_suspect.then(|| candidate.epoch_mismatch(backend)).transpose()?.flatten() {
            Some(fault) => unreadable.push(Unreadable::new(candidate.object.offsets.start, fault)),
            None => kept.push(candidate),
        }
    }
    Ok(kept)
}

/// Returns the leader epochs of the disk or object that has seen the latest election.
fn newest_lineage(
    candidates: &[Candidate],
    unreadable: &[Unreadable],
    replica: Option<&Replica>,
    backend: &Arc<Backend>,
    findings: &mut Vec<Fault>,
) -> Result<Lineage, Error> {
    let newest = candidates.iter().max_by_key(|it| (it.last_epoch(), it.object.offsets.end));
    let Some(newest) = newest else { return Ok(Lineage::default()) };
    let is_newer =
        |disk: &&Lineage| disk.last_epoch().is_some_and(|it| Some(it) >= newest.last_epoch());
    let disk = replica.map(|replica| &replica.lineage).filter(is_newer);
    // An upload whose records are lost still shows which offsets an election replaced.
    let lost =
        unreadable.iter().map(|it| &it.lineage).filter(|it| it.last_epoch() > newest.last_epoch());
    match lost.chain(disk).max_by_key(|it| it.last_epoch()) {
        Some(lineage) => Ok(lineage.clone()),
        None => newest.lineage(backend, findings).map(Lineage::from),
    }
}
