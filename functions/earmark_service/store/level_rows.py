"""How a level is stored in Items: in one row or, while it is spread, in that row and its shares.

Spreading sets most of the row's `count` aside, to be handed out as tickets. Each sale with a ticket is
recorded on a share. Merging closes every share and adds what they did to the level's row. A share's row is
never deleted, and remembers the last spread that it was closed for. So no container, however old its memory
of the level, can sell from a spread that has ended.
"""

from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from earmark_service.api.fields import SECOND, Place
from earmark_service.api.numbers import Number
from earmark_service.domain.levels import Level, RulesInForce
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.level_texts import decode_expected, decode_pools
from earmark_service.store.rule_texts import decode_rules
from earmark_service.store.schema import ITEMS, SPREAD
from earmark_service.store.wire import Row, UnreadableRow, from_image, join_id, split_id

RETURN_SHARES = range(256, 288)
"""The shares that take units back. Those that sell come before them."""

Spread = tuple[Place, int | None]
"""A level, and the spread that is in force on it."""

TURN_LASTS = 1 * SECOND  # a merge takes about a fifth of this, so a turn that takes longer has died
CROWD_STAYS = 5 * SECOND


class LevelRow(Row):
    id: str
    absent: bool = False
    """There is no level here: it has been removed, or the row is marked by a command that will create it."""
    count: Number = 0
    """What is available, less what is in shares. It is stored because conditions have no arithmetic."""
    on_hand: Number = 0
    reserved: Number = 0
    queued: Number = 0
    pools: str | None = None
    expected: str | None = None
    rules: str = "{}"
    gated: bool = False
    """Its rules may refuse a sale, so they must be read first."""
    version: int = 0
    """Starts at the time of creation and rises with every write, so it orders the level's history."""
    first_version: int | None = None
    """What `version` was before the level was first spread, which moves it on to that time."""
    revision: int = 0
    stamp: str | None = None
    mark: str | None = None
    counted_at: int = 0
    moved: Number = 0
    """The sum of all changes to `onHand` but counts."""
    moved_at: int = 0
    """When the last of those was written. It only rises."""
    stepped_at: int = 0
    """When the last of those was written later than it happened, as by a command in steps."""
    spread_id: int | None = msgspec.field(default=None, name="epoch")
    """The spread in force, named by the version that made it."""
    in_shares: Number = msgspec.field(default=0, name="dealt")
    spread_at: int = msgspec.field(default=0, name="dealtAt")
    ceiling: Number | None = None
    """The most that `count` can be during a spread, with the level still low, out or waiting, as it was."""
    waits: bool = False
    """All that the shares sell must wait."""
    in_time_order: bool = False
    """The spread is ledgered in order of time, and has tickets. One of format 1 can only be merged."""
    takes_back: bool = False
    """The spread has shares for units that are given back, so the level may have more than this row says."""
    sealed: bool = False
    """The spread has no units, and is merged before any come. So each open share proves it sold out."""
    turn: int | None = None
    """One caller has the level to itself from this time on. The others wait, or are routed elsewhere."""
    crowded_at: int = 0
    """When buyers last needed it merged."""
    dry_at: int = 0
    """When a crowd last found too little here, with no other source to turn to."""
    dry_since: int = 0
    """When that crowd first did."""
    merged: Any = msgspec.field(default=0, name="folded")
    """What the shares had taken at the last merge. During a spread it is text, which the first release cannot
    read: one of its containers that outlives a deploy would sell the units again, without tickets."""


class ShareRow(Row):
    id: str
    taken: Number = 0
    """Negative in a share that takes units back."""
    spread_id: int = msgspec.field(default=0, name="deal")
    sold_at: int = 0
    waits: bool = False
    """Its last sale must wait."""
    closed: int = 0
    """The last spread that this share was closed for."""
    taken_at_close: Number = 0
    version: int = 0
    stamp: str | None = None


class StoredLevel(msgspec.Struct):
    place: Place
    row: LevelRow
    shares: dict[int, ShareRow] = {}
    """Those shares that have been read."""
    read_at: int = 0
    """When it was read, if that was in a rush."""

    @property
    def is_spread(self) -> bool:
        return self.row.spread_id is not None

    @property
    def spread(self) -> Spread:
        return self.place, self.row.spread_id

    @property
    def selling_shares(self) -> range:
        """These counts are part of the stored format: a merge that found fewer shares would lose sales.

        Each divides the next, so a basket can use the same share on all of its levels.
        """
        units = int(self.row.in_shares)
        if not self.row.in_time_order:
            return range(min(64, units // 8))
        return range(256 if units >= 4096 else 64 if units >= 128 else 16)

    @property
    def share_numbers(self) -> list[int]:
        return [*self.selling_shares, *(RETURN_SHARES if self.row.takes_back else ())]

    @property
    def open_shares(self) -> list[int]:
        return [number for number in self.share_numbers if not self.is_closed(number)]

    @property
    def taken(self) -> Number:
        return sum(self._taken(number) for number in self.shares)

    @property
    def rules(self) -> RulesInForce:
        return decode_rules(self.row.rules)

    @property
    def level(self) -> Level:
        row, taken = self.row, self.taken if self.shares else 0
        available = row.count + row.in_shares - taken
        queued = row.queued + taken if row.waits else row.queued
        later = decode_pools(row.pools), decode_expected(row.expected)
        return Level(row.on_hand, row.reserved + taken, available, self.rules, row.revision, queued, *later)

    @property
    def for_the_queue(self) -> Number:
        """What the shelf has for lines that are still marked as waiting. It needs no shares."""
        return max(self.level.spare, 0) if self.row.queued > 0 or self.row.waits else 0

    def is_closed(self, number: int) -> bool:
        return number in self.shares and self.shares[number].closed >= (self.row.spread_id or 0)

    def is_taken(self, now: int) -> bool:
        """Whether some caller has its turn."""
        return self.row.turn is not None and abs(now - self.row.turn) < TURN_LASTS

    def has_turn_begun(self, now: int) -> bool:
        """A turn may be taken a moment ahead, so that buyers who have tickets can use them."""
        return self.is_taken(now) and now >= (self.row.turn or 0)

    def is_crowded(self, now: int) -> bool:
        return abs(now - self.row.crowded_at) < CROWD_STAYS

    def is_dry(self, now: int) -> bool:
        return abs(now - self.row.dry_at) < CROWD_STAYS

    def is_hot(self, now: int) -> bool:
        return self.is_spread or self.is_taken(now) or self.is_crowded(now)

    def share_id(self, number: int) -> str:
        return f"{self.row.id}#{number}"

    def _taken(self, number: int) -> Number:
        share = self.shares.get(number)
        return 0 if share is None else share.taken_at_close if self.is_closed(number) else share.taken


def level_id(place: Place) -> str:
    return join_id(*place)


def is_level(row_id: str) -> bool:
    return row_id.count("#") == 1


def is_share(row_id: str) -> bool:
    return row_id.count("#") == 2


def place_of(row_id: str) -> Place:
    names = split_id(row_id)
    if len(names) not in (2, 3):
        raise UnreadableRow(f"{row_id!r} is not the id of a level")
    return names[0], names[1]


def read_rows(db: Dynamo, places: Collection[Place]) -> dict[Place, StoredLevel]:
    """The levels that exist, without their shares."""
    ids = {level_id(place): place for place in places}
    found = db.get_all(ITEMS, list(ids))
    rows = {place: from_image(found[row_id], LevelRow) for row_id, place in ids.items() if row_id in found}
    return {place: StoredLevel(place, row) for place, row in rows.items() if not row.absent}


def read_levels(db: Dynamo, places: Collection[Place]) -> dict[Place, StoredLevel]:
    return with_shares(db, read_rows(db, places))


def with_shares(db: Dynamo, levels: dict[Place, StoredLevel]) -> dict[Place, StoredLevel]:
    """Those of the levels that exist, with all the shares of any that are spread.

    Selling shares only lose units, and the other rows only gain them. So by reading those last, `available`
    is never less than the truth.
    """
    levels = {place: level for place, level in levels.items() if not level.row.absent}
    spread = [level for level in levels.values() if level.is_spread]
    while spread:
        found = db.get_all(ITEMS, [level.share_id(n) for level in spread for n in level.selling_shares])
        returning = [level for level in spread if level.row.takes_back]
        found |= db.get_all(ITEMS, [level.share_id(n) for level in returning for n in RETURN_SHARES])
        latest = read_rows(db, [level.place for level in spread])
        spread_again = []
        for level in spread:
            now = latest.get(level.place)
            if now is None:
                del levels[level.place]
                continue
            levels[level.place] = now
            if not now.is_spread:
                continue
            if (now.row.spread_id, now.row.takes_back) == (level.row.spread_id, level.row.takes_back):
                ids = {number: now.share_id(number) for number in now.share_numbers}
                now.shares = {n: from_image(found[i], ShareRow) for n, i in ids.items() if i in found}
            else:
                spread_again.append(now)
        if spread := spread_again:
            db.invocation.back_off()
    return levels


def spread_places(db: Dynamo) -> Iterator[Place]:
    return (place_of(row["id"]["S"]) for row in db.rows(ITEMS, {"IndexName": SPREAD.name}))
