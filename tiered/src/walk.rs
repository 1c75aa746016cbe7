//! Finds the directories of a bucket below a path, using only names.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use kafka_records::log::{Fault, FaultKind, FileInfo, FileKind, PartitionName, Store};

use crate::names::{self, Layout, ObjectName};
use crate::upload::{Owner, Upload};

/// The most directory levels between a path and a partition's objects. A key prefix may have
/// several.
const SEARCH_DEPTH: usize = 7;

/// Returns whether `path` is a tiered-storage object, or a directory with such objects somewhere
/// below it. Do not write to such a path: the brokers keep their own metadata about each object.
///
/// ```
/// use kafka_records::log::LocalStore;
/// use kafka_records_tiered::contains_objects;
///
/// assert!(contains_objects(&LocalStore, "../testdata/tiered/aiven/bucket"));
/// assert!(!contains_objects(&LocalStore, "../testdata/tiered/aiven/broker-3"));
/// ```
pub fn contains_objects(store: &dyn Store, path: impl AsRef<Path>) -> bool {
    let filter = Filter::default();
    let mut walk = Walk { stops_at_first: true, ..Walk::new(store, &filter) };
    walk.add(path.as_ref());
    !walk.dirs.is_empty()
}

/// Returns whether `dir` directly contains a partition's objects. Unlike [`contains_objects`], it
/// does not search subdirectories.
///
/// ```
/// use kafka_records::log::LocalStore;
///
/// assert!(!kafka_records_tiered::is_object_dir(&LocalStore, "../testdata/tiered/aiven/bucket"));
/// ```
pub fn is_object_dir(store: &dyn Store, dir: impl AsRef<Path>) -> bool {
    Walk::new(store, &Filter::default()).visit(dir.as_ref(), 0) == Contents::Objects
}

/// The topics and partitions to search for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    pub(crate) topics: Option<BTreeSet<String>>,
    pub(crate) partitions: Option<BTreeSet<i32>>,
}

impl Filter {
    pub(crate) fn matches(&self, name: Option<&PartitionName>) -> bool {
        let Some(name) = name else { return self.topics.is_none() && self.partitions.is_none() };
        self.topics.as_ref().is_none_or(|topics| topics.contains(name.topic()))
            && self.matches_number(name.partition())
    }

    fn matches_number(&self, partition: i32) -> bool {
        self.partitions.as_ref().is_none_or(|partitions| partitions.contains(&partition))
    }

    /// Returns whether a directory's name shows that it is in a bucket and does not match the
    /// filter.
    fn excludes(&self, parent: &str, dir: &str) -> bool {
        let with_id = |name| names::split_id(name).filter(|(_, id)| names::is_random_uuid(id));
        if let Some((front, _)) = with_id(dir) {
            // No separator follows Aiven's prefix, and its topic may itself end in a number.
            let may_be_aiven =
                |topics: &BTreeSet<String>| topics.iter().any(|it| front.ends_with(it));
            let local = PartitionName::parse(front);
            let may_be_local = local.as_ref().is_some_and(|name| self.matches(Some(name)));
            return !may_be_local && !self.topics.as_ref().is_none_or(may_be_aiven);
        }
        with_id(parent).and(names::number(dir)).is_some_and(|number| !self.matches_number(number))
    }
}

/// A directory with the objects of one partition.
#[derive(Debug)]
pub(crate) struct ObjectDir {
    pub(crate) path: PathBuf,
    pub(crate) layout: Layout,
    /// The partition according to the directory names.
    pub(crate) owner: Owner,
    pub(crate) uploads: Vec<Upload>,
    /// The files that are named like objects, and belong to no upload.
    strays: Vec<String>,
    /// The stems of the objects that the user named, or `None` if the user named the whole
    /// directory.
    chosen: Option<BTreeSet<String>>,
}

impl ObjectDir {
    pub(crate) fn notes(&self) -> impl Iterator<Item = Fault> {
        let message = "this belongs to no upload, and is left out; a download may be unfinished";
        self.strays
            .iter()
            .map(move |it| Fault::new(FaultKind::Ignored, &self.path.join(it), message))
    }

    /// Drops the uploads that the user did not name, and returns whether it dropped any.
    pub(crate) fn keep_chosen(&mut self) -> bool {
        let (count, chosen) = (self.uploads.len(), self.chosen.as_ref());
        self.uploads.retain(|upload| chosen.is_none_or(|stems| stems.contains(&upload.stem)));
        self.uploads.len() < count
    }
}

/// What a directory and its subdirectories contain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Contents {
    Nothing,
    /// Something that `discover` can read, or must report.
    Disks,
    Objects,
}

pub(crate) struct Walk<'a> {
    store: &'a dyn Store,
    filter: &'a Filter,
    stops_at_first: bool,
    /// Maps each canonical path to its contents and its index in `dirs`.
    seen: HashMap<PathBuf, (Contents, Option<usize>)>,
    pub(crate) dirs: Vec<ObjectDir>,
    /// The paths that contain no objects.
    pub(crate) others: Vec<PathBuf>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(store: &'a dyn Store, filter: &'a Filter) -> Self {
        let (seen, dirs, others) = Default::default();
        Self { store, filter, stops_at_first: false, seen, dirs, others }
    }

    /// Adds a path from the user.
    pub(crate) fn add(&mut self, path: &Path) {
        let has_objects = match self.store.info(path).map(|info| info.kind()) {
            Ok(FileKind::Directory) => self.visit(path, SEARCH_DEPTH) == Contents::Objects,
            Ok(FileKind::File) => self.add_object(path).is_some(),
            _ => false,
        };
        if !has_objects {
            self.others.push(path.into());
        }
    }

    fn add_object(&mut self, path: &Path) -> Option<()> {
        let name = path.file_name()?.to_str()?;
        let parent =
            path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let has = |file| self.store.info(&parent.join(file)).is_ok();
        let object = ObjectName::parse(name);
        let is_candidate =
            object.is_some_and(|it| it.has_id || names::PINTEREST_FILES.into_iter().any(has));
        if !is_candidate && !names::PINTEREST_FILES.contains(&name) {
            return None;
        }
        let real = self.real_path(parent);
        if !self.seen.contains_key(&real) {
            self.add_dir(parent, &real, &self.store.list(parent).ok()?, Some(BTreeSet::new()))?;
        }
        let dir = &mut self.dirs[self.seen.get(&real)?.1?];
        dir.chosen.iter_mut().for_each(|stems| stems.extend(object.map(|it| it.stem.into())));
        Some(())
    }

    fn real_path(&self, path: &Path) -> PathBuf {
        self.store.canonicalize(path).unwrap_or_else(|_| path.into())
    }

    fn visit(&mut self, path: &Path, depth: usize) -> Contents {
        let is_not_dir = |info: FileInfo| [FileKind::File, FileKind::Pipe].contains(&info.kind());
        let mut names = match self.store.list(path) {
            Ok(names) => names,
            Err(_) if self.store.info(path).is_ok_and(is_not_dir) => return Contents::Nothing,
            Err(_) => return Contents::Disks,
        };
        let real = self.real_path(path);
        if let Some(&(contents, index)) = self.seen.get(&real) {
            index.into_iter().for_each(|index| self.dirs[index].chosen = None);
            return contents;
        }
        if self.add_dir(path, &real, &names, None).is_some() {
            return Contents::Objects;
        }
        let is_on_disk = |name: &str| {
            names::is_only_on_disk(name) || ObjectName::parse(name).is_some_and(|it| !it.has_id)
        };
        if names.iter().filter_map(|name| name.to_str()).any(is_on_disk) {
            return Contents::Disks;
        }
        if names.is_empty() || depth == 0 {
            return Contents::Nothing;
        }
        self.seen.insert(real.clone(), (Contents::Nothing, None));
        names.sort_unstable();
        let contents = self.visit_children(path, &file_name(&real), &names, depth - 1);
        self.seen.insert(real, (contents, None));
        contents
    }

    fn visit_children(
        &mut self,
        path: &Path,
        file_name: &str,
        names: &[OsString],
        depth: usize,
    ) -> Contents {
        let (mut found, mut disks, mut has_partitions) = (Contents::Nothing, Vec::new(), false);
        for name in names {
            let (text, child) = (name.to_string_lossy(), path.join(name));
            let partition = PartitionName::parse(&text);
            // `broker-2` also parses as a partition, so names are filtered only after one real
            // partition has been found here.
            let is_unwanted =
                has_partitions && partition.is_some() && !self.filter.matches(partition.as_ref());
            if text.starts_with('.') || text == "lost+found" || is_unwanted {
                continue;
            }
            let contents = match self.filter.excludes(file_name, &text) {
                true => Contents::Objects,
                false => self.visit(&child, depth),
            };
            has_partitions |= self
                .dirs
                .last()
                .is_some_and(|it| it.path == child && it.layout == Layout::Pinterest);
            disks.extend((contents == Contents::Disks).then_some(child));
            found = found.max(contents);
            if self.stops_at_first && found == Contents::Objects {
                break;
            }
        }
        if found == Contents::Objects {
            self.others.append(&mut disks);
        }
        found
    }

    /// Adds a directory if `names` are the names of objects.
    fn add_dir(
        &mut self,
        path: &Path,
        real: &Path,
        names: &[OsString],
        chosen: Option<BTreeSet<String>>,
    ) -> Option<()> {
        let (name, parent) = (file_name(real), file_name(real.parent().unwrap_or(real)));
        let layout = Layout::of(&name, names)?;
        let mut uploads = BTreeMap::<_, Vec<_>>::new();
        let names = || names.iter().filter_map(|name| name.to_str());
        let fits = |object: &ObjectName<'_>| object.has_id || layout == Layout::Pinterest;
        for object in names().filter_map(ObjectName::parse).filter(fits) {
            uploads.entry((object.start, object.stem)).or_default().push(object.extension);
        }
        let stems: BTreeSet<_> = uploads.keys().map(|&(_, stem)| stem).collect();
        let is_stray = |name: &&str| names::stem_in(name).is_some_and(|it| !stems.contains(it));
        let strays = names().filter(is_stray).map(String::from).collect();
        let upload = |((start, stem), extensions): ((_, &str), _)| Upload {
            start,
            stem: stem.into(),
            extensions,
        };
        let (uploads, owner) =
            (uploads.into_iter().map(upload).collect(), owner(layout, &parent, &name));
        self.seen.insert(real.into(), (Contents::Objects, Some(self.dirs.len())));
        self.dirs.push(ObjectDir { path: path.into(), layout, owner, uploads, strays, chosen });
        Some(())
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn owner(layout: Layout, parent: &str, dir: &str) -> Owner {
    let aiven = || {
        let (topic, id) = names::split_id(parent)?;
        Some((names::partition_name(topic, names::number(dir)?)?, id))
    };
    let (name, id) = match layout {
        Layout::Aiven => aiven().unzip(),
        Layout::LocalTieredStorage => names::parse_local_dir(dir).unzip(),
        Layout::Pinterest => (PartitionName::parse(dir), None),
    };
    let cluster = (layout == Layout::Pinterest).then(|| parent.into());
    Owner {
        name,
        topic_id: id.map(String::from),
        cluster,
        may_have_prefix: layout == Layout::Aiven,
    }
}
