"""The examples of docs/python.md."""

import re
from pathlib import Path
from typing import Any

from .logs import REPOSITORY

_BUCKET = "s3://my-bucket/kafka"


def run_examples(*, of_spark: bool, url: str, output: Path, names: dict[str, Any]) -> None:
    """Runs the examples in order on the bucket at `url`, with `output` in place of /var/tmp.

    The variables that they define are left in `names`.
    """
    text = (REPOSITORY / "docs/python.md").read_text()
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        if ("spark" in example) == of_spark:
            assert "://" not in example.replace(_BUCKET, ""), "it would leave this machine"
            exec(example.replace("/var/tmp", str(output)).replace(_BUCKET, url), names)
