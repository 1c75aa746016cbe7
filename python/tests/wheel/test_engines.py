"""The engines read a scan directly, and the scan releases the GIL and responds to Ctrl-C."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from kafka_records import scan
from support.logs import CORPUS, PARTITIONS, answer, offsets, records, write_long_log

CASE = CORPUS / "valid/nulls-and-headers"
SEGMENT = next(CASE.glob("*.log"))
EXPECTED = answer(CASE / "expected.jsonl")


def test_each_engine_gets_the_same_records_from_one_scan() -> None:
    found = scan(SEGMENT)
    assert records(duckdb.sql("select * from found")) == EXPECTED
    assert records(pl.DataFrame(found)) == EXPECTED
    assert (
        records(pa.Table.from_pandas(pd.DataFrame.from_arrow(found), pa.schema(found))) == EXPECTED
    )


def test_a_query_may_read_a_scan_twice() -> None:
    query = 'select count(*) from found a join found b using ("offset")'
    connection = duckdb.connect()
    connection.register("found", scan(SEGMENT))
    assert connection.sql(query).fetchall() == [(len(EXPECTED),)]


def test_threads_share_a_scan_of_many_batches(tmp_path: Path) -> None:
    count = write_long_log(tmp_path / "long-0", segments=2, segment_size=3 << 20)
    found = scan(tmp_path)
    assert len(pa.table(found).to_batches()) > 4
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(offsets, [found] * 3)) == [list(range(count))] * 3


def test_a_local_scan_needs_no_pyarrow() -> None:
    program = """
import sys
sys.modules["pyarrow"] = sys.modules["pyspark"] = None
import kafka_records, polars
print(len(polars.DataFrame(kafka_records.scan(sys.argv[1]))))
try:
    kafka_records.scan("file://" + sys.argv[1])
except ImportError as error:
    print(error)
"""
    path = PARTITIONS / "orders-0"
    output = subprocess.check_output([sys.executable, "-c", program, path], text=True, cwd=path)
    count = len(answer(PARTITIONS / "orders-0.expected.jsonl"))
    assert output == f"{count}\nreading from a URL needs pyarrow: pip install pyarrow\n"


# The signal comes from a thread that runs only if the scan releases the GIL.
INTERRUPTED = """
import os, signal, sys, threading, time
import duckdb, kafka_records, polars, psutil, pyarrow

def bytes_read():
    return psutil.Process().io_counters().read_chars

def interrupt():
    while bytes_read() < start + 2**23:
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)

found = kafka_records.scan(sys.argv[1], columns=["offset"], to_time=int(sys.argv[3]))
start = bytes_read()
threading.Thread(target=interrupt, daemon=True).start()
try:
    try:
        eval(f"lambda: {sys.argv[2]}")()
    except Exception as error:
        assert "interrupted" in str(error).lower(), error
except KeyboardInterrupt:
    pass
print(bytes_read() - start)
"""


@pytest.mark.parametrize(
    ("engine", "to_time"),
    [
        ("pyarrow.table(found)", 0),
        ("polars.DataFrame(found)", 2**62),
        ("duckdb.sql('select count(*) from found').fetchall()", 2**62),
    ],
    ids=["pyarrow-with-no-rows", "polars", "duckdb"],
)
def test_it_releases_the_gil_and_answers_ctrl_c(tmp_path: Path, engine: str, to_time: int) -> None:
    size, partitions = 16 << 20, 250
    count = write_long_log(tmp_path / "long-0", segments=1, segment_size=size)
    # Planning finds the end of the last segment, and with no index it would read all of it.
    (tmp_path / f"long-0/{count:020}.log").touch()
    segments = list((tmp_path / "long-0").iterdir())
    for partition in range(1, partitions):
        (tmp_path / f"long-{partition}").mkdir()
        for segment in segments:
            (tmp_path / f"long-{partition}" / segment.name).hardlink_to(segment)
    command = [sys.executable, "-c", INTERRUPTED, str(tmp_path), engine, str(to_time)]
    assert 2**23 <= int(subprocess.check_output(command, cwd=tmp_path)) < size * partitions / 2
