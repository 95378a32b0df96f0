"""The values that every message is made of, and their limits."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

T = TypeVar("T")

DEFAULT_LOCATION = "default"
DEFAULT_HOLD_SECONDS = 1800
MAX_HOLD_SECONDS = 30 * 86_400
MAX_NAME_CHARS = 128
MAX_KEY_CHARS = 255
MAX_BODY_BYTES = 1_000_000  # 2,000 lines of the longest names; with its envelope, a job is under 1 MiB
MAX_BASKET_LINES = 2000
MAX_STOCK_LINES = 30  # a transfer's line can write three rows, and a transaction holds 100
MAX_LOCATIONS = 90  # an item's rules reach all of its levels in one transaction
MAX_ITEMS_READ = 100
MAX_SOURCES = 100
MAX_LEVELS_CONSIDERED = 10_000
MAX_POOLS = 20
MAX_OPEN_DELIVERIES = 20  # these and the pools are in their level's row, which each sale pays to write
MAX_KIT_PARTS = 30  # a new recipe writes the rows of its old parts and its new ones in one transaction

SECOND = 1_000_000  # stored times are whole microseconds since 1970
DAY = 86_400 * SECOND
MAX_CLOCK_LEAD = 300 * SECOND  # how far ahead of ours the clock behind an `asOf` or `at` may run

Name = Annotated[
    str,
    Meta(
        min_length=1,
        description="1 to 128 characters, none a control character. Trimmed and NFC-normalised.",
    ),
]
ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.:-]*$(?!\n)"
ID_RULE = "of letters, digits and `-_.:`, starting with a letter or digit"
ReservationId = Annotated[str, Meta(pattern=ID_PATTERN, max_length=128)]
DeliveryId = ReservationId
HoldSeconds = Annotated[int, Meta(ge=1, le=MAX_HOLD_SECONDS)]
Version = Annotated[int, Meta(ge=1)]
Reason = Annotated[str, Meta(max_length=500)]
Time = Annotated[datetime, Meta(tz=True)]
Routing = Literal["fewest", "ranked", "single"]

Place = tuple[str, str]
"""Which level: an item id and a location."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LAST_TIME = datetime.max.replace(tzinfo=UTC)
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Input(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    """Something that a caller sends."""


class Output(Struct, rename="camel"):
    """Something that Earmark sends. Later releases may add fields."""


def always_sent(default: T) -> T:
    """A default for answers stored before the field existed. Unlike a plain one, it is never left out."""
    return msgspec.field(default_factory=lambda: default)


def clean_name(text: str, field: str) -> str:
    """The one spelling of an item id, location or other name, whichever door it came by."""
    name = text.strip()
    if name.isascii() and name.isprintable() and 0 < len(name) <= MAX_NAME_CHARS:
        return name
    name = unicodedata.normalize("NFC", name)
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise ValueError(f"`{field}` must have 1 to {MAX_NAME_CHARS} characters")
    if has_control_characters(name):
        raise ValueError(f"`{field}` must not hold control characters")
    return name


def clean_optional(text: str | None, field: str) -> str | None:
    return None if text is None else clean_name(text, field)


def clean_location(text: str, field: str = "location") -> str:
    name = text if text == DEFAULT_LOCATION else clean_name(text, field)
    if name == DEFAULT_LOCATION:
        return DEFAULT_LOCATION  # this very object, or msgspec would not leave it out of a fingerprint
    if name == "*":
        raise ValueError(f"`{field}` cannot be `*`, which stands for every location in a read")
    return name


def clean_locations(names: list[str], field: str) -> list[str]:
    return list(dict.fromkeys(clean_location(name, field) for name in names))


def require_storable_time(time: datetime | None, field: str) -> None:
    if time is not None and not _EPOCH <= time <= _LAST_TIME:
        raise ValueError(f"`{field}` must be in the years 1970 to 9999, in UTC")


def has_control_characters(text: str) -> bool:
    return _CONTROL.search(text) is not None


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def to_time(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)
