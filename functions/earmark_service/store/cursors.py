"""Page cursors. One is good for a limited time, and only for the query that it came from."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import blake2s
from typing import TypeVar, overload

import msgspec

from earmark_service.api.fields import DAY
from earmark_service.api.problems import InvalidRequest

P = TypeVar("P")

Key = dict[str, dict[str, str]]
"""The position of a plain scan or query: the key of its last row."""

_SEAL_BYTES = 12


@overload
def write_cursor(position: tuple[object, ...], scope: object, now: int) -> str: ...
@overload
def write_cursor(position: Key | str | bytes | None, scope: object, now: int) -> str | None: ...
def write_cursor(position: object, scope: object, now: int) -> str | None:
    return None if position is None else _sealed(msgspec.msgpack.encode((now, position)), scope)


def read_cursor(cursor: str | None, scope: object, now: int, kind: type[P], days: int = 1) -> P | None:
    if cursor is None:
        return None
    if not is_for(cursor, scope):
        raise InvalidRequest("`cursor` did not come from this query; start again without it")
    try:
        issued, position = msgspec.msgpack.decode(_content(cursor), type=tuple[int, msgspec.Raw])
        found = msgspec.msgpack.decode(position, type=kind)
    except ValueError:
        raise InvalidRequest("`cursor` is from another release; start again without it") from None
    if now > issued + days * DAY:
        age = "a day" if days == 1 else f"{days} days"
        raise InvalidRequest(f"`cursor` is more than {age} old; start again without it")
    return found


def is_for(cursor: str, scope: object) -> bool:
    try:
        return cursor == _sealed(_content(cursor), scope)
    except ValueError:
        return False


def _content(cursor: str) -> bytes:
    return urlsafe_b64decode(cursor + "==")[_SEAL_BYTES:]


def _sealed(content: bytes, scope: object) -> str:
    """The scope holds the table's generated name, which callers are never shown."""
    seal = blake2s(msgspec.msgpack.encode((scope, content)), digest_size=_SEAL_BYTES).digest()
    return urlsafe_b64encode(seal + content).decode().rstrip("=")
