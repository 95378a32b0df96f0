"""Turns: one caller at a time has a crowded level to itself, while the rest only read.

A turn is needed to merge a level, and to sell its last few units. It only spares the crowd from cancelling
each other's transactions. Nothing is unsafe if two callers both believe that it is theirs.
"""

from collections.abc import Iterable, Sequence
from typing import NoReturn

from earmark_service.api.fields import SECOND, Place
from earmark_service.engine import merging, restocking
from earmark_service.engine.retries import Waited, reread
from earmark_service.store import share_writes
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.level_rows import TURN_LASTS, StoredLevel, level_id, read_rows
from earmark_service.store.schema import ITEMS
from earmark_service.store.share_writes import Merge

_TO_USE_A_TICKET = SECOND // 10
# A whole crowd polls one row, which serves 3,000 reads a second. The longer it waits, the larger it grows.
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.15, 0.7
_POLL_WHILE_RESTOCKING_SECONDS = 0.05  # or it would be over
_TO_WAKE_SECONDS = 0.1


class Turns:
    """One request's turns. Whatever waits here ends in `Again`, since the levels will have changed."""

    def __init__(self, db: Dynamo) -> None:
        self._db, self._invocation = db, db.invocation
        self._own: dict[Place, int] = {}
        self._has_merged = False
        self._rounds_waited = 0
        self._poll_seconds = _FIRST_POLL_SECONDS

    def is_ours(self, level: StoredLevel) -> bool:
        return level.row.turn is not None and self._own.get(level.place) == level.row.turn

    def is_anothers(self, level: StoredLevel) -> bool:
        return level.is_taken(self._invocation.now()) and not self.is_ours(level)

    def take(self, levels: Sequence[StoredLevel], *, for_buyer: bool, is_last_source: bool = True) -> None:
        """Returns if they are all ours, as they were read. After a wait or a merge it raises `Again`."""
        now = self._invocation.now()
        if for_buyer and any(restocking.is_on(level, now) for level in levels):
            self._sleep(levels, restocking.seconds_to_end(levels, now))
        if taken := [level for level in levels if self.is_anothers(level)]:
            self.wait(taken, for_buyer=for_buyer)
        spread = [level for level in levels if level.is_spread]
        turn = now + (_TO_USE_A_TICKET if any(level.row.in_shares for level in spread) else 0)
        for level in sorted(levels, key=lambda level: level.place):
            if self.is_ours(level):
                continue
            if self._db.write_if(share_writes.take_turn(self._db.name(ITEMS), level, turn)) is None:
                self.end_all()
                raise reread(levels)
            self._own[level.place] = level.row.turn = turn
            self._invocation.hurry(until=turn + TURN_LASTS)  # a crowd is waiting
        if spread:
            # A buyer lets the crowd straight back in, unless that has cost it the units once already.
            ends_turn, self._has_merged = for_buyer and not self._has_merged, True
            merging.merge(self._db, spread, Merge(for_buyer, for_buyer and is_last_source, ends_turn), turn)
            self.ended(level.place for level in spread if ends_turn)
            raise reread(levels)

    def wait(self, levels: Sequence[StoredLevel], *, for_buyer: bool) -> NoReturn:
        self.end_all()  # the other caller may be waiting for one of ours
        level: StoredLevel | None = self._invocation.runtime.random.choice(levels)
        while level and self.is_anothers(level):
            hurries = not for_buyer and restocking.is_on(level, self._invocation.now())
            seconds = _POLL_WHILE_RESTOCKING_SECONDS if hurries else self._poll_seconds
            self._invocation.wait(seconds / 2, 3 * seconds / 2)
            self._poll_seconds = min(1.3 * self._poll_seconds, _LONGEST_POLL_SECONDS)
            level = read_rows(self._db, [level.place]).get(level.place)
        raise Waited(level, levels) if level else reread(levels)

    def await_restocking(self, levels: Sequence[StoredLevel]) -> None:
        now = self._invocation.now()
        is_early = any(restocking.must_wait(level, now) for level in levels)
        if is_early and self._rounds_waited < restocking.MOST_ROUNDS:
            self._rounds_waited += 1
            self._sleep(levels, restocking.seconds_to_next(now))

    def ended(self, places: Iterable[Place]) -> None:
        """A write to these levels has ended any turn there."""
        for place in places if self._own else ():
            self._own.pop(place, None)

    def end_all(self) -> None:
        while self._own:
            place, turn = self._own.popitem()
            self._db.write_if(share_writes.end_turn(self._db.name(ITEMS), level_id(place), turn))

    def _sleep(self, levels: Sequence[StoredLevel], seconds: float) -> NoReturn:
        self.end_all()
        self._invocation.wait(seconds, seconds + _TO_WAKE_SECONDS)
        raise reread(levels)
