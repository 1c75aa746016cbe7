"""A scan gives what Kafka's own classes read from the same files."""

import csv
import shutil
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest
from kafka_records import scan
from pyarrow import fs
from support import manual
from support.logs import CORPUS, PARTITIONS, REPOSITORY, answer, json_lines, offsets, records

NAMES = ["clicks-4", "inventory-1", "orders-0", "sensor-readings-2"]
ORDERS = PARTITIONS / "orders-0"
ALL_ORDERS = answer(PARTITIONS / "orders-0.expected.jsonl")


def partitions_in(source: object) -> set[str]:
    rows = pa.table(source).select(["topic", "partition"]).to_pylist()
    return {f"{row['topic']}-{row['partition']}" for row in rows}


def test_the_example_of_the_readme(
    monkeypatch: pytest.MonkeyPatch, capfd: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.chdir(REPOSITORY)
    orders = manual.run_readme_example()["orders"]
    expected = answer(REPOSITORY / "testdata/broker/answers/orders-0.committed.jsonl")
    assert records(orders) == expected
    assert expected[0]["key"].decode() in capfd.readouterr().out


def test_the_columns_are_those_of_spark() -> None:
    header = pa.struct([("key", pa.string()), ("value", pa.binary())])
    expected = pa.schema(
        [
            ("key", pa.binary()),
            ("value", pa.binary()),
            ("topic", pa.string()),
            ("partition", pa.int32()),
            ("offset", pa.int64()),
            ("timestamp", pa.timestamp("us", "UTC")),
            ("timestampType", pa.int32()),
            ("headers", pa.list_(header)),
        ]
    )
    assert pa.schema(scan(ORDERS)) == pa.table(scan(ORDERS)).schema == expected


@pytest.mark.parametrize("case", sorted((CORPUS / "valid").iterdir()), ids=lambda it: it.name)
def test_a_segment_of_any_writer_and_era(case: Path) -> None:
    found = scan(next(case.glob("*.log")))
    assert records(found) == answer(case / "expected.jsonl")

    ids = {"NoTimestampType": -1, "CreateTime": 0, "LogAppendTime": 1}
    batches = [it for it in json_lines(case / "batches.jsonl") if not it["isControl"]]
    types = [ids[batch["timestampType"]] for batch in batches for _ in range(batch["count"])]
    assert pa.table(found)["timestampType"].to_pylist() == types
    assert partitions_in(found) == {"None-None"}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("filesystem", [None, fs.LocalFileSystem()], ids=["disk", "pyarrow"])
def test_a_partition_under_both_isolations(name: str, filesystem: fs.FileSystem | None) -> None:
    everything = scan(PARTITIONS / name, filesystem=filesystem)
    assert records(everything) == answer(PARTITIONS / f"{name}.expected.jsonl")
    assert partitions_in(everything) == {name}
    committed = scan(PARTITIONS / name, filesystem=filesystem, isolation="read_committed")
    assert records(committed) == answer(PARTITIONS / f"{name}.committed.jsonl")


def test_a_segment_has_the_name_of_its_partition() -> None:
    found = scan(ORDERS / "00000000000000000208.log")
    assert records(found) == [row for row in ALL_ORDERS if 208 <= row["offset"] < 433]
    assert partitions_in(found) == {"orders-0"}


def test_topics_and_partitions_of_a_log_directory() -> None:
    assert partitions_in(scan(PARTITIONS)) == set(NAMES)
    assert partitions_in(scan(PARTITIONS, topic="sensor-readings")) == {"sensor-readings-2"}
    assert partitions_in(scan(PARTITIONS, topic=["orders", "clicks"])) == {"orders-0", "clicks-4"}
    assert partitions_in(scan(PARTITIONS, partition=range(2))) == {"orders-0", "inventory-1"}
    assert partitions_in(scan([ORDERS, str(PARTITIONS / "clicks-4")], partition=4)) == {"clicks-4"}
    relative = scan("", filesystem=fs.SubTreeFileSystem(str(PARTITIONS), fs.LocalFileSystem()))
    assert partitions_in(relative) == set(NAMES)
    assert partitions_in(scan(ORDERS.as_uri())) == {"orders-0"}


def test_of_several_replicas_one_is_read_as_far_as_a_broker_would_serve(tmp_path: Path) -> None:
    for broker in ("one", "two"):
        shutil.copytree(ORDERS, tmp_path / broker / "orders-0")
    assert records(scan(tmp_path)) == ALL_ORDERS
    for broker in ("one", "two"):
        (tmp_path / broker / "log-start-offset-checkpoint").write_text("0\n1\norders 0 100\n")
        (tmp_path / broker / "replication-offset-checkpoint").write_text("0\n1\norders 0 433\n")
    served = [row for row in ALL_ORDERS if 100 <= row["offset"] < 433]
    assert records(scan([tmp_path / "one", tmp_path / "two"])) == served
    assert records(scan(tmp_path, from_time=0)) == served


def test_segments_that_are_given_as_files_never_give_an_offset_twice(tmp_path: Path) -> None:
    copy = Path(shutil.copytree(ORDERS, tmp_path / "orders-0"))
    first, second, third = sorted(ORDERS.glob("*.log"))
    found = scan([third, first, copy / second.name])
    assert sorted(offsets(found)) == [row["offset"] for row in ALL_ORDERS]
    for paths in ([ORDERS, second], [second, copy / second.name], [first, second, second]):
        with pytest.raises(ValueError, match="two of the paths contain offset 208 of orders-0"):
            scan(paths)


@pytest.mark.parametrize("name", NAMES)
def test_bounds_land_where_kafkas_lookups_do(name: str) -> None:
    path, rows = PARTITIONS / name, answer(PARTITIONS / f"{name}.expected.jsonl")
    everything = [row["offset"] for row in rows]
    with (PARTITIONS / f"{name}.lookups.tsv").open() as file:
        lookups = list(csv.DictReader(file, delimiter="\t"))[::5]
    for lookup in lookups:
        query = int(lookup["query"])
        cut = len(rows) if lookup["answer"] == "none" else everything.index(int(lookup["answer"]))
        if lookup["kind"] == "timestamp":
            assert offsets(scan(path, from_time=query)) == everything[cut:]
            assert offsets(scan(path, stop_time=query)) == everything[:cut]
            earlier = [row["offset"] for row in rows if row["timestamp"] <= query * 1000]
            assert offsets(scan(path, to_time=query)) == earlier
        elif query > 0:
            assert offsets(scan(path, from_offset=query)) == everything[cut:]
            assert offsets(scan(path, to_offset=query - 1)) == everything[:cut]


def test_bounds_that_leave_nothing() -> None:
    assert offsets(scan(ORDERS, from_offset=300, to_offset=200)) == []
    assert offsets(scan(ORDERS, from_offset=2**63 - 1, to_offset=2**63 - 1)) == []


def test_a_time_in_any_form() -> None:
    milliseconds = ALL_ORDERS[300]["timestamp"] // 1000
    expected = offsets(scan(ORDERS, from_time=milliseconds))
    assert 0 < len(expected) < len(ALL_ORDERS)
    naive = datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)
    zoned = naive.replace(tzinfo=timezone.utc).astimezone(timezone(timedelta(hours=9)))
    for time in (naive, zoned, zoned.isoformat(), f"{naive.isoformat()}Z", str(milliseconds)):
        assert offsets(scan(ORDERS, from_time=time)) == expected
    later = naive + timedelta(microseconds=1)
    assert offsets(scan(ORDERS, from_time=later)) == offsets(
        scan(ORDERS, from_time=milliseconds + 1)
    )
    assert records(scan(ORDERS, from_time=date(2000, 1, 1), to_time="2100-01-01")) == ALL_ORDERS


def test_a_choice_of_columns() -> None:
    whole = pa.table(scan(ORDERS))
    for columns in (["offset", "key"], *([name] for name in whole.column_names)):
        assert pa.table(scan(ORDERS, columns=columns)) == whole.select(columns)
    assert pa.table(scan(ORDERS, columns=[])).num_rows == whole.num_rows


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"topic": "order"}, ValueError, "of the topic 'order'"),
        ({"topic": "orders", "partition": [0, 1]}, ValueError, "no partition 1 of 'orders'"),
        ({"topic_id": "LLKAmgtCSlquTjrI2WWYGg"}, ValueError, "with the topic id 'LLK"),
        ({"topic": b"orders"}, TypeError, "topic must be a string"),
        ({"partition": b"0"}, TypeError, "partition must be a whole number"),
        ({"to_offset": False}, TypeError, "to_offset must be a whole number"),
        ({"filesystem": "s3"}, TypeError, "a pyarrow.fs.FileSystem"),
        ({"skip_damaged": "false"}, TypeError, "True or False"),
        ({"from_time": "20251009"}, ValueError, "a date like 2026-03-01"),
        ({"columns": ["values"]}, ValueError, 'no column is named "values"'),
        ({"columns": ["key", "key"]}, ValueError, "named twice"),
        ({"isolation": "committed"}, ValueError, "read_uncommitted or read_committed"),
        ({"from_offset": -1}, ValueError, "from_offset must be from 0"),
        ({"partition": "0"}, TypeError, "partition must be a whole number"),
        ({"from_time": 1.7e9}, TypeError, "epoch milliseconds"),
        ({"to_time": "yesterday"}, ValueError, "to_time must be .* not 'yesterday'"),
    ],
)
def test_a_wrong_argument(arguments: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        scan(PARTITIONS, **arguments)


@pytest.mark.parametrize("filesystem", [None, fs.LocalFileSystem()], ids=["disk", "pyarrow"])
def test_a_path_with_no_log(tmp_path: Path, filesystem: fs.FileSystem | None) -> None:
    with pytest.raises(FileNotFoundError, match="absent"):
        scan([ORDERS, tmp_path / "absent"], filesystem=filesystem, skip_damaged=True)
    with pytest.raises(OSError, match=tmp_path.name):
        scan(tmp_path, filesystem=filesystem)
    with pytest.raises(ValueError, match="no path"):
        scan([], filesystem=filesystem)


def test_a_path_leads_where_a_shell_would_go(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (tmp_path / "link").symlink_to(PARTITIONS / "clicks-4")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert records(scan("~/link/../orders-0")) == ALL_ORDERS
    with pytest.raises(ValueError, match=r"cannot contain '\.\.'"):
        scan(tmp_path / "link/../orders-0", filesystem=fs.LocalFileSystem())
    with pytest.raises(ValueError, match="a path is empty"):
        scan("")


def test_a_note_says_what_an_open_transaction_holds_back() -> None:
    found = scan(ORDERS, isolation="read_committed")
    splits = found.splits(5000)
    for source in (found, found, *splits):
        pa.table(source)
    [note] = found.notes
    assert "orders-0: stopped before offset 546" in note.message
    assert note in [it for split in splits for it in split.notes]
