"""What every form does: read what was typed, send one command under the form's key, and show a refusal."""

import re
from collections.abc import Callable, Collection, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from msgspec.structs import replace
from starlette.responses import Response

from earmark.console import refusals
from earmark.console.links import ROOT
from earmark.console.visits import Visit, go_to, new_key
from earmark.console.words import number
from earmark_service.api.commands import Command, ItemLine
from earmark_service.api.fields import ID_PATTERN, MAX_NAME_CHARS, clean_name
from earmark_service.api.numbers import MAX_DECIMALS, MAX_UNITS, Number, plain
from earmark_service.api.problems import (
    CountMismatch,
    EarmarkError,
    KeyReused,
    ProblemLine,
    Refusal,
    VersionMismatch,
)

WHOLE_FORM = ""
"""Where an error goes that belongs to no field."""

# A phone's keypad may have only a comma. Before three digits, it might as well mark thousands.
_NUMBER = re.compile(rf"[0-9]{{1,20}}(\.[0-9]{{1,{MAX_DECIMALS}}}|,[0-9]{{1,2}})?")
_SHORTEST_BARCODE = 8  # digits, in EAN-8 and UPC-E
_YEARS = range(2000, 2200)
_SEEN = "seen:"
_LINE = "line:"


class Mistake(Exception):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class Done(NamedTuple):
    notice: str
    address: str | None = None
    """By default, the page that the form was opened from."""


class Form:
    def __init__(self, visit: Visit, home: str) -> None:
        self._client = visit.client
        self._typed = {name: text for name, text in (visit.posted or {}).items() if isinstance(text, str)}
        self._about: dict[str, tuple[str, str | None]] = {}
        self.is_posted = visit.posted is not None
        self.key = visit.need("key")
        self.back = _own_page(self._typed.get("back") or visit.request.headers.get("referer", "")) or home
        self.errors: dict[str, str] = {}
        self.questions: dict[str, str] = {}
        self.replayed = False

    # What templates show

    def shown(self, field: str, default: object = None) -> str:
        return self._typed.get(field, _as_text(default))

    def take_error(self, field: str) -> str | None:
        """Any that no field takes are shown at the foot of the form."""
        return self.errors.pop(field, None)

    def is_ticked(self, field: str, default: bool = False) -> bool:
        return field in self._typed if self.is_posted else default

    def line_field(self, item_id: str, location: str | None = None, kit: str | None = None) -> str:
        return _LINE + "/".join(quote(name or "", safe="") for name in (item_id, location, kit))

    def new_rows(self, least: int) -> range:
        return range(max(least, sum(field.startswith("item:") for field in self._typed)))

    # What was typed

    def text(self, field: str) -> str:
        return self._typed.get(field, "").strip()

    def optional_name(self, field: str) -> str | None:
        try:
            return clean_name(self.text(field), field) if self.text(field) else None
        except ValueError:
            raise Mistake(field, f"Use up to {MAX_NAME_CHARS} ordinary characters.") from None

    def name(self, field: str) -> str:
        if (name := self.optional_name(field)) is None:
            raise Mistake(field, "Fill this in.")
        return name

    def id(self, field: str) -> str:
        if not re.match(ID_PATTERN, name := self.name(field)):
            raise Mistake(field, "Use letters, digits and - _ . : with no spaces, such as PO-1042.")
        return name

    def optional_number(self, field: str, item_id: str | None = None, at: str | None = None) -> Number | None:
        """A refusal that names `item_id` is shown beside this field."""
        if not (text := self.text(field)):
            return None
        if item_id:
            self._about[field] = item_id, at
        if not _NUMBER.fullmatch(text):
            raise Mistake(field, "Enter a plain number, such as 12 or 1500.")
        if (units := plain(Decimal(text.replace(",", ".")))) > MAX_UNITS:
            raise Mistake(field, "That is too many. Was a barcode scanned into this box?")
        if text.isdigit() and len(text) >= _SHORTEST_BARCODE and not self.is_untouched(field):
            self.ask(f"units:{text}", f"Yes, {number(units)} is a quantity, and not a barcode")
        return units

    def number(self, field: str, item_id: str | None = None, at: str | None = None) -> Number:
        if (units := self.optional_number(field, item_id, at)) is None:
            raise Mistake(field, "Enter a number.")
        return units

    def quantity(self, field: str, item_id: str, at: str | None = None) -> Number:
        if not (units := self.number(field, item_id, at)):
            raise Mistake(field, "Enter a number above 0.")
        return units

    def end_of_day(self, field: str) -> datetime:
        try:
            day = date.fromisoformat(self.text(field))
        except ValueError:
            raise Mistake(field, "Choose a date.") from None
        if day.year not in _YEARS:
            raise Mistake(field, "Check the year, and give all four of its digits.")
        return datetime.combine(day, time(23, 59, 59)).astimezone()

    def lines(self) -> Iterator[tuple[str, str | None, str | None, Number]]:
        """The item, location, kit and units of each `line_field` that is above 0."""
        for field in self._typed:
            if field.startswith(_LINE) and field.count("/") == 2:
                item_id, location, kit = map(unquote, field.removeprefix(_LINE).split("/"))
                if units := self.optional_number(field, item_id, location or None):
                    yield item_id, location or None, kit or None, units

    def new_lines(self, listed: Collection[str] = ()) -> Iterator[ItemLine]:
        """Those of the `new_rows` that are not blank. None may be of an item that is `listed` above them."""
        for row in self.new_rows(0):
            if self.text(f"item:{row}") or self.text(f"units:{row}"):
                if (item_id := self.name(f"item:{row}")) in listed:
                    raise Mistake(f"item:{row}", f"{item_id} is listed above. Change its quantity there.")
                yield ItemLine(item_id, quantity=self.quantity(f"units:{row}", item_id))

    def ask(self, topic: str, question: str) -> None:
        """Go on only once a box beside the question has been ticked."""
        field = f"sure:{quote(topic)}"
        self.questions[field] = question
        if not self.is_ticked(field):
            raise Mistake(field, "If that is what you meant, tick the box and save again.")

    # What the page showed when it was opened

    def seen(self, field: str) -> Number:
        if not _NUMBER.fullmatch((text := self.text(_SEEN + field)).removeprefix("-")):
            raise Mistake(WHOLE_FORM, "Part of this form is missing. Close it, and open it again.")
        return plain(Decimal(text))

    @property
    def version(self) -> int:
        return int(self.seen("version"))

    def is_untouched(self, field: str) -> bool:
        return self.text(field) == self._typed.get(_SEEN + field)

    def is_edited(self, field: str, now: object, typed: object) -> bool:
        """For a setting that has no version. It refuses to overwrite an edit by someone else."""
        was, now, typed = self.text(_SEEN + field), _as_text(now), _as_text(typed)
        if typed != was and now not in (was, typed):
            self._typed[_SEEN + field] = now
            changed = f"Someone else has set this to {now}" if now else "Someone else has cleared this"
            raise Mistake(field, f"{changed}. Save again to replace that.")
        return typed != was

    # Sending

    def send(self, command: Command, *, otherwise: str = WHOLE_FORM) -> Any:
        """A refusal that names no field's item is shown beside the field `otherwise`."""
        try:
            outcome = self._client.send(replace(command, reason=self.text("reason") or None), self.key)
        except EarmarkError as error:
            self._refused(error, otherwise)
            raise
        self.replayed = outcome.replayed
        return outcome.answer

    def _refused(self, error: EarmarkError, otherwise: str) -> None:
        if isinstance(error, Refusal | KeyReused):  # after any other error, an earlier try may have applied
            self.key = new_key()
        if isinstance(error, CountMismatch | VersionMismatch):  # the user is told, so may go on from here
            self._keep_only_edits()
        for line, message in refusals.explain(error, self._about.values()):
            field = (line and self._field_about(line)) or (
                otherwise if refusals.is_about_input(error) else WHOLE_FORM
            )
            if refusals.is_about_an_item(error) and (box := field.replace("units", "item", 1)) in self._typed:
                field = box
            self.errors[field] = f"{self.errors.get(field, '')} {message}".strip()

    def _keep_only_edits(self) -> None:
        """A field that was left as it was shown takes its latest value, or it would undo the other change."""
        self._typed = {
            name: text
            for name, text in self._typed.items()
            if not name.startswith(_SEEN) and not self.is_untouched(name)
        }

    def _field_about(self, line: ProblemLine) -> str | None:
        fields = [field for field, (item_id, _) in self._about.items() if item_id == line.item_id]
        exact = [field for field in fields if self._about[field][1] == line.location]
        return next(iter(exact + fields), None)


def some(lines: list[Any]) -> list[Any]:
    """To the API, no lines would mean all of them."""
    if not lines:
        raise Mistake(WHOLE_FORM, "Enter a quantity for at least one item.")
    return lines


def ask(visit: Visit, template: str, save: Callable[[Form], Done], home: str, **data: Any) -> Response:
    """Show a form, or save it. `home` is where it leads if it was not opened from another page."""
    form, status = Form(visit, home), 200
    if form.is_posted:
        try:
            done = save(form)
        except Mistake as mistake:
            form.errors[mistake.field], status = str(mistake), 422
        except EarmarkError as error:
            status = error.status
            form.errors = form.errors or {WHOLE_FORM: refusals.in_general(error)}
        else:
            notice = f"Already saved, and not repeated: {done.notice}" if form.replayed else done.notice
            return go_to(done.address or form.back, notice)
    return visit.show(f"forms/{template}", status, form=form, **data)


def _as_text(value: object) -> str:
    return "" if value is None else str(plain(value) if isinstance(value, Decimal) else value)


def _own_page(address: str) -> str | None:
    """Only its path and query are kept, so that a form never leads to another site."""
    found = re.fullmatch(f"(?:https?://[^/]*)?({ROOT}/.*)", address)
    return found[1] if found else None
