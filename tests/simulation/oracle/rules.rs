//! What the product is held to, and the cases in which the files leave it no way to comply.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rule {
    /// A healthy log raises nothing, and no record is called lost from whole segments.
    NoFalseAlarm,
    /// Damage is called damage. It is no obstacle, and a reader gets past it without a panic.
    ServesCorrectly,
    /// Every batch is one that the broker wrote to this partition.
    NothingInvented,
    /// Every record has the offset that the broker gave it.
    OwnOffsets,
    /// Offsets rise, so nothing comes twice.
    InOrder,
    /// A read begins where it sought, and ends at its end offset.
    WithinRange,
    /// A batch that no injury touched is kept.
    UntouchedKept,
    /// Where no damage is reported, nothing is missing and there are no bad bytes.
    SilenceMeansWhole,
    /// The lost ranges cover all that is missing.
    LossCovered,
    /// A lost range has no offset that was kept, or that the log never had.
    LossTrue,
    /// A lost range has an end if a later segment's name or a clean stop determines one.
    LossBounded,
    /// Read committed shows nothing of a transaction that was aborted or is open.
    OnlyCommitted,
    /// Read committed ends before the first open transaction.
    EndsAtStableOffset,
    /// A repaired copy reads and verifies without damage.
    CopyVerifies,
    /// With nothing unrepaired, a copy serves all that the undamaged log did.
    MendedMeansWhole,
    /// A copy has every batch that either replica has, and with all of them nothing is unrepaired.
    ReplicaFills,
    /// A pipe gives the batches and the faults that a file with no name or index gives.
    PipeAgrees,
    /// A copy ends no earlier than any file shows the log to have, and no later than it did.
    CopyKeepsEnd,
    /// A copy's checkpoint gives each offset the leader epoch that it had.
    CopyKeepsEpochs,
    /// A copy has a producer snapshot at its end, and none that its batches contradict.
    SnapshotsAgree,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Excuse {
    /// A file ends at a batch boundary, and no index entry or snapshot lies beyond.
    CleanCut,
    /// The last file ends within a batch, as after a crash, and nothing shows that more followed.
    LikeTornWrite,
    /// The last file is zeros from a batch boundary on, like a preallocated one, with no witness.
    LikePreallocation,
    /// The only witness is an index that was still open, where a truncation leaves entries too.
    LikeTruncation,
    /// The only witness is an entry for a batch that is there, and its offset may be the wrong one.
    LikeWrongEntry,
    /// The oldest segments are gone, as after retention.
    LikeRetention,
    /// A segment is gone with every index entry of its own, as after compaction.
    NoTrace,
    /// Sound batches from elsewhere fill the place of the lost ones to the byte.
    ExactlyReplaced,
    /// A wrong base offset lies in a gap or past the end, and no snapshot denies it. An index
    /// that does may as well be the one with the wrong bit.
    MovedIntoGap,
    /// Another partition's batch has offsets that fit between those of its untouched neighbours.
    ForeignFits,
    /// Either of two sound batches may be the misplaced one: the reading chosen keeps as many, and
    /// no index entry decides.
    Tie,
    /// A marker is gone without a witness, so its transaction seems to go on.
    MarkerWithoutTrace,
    /// A marker was among bytes that are reported lost, and nothing later tells of its producer.
    MayStillBeOpen,
    /// An abort's marker and its index entry are both gone, and what is left proves a commit.
    AbortWithoutTrace,
    /// An index from before compaction names batches that the cleaner has removed.
    OutdatedIndex,
    /// Junk at the end may have been a marker, so a copy ends an open transaction there.
    JunkMayBeMarker,
    /// More transactions may have ended in a loss than it has offsets, so a copy leaves some out.
    NoRoomForMarker,
    /// One of two replicas has a stray that was believed, or an epoch that does not fit, so that
    /// they seem to have diverged.
    LikeAnotherLog,
    /// A page of text is all that is left of a segment and its indexes.
    LikeText,
    /// A batch's leader epoch is wrong, and the checkpoint that would show it is gone or stale.
    EpochWithoutWitness,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Task {
    #[default]
    Read,
    Verify,
    Repair,
    /// A repair that draws on a replica.
    Fill,
}

#[derive(Clone, Debug)]
pub(crate) struct Breach {
    pub(crate) task: Task,
    pub(crate) rule: Rule,
    pub(crate) detail: String,
}

/// All that the oracle has to say about one seed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Verdict {
    pub(crate) breaches: Vec<Breach>,
    pub(crate) excuses: Vec<Excuse>,
    /// What is being judged.
    task: Task,
    subject: String,
}

impl Verdict {
    pub(super) fn turn_to(&mut self, task: Task, subject: impl ToString) {
        (self.task, self.subject) = (task, subject.to_string());
    }

    /// Keeps the first breach of each rule.
    pub(crate) fn breach(&mut self, rule: Rule, detail: std::fmt::Arguments<'_>) {
        if self.breaches.iter().all(|breach| breach.rule != rule) {
            let detail = format!("{}: {detail}", self.subject);
            self.breaches.push(Breach { task: self.task, rule, detail });
        }
    }

    pub(super) fn excuse(&mut self, excuse: Excuse) {
        if !self.excuses.contains(&excuse) {
            self.excuses.push(excuse);
        }
    }

    /// Counts all that `other` found against one rule.
    pub(super) fn take_as(&mut self, rule: Rule, other: Self) {
        other.excuses.into_iter().for_each(|excuse| self.excuse(excuse));
        for breach in other.breaches {
            self.breach(rule, format_args!("{}", breach.detail.trim_start_matches(": ")));
        }
    }

    pub(super) fn breach_unless(
        &mut self,
        excuse: Option<Excuse>,
        rule: Rule,
        detail: std::fmt::Arguments<'_>,
    ) {
        match excuse {
            Some(excuse) => self.excuse(excuse),
            None => self.breach(rule, detail),
        }
    }
}
