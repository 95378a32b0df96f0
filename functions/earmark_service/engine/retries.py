"""How an attempt says that there must be another."""

from collections.abc import Collection, Iterable
from enum import Enum, auto

from earmark_service.api.fields import Place
from earmark_service.store.level_rows import StoredLevel


class Depth(Enum):
    """How much an attempt reads before it decides."""

    GUESS = auto()
    """Nothing that the write's conditions can check."""
    ROWS = auto()
    """Everything but the shares of spread levels."""
    SHARES = auto()


class Again(Exception):
    """Decide again, after reading this much."""

    def __init__(
        self, depth: Depth, *, back_off: bool = False, stale: Collection[Place] | None = None
    ) -> None:
        """`stale` are the only levels that must be read again. By default, all that were read."""
        self.stale = stale
        self.depth = depth
        self.back_off = back_off


def reread(levels: Iterable[StoredLevel]) -> Again:
    return Again(Depth.ROWS, stale=[level.place for level in levels])


class Waited(Again):
    """Decide again, now that this level is free. A crowd would only swamp its row by reading it once more."""

    def __init__(self, level: StoredLevel, stale: Iterable[StoredLevel]) -> None:
        super().__init__(Depth.ROWS, stale=[each.place for each in stale])
        self.level = level


class Unfinished(Exception):
    """A command in steps has locked the reservation or marked a row, and must be finished first."""

    def __init__(self, key_id: str, mark: str | None = None) -> None:
        self.key_id = key_id
        self.mark = mark


class MergeFirst(Exception):
    """An answer rests on these spread levels, and their shares cannot prove it."""

    def __init__(self, levels: list[StoredLevel]) -> None:
        self.levels = levels


class LedgerBehind(Exception):
    """A count needs a movement that is not in the ledger yet."""
