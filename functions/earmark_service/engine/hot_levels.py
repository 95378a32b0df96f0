"""Hot levels: when to spread one over rows, and how to bring it back.

Transactions on one row cancel each other, so a level that draws conflicts is spread into shares. Whatever
needs all of it again (its last units, a recount, new rules) closes the shares, and merges them as it commits.
"""

from collections import Counter
from collections.abc import Mapping

from earmark_service.api.fields import SECOND, Place
from earmark_service.domain.plan import Move
from earmark_service.engine.memory import Memory
from earmark_service.engine.reading import Reading
from earmark_service.engine.retries import Again, Depth
from earmark_service.store import level_writes, share_writes
from earmark_service.store.dynamo import Cancelled, Dynamo
from earmark_service.store.level_rows import StoredLevel, read_levels, read_rows
from earmark_service.store.schema import ITEMS
from earmark_service.store.wire import Action

_CONFLICTS_TO_SPREAD = 2
_CLOSED_BETWEEN_TRIES = 16
_MERGE_TIME = 1 * SECOND  # closing 64 busy shares takes about half this; a merge that takes longer has died
_POLL_SECONDS = 0.05, 0.25  # a whole crowd polls one row, which serves 3,000 reads a second
_COOL_AFTER = 5 * SECOND


class HotLevels:
    """One request's dealings with hot levels."""

    def __init__(self, db: Dynamo, memory: Memory) -> None:
        self._db, self.memory = db, memory
        self._table = db.name(ITEMS)
        self._conflicts: Counter[Place] = Counter()
        self._closed: dict[Place, int | None] = {}
        """The spreads whose shares this request has closed. Nobody else merges those unless it dies."""

    def saw_conflict(self, place: Place) -> None:
        self._conflicts[place] += 1

    def committed(self, moves: list[Move], seen: Mapping[Place, StoredLevel]) -> None:
        for move in moves if self._closed else ():
            if move.place in seen and self.must_merge(move, seen[move.place]):
                del self._closed[move.place]
                self.memory.forget(move.place)

    def choose_share(self, move: Move, level: StoredLevel) -> int | None:
        """One at random, of those that can serve the move."""
        shares = _shares_for(move, level)
        return self._db.invocation.runtime.random.choice(shares) if shares else None

    def must_merge(self, move: Move, level: StoredLevel) -> bool:
        return (
            level.is_spread and level_writes.needs_whole_level(move, level) and not _shares_for(move, level)
        )

    def spread_or_close(self, moves: list[Move], seen: Mapping[Place, StoredLevel], reading: Reading) -> None:
        """Spread the levels that have become hot, and close the shares of those that must merge.

        Raises `Again` if it did either, or must read the shares first.
        """
        depths = set()
        for move in moves if seen else ():
            if (level := seen.get(move.place)) is None:
                continue
            if not level.is_spread and self._spread_if_hot(level, move):
                depths.add(Depth.ROWS)
            elif self.must_merge(move, level) and not self._has_closed(level):
                was_merged = reading.has_all_of(move.place) and not self._close_shares(level)
                depths.add(Depth.ROWS if was_merged else Depth.SHARES)
        if depths:
            raise Again(Depth.SHARES if Depth.SHARES in depths else Depth.ROWS)

    def merge_unused(self) -> None:
        """Merge what was closed for a write that never came, so that the crowd need not wait."""
        for level in read_levels(self._db, self._closed).values() if self._closed else ():
            if self._has_closed(level):
                self._db.write_if(level_writes.merge(self._table, level))
        self._closed.clear()

    def merge_if_cool(self, level: StoredLevel) -> None:
        """A level has cooled when fewer than half of its shares have sold anything lately."""
        lately = self._db.invocation.now() - _COOL_AFTER
        selling = sum(share.sold_at > lately for share in level.shares.values())
        if level.is_spread and level.row.spread_at < lately and 2 * selling < level.share_count:
            self._close_shares(level)
            self.merge_unused()

    def _has_closed(self, level: StoredLevel) -> bool:
        is_ours = level.is_spread and self._closed.get(level.place) == level.row.spread_id
        return is_ours and all(level.is_closed(number) for number in range(level.share_count))

    def _spread_if_hot(self, level: StoredLevel, move: Move) -> bool:
        if self._conflicts[move.place] < _CONFLICTS_TO_SPREAD or not move.only_reserves:
            return False
        write = share_writes.spread(self._table, level, move, self._db.invocation.now())
        if write is None:
            return False
        self._try([write])  # if that fails, another caller spread it, or one will
        return True

    def _close_shares(self, level: StoredLevel) -> bool:
        """Whoever closes the first share closes the rest. `False` if another has merged the level."""
        leads = not level.is_closing and self._close(level, 0)
        if not leads and self._wait_for_merge(level):
            self._conflicts[level.place] = _CONFLICTS_TO_SPREAD  # a crowd has built up
            return False
        rest = [n for n in range(1 if leads else 0, level.share_count) if not level.is_closed(n)]
        # One transaction gets through only once the selling has stopped. Until then, they close one by one.
        while rest and not self._try([share_writes.close(self._table, level, n) for n in rest]):
            for number in rest[:_CLOSED_BETWEEN_TRIES]:
                self._close(level, number)
            del rest[:_CLOSED_BETWEEN_TRIES]
        self._closed[level.place] = level.row.spread_id
        return True

    def _try(self, actions: list[Action]) -> bool:
        try:
            self._db.write(actions)
        except Cancelled:
            return False
        return True

    def _close(self, level: StoredLevel, number: int) -> bool:
        close = share_writes.close(self._table, level, number)
        while True:
            try:
                self._db.write([close])
            except Cancelled as cancelled:
                if cancelled.reasons[0].condition_failed:
                    return False
                # A sale holds the row for about 8 ms, and a crowd is waiting.
                self._db.invocation.wait(0.002, 0.01)
            else:
                return True

    def _wait_for_merge(self, level: StoredLevel) -> bool:
        """Whether the caller that is closing the shares merged the level in good time."""
        self.merge_unused()  # it may be waiting for a level that we have closed
        invocation = self._db.invocation
        until = invocation.now() + _MERGE_TIME
        while invocation.now() < until:
            invocation.wait(*_POLL_SECONDS)
            latest = read_rows(self._db, [level.place]).get(level.place)
            if latest is None or latest.row.spread_id != level.row.spread_id:
                return True
        return False


def _shares_for(move: Move, level: StoredLevel) -> list[int]:
    if level.is_spread and not level.is_closing and share_writes.can_serve(level, move):
        return level.shares_with_room(move.change["reserved"])
    return []
