"""Parses the options of Spark's Kafka source, and the arguments of `scan` given as options."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from .. import _native, _values
from .._plan import SPLIT_SIZE, Bounds, RequiredNames
from .._values import NO_END, NO_START

_T = TypeVar("_T")

# These options tune a consumer, and this source has none.
_IGNORED = re.compile(
    r"kafka\..*|kafkaconsumer\..*|fetchoffset\..*|groupidprefix|maxrecordsperpartition"
    r"|(min|max)offsetspertrigger|maxtriggerdelay|startingoffsetsbytimestampstrategy"
)
_LATEST, _EARLIEST = -1, -2
_INTERNAL_TOPICS = (
    "__consumer_offsets",
    "__transaction_state",
    "__share_group_state",
    "__cluster_metadata",
)

ByPartition = dict[tuple[str, int], int]


class Options:
    """The parsed options. All are validated here, so that `load` fails on an invalid one."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self._remaining = {_normalize(name): (name, value) for name, value in options.items()}
        take = self._take

        self.paths: list[str] = take("paths", json.loads) or []
        self.paths += take("path", lambda path: [path]) or []
        if not self.paths:
            raise ValueError("kafka-records reads files, so load() needs a path")

        self._assigned = take("assign", _assignment)
        self._pattern = take("subscribePattern", re.compile)
        self._topic_ids = take("topicId", _comma_list)
        self.topics = _agreed(take("subscribe", _comma_list), take("topic", _comma_list))
        self.partitions = take(
            "partition", lambda text: _values.partitions(map(int, _comma_list(text)))
        )
        if self._assigned is not None:
            self.topics = _agreed(self.topics, list(self._assigned))
            numbers = [number for some in self._assigned.values() for number in some]
            self.partitions = _agreed(self.partitions, frozenset(numbers))

        self._bounds = Bounds.of(
            take("fromOffset", int),
            take("toOffset", int),
            take("fromTime", str),
            take("stopTime", str),
        )
        self.to_time = _values.milliseconds("toTime", take("toTime", str), round_up=False)
        # As in Spark, a global timestamp overrides per-partition timestamps, and those override
        # offsets.
        self._start_time = take("startingTimestamp", int)
        self._start_times = take("startingOffsetsByTimestamp", _by_partition) or {}
        self._starts = take("startingOffsets", _offsets("earliest", _EARLIEST, NO_START)) or {}
        if self._start_time is not None or self._start_times:
            self._starts = {}
        self._end_time = take("endingTimestamp", int)
        self._end_times = take("endingOffsetsByTimestamp", _by_partition) or {}
        self._ends = take("endingOffsets", _offsets("latest", _LATEST, NO_END)) or {}
        if self._end_time is not None or self._end_times:
            self._ends = {}

        committed = _values.is_read_committed
        self.read_committed = bool(
            _agreed(take("kafka.isolation.level", committed), take("isolation", committed))
        )
        has_headers = take("includeHeaders", _boolean)
        self.columns = take("columns", _comma_list) or [
            name for name in _native.COLUMNS if has_headers or name != "headers"
        ]
        _native.schema(self.columns)
        self.skip_damaged = bool(take("skipDamaged", _boolean))
        self._fails_on_data_loss = take("failOnDataLoss", _boolean) is not False
        self.push_filters = bool(take("pushFilters", _boolean))
        self.split_size = take("splitSize", _positive) or SPLIT_SIZE
        self.min_partitions = take("minPartitions", _positive)

        for normalized, (name, _) in self._remaining.items():
            if not _IGNORED.fullmatch(normalized):
                raise ValueError(f"kafka-records has no option {name!r}")

    def _take(self, name: str, parse: Callable[[str], _T]) -> _T | None:
        if (option := self._remaining.pop(_normalize(name), None)) is None:
            return None
        try:
            return parse(option[1])
        except (AttributeError, TypeError, ValueError, re.error) as error:
            raise ValueError(f"the option {name} cannot be {option[1]!r}: {error}") from None

    def bounds_of(self, log: _native.Log) -> Bounds | None:
        """Returns the bounds for a log, or None if the log is not selected."""
        if not self._selects(log):
            return None
        name = log.topic or "", log.partition or 0
        start, end = self._starts.get(name, NO_START), self._ends.get(name, NO_END)
        if start != NO_START and self._fails_on_data_loss and start < log.first_offset():
            raise ValueError(
                f"{log.topic}-{log.partition} starts at offset {log.first_offset()}, not {start}; "
                "set failOnDataLoss to false to read what there is"
            )
        if end != NO_END and self._fails_on_data_loss and end > log.end_offset():
            raise ValueError(
                f"{log.topic}-{log.partition} ends before offset {log.end_offset()}, not {end}; "
                "add the path of a broker's disk, or set failOnDataLoss to false"
            )
        if start > end:
            raise ValueError(
                f"{log.topic}-{log.partition} cannot start at {start} and end at {end}"
            )
        return self._bounds & Bounds(
            start,
            end,
            self._start_times.get(name) if self._start_time is None else self._start_time,
            self._end_times.get(name) if self._end_time is None else self._end_time,
        )

    def required(self) -> RequiredNames:
        """Returns what must be found. As in Spark, that includes each partition with a bound."""
        assigned = [(topic, it) for topic, some in (self._assigned or {}).items() for it in some]
        names = [*assigned, *self._starts, *self._ends, *self._start_times, *self._end_times]
        return RequiredNames(self.topics or (), self._topic_ids or (), self.partitions or (), names)

    def _selects(self, log: _native.Log) -> bool:
        topic = log.topic or ""
        if self._pattern and (topic in _INTERNAL_TOPICS or not self._pattern.fullmatch(topic)):
            return False
        if self._assigned is not None and log.partition not in self._assigned.get(topic, ()):
            return False
        return self._topic_ids is None or log.topic_id in self._topic_ids


def _normalize(name: str) -> str:
    return name.lower().replace("_", "")


def _agreed(one: _T | None, other: _T | None) -> _T | None:
    if one is not None and other is not None and one != other:
        raise ValueError(f"two options for the same thing disagree: {one!r} and {other!r}")
    return other if one is None else one


def _comma_list(text: str) -> list[str]:
    if not (items := [item.strip() for item in text.split(",") if item.strip()]):
        raise ValueError("the list is empty")
    return items


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("it must be true or false")
    return text.lower() == "true"


def _positive(text: str) -> int:
    return _values.whole_number("it", int(text), lowest=1)


def _by_topic(text: str) -> dict[str, Any]:
    if not isinstance(topics := json.loads(text), dict):
        raise ValueError("it must be a JSON object with a field for each topic")
    return topics


def _assignment(text: str) -> dict[str, frozenset[int]]:
    return {topic: _values.partitions(numbers) for topic, numbers in _by_topic(text).items()}


def _by_partition(text: str) -> ByPartition:
    return {
        (topic, int(partition)): _values.whole_number("each value", value, _EARLIEST)
        for topic, values in _by_topic(text).items()
        for partition, value in values.items()
    }


def _offsets(word: str, unbounded: int, extreme: int) -> Callable[[str], ByPartition]:
    """Returns a parser of offsets. `word` and `unbounded` mean no bound, stored as `extreme`."""

    def parse(text: str) -> ByPartition:
        if text.strip().lower() == word:
            return {}
        if not text.lstrip().startswith("{"):
            raise ValueError(f"it must be {word} or JSON")
        offsets = _by_partition(text)
        if any(offset < 0 and offset != unbounded for offset in offsets.values()):
            raise ValueError(f"the only negative offset allowed is {unbounded}")
        return {name: extreme if it == unbounded else it for name, it in offsets.items()}

    return parse
