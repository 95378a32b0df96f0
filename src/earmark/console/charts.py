"""The geometry of an item's two pictures, in percent. As SVG, they need no inline style."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from math import ceil, floor, log10
from typing import NamedTuple

from earmark.console import words
from earmark_service.api.answers import Figures, LedgerEntry, Level


class Slice(NamedTuple):
    kind: str
    start: float
    width: float


class Tick(NamedTuple):
    at: float
    label: str


class Chart(NamedTuple):
    on_hand: str
    available: str
    """Each is an SVG path."""
    zero: float
    units: list[Tick]
    times: list[Tick]
    since: datetime
    first: Figures
    last: Figures


def shelf_bar(level: Level) -> list[Slice]:
    """What the units on hand are for."""
    claims = {"aside": sum(level.pools.values()), "ordered": level.reserved, "kept": level.safety_stock}
    slices, end = [], 100.0
    for kind, units in claims.items() if level.on_hand > 0 else ():
        width = min(float(100 * units / level.on_hand), end)
        end -= width
        slices.append(Slice(kind, round(end, 2), round(width, 2)))
    return [Slice("free", 0, round(end, 2)), *slices] if slices else []


def history(entries: Sequence[LedgerEntry], last: Figures, now: datetime) -> Chart:
    """Works back from the `last` figures, through entries that come newest first."""
    since = entries[-1].at
    span = max(now - since, timedelta(seconds=1))
    steps, figures = [], last
    for entry, newer in zip(entries, [None, *entries], strict=False):
        if not newer or newer.transaction_id != entry.transaction_id:  # or a transfer would be a spike
            steps.append((100 * ((entry.at - since) / span), figures))
        change = entry.change
        figures = figures + Figures(-change.on_hand, -change.reserved, -change.available)
    steps.reverse()

    values = [float(units) for _, each in steps for units in (each.on_hand, each.available)]
    marks = _round_numbers(min(0, *values), max(1, *values))

    def height(units: float) -> float:
        return round(100 * (marks[-1] - units) / (marks[-1] - marks[0]), 2)

    def path(name: str) -> str:
        moves = "".join(f"H{x:.2f}V{height(float(getattr(each, name)))}" for x, each in steps[1:])
        return f"M0 {height(float(getattr(steps[0][1], name)))}{moves}H100"

    def label(time: datetime) -> str:
        return words.clock(time) if span < timedelta(days=1) else f"{time.astimezone():%d %b}".lstrip("0")

    units = [Tick(height(mark), _briefly(mark)) for mark in marks]
    times = [Tick(0, label(since)), Tick(50, label(since + span / 2)), Tick(100, "Now")]
    return Chart(path("on_hand"), path("available"), height(0), units, times, since, steps[0][1], last)


def _round_numbers(low: float, high: float) -> list[int]:
    """About four, evenly spaced, that take in both."""
    rough = max((high - low) / 4, 1)
    power = 10 ** floor(log10(rough))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
    return [step * n for n in range(floor(low / step), ceil(high / step) + 1)]


def _briefly(units: int) -> str:
    for size, suffix in (10**6, "M"), (10**3, "k"):
        if abs(units) >= size:
            return words.number(Decimal(units) / size) + suffix
    return words.number(units)
