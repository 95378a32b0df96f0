"""The tables' keys and indexes. The stack and the tests both build their tables from this."""

from typing import Literal, NamedTuple

from msgspec import Struct

TTL_ATTRIBUTE = "purgeAt"


class Attribute(NamedTuple):
    name: str
    type: Literal["S", "N"]


class Index(NamedTuple):
    """A sparse, keys-only global index."""

    name: str
    keys: tuple[Attribute, ...]


class Table(Struct, eq=False):
    name: str
    keys: tuple[Attribute, ...]
    indexes: tuple[Index, ...] = ()
    streamed: bool = False
    has_ttl: bool = False

    @property
    def variable(self) -> str:
        """The environment variable that holds the deployed table's name."""
        return f"{self.name.upper()}_TABLE"


_ID = Attribute("id", "S")

DUE = Index("due", (Attribute("dueShard", "N"), Attribute("dueAt", "N")))
CUSTOMER = Index("customer", (Attribute("customerId", "S"), Attribute("createdAt", "N")))
SPREAD = Index("spread", (Attribute("epoch", "N"),))
WAITING = Index("waiting", (Attribute("waitingSince", "N"),))

CART = Table("Cart", (_ID,), (DUE, CUSTOMER), streamed=True, has_ttl=True)
ITEMS = Table("Items", (_ID,), (SPREAD,), streamed=True)
IDEMPOTENCY = Table("Idempotency", (_ID,), streamed=True, has_ttl=True)
CLAIMS = Table("Claims", (_ID,))
LEDGER = Table("Ledger", (_ID, Attribute("entry", "S")), (WAITING,), has_ttl=True)
QUEUE = Table("Queue", (_ID, Attribute("entry", "S")))
LISTS = Table("Lists", (_ID, Attribute("entry", "S")), has_ttl=True)

TABLES = (CART, ITEMS, IDEMPOTENCY, CLAIMS, LEDGER, QUEUE, LISTS)
