"""The console's addresses. A name goes in the query, since an item id may hold `/` or be `..`."""

from typing import NamedTuple
from urllib.parse import urlencode

ROOT = "/console"


def url(path: str = "", /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{ROOT}/{path}?{given}" if given else f"{ROOT}/{path}"


class Link(NamedTuple):
    text: str
    href: str

    @classmethod
    def to(cls, screen: str, id: str, text: str | None = None) -> "Link":
        return cls(text or id, url(screen, id=id))
