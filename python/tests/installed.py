"""Compares a scan of a corpus case with Kafka's records. `.ci/install python` runs this."""

import base64
import json
import sys
from pathlib import Path

import kafka_records
import pyarrow as pa


def decoded(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)


assert Path(kafka_records.__file__).is_relative_to(sys.prefix), kafka_records.__file__

case = Path(sys.argv[1])
expected = [
    {"offset": line["offset"], "value": decoded(line["value"])}
    for line in map(json.loads, (case / "expected.jsonl").read_bytes().splitlines())
]
assert expected, f"{case} has no records"
scan = kafka_records.scan(next(case.glob("*.log")), columns=["offset", "value"])
assert pa.table(scan).to_pylist() == expected
print(f"read {len(expected)} records with {kafka_records.__file__}")
