//! Reads the description of one uploaded segment from its objects.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kafka_records::log::{Error, Fault, FaultKind, LeaderEpochs, PartitionName, ReadOptions};

use crate::fetch;
use crate::lineage::Lineage;
use crate::manifest::{self, Manifest};
use crate::names::{self, Layout};
use crate::plan::{Plan, SIDE_FILE_LIMIT};
use crate::store::{Backend, Object, Packing};

/// The objects in a directory that share a stem.
#[derive(Debug)]
pub(crate) struct Upload {
    pub(crate) start: i64,
    pub(crate) stem: String,
    pub(crate) extensions: Vec<&'static str>,
}

/// The partition that a directory or an object belongs to, as far as it is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Owner {
    pub(crate) name: Option<PartitionName>,
    pub(crate) topic_id: Option<String>,
    /// Pinterest's layout has a cluster name in place of a topic id.
    pub(crate) cluster: Option<String>,
    /// Whether the topic comes from the name of an Aiven directory, which may begin with the key
    /// prefix.
    pub(crate) may_have_prefix: bool,
}

/// A segment that can be read.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub(crate) object: Object,
    /// The leader epochs of its records in ascending order, each with an offset at or before the
    /// epoch's first record.
    pub(crate) epochs: Vec<(i32, i64)>,
    /// Whether the upload includes the partition's leader epoch checkpoint.
    pub(crate) has_lineage: bool,
    /// The size of the object, if a manifest states it.
    pub(crate) stored_size: Option<u64>,
}

/// An uploaded segment that cannot be read, or cannot be read to its end.
#[derive(Debug)]
pub(crate) struct Unreadable {
    pub(crate) start: i64,
    pub(crate) end: Option<i64>,
    pub(crate) fault: Fault,
    /// The leader epochs up to its end, as far as the upload's other objects record them.
    pub(crate) lineage: Lineage,
    /// Whether the part before the damage is a [`Candidate`].
    pub(crate) has_readable_prefix: bool,
}

impl Unreadable {
    pub(crate) fn new(start: i64, fault: Fault) -> Self {
        Self { start, end: None, fault, lineage: Lineage::default(), has_readable_prefix: false }
    }
}

/// The results of reading a partition's uploads.
#[derive(Debug, Default)]
pub(crate) struct Uploads {
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) unreadable: Vec<Unreadable>,
    /// Notes, and faults that lose no record.
    pub(crate) findings: Vec<Fault>,
    /// The first offset of each unfinished upload.
    pub(crate) unfinished: BTreeSet<i64>,
}

impl Uploads {
    pub(crate) fn append(&mut self, mut other: Self) {
        self.candidates.append(&mut other.candidates);
        self.unreadable.append(&mut other.unreadable);
        self.findings.append(&mut other.findings);
        self.unfinished.append(&mut other.unfinished);
    }
}

impl Upload {
    /// Reads the upload, and returns its partition too if the upload names one. Returns an error
    /// only if the store fails.
    pub(crate) fn read(
        &self,
        backend: &Arc<Backend>,
        (dir, layout): (&Path, Layout),
    ) -> Result<(Option<Owner>, Uploads), Error> {
        let (owner, end, lineage, damaged_end, findings) = Default::default();
        let mut reader =
            UploadReader { upload: self, backend, dir, owner, end, lineage, damaged_end, findings };
        let uploaded_last = match layout {
            Layout::Aiven => names::MANIFEST,
            Layout::LocalTieredStorage => names::SNAPSHOT,
            Layout::Pinterest => names::LOG,
        };
        let candidate = match layout {
            _ if !self.has(uploaded_last) => Err(reader.unfinished(uploaded_last).into()),
            Layout::Aiven => reader.read_manifest(),
            Layout::LocalTieredStorage | Layout::Pinterest => reader.read_last_batch(layout),
        };
        let UploadReader { owner, end, lineage, damaged_end, findings, .. } = reader;
        let mut uploads = Uploads { findings, ..Uploads::default() };
        let start = self.start;
        let unreadable = |fault, has_readable_prefix| Unreadable {
            start,
            end,
            fault,
            lineage,
            has_readable_prefix,
        };
        match candidate {
            Ok(candidate) => {
                uploads.candidates.push(candidate);
                uploads.unreadable.extend(damaged_end.map(|fault| unreadable(fault, true)));
            }
            Err(error) if error.kind() == FaultKind::Io => return Err(error),
            Err(error) if error.kind().is_note() => {
                uploads.unfinished.insert(start);
                uploads.findings.push(error.into_fault());
            }
            Err(error) => uploads.unreadable.push(unreadable(error.into_fault(), false)),
        }
        Ok((owner, uploads))
    }

    fn has(&self, extension: &str) -> bool {
        self.extensions.contains(&extension)
    }
}

/// Reads one upload, and keeps what it learned even if the upload turns out to be unreadable.
struct UploadReader<'a> {
    upload: &'a Upload,
    backend: &'a Arc<Backend>,
    dir: &'a Path,
    owner: Option<Owner>,
    end: Option<i64>,
    lineage: Lineage,
    damaged_end: Option<Fault>,
    findings: Vec<Fault>,
}

impl UploadReader<'_> {
    fn path(&self, extension: &str) -> PathBuf {
        self.dir.join(format!("{}.{extension}", self.upload.stem))
    }

    fn unfinished(&self, absent: &str) -> Fault {
        let extensions = &self.upload.extensions;
        let shown =
            extensions.first().filter(|_| !self.upload.has(names::LOG)).unwrap_or(&names::LOG);
        let message = format!("the upload is unfinished, as it has no .{absent}; it is left out");
        Fault::new(FaultKind::Ignored, &self.path(shown), message)
    }

    fn missing(&self, kind: FaultKind, extension: &str) -> Fault {
        Fault::new(
            kind,
            &self.path(extension),
            "the object is gone, though its upload was finished",
        )
    }

    fn log_path(&self) -> Result<PathBuf, Error> {
        let missing = || self.missing(FaultKind::MissingRecords, names::LOG).into();
        self.upload.has(names::LOG).then(|| self.path(names::LOG)).ok_or_else(missing)
    }

    /// Returns whether the upload has this object, and records a fault if not. The records can be
    /// read without it.
    fn check_present(&mut self, extension: &str, kind: FaultKind) -> bool {
        let is_there = self.upload.has(extension);
        if !is_there {
            self.findings.push(self.missing(kind, extension));
        }
        is_there
    }

    fn read_manifest(&mut self) -> Result<Candidate, Error> {
        let start = self.upload.start;
        let manifest = Manifest::read(&*self.backend.store, &self.path(names::MANIFEST), start)?;
        let (topic, partition, id) = manifest.owner();
        let (name, end) =
            (names::partition_name(topic, partition), manifest.segment.end_offset + 1);
        self.owner = Some(Owner { name, topic_id: Some(id.into()), ..Owner::default() });
        self.end = Some(end);
        self.lineage = manifest.segment.segment_leader_epochs.clone().into_iter().collect();
        let path = self.log_path()?;
        if manifest.is_encrypted() {
            let message = "the object is encrypted, and only a broker with the key can read it";
            return Err(Fault::new(FaultKind::Refused, &path, message).into());
        }
        let indexes = self
            .check_present(names::INDEXES, FaultKind::OffsetIndex)
            .then(|| manifest.index_layout());
        let object = Object {
            path,
            offsets: start..end,
            end: Some(end),
            size: manifest.chunk_index.original_file_size.into(),
            max_timestamp: Some(manifest.segment.max_timestamp_ms),
            has_snapshot: indexes.is_some(),
            packing: Some(Packing { is_compressed: manifest.is_compressed, indexes }),
        };
        let epochs = manifest.segment.segment_leader_epochs.into_iter().collect();
        let stored_size = Some(manifest.stored_size);
        Ok(Candidate { object, epochs, has_lineage: indexes.is_some(), stored_size })
    }

    /// Reads the segment's last batch, for the layouts that have no manifest.
    fn read_last_batch(&mut self, layout: Layout) -> Result<Candidate, Error> {
        let mut lineage = None;
        if layout == Layout::LocalTieredStorage {
            self.check_present(names::OFFSET_INDEX, FaultKind::OffsetIndex);
            self.check_present(names::TIME_INDEX, FaultKind::TimeIndex);
            if self.check_present(names::EPOCHS, FaultKind::Checkpoint) {
                let path = self.path(names::EPOCHS);
                let text = fetch::whole_file(&*self.backend.store, &path, SIDE_FILE_LIMIT);
                lineage = parse_lineage(&path, text, &mut self.findings)?;
                self.lineage = lineage.clone().into();
            }
        }
        let (path, start) = (self.log_path()?, self.upload.start);
        let size = fetch::size(&*self.backend.store, &path).map_err(fetch::error_at(&path))?;
        let (offsets, has_snapshot) = (start..i64::MAX, self.upload.has(names::SNAPSHOT));
        let mut object = Object {
            path,
            offsets,
            end: None,
            size,
            max_timestamp: None,
            has_snapshot,
            packing: None,
        };
        let partition = Plan::of_one(object.clone()).partition(self.backend, (None, None), None)?;
        let end = partition.end_offset()?;
        let mut reader =
            partition.reader(ReadOptions::new().log_start_offset(end.saturating_sub(1)));
        let mut last_epoch = None;
        self.damaged_end = loop {
            match reader.next_batch() {
                Ok(Some(entry)) => last_epoch = Some(entry.batch().partition_leader_epoch()),
                Ok(None) => break None,
                Err(error) if error.kind() == FaultKind::Io || last_epoch.is_none() => {
                    return Err(error);
                }
                Err(error) => break Some(error.into_fault()),
            }
        };
        if end <= start {
            // Without a record, nothing ties these epochs to the segment.
            self.lineage = Lineage::default();
            let message = "the object has no record at or after the offset in its name";
            return Err(Fault::new(FaultKind::MissingRecords, &object.path, message).into());
        }
        (object.offsets.end, object.end) = (end, self.damaged_end.is_none().then_some(end));
        let epochs = last_epoch.map(|epoch| (epoch, start)).into_iter().collect();
        let mut candidate =
            Candidate { object, epochs, has_lineage: lineage.is_some(), stored_size: None };
        if let Some(lineage) = lineage {
            let first = lineage.epoch_at(start);
            let own = lineage.iter().filter(|&(epoch, from)| Some(epoch) >= first && from < end);
            candidate.epochs = own.collect();
        }
        Ok(candidate)
    }
}

impl Candidate {
    pub(crate) fn last_epoch(&self) -> Option<i32> {
        self.epochs.last().map(|&(epoch, _)| epoch)
    }

    /// Returns the partition's leader epochs at the time of the upload. A malformed file is added
    /// to `findings`.
    pub(crate) fn lineage(
        &self,
        backend: &Arc<Backend>,
        findings: &mut Vec<Fault>,
    ) -> Result<Option<LeaderEpochs>, Error> {
        if !self.has_lineage {
            return Ok(None);
        }
        let (path, text) =
            Plan::of_one(self.object.clone()).side_file(backend, &self.object, names::EPOCHS);
        parse_lineage(&path, text, findings)
    }

    /// Returns a fault if the manifest and the uploaded checkpoint disagree on the epoch of the
    /// last record.
    pub(crate) fn epoch_mismatch(&self, backend: &Arc<Backend>) -> Result<Option<Fault>, Error> {
        let last = self.object.offsets.end - 1;
        let stated = self.epochs.iter().rfind(|&&(_, from)| from <= last).map(|it| it.0);
        let uploaded = self.lineage(backend, &mut Vec::new())?.and_then(|it| it.epoch_at(last));
        Ok(uploaded.filter(|&epoch| Some(epoch) != stated).map(|epoch| {
            let path = self.object.path.with_extension(names::MANIFEST);
            let problem =
                format!("it lacks epoch {epoch}, which the indexes have for offset {last}");
            manifest::malformed(&path, problem).into_fault()
        }))
    }

    /// Returns whether the object's size differs from the size in its manifest.
    pub(crate) fn has_wrong_size(&self, backend: &Backend) -> bool {
        let size = || fetch::size(&*backend.store, &self.object.path).ok();
        self.stored_size.is_some() && size() != self.stored_size
    }
}

/// Parses a leader epoch checkpoint. The records can be read without it, so only a failure of the
/// store is an error.
fn parse_lineage(
    path: &Path,
    text: Result<Vec<u8>, Error>,
    findings: &mut Vec<Fault>,
) -> Result<Option<LeaderEpochs>, Error> {
    let fault = match text.and_then(|text| LeaderEpochs::parse(&text)) {
        Ok(epochs) if epochs.iter().len() > 0 => return Ok(Some(epochs)),
        Ok(_) => Fault::new(FaultKind::Checkpoint, path, "it lists no leader epoch"),
        Err(error) if error.kind() == FaultKind::Io => return Err(error),
        Err(error) => Fault::new(error.kind(), path, error.fault().message()),
    };
    findings.push(fault);
    Ok(None)
}
