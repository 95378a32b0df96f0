"""How much one DynamoDB transaction can hold: 100 actions, 400 KB a row, 4 MB in all.

The last needs no check of its own. At most three rows are large (a reservation, its key and its work),
a level's row is under 20 KB with its pools and deliveries, and the 49 item rows that fit beside their new
levels, which are small, are under 50 KB each.
"""

from collections.abc import Iterable, Sequence

from earmark_service.api.problems import TooLarge
from earmark_service.domain.plan import Move, Write
from earmark_service.store.dynamo import MAX_ACTIONS

MAX_VALUE_BYTES = 390_000  # leaves room in a 400 KB row for its small attributes
MAX_TAKING_BYTES = 320_000  # each of 2,000 lines can yet grow by three figures of nine more digits


def how_many_fit(actions: Iterable[int], other_actions: int) -> int:
    """How many writes, from the front, fit in one transaction, given the number of actions of each."""
    room, count = MAX_ACTIONS - other_actions, 0
    for needed in actions:
        if (room := room - needed) < 0:
            break
        count += 1
    return count


def most_writes(other_actions: int) -> int:
    return MAX_ACTIONS - other_actions


def require_storable(size: int, writes: Sequence[Write]) -> None:
    """Taking stock stops short of the limit, so that what was taken can always be shipped or given back."""
    if size <= MAX_TAKING_BYTES:
        return
    takes = any(type(write) is Move and write.change.get("reserved", 0) > 0 for write in writes)
    if takes or size > MAX_VALUE_BYTES:
        raise TooLarge(f"`lines` would take {size:,} bytes to store, even compressed; split the basket")
