"""How the Spark source parses its options. tests/spark compares it with Spark's own source."""

import json

import pytest
from kafka_records._plan import Bounds, Plan, ReadSettings
from kafka_records.spark._options import Options
from support.logs import PARTITIONS, json_lines


def bounds(**options: str) -> dict[str, Bounds]:
    parsed = Options({"path": str(PARTITIONS)} | options)
    settings = ReadSettings([], parsed.columns, None, False, False)
    plan = Plan(parsed.paths, settings, parsed.topics, parsed.partitions, parsed.bounds_of)
    plan.require(parsed.required())
    return {str(log.topic): it for log in plan.logs if (it := parsed.bounds_of(log))}


def test_a_time_overrules_offsets() -> None:
    found = bounds(
        subscribe="orders, clicks",
        startingOffsets='{"orders": {"0": 5}}',
        startingOffsetsByTimestamp='{"orders": {"0": 7}}',
        endingOffsets='{"orders": {"0": 9}, "clicks": {"4": -1}}',
    )
    assert found == {"orders": Bounds(end=9, from_time=7), "clicks": Bounds()}


def test_the_arguments_of_scan_in_either_spelling() -> None:
    found = bounds(topic="orders", from_offset="5", toOffset="9", stopTime="1970-01-02")
    assert found == {"orders": Bounds(5, 10, stop_time=86_400_000)}


def test_a_start_that_is_gone_fails_unless_that_is_turned_off() -> None:
    options = {"subscribePattern": "sensor.*", "startingOffsets": '{"sensor-readings": {"2": 5}}'}
    with pytest.raises(ValueError, match="sensor-readings-2 starts at offset 4638720, not 5"):
        bounds(**options)
    assert bounds(**options, failOnDataLoss="false") == {"sensor-readings": Bounds(start=5)}


def test_so_does_an_end_that_the_files_do_not_reach() -> None:
    end = json_lines(PARTITIONS / "orders-0.expected.jsonl")[-1]["offset"] + 1
    assert bounds(endingOffsets=json.dumps({"orders": {"0": end}}))["orders"] == Bounds(end=end)
    beyond = {"endingOffsets": '{"orders": {"0": 9000}}'}
    with pytest.raises(ValueError, match=r"orders-0 ends before offset \d+, not 9000"):
        bounds(**beyond)
    assert bounds(**beyond, failOnDataLoss="false")["orders"] == Bounds(end=9000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subscibe": "orders"}, "no option 'subscibe'"),
        ({"subscribe": "orders", "topic": "clicks"}, "disagree"),
        ({"startingOffsets": "latest"}, "startingOffsets cannot be 'latest'"),
        ({"endingOffsets": '{"orders": {"0": -2}}'}, "the only negative offset"),
        ({"assign": '["orders"]'}, "a JSON object"),
        ({"assign": '{"orders": [0, 4], "clicks": [4]}'}, "no partition 4 of the topic 'orders'"),
        ({"startingOffsets": '{"order": {"0": 5}}'}, "no partition 0 of the topic 'order'"),
        ({"endingOffsets": '{"orders": {"1": -1}}'}, "no partition 1 of the topic 'orders'"),
        (
            {"startingOffsets": '{"orders": {"0": 5}}', "endingOffsets": '{"orders": {"0": 4}}'},
            "cannot start at 5 and end at 4",
        ),
        ({"includeHeaders": "yes"}, "true or false"),
        ({"minPartitions": "0"}, "minPartitions cannot be '0'"),
        ({"kafka.isolation.level": "committed"}, "read_committed"),
        ({"columns": "key, valu"}, "no column"),
    ],
)
def test_a_wrong_option(options: dict[str, str], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        bounds(**options)
