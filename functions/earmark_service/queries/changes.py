"""Reading every level, and then those that change.

The feed's end is noted before the first level is read. A write that the scan misses is announced after that.
"""

from typing import NamedTuple

from earmark_service.api import queries
from earmark_service.api.answers import Changes, RemovedLevel
from earmark_service.api.problems import InvalidRequest
from earmark_service.queries.paging import require_lists
from earmark_service.queries.stock import scan_levels
from earmark_service.store import change_rows, level_rows
from earmark_service.store.change_rows import Position
from earmark_service.store.cursors import read_cursor, write_cursor
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.schema import ITEMS, LISTS
from earmark_service.store.wire import Image

_GOOD_FOR_DAYS = 7


class _Progress(NamedTuple):
    positions: list[Position]
    up_to: int
    """All that was announced before this time has been read."""
    scanning: bool = False
    last_key: Image | None = None


def get_changes(db: Dynamo, query: queries.GetChanges) -> Changes:
    now, scope = db.invocation.now(), (db.name(ITEMS), db.name(LISTS), change_rows.history_id(db))
    progress = read_cursor(query.cursor, scope, now, _Progress, _GOOD_FOR_DAYS)
    if progress is None:
        require_lists(db)
        progress = _Progress(change_rows.present_end(db), now, scanning=True)
    if change_rows.may_be_purged(db, progress.up_to):
        raise InvalidRequest("`cursor` has fallen behind the changes that are kept; start again without it")

    if progress.scanning:
        levels, last_key = scan_levels(db, query.limit, progress.last_key)
        progress = progress._replace(scanning=last_key is not None, last_key=last_key)
        return Changes(levels, [], write_cursor(progress, scope, now), more=True)

    places, positions, unread_since = change_rows.read_after(db, progress.positions, query.limit)
    found = level_rows.read_levels(db, places)
    return Changes(
        [stored.level.answer(place) for place, stored in found.items()],
        [RemovedLevel(*place) for place in places if place not in found],
        write_cursor(_Progress(positions, unread_since or now), scope, now),
        more=unread_since is not None,
    )
