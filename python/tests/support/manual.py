"""The examples of docs/python.md and the README."""

import re
from pathlib import Path
from typing import Any

from .logs import REPOSITORY

_BUCKET = "s3://my-bucket/kafka"


def _examples(page: str) -> list[str]:
    return re.findall(r"```python\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def run_readme_example() -> dict[str, Any]:
    """Returns the variables that it defines. Its paths start at the repository's root."""
    [example] = _examples("README.md")
    names: dict[str, Any] = {}
    exec(example, names)
    return names


def run_examples(*, of_spark: bool, url: str, output: Path, names: dict[str, Any]) -> None:
    """Runs the examples in order on the bucket at `url`, with `output` in place of /var/tmp.

    The variables that they define are left in `names`.
    """
    for example in _examples("docs/python.md"):
        if ("spark" in example) == of_spark:
            assert "://" not in example.replace(_BUCKET, ""), "it would leave this machine"
            exec(example.replace("/var/tmp", str(output)).replace(_BUCKET, url), names)
