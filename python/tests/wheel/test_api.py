"""The public names, signatures, columns and Spark options match tests/api.txt.

Each line of that file is a promise to users. Add lines by hand, and do not remove or change any.
"""

import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import kafka_records
import pyarrow as pa
from kafka_records.spark._options import Options
from support.logs import PARTITIONS

PROTOCOLS = ("__arrow_c_schema__", "__arrow_c_stream__")


def is_public(name: str) -> bool:
    return not name.startswith("_") or name in PROTOCOLS


def describe_function(name: str, function: Any) -> Iterator[str]:
    """One line for each parameter, so that adding one leaves the other lines unchanged."""
    signature = inspect.signature(function)
    yield f"def {name} -> {signature.return_annotation}"
    for index, parameter in enumerate(signature.parameters.values()):
        position = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else index
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        if parameter.name != "self":
            yield f"def {name} [{position}] {parameter.name}: {parameter.annotation}{default}"


def describe_class(name: str, cls: type) -> Iterator[str]:
    yield f"class {name}({', '.join(base.__name__ for base in cls.__bases__)})"
    for field, annotation in inspect.get_annotations(cls).items():
        if is_public(field):
            text = annotation.__name__ if isinstance(annotation, type) else annotation
            yield f"field {name}.{field}: {text}"
    for member, value in vars(cls).items():
        if is_public(member) and isinstance(value, property):
            yield f"field {name}.{member}: {value.fget.__annotations__['return']}"
        elif is_public(member):
            yield from describe_function(f"{name}.{member}", value)


def describe_module(module: ModuleType) -> Iterator[str]:
    for member in module.__all__:
        name, value = f"{module.__name__}.{member}", getattr(module, member)
        if isinstance(value, ModuleType):
            yield from describe_module(value)
        elif isinstance(value, type):
            yield from describe_class(name, value)
        elif callable(value):
            yield from describe_function(name, value)
        else:
            yield f"constant {name}: {type(value).__name__}"


def describe_spark_options() -> list[str]:
    names = []

    class Recorder(Options):
        def _take(self, name: str, parse: Callable[[str], Any]) -> Any:
            names.append(name)
            return super()._take(name, parse)

    Recorder({"path": str(PARTITIONS)})
    return [f"spark option {name}" for name in sorted(names)]


def test_the_api_is_the_listed_one() -> None:
    schema = pa.schema(kafka_records.scan(PARTITIONS))
    columns = [f"column {field.name}: {field.type}" for field in schema]
    found = [*describe_module(kafka_records), *columns, *describe_spark_options()]
    assert found == (Path(__file__).parents[1] / "api.txt").read_text().splitlines()


def test_the_package_has_no_unlisted_name() -> None:
    assert set(filter(is_public, vars(kafka_records))) <= set(kafka_records.__all__)
