"""A real S3 server: what is read, at what cost, and when the connection breaks."""

import pickle
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from kafka_records import scan
from support import manual, s3
from support.buckets import write_long_bucket
from support.logs import TIERED, offsets, records, tiered_answer

AIVEN = TIERED / "aiven"
SEGMENTS, SEGMENT_SIZE, CHUNK_SIZE = 3, 16 << 20, 256 << 10


@pytest.fixture(scope="module", autouse=True)
def _brokers_buckets(endpoint: s3.Endpoint) -> None:
    for plugin in ("aiven", "local"):
        endpoint.upload(TIERED / plugin / "bucket", plugin)


class LongBucket:
    def __init__(self, endpoint: s3.Endpoint, folder: Path, kind: str) -> None:
        self.path = f"s3://{s3.BUCKET}/{kind}"
        self.records = write_long_bucket(
            folder, SEGMENTS, SEGMENT_SIZE, CHUNK_SIZE, is_compressed=kind == "zstd"
        )
        self.size = sum(file.stat().st_size for file in folder.rglob("*.log"))
        endpoint.upload(folder, kind)


@pytest.fixture(scope="module", params=["plain", "zstd"])
def long(
    request: pytest.FixtureRequest, endpoint: s3.Endpoint, tmp_path_factory: pytest.TempPathFactory
) -> LongBucket:
    return LongBucket(endpoint, tmp_path_factory.mktemp("long"), request.param)


@pytest.fixture
def proxy(endpoint: s3.Endpoint) -> Iterator[s3.Proxy]:
    with s3.proxy(endpoint) as started:
        yield started


def report(what: str, proxy: s3.Proxy) -> None:
    """For the table in docs/python.md; `-s` shows it."""
    requests = ", ".join(f"{proxy.count(method)} {method}" for method in ("LIST", "HEAD", "GET"))
    print(f"\n{what}: {requests}, {proxy.fetched()} bytes")


@pytest.mark.parametrize("plugin", ["aiven", "local"])
def test_a_bucket_and_a_disk_are_one_log(endpoint: s3.Endpoint, plugin: str) -> None:
    paths = [endpoint.url(plugin), str(TIERED / plugin / "broker-3")]
    found = scan(paths, topic="orders", isolation="read_committed")
    expected = tiered_answer(TIERED / plugin / "answers/orders-0.committed.jsonl")
    assert records(found) == expected
    sent = [pickle.dumps(split) for split in found.splits(4000)]
    assert [row for split in sent for row in records(pickle.loads(split))] == expected
    assert max(map(len, sent)) < 4000


def test_a_full_scan_fetches_each_byte_once(proxy: s3.Proxy, long: LongBucket) -> None:
    found = scan(long.path, filesystem=proxy.endpoint.filesystem())
    report(f"planning {long.path}", proxy)
    assert proxy.count("GET", ".rsm-manifest") == SEGMENTS
    assert proxy.fetched(".log") == 0

    proxy.requests.clear()
    assert offsets(found) == list(range(long.records))
    report(f"reading {long.size} bytes", proxy)
    assert long.size <= proxy.fetched(".log") <= long.size * 1.01
    assert proxy.count("LIST") == 0
    assert len(proxy.requests) <= SEGMENTS * 16


def test_a_seek_fetches_little(proxy: s3.Proxy, long: LongBucket) -> None:
    middle = long.records // 2
    bounds: dict[str, Any] = {"from_offset": middle, "to_offset": middle + 9}
    found = scan(long.path, filesystem=proxy.endpoint.filesystem(), **bounds)
    proxy.requests.clear()
    assert offsets(found) == list(range(middle, middle + 10))
    report(f"a seek in {long.path}", proxy)
    assert proxy.fetched() <= 2 * CHUNK_SIZE
    assert len(proxy.requests) <= 12


def test_other_topics_and_partitions_cost_nothing(proxy: s3.Proxy) -> None:
    assert offsets(scan(proxy.endpoint.url("aiven"), topic="orders"))
    assert not [it for it in proxy.requests if "clicks" in it.path or "payments" in it.path]
    proxy.requests.clear()
    with pytest.raises(ValueError, match="found no partition 1"):
        scan(proxy.endpoint.url("aiven"), partition=1)
    assert proxy.count("GET") == 0


def test_a_cut_that_the_client_retries_leaves_the_scan_whole(
    proxy: s3.Proxy, long: LongBucket
) -> None:
    cut: list[s3.Request] = []

    def cuts_once(request: s3.Request) -> bool:
        if cut or not request.path.endswith(".log") or proxy.fetched(".log") < long.size / 2:
            return False
        cut.append(request)
        return True

    proxy.cuts = cuts_once
    found = scan(long.path, filesystem=proxy.endpoint.filesystem())
    assert offsets(found) == list(range(long.records))
    assert cut


@pytest.mark.parametrize("plugin", ["aiven", "local"])
def test_whichever_request_is_cut_the_scan_is_whole_or_fails(proxy: s3.Proxy, plugin: str) -> None:
    """A failed request is an error even with skip_damaged, and even for an optional file."""
    filesystem = proxy.endpoint.filesystem(attempts=1)
    rows = tiered_answer(TIERED / plugin / "answers/orders-0.committed.jsonl")[140:]
    paths = [f"s3://{s3.BUCKET}/{plugin}", str(TIERED / plugin / "broker-3")]
    options: dict[str, Any] = {"isolation": "read_committed", "skip_damaged": True}
    options |= {"filesystem": filesystem, "topic": "orders", "from_offset": rows[0]["offset"]}
    assert records(scan(paths, **options)) == rows
    total, failures = len(proxy.requests), []

    def is_number(victim: int, numbers: Iterator[int], _: s3.Request) -> bool:
        return next(numbers) == victim

    # Every third, to save time. A HEAD and a GET take turns, so both kinds are met.
    for victim in range(0, total, 3):
        proxy.cuts = partial(is_number, victim, count())
        try:
            assert records(scan(paths, **options)) == rows
        except OSError as error:
            failures.append(str(error))
    assert len(failures) > 3
    assert all(f"s3://{s3.BUCKET}/" in failure for failure in failures)


def test_a_scan_that_failed_can_be_read_again(proxy: s3.Proxy) -> None:
    filesystem = proxy.endpoint.filesystem(attempts=1)
    found = scan(f"{s3.BUCKET}/aiven", filesystem=filesystem, isolation="read_committed")
    proxy.cuts = lambda _: True
    with pytest.raises(OSError, match="s3://kafka/aiven/"):
        pa.table(found)
    with pytest.raises(OSError, match="s3://kafka/aiven/"):
        found.splits(500)
    proxy.cuts = lambda _: False
    expected = records(scan(AIVEN / "bucket", isolation="read_committed"))
    assert records(found) == expected
    assert [row for split in found.splits(3000) for row in records(split)] == expected


def test_a_wrong_key_or_prefix_is_named(endpoint: s3.Endpoint) -> None:
    with pytest.raises(OSError, match=r"s3://kafka/aiven: .*ACCESS_DENIED"):
        scan("s3://kafka/aiven", filesystem=endpoint.filesystem(secret="wrong"))
    with pytest.raises(FileNotFoundError, match="s3://kafka/absent"):
        scan(endpoint.url("absent"))


def test_the_examples_of_the_manual(
    endpoint: s3.Endpoint, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(tmp_path)
    names: dict[str, Any] = {}
    manual.run_examples(of_spark=False, url=endpoint.url("aiven"), output=tmp_path, names=names)
    expected = records(scan(AIVEN / "bucket", topic="orders", isolation="read_committed"))
    assert records(pq.read_table("orders.parquet")) == expected
    assert records(pq.read_table("orders").sort_by("offset")) == expected
    payments = tiered_answer(AIVEN / "answers/payments-0.jsonl")
    assert names["frame"]["value"].to_list() == [row["value"] for row in payments[10:40]]
