"""When units come back to a level that a crowd has run dry: together, once in each round of the clock.

If they trickled in, some would always be on their way to a buyer. Nobody else could then truly be refused,
and the whole crowd would wait for as long as the trickle lasted. The clock keeps a basket's levels in step.
"""

from collections.abc import Iterable

from earmark_service.api.fields import SECOND
from earmark_service.store.level_rows import StoredLevel

MOST_ROUNDS = 2
"""A command that has waited for this many goes ahead."""

_ROUND = 3 * SECOND
_LASTS = SECOND // 4
_LEAST_OPEN = SECOND // 6  # where transactions are slow, opening the shares takes most of a restocking
_TO_ANSWER_THE_FIRST_CROWD = 3 * SECOND // 2


def is_on(level: StoredLevel, now: int) -> bool:
    return level.is_dry(now) and now < _end(level, now)


def must_wait(level: StoredLevel, now: int) -> bool:
    """Units can come for as long as their shares are open, since those must be merged in any case."""
    is_open = level.row.takes_back and not level.has_turn_begun(now)
    return level.is_dry(now) and not (is_open or is_on(level, now))


def seconds_to_end(levels: Iterable[StoredLevel], now: int) -> float:
    return (max(_end(level, now) for level in levels) - now) / SECOND


def seconds_to_next(now: int) -> float:
    return (_ROUND - now % _ROUND) / SECOND


def _end(level: StoredLevel, now: int) -> int:
    """Of this round's restocking. A level that has only just run dry has none."""
    row, began_at = level.row, now - now % _ROUND
    if began_at < row.dry_since + _TO_ANSWER_THE_FIRST_CROWD:
        return 0
    opened_at = row.spread_at if row.takes_back and row.spread_at < began_at + _LASTS else 0
    return max(began_at + _LASTS, opened_at + _LEAST_OPEN)
