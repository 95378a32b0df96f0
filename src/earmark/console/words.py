"""Numbers, times and states as a shop would say them. Times are in this machine's zone."""

import re
from datetime import date, datetime
from typing import NamedTuple

from earmark_service.api.answers import Delivery, Item, Level, Reservation
from earmark_service.api.numbers import Number, plain


class Badge(NamedTuple):
    text: str
    tone: str


_ORDER_STATUSES = {
    "held": Badge("Awaiting payment", "plain"),
    "confirmed": Badge("To ship", "info"),
    "fulfilled": Badge("Shipped", "good"),
    "released": Badge("Released", "plain"),
    "expired": Badge("Expired", "plain"),
    "cancelled": Badge("Cancelled", "plain"),
}
_LEVEL_STATES = {
    "oversold": Badge("Oversold", "bad"),
    "waiting": Badge("Orders waiting", "info"),
    "out": Badge("Sold out", "bad"),
    "low": Badge("Low", "warn"),
}
"""The most pressing first."""


def number(units: Number) -> str:
    return f"{plain(units):,}".replace("-", "\N{MINUS SIGN}")


def unsigned(units: Number) -> str:
    return number(max(units, -units))


def signed(units: Number) -> str:
    return f"+{number(units)}" if units > 0 else number(units)


def counted(count: Number, noun: str, plural: str | None = None) -> str:
    return f"{number(count)} {noun if count == 1 else plural or noun + 's'}"


def now() -> datetime:
    return datetime.now().astimezone()


def day(time: datetime | date) -> str:
    when, today = time.astimezone().date() if isinstance(time, datetime) else time, now().date()
    near = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((when - today).days)
    return near or f"{when:%a} {when.day} {when:%b}" + (
        f" {when.year}" if abs(when - today).days > 180 else ""
    )


def clock(time: datetime) -> str:
    return f"{time.astimezone():%H:%M}"


def moment(time: datetime) -> str:
    return f"{day(time)} at {clock(time)}"


def age(time: datetime) -> str:
    seconds = (now() - time).total_seconds()
    for unit, length in ("day", 86_400), ("hour", 3600), ("minute", 60):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"


def sentence(text: str) -> str:
    """The text with a capital, and the rest as it was."""
    return text[:1].upper() + text[1:]


def curly(text: str) -> str:
    """Programmers' quotation marks as a reader's."""
    return re.sub("`([^`]*)`", r"“\1”", text)


def person(caller: str) -> str:
    """The end of an IAM identity is its user or session."""
    return caller.rpartition("/")[2].rpartition(":")[2]


def level_badge(level: Level) -> Badge | None:
    return next((badge for state, badge in _LEVEL_STATES.items() if state in level.states), None)


def order_badge(order: Reservation) -> Badge:
    if order.status == "confirmed" and any(line.waiting for line in order.lines):
        return Badge("Waiting for stock", "warn")
    if order.status == "confirmed" and any(line.fulfilled for line in order.lines):
        return Badge("Part shipped", "info")
    return _ORDER_STATUSES[order.status]


def is_late(delivery: Delivery) -> bool:
    return delivery.status == "open" and delivery.expected_at < now()


def delivery_badge(delivery: Delivery) -> Badge:
    if delivery.status == "closed":
        is_short = any(line.received < line.quantity for line in delivery.lines)
        return Badge("Closed short", "plain") if is_short else Badge("Received", "good")
    if is_late(delivery):
        return Badge("Overdue", "bad")
    if any(line.received for line in delivery.lines):
        return Badge("Part received", "warn")
    return Badge("In transit" if delivery.source else "Expected", "info")


def order_name(order: Reservation) -> str:
    return order.reference or order.id


def item_badge(item: Item) -> Badge | None:
    if not item.on_sale:
        return Badge("Off sale", "warn")
    return Badge("Kit", "info") if item.parts else None if item.tracked else Badge("Never runs out", "plain")


FILTERS = (
    number, signed, counted, day, clock, moment, age, sentence, curly, person,
    level_badge, order_badge, delivery_badge, order_name, item_badge,
)  # fmt: skip
