"""Finding a layout's columns in a table, and saying what to do when one is not there."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from earmark.files.cells import loosely
from earmark.files.layouts import Layout, When
from earmark.files.remarks import BadFile, NeedsOptions, quoted
from earmark.files.table import Headings, Table

L = TypeVar("L", bound=Layout)

Test = Callable[[list[str]], object]
"""Something about a row's cells."""

_COLUMNS_SAMPLED = 12
_OTHERS_NAMED = 12
_VALUES_SHOWN = 3
_VALUE_CHARS = 18
_FIGURE = re.compile(r"'?[+-]?[\d ,.]{1,9}")
_HINTS = {
    "sku": "sku|code|ref|art|item|part|model|product",
    "quantity": "q.?ty|quant|cantidad|stock|hand|avail|invent|units|menge|bestand|anzahl|aantal",
    "order": "order|invoice|receipt|sale|name",
    "location": "loca|wareh|lager|store|shop",
}
"""Parts of a heading that make a column worth suggesting for a role. None is enough to read it unasked."""


@cache
def tiers(headings: str) -> list[Headings]:
    return [{loosely(each) for each in tier.split("|") if each} for tier in headings.split("||")]


def known_as(headings: Iterable[str], chosen: Iterable[str | None]) -> Headings:
    """All that a role's column may be called in any layout, unless the user has named it."""
    named = {loosely(heading) for heading in chosen if heading is not None}
    return named or {heading for each in headings for tier in tiers(each) for heading in tier}


class Columns:
    """The columns of a table that are read. Each has a slot: its place among a row's cells as read."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.positions: list[int] = []
        self._headings: dict[str, str] = {}
        """The heading of each of the main roles."""
        self._roles: dict[int, str] = {}
        self._missing: dict[str, str] = {}

    def layout(self, layouts: Sequence[L]) -> L:
        return next(each for each in layouts if all(map(self.has, each.marks)) and not self.has(each.unless))

    def has(self, headings: str) -> bool:
        return bool(self.matching(headings) or self.located(headings))

    def matching(self, headings: str) -> list[int]:
        return next(filter(None, map(self.table.positions, tiers(headings))), [])

    def located(self, headings: str) -> dict[str, int]:
        """For a layout with a column for each location: where each location's is."""
        for template in (each for each in headings.split("|") if "{}" in each):
            before, after = (re.escape(part).replace(r"\ ", r"[\s_]*") for part in template.split("{}"))
            found = (re.fullmatch(f"{before}(.+?){after}", each, re.I) for each in self.table.header)
            if places := {each[1].strip(): position for position, each in enumerate(found) if each}:
                return places
        return {}

    def slot(self, position: int) -> int:
        if position not in self.positions:
            self.positions.append(position)
        return self.positions.index(position)

    def optional(self, headings: str, location: str | None = None) -> int | None:
        """The slot of a minor column: the one for `location`, or else the first of these headings."""
        position = self.located(headings).get(location or "", next(iter(self.matching(headings)), None))
        return None if position is None else self.slot(position)

    def test(self, when: When, location: str | None = None) -> Test | None:
        slot, matches = self.optional(when.headings, location), re.compile(when.pattern, re.I).fullmatch
        return None if slot is None else lambda cells: matches(cells[slot])

    def tests(self, whens: Iterable[When], location: str | None = None) -> list[tuple[Test, str]]:
        """Each that the table has a column for, with its cause."""
        return [(test, when.cause) for when in whens if (test := self.test(when, location))]

    def find(self, role: str, headings: str, chosen: str | None, *, required: bool = True) -> int | None:
        """The slot of a role's one column. `require_all` complains of any that is missing."""
        found = self.table.positions({loosely(chosen)}) if chosen is not None else self.matching(headings)
        if chosen is None and not required:
            found = [position for position in found if position not in self._roles]
        if len(found) > 1:
            names = [self.table.header[position] for position in found]
            several = f"Line {self.table.line} has several {role} columns: {', '.join(map(quoted, names))}."
            if len({self.table.loose[position] for position in found}) == 1:
                raise BadFile(f"{several} Rename all but one.")
            raise NeedsOptions(f"{several} To read the last of them", {f"{role}_column": names[-1]})
        if not found:
            if required or chosen is not None:
                self._missing[role] = f"is headed {quoted(chosen)}" if chosen else f"is known as the {role}"
            return None
        return self.take(role, found[0])

    def take(self, role: str, position: int) -> int:
        heading = self.table.header[position]
        if (other := self._roles.setdefault(position, role)) != role:
            raise BadFile(f"{quoted(heading)} cannot be both the {other} and the {role}.")
        self._headings[role] = ", ".join(filter(None, (self._headings.get(role), quoted(heading))))
        return self.slot(position)

    def find_skus(self, layout: Layout, chosen: Sequence[str]) -> list[int]:
        headings: Sequence[str | None] = chosen
        slots = [self.find("sku", layout.sku, heading) for heading in headings or [None]]
        return [slot for slot in slots if slot is not None]

    def description(self, layout: Layout) -> str:
        found = ", ".join(f"{role} from {heading}" for role, heading in self._headings.items())
        return f"{layout.name}: {found}" if layout.marks else found

    def needed(self) -> list[int]:
        """The positions of the columns that no good row leaves blank."""
        return [position for position, role in self._roles.items() if role != "location"]

    def require_all(self) -> None:
        """Show the headings with some of their values, and which of them look like the missing columns."""
        if not self._missing:
            return
        guesses: dict[str, int] = {}
        for role in self._missing:
            if (position := self._guess(role, {*self._roles, *guesses.values()})) is not None:
                guesses[role] = position
        missing = ", and none ".join(self._missing.values())
        lines = [f"No column {missing}. Line {self.table.line} has:", *self._sampled([*guesses.values()])]
        if len(guesses) < len(self._missing):
            options = " and ".join(f"--{role}-column" for role in self._missing)
            raise BadFile("\n".join([*lines, f"Add what is missing, or name it with {options}."]))
        headings = {role: self.table.header[position] for role, position in guesses.items()}
        if any(_FIGURE.fullmatch(heading) for heading in headings.values()):
            raise BadFile(
                "\n".join([*lines, "Those are values. Add a header above them, such as `sku,quantity`."])
            )
        meaning = " and ".join(f"{quoted(heading)} is the {role}" for role, heading in headings.items())
        raise NeedsOptions(
            "\n".join([*lines, f"If {meaning}"]), {f"{role}_column": each for role, each in headings.items()}
        )

    def values(self, position: int) -> list[str]:
        cells = (record.cells[position] for record in self.table.samples if position < len(record.cells))
        return [cell.strip() for cell in cells if cell.strip()]

    def _guess(self, role: str, taken: set[int]) -> int | None:
        def fitness(position: int) -> tuple[bool, bool, float]:
            values, heading = self.values(position), self.table.header[position]
            is_hinted = bool(re.search(_HINTS[role], heading, re.I))
            if role == "quantity":  # whole figures are less likely to be prices, and later ones to be ids
                return is_hinted, all(map(str.isdecimal, values)), position
            return is_hinted, not any(" " in each for each in values), len(set(values))

        def fits(position: int) -> bool:
            values = self.values(position)
            figures = sum(1 for value in values if _FIGURE.fullmatch(value))
            return bool(self.table.header[position] and values) and (
                role != "quantity" or 2 * figures > len(values)
            )

        free = (position for position in range(len(self.table.header)) if position not in taken)
        return max(filter(fits, free), key=fitness, default=None)

    def _sampled(self, first: list[int]) -> list[str]:
        def rank(position: int) -> tuple[bool, bool]:
            return position not in (*first, *self._roles), not self.values(position)

        ranked = sorted(range(len(self.table.header)), key=rank)
        names = {position: quoted(self.table.header[position], 30) for position in ranked}
        width = max(len(names[position]) for position in ranked[:_COLUMNS_SAMPLED])
        lines = []
        for position in sorted(ranked[:_COLUMNS_SAMPLED]):
            values = list(dict.fromkeys(self.values(position)))[:_VALUES_SHOWN]
            shown = ", ".join(quoted(value, _VALUE_CHARS) for value in values)
            lines.append(f"  {names[position]:{width}}  {shown}".rstrip())
        if others := [names[position] for position in sorted(ranked[_COLUMNS_SAMPLED:])]:
            more = f" and {len(others) - _OTHERS_NAMED} more" if len(others) > _OTHERS_NAMED else ""
            lines.append(f"  Also {', '.join(others[:_OTHERS_NAMED])}{more}.")
        return lines
