"""Describes JSON by its fields."""

from collections.abc import Collection, Iterator

from harness import Json

TYPES = {bool: "boolean", int: "number", float: "number", str: "text", list: "list", dict: "object"}


def fields(source: str, value: Json, enums: Collection[str] = (), path: str = "") -> Iterator[str]:
    """The path and type of each field that is not null, and the value of those in `enums`."""
    if path and value is not None:
        yield f"{source}: {path} is {TYPES[type(value)]}"
    if path in enums:
        yield f"{source}: {path} = {value}"
    if isinstance(value, dict):
        for key, child in value.items():
            yield from fields(source, child, enums, f"{path}.{key}")
    elif isinstance(value, list):
        for child in value:
            yield from fields(source, child, enums, f"{path}[]")
