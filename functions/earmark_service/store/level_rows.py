"""How a level is stored in Items: in one row or, while it is spread, in that row and up to 64 shares.

Spreading sets most of the row's `count` aside. Each share sells its fixed part of that, and records what it
has taken. Merging closes every share and adds what they did to the level's row. A share's row is never
deleted, and remembers the last spread that it was closed for. So no container, however old its memory of the
level, can sell from a spread that has ended.
"""

from collections.abc import Collection, Iterator

import msgspec

from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.domain.levels import Level, RulesInForce
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.level_texts import decode_expected, decode_pools
from earmark_service.store.rule_texts import decode_rules
from earmark_service.store.schema import ITEMS, SPREAD
from earmark_service.store.wire import Row, UnreadableRow, from_image, join_id, split_id

MAX_SHARES = 64
LEAST_SHARE = 8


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
    """The spread is ledgered in order of time. One of format 1 is not, so its entries keep their keys."""
    merged: Number = msgspec.field(default=0, name="folded")
    """What the shares had taken at the last merge."""


class ShareRow(Row):
    id: str
    taken: Number = 0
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
    """Those shares that have been read. Any other may have sold more than it seems to."""

    @property
    def is_spread(self) -> bool:
        return self.row.spread_id is not None

    @property
    def share_count(self) -> int:
        return min(MAX_SHARES, int(self.row.in_shares) // LEAST_SHARE)

    @property
    def is_closing(self) -> bool:
        return any(self.is_closed(number) for number in self.shares)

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

    def share_size(self, number: int) -> int:
        size, left_over = divmod(int(self.row.in_shares), self.share_count)
        return size + (number < left_over)

    def shares_with_room(self, units: Number) -> list[int]:
        return [n for n in range(self.share_count) if self.share_size(n) - self._taken(n) >= units]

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

    Shares only fill, and units come back only to the level's own row. So by reading that row again, last,
    `available` is never less than the truth, and a refusal based on it is never false.
    """
    levels = {place: level for place, level in levels.items() if not level.row.absent}
    spread = [level for level in levels.values() if level.is_spread]
    while spread:
        found = db.get_all(ITEMS, [level.share_id(n) for level in spread for n in range(level.share_count)])
        latest = read_rows(db, [level.place for level in spread])
        spread_again = []
        for level in spread:
            now = latest.get(level.place)
            if now is None:
                del levels[level.place]
                continue
            levels[level.place] = now
            if now.row.spread_id == level.row.spread_id:
                ids = {number: now.share_id(number) for number in range(now.share_count)}
                now.shares = {n: from_image(found[i], ShareRow) for n, i in ids.items() if i in found}
            elif now.is_spread:
                spread_again.append(now)
        if spread := spread_again:
            db.invocation.back_off()
    return levels


def spread_places(db: Dynamo) -> Iterator[Place]:
    return (place_of(row["id"]["S"]) for row in db.rows(ITEMS, {"IndexName": SPREAD.name}))
