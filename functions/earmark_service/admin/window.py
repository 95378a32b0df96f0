"""Judging a level exactly, however busy it is.

Levels are pinned before the reservations are scanned, and again after. The scan may or may not have seen
a command that came between the pins, but the command's ledger entry names the reservation's version that
it made, which settles that. Later traffic is beyond the second pin, so only the ledger's lag is waited for.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from earmark_service.admin.amounts import Amounts
from earmark_service.admin.holdings import read_holdings
from earmark_service.admin.ledger import Entry, oldest_with_figures, unexplained
from earmark_service.admin.levels import Pin, pin_levels
from earmark_service.admin.reader import Reader
from earmark_service.admin.report import Drift
from earmark_service.api.fields import DAY, SECOND, Place
from earmark_service.api.numbers import Number, plain

_PURGE_MARGIN = 6 * 3600 * SECOND  # an entry this near its end could go while the audit runs
_SURELY_BEFORE = 600 * SECOND  # more than a function lives, or two clocks differ


class Finding(NamedTuple):
    gap: Amounts
    """The level, less its ledger."""
    held: Number | None
    """What the reservations held at the second pin. `None` until the ledger can say."""
    waiting: Number | None
    """How much of that was waiting. `None` until the ledger can say."""
    entries: int


class Window:
    def __init__(self, reader: Reader, places: Collection[Place] | None) -> None:
        self._began = reader.db.invocation.now()
        days = reader.db.invocation.runtime.retention_days
        self._kept_since = None if days is None else self._began - days * DAY + _PURGE_MARGIN
        self._before = pin_levels(reader, places)
        self.holdings = read_holdings(reader)
        self.pins = pin_levels(reader, places)

    def pin(self, place: Place) -> Pin:
        return self.pins.get(place) or Pin()

    def is_readable(self, place: Place) -> bool:
        return all(pins.get(place, Pin()) is not None for pins in (self._before, self.pins))

    def moved(self, place: Place) -> bool:
        return self._before.get(place, Pin()) != self.pin(place)

    def examine(self, place: Place, entries: list[Entry], latest: Pin | None = None) -> Finding:
        """`latest` is the level as read after its entries, if any of them is beyond the second pin."""
        before, pin = self._before.get(place) or Pin(), self.pin(place)
        earlier, between = [], []
        for entry in entries:
            if entry.is_within(before) or self._is_undone(entry, latest):
                earlier.append(entry)
            elif entry.is_within(pin):
                between.append(entry)
        shown = earlier + between
        lag = unexplained(pin.figures, between, before.figures)
        gap = self.gap(pin, shown) or lag
        if self.moved(place) and any(lag) and any(gap):
            return Finding(gap, None, None, len(shown))
        racing = {entry.transaction_id for entry in between}
        unseen = [
            entry
            for entry in shown
            if (entry.transaction_id in racing or entry.transaction_id in self.holdings.in_steps)
            and self._scan_missed(entry)
        ]
        held = self.holdings.held.get(place, 0) + sum(entry.change.reserved for entry in unseen)
        waiting = self.holdings.waiting.get(place, 0) + sum(entry.queued for entry in unseen)
        # Marking a line ready changes no other figure, so only this shows that its entry is yet to come.
        has_all = pin.queued == before.queued + sum(entry.queued for entry in between)
        return Finding(gap, held, waiting if has_all else None, len(shown))

    def gap(self, pin: Pin, entries: list[Entry]) -> Amounts | None:
        """Past its retention, a ledger is summed from its oldest kept figures. `None` if it has none."""
        if self._kept_since is None or pin.version > self._kept_since:  # versions start at a creation time
            return unexplained(pin.figures, entries)
        oldest = oldest_with_figures(entries, self._kept_since)
        if oldest is None or oldest.after is None:
            return None
        return unexplained(pin.figures, (each for each in entries if each.order > oldest.order), oldest.after)

    def drifts(self, place: Place, finding: Finding) -> Iterator[Drift]:
        pin, held = self.pin(place), None if finding.held is None else plain(finding.held)
        on_hand, reserved, available, _, pools = pin.figures.less(())
        if held and not pin.exists:
            yield Drift("missing", f"there is no such level, but reservations hold {held:,}", *place, held)
        elif held not in (None, reserved):
            detail = f"reserved is {reserved:,}, but the open reservations hold {held:,}"
            yield Drift("reserved", detail, *place, held, reserved, version=pin.version)
        if pin.exists and finding.waiting is not None and finding.waiting != pin.queued:
            waiting, queued = plain(finding.waiting), plain(pin.queued)
            detail = f"it counts {queued:,} in its queue, but the open reservations have {waiting:,} waiting"
            yield Drift("waiting", detail, *place, waiting, queued, version=pin.version)
        if available != (due := plain(on_hand - sum(pools.values()) - reserved + pin.allowance)):
            causes = "on hand, the pools, reserved" if pools else "on hand, reserved"
            detail = f"available is {available:,}, but {causes} and the rules make it {due:,}"
            yield Drift("available", detail, *place, due, available, version=pin.version)
        if below := [f"{name} holds {units:,}" for name, units in pools.items() if units < 0]:
            yield Drift("pool", f"a pool is below zero: {', '.join(below)}", *place, version=pin.version)
        if any(finding.gap):
            yield Drift(
                "ledger",
                f"the ledger does not explain {finding.gap}",
                *place,
                unexplained=finding.gap.figures(),
                version=pin.version,
                entries=finding.entries,
            )

    def _is_undone(self, entry: Entry, latest: Pin | None) -> bool:
        """A restore, or a row put back by hand, leaves entries that seem to be in the level's future."""
        return entry.at < self._began - _SURELY_BEFORE or (latest is not None and not entry.is_within(latest))

    def _scan_missed(self, entry: Entry) -> bool:
        if entry.reservation_id is None:
            return False
        # A basket that turned back made no version, and no reservation ever shows it.
        seen = self.holdings.versions.get(entry.reservation_id, 0)
        return entry.reservation_version is None or entry.reservation_version > seen
