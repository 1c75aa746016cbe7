"""`scan`, the package's entry point."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, NoReturn

from . import _mounts, _native, _values
from ._faults import Fault
from ._plan import SPLIT_SIZE, Bounds, Plan, ReadSettings, RequiredNames, Split
from ._values import NO_END, Time

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

Path = str | os.PathLike[str]


def scan(
    path: Path | Iterable[Path],
    *,
    filesystem: FileSystem | None = None,
    topic: str | Iterable[str] | None = None,
    topic_id: str | Iterable[str] | None = None,
    partition: int | Iterable[int] | None = None,
    from_offset: int | None = None,
    to_offset: int | None = None,
    from_time: Time | None = None,
    to_time: Time | None = None,
    stop_time: Time | None = None,
    isolation: Literal["read_uncommitted", "read_committed"] = "read_uncommitted",
    columns: Iterable[str] | None = None,
    skip_damaged: bool = False,
) -> Scan:
    """Finds the records under some paths, for DuckDB, Polars, pandas or pyarrow to read.

    A time is a `datetime`, a `date`, ISO 8601 text or epoch milliseconds. With no zone it is UTC.

    Args:
        path: A segment, a partition, a log directory or a bucket, or a list of them. Each is a
            local path or a URL that `pyarrow.fs` supports. One replica of each partition is read.
        filesystem: The file system for the URLs in `path`, or for all paths if none is a URL.
        topic: Only these topics. It is an error if one is not found.
        topic_id: Only the topics with these ids. It is required if two topics have the same name.
        partition: Only these partitions. It is an error if one is not found.
        from_offset: Start at this offset.
        to_offset: End with this offset (inclusive).
        from_time: Start at the first record at or after this time, as Kafka's lookup does.
        to_time: Only records at or before this time. Timestamps can be out of order, so the
            log is still read to its end.
        stop_time: Stop before the first record at or after this time, and read no further.
        isolation: `read_committed` skips aborted records and stops at the first open transaction.
        columns: The columns to return, in order. The default is key, value, topic, partition,
            offset, timestamp, timestampType and headers.
        skip_damaged: Continue after damage, and list it in `Scan.losses`.

    Raises:
        DamageError: Stored bytes are corrupt or missing.
        OSError: A path cannot be read, or contains no log.
        ValueError: An argument is invalid.
    """
    paths, mounts = _mounts.resolve(_values.paths(path), filesystem)
    settings = ReadSettings(
        mounts,
        _native.COLUMNS if columns is None else _values.names("columns", columns),
        _values.milliseconds("to_time", to_time, round_up=False),
        _values.is_read_committed(isolation),
        _values.flag("skip_damaged", skip_damaged),
    )
    _native.schema(settings.columns)  # Rejects an unknown column now, not later in an engine.
    topics = None if topic is None else _values.names("topic", topic)
    ids = None if topic_id is None else _values.names("topic_id", topic_id)
    partitions = None if partition is None else _values.partitions(partition)
    bounds = Bounds.of(from_offset, to_offset, from_time, stop_time)

    def bounds_of(log: _native.Log) -> Bounds | None:
        return bounds if ids is None or log.topic_id in ids else None

    def make_plan() -> Plan:
        plan = Plan(paths, settings, topics, partitions, bounds_of)
        plan.require(RequiredNames(topics or (), ids or (), partitions or ()))
        return plan

    return Scan(make_plan, settings)


class Scan:
    """The result of `scan`: an Arrow stream, in order of partition and offset.

    It can be read any number of times. Only `scan` creates one.
    """

    def __init__(self, make_plan: Callable[[], Plan], settings: ReadSettings) -> None:
        self._make_plan = make_plan
        self._settings = settings
        plan = make_plan()
        self._plan: Plan | None = plan
        self._largest_splits = plan.splits(NO_END)
        self._losses = list(plan.losses)
        self._notes = plan.notes()

    @property
    def losses(self) -> list[Fault]:
        """The damage that reads of this scan have skipped so far. Each split has its own list."""
        return list(dict.fromkeys(self._losses))

    @property
    def notes(self) -> list[Fault]:
        """What was left out for reasons other than damage: an unfinished upload, offsets past the
        high watermark or, after a read, the records from the first open transaction on."""
        return list(dict.fromkeys(self._notes))

    def splits(self, size: int = SPLIT_SIZE) -> list[Split]:
        """Divides the scan into ordered splits, each covering up to about `size` bytes of a log."""
        size = _values.whole_number("size", size, lowest=1)
        # A plan that fails is discarded, so that the next call makes a new one.
        plan, self._plan = self._plan or self._make_plan(), None
        splits = plan.splits(size)
        self._plan = plan
        return splits

    def __arrow_c_schema__(self) -> object:
        return _native.schema(self._settings.columns)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._settings.stream(self._largest_splits, self._losses, self._notes)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Scan cannot be pickled or copied, but its splits() can")

    def __repr__(self) -> str:
        size = sum(split.size for split in self._largest_splits)
        partitions = {(split.topic, split.partition) for split in self._largest_splits}
        return f"<Scan partitions={len(partitions)} size={size}>"
