"""Validates the user's arguments and converts each to one type."""

import operator
import os
from collections.abc import Iterable
from datetime import date, datetime, timedelta, timezone
from typing import Any, SupportsIndex, cast

Time = int | str | date | datetime

NO_START = -(2**63)
NO_END = 2**63 - 1

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)
_ISOLATIONS = ("read_uncommitted", "read_committed")


def whole_number(name: str, value: SupportsIndex, lowest: int = 0, highest: int = NO_END) -> int:
    if isinstance(value, bool) or not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = operator.index(value)
    if not lowest <= number <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest}, not {number}")
    return number


def flag(name: str, value: object) -> bool:
    """Requires a real bool, because the string "false" would count as true."""
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value


def _one_or_several(value: object) -> list[Any]:
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes | os.PathLike)
    return list(cast(Iterable[Any], value)) if is_several else [value]


def paths(value: object) -> list[str]:
    given = _one_or_several(value)
    if not all(isinstance(it, str | bytes | os.PathLike) for it in given):
        raise TypeError(f"path must be a path or several, not {value!r}")
    return list(map(os.fsdecode, given))


def names(name: str, value: str | Iterable[str]) -> list[str]:
    given = _one_or_several(value)
    if not all(isinstance(it, str) for it in given):
        raise TypeError(f"{name} must be a string or several, not {value!r}")
    return given


def partitions(value: int | Iterable[int]) -> frozenset[int]:
    numbers = _one_or_several(value)
    return frozenset(whole_number("partition", number, highest=2**31 - 1) for number in numbers)


def milliseconds(name: str, time: Time | None, *, round_up: bool) -> int | None:
    """Converts to epoch milliseconds. A date means its midnight, and the default zone is UTC."""
    if time is None:
        return None
    if isinstance(time, str):
        time = _parse_time(name, time)
    # pandas' NaT is a datetime, and unequal to itself.
    if not isinstance(time, date) or time != time:
        return whole_number(f"{name}, in epoch milliseconds,", cast(int, time), NO_START)
    if not isinstance(time, datetime):
        time = datetime(time.year, time.month, time.day)
    since = (time if time.tzinfo else time.replace(tzinfo=timezone.utc)) - _EPOCH
    return -(-since // _MILLISECOND) if round_up else since // _MILLISECOND


def _parse_time(name: str, text: str) -> int | datetime:
    try:
        # These are ISO 8601 years and days. As milliseconds, either would be in 1970.
        if text.isdigit() and len(text) in (4, 8):
            raise ValueError
        # Python 3.10 cannot parse the suffix Z.
        return int(text) if text.isdigit() else datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        raise ValueError(
            f"{name} must be epoch milliseconds, a time like 2026-03-01T14:30:00+01:00 "
            f"or a date like 2026-03-01, not {text!r}"
        ) from None


def is_read_committed(isolation: str) -> bool:
    level = str(isolation).lower().replace("-", "_")
    if level not in _ISOLATIONS:
        raise ValueError(f"isolation must be {' or '.join(_ISOLATIONS)}, not {isolation!r}")
    return level == "read_committed"
