"""A Python data source with one task for each split."""

from __future__ import annotations

import logging
from collections.abc import Iterator, MutableMapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.types import StructType

from .. import _mounts, _native, _values
from .._faults import Fault
from .._plan import Bounds, Plan, ReadSettings
from .._values import NO_END
from ._options import Options

if TYPE_CHECKING:
    from pyspark.sql.datasource import Filter

_T = TypeVar("_T")

_LOG = logging.getLogger("kafka_records")

_TYPES = {
    "key": "binary",
    "value": "binary",
    "topic": "string",
    "partition": "int",
    "offset": "bigint",
    "timestamp": "timestamp",
    "timestampType": "int",
    "headers": "array<struct<key:string,value:binary>>",
}


class KafkaRecords(DataSource):
    def __init__(self, options: MutableMapping[str, str]) -> None:
        super().__init__(options)
        self._options = Options(options)

    @classmethod
    def name(cls) -> str:
        return "kafka-records"

    def schema(self) -> str:
        return ", ".join(f"`{name}` {_TYPES[name]}" for name in self._options.columns)

    def reader(self, schema: StructType) -> DataSourceReader:
        kind = FilteringReader if self._options.push_filters else Reader
        return kind(self._options, schema.names)


class Reader(DataSourceReader):
    """Spark sends the reader to every executor, so it does not store the plan."""

    def __init__(self, options: Options, columns: list[str]) -> None:
        self.options = options
        self.columns = columns
        self.topics = None if options.topics is None else frozenset(options.topics)
        self.partition_numbers = options.partitions
        self.is_narrowed = False
        self.bounds = Bounds()

    def partitions(self) -> list[InputPartition]:
        options = self.options
        paths, mounts = _mounts.resolve(options.paths, None)
        settings = ReadSettings(
            mounts, self.columns, options.to_time, options.read_committed, options.skip_damaged
        )
        plan = Plan(paths, settings, self.topics, self.partition_numbers, self._bounds_of)
        if not self.is_narrowed:
            plan.require(options.required())
        elif not plan.logs:
            # A filter may match nothing, but a misspelt option must still raise.
            Reader(options, self.columns).partitions()
        size = options.split_size
        if options.min_partitions:
            total = sum(split.size for split in plan.splits(NO_END))
            size = max(1, min(size, total // options.min_partitions))
        _log(plan.losses, plan.notes())
        return [InputPartition(split) for split in plan.splits(size)]

    def _bounds_of(self, log: _native.Log) -> Bounds | None:
        bounds = self.options.bounds_of(log)
        return None if bounds is None else bounds & self.bounds

    def read(self, partition: InputPartition | None) -> Iterator[pa.RecordBatch]:
        # If there are no splits, Spark passes an empty partition.
        if partition is None or partition.value is None:
            return
        yield from pa.RecordBatchReader.from_stream(partition.value)
        _log(partition.value.losses, partition.value.notes)


class FilteringReader(Reader):
    """Prunes the read with a query's filters.

    It is off by default. Spark 4.1 to 4.3 reuse the splits of the last filtered query for every use
    of the same DataFrame, so a query with other filters, or none, would miss rows.
    """

    def pushFilters(self, filters: list[Filter]) -> list[Filter]:
        for condition in filters:
            if hasattr(condition, "attribute") and hasattr(condition, "value"):
                self._narrow(
                    ".".join(condition.attribute), type(condition).__name__, condition.value
                )
        # A split may contain rows that do not match, so Spark must still apply every filter.
        return filters

    def _narrow(self, column: str, comparison: str, value: Any) -> None:
        values = [it for it in (value if comparison == "In" else [value]) if it is not None]
        is_equal = comparison in ("EqualTo", "In")
        is_lower = is_equal or comparison in ("GreaterThan", "GreaterThanOrEqual")
        is_upper = is_equal or comparison in ("LessThan", "LessThanOrEqual")
        if not values:
            return
        if column == "topic" and is_equal:
            self.topics, self.is_narrowed = _within(self.topics, values), True
        elif column == "partition" and is_equal:
            self.partition_numbers = _within(self.partition_numbers, values)
            self.is_narrowed = True
        elif column == "offset":
            if is_lower:
                self.bounds &= Bounds(start=min(values) + (comparison == "GreaterThan"))
            if is_upper:
                self.bounds &= Bounds(end=max(values) + (comparison != "LessThan"))
        elif column == "timestamp" and is_lower and isinstance(values[0], datetime):
            # An upper bound cannot prune: an early timestamp can be anywhere in a log.
            self.bounds &= Bounds(
                from_time=_values.milliseconds(column, min(values), round_up=False)
            )


def _log(losses: list[Fault], notes: list[Fault]) -> None:
    for loss in losses:
        _LOG.warning("skipped %s", loss)
    for note in notes:
        _LOG.warning("%s", note)


def _within(chosen: frozenset[_T] | None, values: list[_T]) -> frozenset[_T]:
    return frozenset(values) if chosen is None else chosen.intersection(values)
