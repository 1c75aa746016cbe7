"""The files under testdata/, Kafka's answers about them, and logs that are arranged from them."""

import base64
import json
import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

REPOSITORY = Path(__file__).parents[3]
CORPUS = REPOSITORY / "testdata/corpus"
PARTITIONS = CORPUS / "partitions"
TIERED = REPOSITORY / "testdata/tiered"

Row = dict[str, Any]


def json_lines(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def answer(path: Path) -> list[Row]:
    """The records that Kafka read, in the form that `records` gives."""

    def decoded(text: str | None) -> bytes | None:
        return None if text is None else base64.b64decode(text)

    return [
        {
            "key": decoded(line["key"]),
            "value": decoded(line["value"]),
            "offset": line["offset"],
            "timestamp": line["timestamp"] * 1000 if line["timestamp"] * 1000 < 2**63 else None,
            "headers": [{"key": it["key"], "value": decoded(it["value"])} for it in line["headers"]]
            or None,
        }
        for line in json_lines(path)
    ]


def records(source: object) -> list[Row]:
    """What a scan or a split gives, with times in microseconds."""
    table = pa.table(source)
    table.validate(full=True)
    times = table["timestamp"].cast(pa.int64())
    table = table.select(["key", "value", "offset", "headers"]).append_column("timestamp", times)
    rows: list[Row] = table.to_pylist()
    return rows


def offsets(source: object) -> list[int]:
    found: list[int] = pa.table(source)["offset"].to_pylist()
    return found


def long_segment(start: int, size: int) -> Iterator[tuple[int, bytes]]:
    """One of Java's uncompressed batches over and over, each time with the offset after it. Only
    the base offset and the leader epoch are changed, which no checksum covers."""
    case = CORPUS / "valid/java-v2-none"
    batch = max(json_lines(case / "batches.jsonl"), key=lambda batch: batch["count"])
    stored = next(case.glob("*.log")).read_bytes()[batch["position"] :][: batch["size"]]
    for index in range(math.ceil(size / len(stored))):
        base = start + index * batch["count"]
        yield base + batch["count"], struct.pack(">qii", base, len(stored) - 12, 0) + stored[16:]


def write_long_log(folder: Path, segments: int, segment_size: int) -> int:
    """Writes a partition, and returns the number of records."""
    folder.mkdir(parents=True)
    end = 0
    for _ in range(segments):
        with (folder / f"{end:020}.log").open("wb") as file:
            for after, batch in long_segment(end, segment_size):
                file.write(batch)
                end = after
    return end


def tiered_answer(path: Path) -> list[Row]:
    """What the consumer got from a topic of testdata/tiered, in the form that `records` gives."""
    return [
        line
        | {name: line[name].encode() for name in ("key", "value")}
        | {"timestamp": line["timestamp"] * 1000, "headers": None}
        for line in json_lines(path)
    ]


def flip_bit(file: Path, position: int) -> None:
    data = bytearray(file.read_bytes())
    data[position] ^= 1
    file.write_bytes(data)
