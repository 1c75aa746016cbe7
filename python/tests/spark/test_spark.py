"""The source gives the rows that Spark's own gets from the broker.

RECORDS in the environment sets the size of the topic, and EXECUTORS that of the cluster.
"""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from kafka_records import scan
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from support import cluster, manual, s3
from support.broker import QUICK_JVM, START_TIME, Broker, broker, produce_awkward
from support.logs import TIERED, flip_bit, records, tiered_answer

RECORDS = int(os.environ.get("RECORDS", 24_000))
EXECUTORS = int(os.environ.get("EXECUTORS", 0))
TOPIC, PARTITIONS = "orders", 3
MIDDLE = START_TIME + RECORDS * 5


@pytest.fixture(scope="module")
def kafka(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    with broker(tmp_path_factory.mktemp("broker"), QUICK_JVM) as started:
        produce_awkward(started, TOPIC, PARTITIONS, RECORDS)
        yield started


@pytest.fixture(scope="module")
def spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[SparkSession]:
    with cluster.session(tmp_path_factory.mktemp("spark"), QUICK_JVM, EXECUTORS) as started:
        started.conf.set("spark.sql.python.filterPushdown.enabled", "true")
        yield started


def both(spark: SparkSession, kafka: Broker, **options: Any) -> tuple[DataFrame, DataFrame]:
    """Ours and Spark's, from one job that differs in one line."""
    options["kafka.bootstrap.servers"] = kafka.address
    ours = spark.read.options(**options).format("kafka-records").load(str(kafka.logs))
    theirs = spark.read.options(**options).format("kafka").load()
    assert ours.schema == theirs.schema
    return ours, theirs


def rows(frame: DataFrame) -> pa.Table:
    return frame.toArrow().sort_by([("partition", "ascending"), ("offset", "ascending")])


def test_the_same_rows(spark: SparkSession, kafka: Broker) -> None:
    ours, theirs = both(spark, kafka, subscribe=TOPIC, includeHeaders=True, minPartitions=8)
    expected = rows(theirs)
    assert expected.num_rows == RECORDS
    assert all(expected[name].null_count for name in ("key", "value", "headers"))
    assert rows(ours) == expected
    assert ours.rdd.getNumPartitions() >= 8
    assert len(cluster.executors()) == EXECUTORS


BOUNDS: dict[str, dict[str, Any]] = {
    "offsets": {
        "assign": json.dumps({TOPIC: [0, 2]}),
        "startingOffsets": json.dumps({TOPIC: {"0": 1500, "2": -2}}),
        "endingOffsets": json.dumps({TOPIC: {"0": -1, "2": 2500}}),
    },
    "times": {
        "subscribePattern": "ord.*",
        "kafka.isolation.level": "read_committed",
        "startingTimestamp": MIDDLE,
        "endingOffsetsByTimestamp": json.dumps(
            {TOPIC: {"0": MIDDLE + 9000, "1": MIDDLE + 20_000, "2": MIDDLE * 2}}
        ),
    },
}


@pytest.mark.parametrize("bounds", BOUNDS)
def test_the_same_bounds(spark: SparkSession, kafka: Broker, bounds: str) -> None:
    ours, theirs = both(spark, kafka, **BOUNDS[bounds])
    expected = rows(theirs)
    assert 0 < expected.num_rows < RECORDS / 2
    assert rows(ours) == expected


def test_a_dataframe_can_be_filtered_and_used_again(spark: SparkSession, kafka: Broker) -> None:
    ours, _ = both(spark, kafka, subscribe=TOPIC)
    assert ours.where("partition = 1").count() == RECORDS / PARTITIONS
    assert ours.count() == RECORDS


def test_conditions_prune(spark: SparkSession, kafka: Broker, tmp_path: Path) -> None:
    """The data that must be pruned is damaged, so reading it would fail."""
    for partition in range(PARTITIONS):
        name = f"{TOPIC}-{partition}"
        copy = Path(shutil.copytree(kafka.logs / name, tmp_path / name))
        segments = sorted(copy.glob("*.log"))
        for segment in segments if partition == 1 else [segments[0], segments[-1]]:
            flip_bit(segment, 70)

    def load(**options: Any) -> DataFrame:
        return spark.read.format("kafka-records").load(str(tmp_path), **options)

    with pytest.raises(PySparkException, match=r"orders-\d/0+\.log, byte 0"):
        load(partition=0).count()

    condition = (
        f"topic = '{TOPIC}' and partition in (0, 2) and timestamp >= timestamp_millis({MIDDLE}) "
        f"and offset < {RECORDS // PARTITIONS * 0.6:.0f}"
    )
    expected = rows(both(spark, kafka, subscribe=TOPIC)[1].where(condition))
    assert expected.num_rows > 0
    assert rows(load(pushFilters=True).where(condition)) == expected
    assert load(pushFilters=True).where("partition = 9").count() == 0
    with pytest.raises(PySparkException, match="of the topic 'order'"):
        load(pushFilters=True, subscribe="order").where("partition = 0").count()


@pytest.mark.full
def test_read_committed_with_an_executor_killed_midway(
    spark: SparkSession, kafka: Broker, tmp_path: Path
) -> None:
    options = {"kafka.isolation.level": "read_committed", "minPartitions": 6}
    ours, theirs = both(spark, kafka, subscribe=TOPIC, includeHeaders=True, **options)
    expected = rows(theirs)
    assert RECORDS * 0.7 < expected.num_rows < RECORDS * 0.9
    executors, killed = {it.pid for it in cluster.executors()}, tmp_path / "killed"

    def kill_own_executor_once(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield batch
            is_chosen = batch["partition"][0].as_py() == 1 and batch["offset"][0].as_py() == 0
            if is_chosen and not killed.exists():
                [executor] = [it for it in psutil.Process().parents() if it.pid in executors]
                killed.write_text(str(executor.pid))
                executor.kill()

    assert rows(ours.mapInArrow(kill_own_executor_once, ours.schema)) == expected
    assert int(killed.read_text()) not in {it.pid for it in cluster.executors()}


def test_the_example_of_the_manual(spark: SparkSession, tmp_path: Path) -> None:
    names: dict[str, Any] = {"spark": spark}
    manual.run_examples(
        of_spark=True, url=str(TIERED / "aiven/bucket"), output=tmp_path, names=names
    )
    written = records(
        pq.read_table(tmp_path / "orders", coerce_int96_timestamp_unit="us").sort_by("offset")
    )
    assert written == records(
        scan(TIERED / "aiven/bucket", topic="orders", isolation="read_committed")
    )


@pytest.mark.full
def test_a_bucket_on_s3_with_a_disk(spark: SparkSession, endpoint: s3.Endpoint) -> None:
    endpoint.upload(TIERED / "aiven/bucket", "aiven")
    paths = [endpoint.url("aiven").replace("s3:", "s3a:"), str(TIERED / "aiven/broker-3")]
    reader = spark.read.format("kafka-records")
    frame = reader.load(
        paths, topic="orders", isolation="read_committed", includeHeaders=True, splitSize=2000
    )
    assert records(rows(frame)) == tiered_answer(TIERED / "aiven/answers/orders-0.committed.jsonl")
