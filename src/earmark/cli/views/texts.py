"""Phrases that several views share."""

from collections.abc import Iterable

from earmark.cli.output import cell
from earmark_service.api.answers import LinePart
from earmark_service.api.numbers import Number, to_json
from earmark_service.api.rules import KitPart


def value_text(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], KitPart):
        return " ".join(map(part_text, value))
    return value if isinstance(value, str) else to_json(value).decode()


def part_text(part: KitPart | LinePart) -> str:
    returned = f" ({cell(part.returned)} returned)" if isinstance(part, LinePart) and part.returned else ""
    return f"{part.item_id}={part.quantity}{returned}"


def units_text(named: Iterable[tuple[str, Number]]) -> str:
    """Units by location or by pool."""
    return ", ".join(f"{name} {cell(units)}" for name, units in named)


def facts_text(*facts: object) -> str:
    """Those of the facts that apply."""
    return ", ".join(str(fact) for fact in facts if fact)
