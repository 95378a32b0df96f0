"""The stock at a past moment, from one scan of the ledger."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from earmark_service.admin.amounts import Amounts
from earmark_service.admin.ledger import Entry
from earmark_service.admin.levels import Pin, pin_levels
from earmark_service.admin.reader import Reader
from earmark_service.api.answers import Level
from earmark_service.api.commands import Remove
from earmark_service.api.fields import DAY, MAX_CLOCK_LEAD, Place, to_micros
from earmark_service.api.problems import InvalidRequest
from earmark_service.store import assembly_rows
from earmark_service.store.ledger_rows import EntryRow
from earmark_service.store.schema import LEDGER
from earmark_service.store.wire import from_image


@dataclass
class _Sums:
    until: Amounts = field(default_factory=Amounts)
    since: Amounts = field(default_factory=Amounts)
    last_until: tuple[str, str] | None = None
    """The order and type of the last entry up to the time."""
    has_changed_since: bool = False


def levels_at(reader: Reader, time: datetime) -> list[Level]:
    """Their figures as Earmark had them then, without their rules or what was waiting.

    A level's entries up to that time are added up. If its first ones may have been purged, the later
    ones are taken away from its present figures instead.
    """
    invocation, at = reader.db.invocation, to_micros(time)
    days = invocation.runtime.retention_days
    kept_since = None if days is None else invocation.now() - days * DAY
    if at > invocation.now() + MAX_CLOCK_LEAD:
        raise InvalidRequest("that time is in the future")
    if kept_since is not None and at < kept_since:
        raise InvalidRequest(f"that time is before the {days} days of the ledger that this stack keeps")
    pins = {} if kept_since is None else pin_levels(reader)
    # Versions start at the time of creation.
    old = {place: pin for place, pin in pins.items() if pin and pin.version < (kept_since or 0) + DAY}
    sums = _sum_ledger(reader, at, old)

    levels = []
    for place in sorted({*sums, *old}):
        pin, found = old.get(place), sums[place]
        if found.last_until is not None:
            existed = found.last_until[1] != Remove.type
        else:
            existed = pin is not None and pin.version <= at and (pin.exists or found.has_changed_since)
        if existed:
            then = pin.figures.less([found.since]) if pin else found.until
            levels.append(Level(*place, *then[:3], dict(then.pools), incoming=then.incoming))
    return levels


def _sum_ledger(reader: Reader, at: int, pins: dict[Place, Pin]) -> dict[Place, _Sums]:
    sums: dict[Place, _Sums] = defaultdict(_Sums)
    for image in reader.rows(LEDGER):
        if assembly_rows.transaction_of(image["id"]["S"]) is not None:
            continue
        with reader.skipping_unreadable(LEDGER, f"{image['id']['S']} {image['entry']['S']}"):
            row = from_image(image, EntryRow)
            entry, found, pin = Entry.of(row), sums[row.place], pins.get(row.place)
            if row.at <= at:
                found.until = found.until.plus(entry.change)
                found.last_until = max(found.last_until or ("", ""), (row.entry, row.answer.type))
            elif pin and entry.is_within(pin):
                found.since, found.has_changed_since = found.since.plus(entry.change), True
    return sums
