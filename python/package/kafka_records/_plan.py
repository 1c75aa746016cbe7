"""Plans which logs are read, between which offsets, and in which splits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeVar

from . import _native, _values
from ._faults import Fault
from ._mounts import Mount
from ._values import NO_END, NO_START, Time

SPLIT_SIZE = 128 << 20

# Planning in a bucket mostly waits for requests.
_REMOTE_THREADS = 32

_T = TypeVar("_T")


@dataclass(frozen=True)
class Bounds:
    """Where the read of one partition starts and ends. All the bounds apply together."""

    start: int = NO_START
    end: int = NO_END
    from_time: int | None = None
    stop_time: int | None = None

    @staticmethod
    def of(
        from_offset: int | None,
        to_offset: int | None,
        from_time: Time | None,
        stop_time: Time | None,
    ) -> Bounds:
        return Bounds(
            NO_START if from_offset is None else _values.whole_number("from_offset", from_offset),
            NO_END if to_offset is None else _values.whole_number("to_offset", to_offset) + 1,
            _values.milliseconds("from_time", from_time, round_up=True),
            _values.milliseconds("stop_time", stop_time, round_up=True),
        )

    def __and__(self, other: Bounds) -> Bounds:
        return Bounds(
            max(self.start, other.start),
            min(self.end, other.end),
            max((t for t in (self.from_time, other.from_time) if t is not None), default=None),
            min((t for t in (self.stop_time, other.stop_time) if t is not None), default=None),
        )

    def offsets_in(self, log: _native.Log) -> range:
        start, end = min(self.start, NO_END), min(self.end, NO_END)
        if self.from_time is not None:
            found = log.offset_at(self.from_time)
            start = NO_END if found is None else max(start, found)
        if self.stop_time is not None and start < end:
            found = log.offset_at(self.stop_time)
            end = end if found is None else min(end, found)
        return range(start, end)


@dataclass(frozen=True)
class RequiredNames:
    """The topics and partitions that the user named. Each must be found."""

    topics: Collection[str] = ()
    topic_ids: Collection[str] = ()
    partitions: Collection[int] = ()
    names: Collection[tuple[str, int]] = ()


@dataclass(frozen=True)
class ReadSettings:
    """The settings that all splits of a scan share."""

    mounts: Sequence[Mount]
    columns: Sequence[str]
    to_time: int | None
    read_committed: bool
    skip_damaged: bool

    def stream(self, splits: Iterable[Split], losses: list[Fault], notes: list[Fault]) -> object:
        serialized = [split._json for split in splits]
        skipped = losses if self.skip_damaged else None
        return _native.read(serialized, self.mounts, self.columns, self.to_time, skipped, notes)


@dataclass(frozen=True)
class Split:
    """A range of one partition's offsets, as an Arrow stream.

    It can be pickled and read in another process. Only `Scan.splits` creates one.
    """

    topic: str | None
    partition: int | None
    offsets: range
    """The last split of a partition may end at 2**63 - 1."""
    size: int
    """About how many bytes of the log it covers."""
    _json: str = field(repr=False)
    _settings: ReadSettings = field(repr=False, compare=False)
    _losses: list[Fault] = field(repr=False, compare=False, default_factory=list)
    _notes: list[Fault] = field(repr=False, compare=False, default_factory=list)

    @property
    def losses(self) -> list[Fault]:
        """The damage that reads of this split have skipped so far."""
        return list(dict.fromkeys(self._losses))

    @property
    def notes(self) -> list[Fault]:
        """Where a read of this split stopped early at an open transaction."""
        return list(dict.fromkeys(self._notes))

    def __arrow_c_schema__(self) -> object:
        return _native.schema(self._settings.columns)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._settings.stream([self], self._losses, self._notes)


class Plan:
    """The logs, each with the offsets to read. A plan cannot be used after an error."""

    def __init__(
        self,
        paths: Sequence[str],
        settings: ReadSettings,
        topics: Iterable[str] | None,
        partitions: Iterable[int] | None,
        bounds_of: Callable[[_native.Log], Bounds | None],
    ) -> None:
        """A log for which `bounds_of` returns None is left out."""
        if not paths:
            raise ValueError("there is no path to read")
        self._settings = settings
        self._threads = _REMOTE_THREADS if settings.mounts else 1
        self.losses: list[Fault] = []
        found = _native.find(
            paths,
            settings.mounts,
            None if topics is None else list(topics),
            None if partitions is None else list(partitions),
            self._threads,
            self.losses if settings.skip_damaged else None,
        )
        bounds = {log: it for log in found if (it := bounds_of(log)) is not None}
        self.logs = list(bounds)
        _reject_duplicate_topics(self.logs)
        _reject_overlaps(self.logs)
        offsets = self._for_each_log(lambda log: bounds[log].offsets_in(log))
        self._offsets = dict(zip(self.logs, offsets, strict=True))

    def require(self, required: RequiredNames) -> None:
        """Raises if a name was not found, so that a typo or a missing disk does not look empty."""
        names = {(log.topic, log.partition) for log in self.logs}
        if absent := set(required.names) - names:
            topic, number = min(absent)
            raise ValueError(f"found no partition {number} of the topic {topic!r}")
        if numbers := set(required.partitions) - {log.partition for log in self.logs}:
            of = f" of {' or '.join(map(repr, required.topics))}" if required.topics else ""
            raise ValueError(f"found no partition {min(numbers)}{of}")
        if ids := set(required.topic_ids) - {log.topic_id for log in self.logs}:
            raise ValueError(f"found no partition to read with the topic id {min(ids)!r}")
        if topics := set(required.topics) - {log.topic for log in self.logs}:
            raise ValueError(f"found no partition to read of the topic {min(topics)!r}")

    def notes(self) -> list[Fault]:
        return [note for log in self.logs for note in log.notes()]

    def splits(self, size: int) -> list[Split]:
        def cut(log: _native.Log) -> list[Split]:
            offsets, settings = self._offsets[log], self._settings
            serialized = log.splits(offsets.start, offsets.stop, size, settings.read_committed)
            return [
                Split(log.topic, log.partition, range(max(start, 0), end), length, json, settings)
                for json, start, end, length in serialized
            ]

        return [split for splits in self._for_each_log(cut) for split in splits]

    def _for_each_log(self, work: Callable[[_native.Log], _T]) -> list[_T]:
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                return list(pool.map(work, self.logs))
            except BaseException:
                # Leaving the pool waits for its threads.
                self.logs[0].cancel()
                raise


def _reject_duplicate_topics(logs: Iterable[_native.Log]) -> None:
    """Raises if two topics have one name (recreated, or of two clusters): offsets would repeat."""
    ids: defaultdict[str | None, set[str]] = defaultdict(set)
    diverged = set()
    for log in logs:
        name = log.topic, log.partition
        if log.topic is not None and log.topic_id is not None:
            ids[log.topic].add(log.topic_id)
        if len(ids[log.topic]) > 1:
            choices = " or ".join(sorted(ids[log.topic]))
            raise ValueError(f"two topics are named {log.topic!r}; give the topic_id {choices}")
        if name in diverged:
            raise ValueError(f"two clusters have a topic {log.topic!r}; give the path of one")
        if any(note.kind == "diverged" for note in log.notes()):
            diverged.add(name)


def _reject_overlaps(logs: Iterable[_native.Log]) -> None:
    """Raises if segments given as files overlap. Unlike replicas, all of them would be read."""
    by_name = defaultdict(list)
    for log in logs:
        if log.topic is not None:
            by_name[f"{log.topic}-{log.partition}"].append(log)
    for name, parts in by_name.items():
        if len(parts) == 1:
            continue
        spans = sorted((part.first_offset(), part.end_offset()) for part in parts)
        for (_, end), (start, _) in pairwise(it for it in spans if it[0] < it[1]):
            if start < end:
                raise ValueError(
                    f"two of the paths contain offset {start} of {name}; "
                    "pass the partition directories instead, so that only one replica is read"
                )
