"""From the arguments of a named method to a typed command."""

from collections.abc import Iterable, Mapping
from typing import Any, TypedDict, TypeVar

from earmark.client import wire
from earmark_service.api.numbers import Number, to_fields
from earmark_service.api.problems import InvalidRequest

L = TypeVar("L")

Lines = Mapping[str, Number | float] | Iterable[L]
"""Typed lines, or `{item id: units}` for lines that name no location. A float means what it prints as."""


class Options(TypedDict, total=False):
    key: str | None
    reason: str | None


class VersionedOptions(Options, total=False):
    expected_version: int | None


def keyed(kind: type[wire.C], options: Mapping[str, Any], **fields: Any) -> tuple[wire.C, str | None]:
    # A misspelt option goes on to the parser, which refuses it: dropping `key` or a version would be unsafe.
    others = {"expectedVersion" if name == "expected_version" else name: options[name] for name in options}
    key = others.pop("key", None)
    return wire.command(kind, **fields, **others), key


def as_lines(lines: Lines[Any] | None, figure: str = "quantity", **shared: Any) -> list[Any] | None:
    """Lines as the API takes them. Each `shared` field that is given serves the lines that lack it."""
    given = {name: value for name, value in shared.items() if value is not None}
    if lines is None:
        if given:  # no lines means all of them, and the command has no place for these fields
            raise InvalidRequest(f"name the lines that `{next(iter(given))}` is for")
        return None
    if isinstance(lines, Mapping):
        return [given | {"itemId": item_id, figure: units} for item_id, units in lines.items()]
    return [given | to_fields(line) if given else line for line in lines]
