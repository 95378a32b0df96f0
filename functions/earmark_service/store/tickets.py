"""The counters in Claims that hand out a spread level's units, so that no more are sold than were set aside.

A ticket is taken with a plain write, which holds no lock. So one counter serves a thousand buyers a second,
where a row in their transactions would serve tens. A ticket that is never used costs nothing: the merge
counts what the shares recorded, and puts the rest back on sale.
"""

from earmark_service.api.numbers import Number
from earmark_service.store import share_writes
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.level_rows import ShareRow, StoredLevel
from earmark_service.store.schema import CLAIMS
from earmark_service.store.wire import action, from_image, join_id, key

# Both are part of the stored format, since every container must find the same counters.
_MOST_COUNTERS = 16
_UNITS_FOR_ANOTHER = 512


def take(db: Dynamo, level: StoredLevel, units: Number) -> bool:
    """`False` if no counter has that many left."""
    left = _counters(level)
    sizes = dict(left)
    while with_room := [row_id for row_id, room in left.items() if room >= units]:
        row_id = db.invocation.runtime.random.choice(with_room)
        values = {":spread": level.row.spread_id, ":most": sizes[row_id] - units, ":units": units}
        condition = f"{share_writes.IS_OPEN} AND (attribute_not_exists(taken) OR taken <= :most)"
        write = action("Update", db.name(CLAIMS), key(row_id), condition, values, "ADD taken :units")
        if db.write_if(write) is not None:
            return True
        del left[row_id]
        for other, image in db.get_all(CLAIMS, list(left)).items():
            counter = from_image(image, ShareRow)
            is_closed = counter.closed >= (level.row.spread_id or 0)
            left[other] = 0 if is_closed else sizes[other] - counter.taken
    return False


def close(db: Dynamo, level: StoredLevel) -> None:
    """This comes before every merge, so that nothing can reset a counter while a later spread uses it."""
    for row_id in _counters(level):
        db.write_if(share_writes.close(db.name(CLAIMS), row_id, level))


def _counters(level: StoredLevel) -> dict[str, Number]:
    """Each counter's id, with how many units it hands out."""
    if not level.row.in_time_order:
        return {}
    units = level.row.in_shares
    count = min(int(units) // _UNITS_FOR_ANOTHER + 1, _MOST_COUNTERS)
    size = int(units) // count
    sizes = [units - size * (count - 1), *[size] * (count - 1)]
    return {join_id("tickets", *level.place, str(number)): each for number, each in enumerate(sizes)}
