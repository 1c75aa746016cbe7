//! Turns paths into one log for each partition.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use kafka_records::log::{
    Error, Fault, FaultKind, LogDir, Partition, PartitionName, Source, Store, discover_paths_in,
};

use crate::log::{Log, Sources};
use crate::names::{self, Layout};
use crate::parallel;
use crate::store::Backend;
use crate::upload::{Owner, Upload};
use crate::walk::{Filter, ObjectDir, Walk};

/// Finds the partitions in buckets and on brokers' disks. The [crate documentation](crate) has an
/// example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    store: Arc<dyn Store>,
    filter: Filter,
    threads: usize,
    checks_manifests: bool,
}

/// The result of a [`Search`].
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Found {
    /// The logs, sorted by topic and partition. Single files, and directories that are not named as
    /// partitions, come last.
    pub logs: Vec<Log>,
    /// The paths that could not be listed or opened. A partition is left out of `logs` if the store
    /// failed on one of its objects. A damaged upload is also listed here if it may have replaced
    /// records that its log still returns.
    pub errors: Vec<Error>,
    /// The log directories that contain the replicas.
    pub log_dirs: Vec<LogDir>,
}

impl Search {
    /// Creates a search for all partitions in `store`, using one thread.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, filter: Filter::default(), threads: 1, checks_manifests: false }
    }

    /// Limits the search to these topics. A directory is not listed if its name shows that it
    /// belongs to another topic.
    pub fn topics(mut self, topics: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.filter.topics = Some(topics.into_iter().map(Into::into).collect());
        self
    }

    /// Limits the search to these partitions of each topic.
    pub fn partitions(mut self, partitions: impl IntoIterator<Item = i32>) -> Self {
        self.filter.partitions = Some(partitions.into_iter().collect());
        self
    }

    /// Sets how many manifests and snapshots are fetched at once. The default is 1.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets whether to check each upload against its manifest: the sizes of its objects, its leader
    /// epochs and its largest timestamp. This takes more requests, and adds to [`Log::faults`]. It
    /// is off by default.
    pub fn check_manifests(self, checks_manifests: bool) -> Self {
        Self { checks_manifests, ..self }
    }

    /// Searches the paths. Each is a bucket, a directory or object in a bucket, or anything that
    /// [`discover`](kafka_records::log::discover) accepts.
    ///
    /// For every segment of the selected partitions, it reads the manifest or, in a layout without
    /// manifests, the last batch. Any segment may show that an election replaced others.
    pub fn find(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Found {
        let mut walk = Walk::new(&*self.store, &self.filter);
        paths.into_iter().for_each(|path| walk.add(path.as_ref()));
        let (backend, mut found) = (Backend::new(self.store.clone()), Found::default());
        let (mut sources, mut standalone) = (self.read_dirs(walk.dirs, &backend), Vec::new());
        for partition in self.open_disks(walk.others, &mut found) {
            let Some(name) = partition.name().cloned() else {
                standalone.push(Log::standalone(self.parent_name(&partition), partition, &backend));
                continue;
            };
            let topic_id = partition.metadata().ok().flatten().map(|it| it.topic_id().into());
            let owner = Owner { name: Some(name), topic_id, ..Owner::default() };
            sources.push((owner, Sources { replicas: [partition].into(), ..Sources::default() }));
        }
        self.strip_prefixes(&mut sources);
        sources.retain(|(owner, _)| self.filter.matches(owner.name.as_ref()));
        standalone.retain(|log| self.filter.matches(log.name()));

        let jobs: Vec<_> = merge_by_name(sources).into_iter().map(Mutex::new).collect();
        let assemble = |job: &Mutex<(Owner, Sources)>| {
            let (owner, sources) =
                std::mem::take(&mut *job.lock().unwrap_or_else(PoisonError::into_inner));
            Log::assemble(owner, sources, &backend, self.threads)
        };
        for log in parallel::map(self.threads, &jobs, assemble) {
            match log {
                Ok((log, doubts)) => {
                    found.logs.push(log);
                    found.errors.extend(doubts.into_iter().map(Error::from));
                }
                Err(error) => found.errors.push(error),
            }
        }
        found.logs.append(&mut standalone);
        found
    }

    fn read_dirs(&self, mut dirs: Vec<ObjectDir>, backend: &Arc<Backend>) -> Vec<(Owner, Sources)> {
        dirs.retain(|it| it.layout == Layout::Aiven || self.filter.matches(it.owner.name.as_ref()));
        let are_selections: Vec<_> = dirs.iter_mut().map(ObjectDir::keep_chosen).collect();
        let jobs: Vec<_> =
            dirs.iter().flat_map(|it| it.uploads.iter().map(move |upload| (it, upload))).collect();
        let read = |&(dir, upload): &(&ObjectDir, &Upload)| {
            let (owner, mut uploads) = upload.read(backend, (&dir.path, dir.layout))?;
            for candidate in uploads.candidates.iter().filter(|_| self.checks_manifests) {
                candidate.audit(backend, &mut uploads.findings)?;
            }
            Ok::<_, Error>((owner, uploads))
        };
        let mut results = parallel::map(self.threads, &jobs, read).into_iter();

        let mut all = Vec::new();
        for (dir, is_selection) in dirs.iter().zip(are_selections) {
            let results: Vec<_> = results.by_ref().take(dir.uploads.len()).collect();
            let named = results.iter().find_map(|result| result.as_ref().ok()?.0.clone());
            let default_owner = named.unwrap_or_else(|| dir.owner.clone());
            // A user may have downloaded the objects of several partitions into one directory.
            let mut by_owner = BTreeMap::<Owner, Sources>::new();
            for result in results {
                let ((owner, uploads), failure) = match result {
                    Ok(read) => (read, None),
                    Err(error) => (Default::default(), Some(error)),
                };
                let (dir, replicas) = (Some(dir.path.clone()), Vec::new());
                let sources = Sources { dir, is_selection, uploads, replicas, failure };
                by_owner
                    .entry(owner.unwrap_or_else(|| default_owner.clone()))
                    .or_default()
                    .merge(sources);
            }
            if let Some(sources) = by_owner.values_mut().next().filter(|_| !is_selection) {
                sources.uploads.findings.extend(dir.notes());
            }
            all.extend(by_owner);
        }
        all
    }

    /// Removes Aiven's key prefix from topic names that come from a directory name, because no
    /// manifest could be read. The topic id or the filter may show where the prefix ends.
    fn strip_prefixes(&self, sources: &mut [(Owner, Sources)]) {
        let owners = sources.iter().map(|(owner, _)| owner).filter(|it| !it.may_have_prefix);
        let topics: BTreeMap<_, _> = owners
            .filter_map(|it| Some((it.topic_id.clone()?, it.name.as_ref()?.topic().to_owned())))
            .collect();
        for (owner, _) in sources.iter_mut().filter(|(owner, _)| owner.may_have_prefix) {
            owner.may_have_prefix = false;
            let Some((name, id)) = owner.name.as_ref().zip(owner.topic_id.as_ref()) else {
                continue;
            };
            let wanted =
                self.filter.topics.iter().flatten().filter(|it| name.topic().ends_with(*it));
            if let Some(topic) = topics.get(id).or(wanted.max_by_key(|topic| topic.len())) {
                owner.name = names::partition_name(topic, name.partition().unsigned_abs());
            }
        }
    }

    fn open_disks(&self, paths: Vec<PathBuf>, found: &mut Found) -> Vec<Partition> {
        let mut opened = Vec::new();
        for source in discover_paths_in(self.store.clone(), paths) {
            match source {
                Ok(Source::Partition(partition)) => opened.push(Ok(partition)),
                Ok(Source::LogDir(dir)) => {
                    let wanted =
                        dir.current_partitions().filter(|it| self.filter.matches(Some(it.name())));
                    opened.extend(wanted.map(|partition| partition.open()));
                    found.log_dirs.push(dir);
                }
                Err(error) => opened.push(Err(error)),
            }
        }
        opened
            .into_iter()
            .filter_map(|it| it.map_err(|error| found.errors.push(error)).ok())
            .collect()
    }

    /// Returns the partition name of the directory that contains a single segment file.
    fn parent_name(&self, file: &Partition) -> Option<PartitionName> {
        let segment = file.segments().first().filter(|segment| segment.path() == file.path())?;
        let path = self.store.canonicalize(segment.path()).ok()?;
        PartitionName::parse(path.parent()?.file_name()?.to_str()?)
    }
}

/// Merges the sources that have the same name, unless their topic ids or clusters differ.
fn merge_by_name(sources: Vec<(Owner, Sources)>) -> Vec<(Owner, Sources)> {
    let mut by_name = BTreeMap::<_, BTreeMap<Owner, Sources>>::new();
    for (owner, sources) in sources {
        let unnamed_dir = sources.dir.clone().filter(|_| owner.name.is_none());
        let same_name = by_name.entry((unnamed_dir, owner.name.clone())).or_default();
        same_name.entry(owner).or_default().merge(sources);
    }
    let mut merged = Vec::new();
    for mut same_name in by_name.into_values().map(Vec::from_iter) {
        let count =
            |has: fn(&Owner) -> bool| same_name.iter().filter(|(owner, _)| has(owner)).count();
        if count(|it| it.topic_id.is_some()) <= 1 && count(|it| it.cluster.is_some()) <= 1 {
            merged.extend(same_name.into_iter().reduce(|(a, mut all), (b, sources)| {
                all.merge(sources);
                (Owner { topic_id: a.topic_id.or(b.topic_id), ..b }, all)
            }));
            continue;
        }
        for (owner, sources) in &mut same_name {
            let path = sources.dir.as_deref().or(sources.replicas.first().map(Partition::path));
            let own = match (&owner.topic_id, &owner.cluster) {
                (Some(id), _) => format!("the topic id {id}"),
                (None, Some(cluster)) => format!("the cluster {cluster}"),
                (None, None) => "no topic id".into(),
            };
            let message = format!(
                "this partition has {own}, unlike another of the same name; each is read as a separate log, \
                 so offsets may repeat"
            );
            let note = Fault::new(FaultKind::Diverged, path.unwrap_or(Path::new("")), message);
            sources.uploads.findings.push(note);
        }
        merged.append(&mut same_name);
    }
    merged
}
