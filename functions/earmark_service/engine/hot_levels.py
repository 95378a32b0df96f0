"""Hot levels: which row each of a transaction's moves goes to, and what must happen first.

Transactions on one row cancel each other, so a level that draws conflicts is spread. A sale then takes a
ticket for its units, and is recorded on a share. Whatever needs all of the level again (its last units, a
recount, new rules) takes a turn, which merges it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.domain.plan import Move
from earmark_service.engine import restocking
from earmark_service.engine.reading import Reading
from earmark_service.engine.retries import reread
from earmark_service.engine.turns import Turns
from earmark_service.store import level_writes, share_writes, tickets
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.level_rows import RETURN_SHARES, Spread, StoredLevel
from earmark_service.store.schema import ITEMS
from earmark_service.store.wire import Action

_CONFLICTS_TO_SPREAD = 2
_PLENTY = 500  # enough for a crowd to go on with while another level is merged
_FAR_MORE = 8  # times

_Known = list[tuple[Move, StoredLevel]]


class HotLevels:
    """The attempts at one transaction. At most one of them commits, so they can all use the same tickets."""

    def __init__(self, db: Dynamo, turns: Turns) -> None:
        self._db, self.turns = db, turns
        self.conflicts: Counter[Place] = Counter()
        self.ended: set[Spread] = set()
        """The spreads that were found closed, or out of tickets."""
        self._tickets: dict[Spread, Number] = {}
        self._crowded_items: set[str] = set()

    def most_at_once(self, reading: Reading, level: StoredLevel) -> Number | None:
        """What a sale can have from a level that it had better pass by. `None` for any other."""
        now = self._db.invocation.now()
        is_busy = self.turns.is_anothers(level) or restocking.is_on(level, now)
        if is_busy or self._is_passed_by(level, reading):
            return 0 if level.spread in self.ended else self._tickets.get(level.spread, 0)
        return None

    def choose_shares(
        self, moves: list[Move], seen: Mapping[Place, StoredLevel], reading: Reading, *, in_steps: bool
    ) -> dict[Place, int]:
        """The share for each move that goes to one. Raises `Again` if a level had to change first."""
        known = [(move, seen[move.place]) for move in moves if move.place in seen]
        for level in filter(None, reading.level_rows.values()):
            if level.is_crowded(reading.now) or level.is_taken(reading.now):
                self._crowded_items.add(level.place[0])
        if not any(level.is_spread or level.row.turn or self._is_hot(level) for _, level in known):
            return {}
        if in_steps:  # it cannot mark a level that is sealed
            self.ended.update(level.spread for _, level in known if level.row.sealed)
        # A command in steps gives back on the row that it has marked, where a refusal's proof will see it.
        if not in_steps and all(move.only_gives_back for move in moves):
            shares = self._to_give_back(known, reading)
        else:
            shares = self._to_take(known, reading, for_buyer=all(move.only_reserves for move in moves))
        # Two baskets that meet on one level's share then meet on the others too, and one of them wins all.
        lot = self._db.invocation.runtime.random.getrandbits(16)
        return {place: numbers[lot % len(numbers)] for place, numbers in shares.items()}

    def _to_take(self, known: _Known, reading: Reading, *, for_buyer: bool) -> dict[Place, range]:
        if held := [level for move, level in known if self._must_wait(move, level)]:
            reading.require_fresh(held)
            self.conflicts.update({level.place: _CONFLICTS_TO_SPREAD for level in held})  # a crowd builds up
            self.turns.wait(held, for_buyer=for_buyer)
        sales = [(move, level) for move, level in known if move.only_reserves]
        self._write_first(reading, [(level, self._spread(move, level)) for move, level in sales])
        self._take_turns(known, reading, for_buyer=for_buyer)
        on_shares = [(level, move.change["reserved"]) for move, level in sales if level.is_spread]
        # The scarcest go first, since a ticket is wasted if a later one cannot be had.
        for level, units in sorted(on_shares, key=lambda sale: sale[0].row.in_shares):
            self._take_ticket(level, units)
        return {level.place: level.selling_shares for level, _ in on_shares}

    def _to_give_back(self, known: _Known, reading: Reading) -> dict[Place, range]:
        levels = [level for _, level in known]
        reading.require_fresh(levels)  # it takes no ticket, so only a read can tell it that a merge has begun
        self.turns.await_restocking(levels)
        if held := [level for move, level in known if self._must_wait(move, level)]:
            self.turns.wait(held, for_buyer=False)
        self._write_first(reading, [(level, self._open_to_returns(move, level)) for move, level in known])
        self._take_turns(known, reading, for_buyer=False)
        return {level.place: RETURN_SHARES for level in levels if level.row.takes_back}

    def _is_hot(self, level: StoredLevel) -> bool:
        is_crowded = level.place[0] in self._crowded_items or level.is_crowded(self._db.invocation.now())
        return is_crowded or self.conflicts[level.place] >= _CONFLICTS_TO_SPREAD

    def _must_wait(self, move: Move, level: StoredLevel) -> bool:
        """A move that has its share can go on until the turn begins."""
        if not (self.turns.is_anothers(level) and level_writes.awaits_turn(move, level)):
            return False
        has_share = level.row.takes_back if move.only_gives_back else level.spread in self._tickets
        return not has_share or level.spread in self.ended or level.has_turn_begun(self._db.invocation.now())

    def _spread(self, move: Move, level: StoredLevel) -> Action | None:
        if level.is_spread or self.turns.is_ours(level) or not self._is_hot(level):
            return None
        return share_writes.spread(self._db.name(ITEMS), level, move, self._db.invocation.now())

    def _open_to_returns(self, move: Move, level: StoredLevel) -> Action | None:
        if level.is_spread and not level.row.takes_back and (self._is_hot(level) or self._crowded_items):
            return share_writes.take_back(self._db.name(ITEMS), level)
        return self._spread(move, level)

    def _write_first(self, reading: Reading, writes: Iterable[tuple[StoredLevel, Action | None]]) -> None:
        if needed := [(level, write) for level, write in writes if write]:
            levels = [level for level, _ in needed]
            reading.require_fresh(levels)
            for _, write in needed:
                self._db.try_write([write])  # if that fails, another caller has done it, or one will
            raise reread(levels)

    def _take_turns(self, known: _Known, reading: Reading, *, for_buyer: bool) -> None:
        if levels := [level for move, level in known if self._needs_turn(move, level)]:
            reading.require_fresh(levels)
            is_last_source = any(self._most_elsewhere(level, reading) < _PLENTY for level in levels)
            self.turns.take(levels, for_buyer=for_buyer, is_last_source=is_last_source)

    def _is_passed_by(self, level: StoredLevel, reading: Reading) -> bool:
        """A crowd that has all but emptied a level would keep merging it, for the units that come back."""
        units = level.row.count + level.row.in_shares
        is_emptied = level.is_crowded(self._db.invocation.now()) and units < _PLENTY
        return is_emptied and self._most_elsewhere(level, reading) >= max(_PLENTY, _FAR_MORE * units)

    def _most_elsewhere(self, level: StoredLevel, reading: Reading) -> Number:
        """The most of its item that another source seems to have, of those that are not running out."""
        now, (item_id, _) = self._db.invocation.now(), level.place
        others = [each for each in reading.level_rows.values() if each and each.place != level.place]
        sources = [each for each in others if each.place[0] == item_id]
        selling = [each for each in sources if each.spread not in self.ended and not each.is_taken(now)]
        return max((each.row.count + each.row.in_shares for each in selling), default=0)

    def _needs_turn(self, move: Move, level: StoredLevel) -> bool:
        if level.spread in self.ended:
            return True
        if level.is_spread:
            return level_writes.needs_whole_level(move, level) and not share_writes.can_serve(level, move)
        is_first_back = move.only_gives_back and level.row.count <= 0
        return (move.only_reserves or is_first_back) and self._is_hot(level)

    def _take_ticket(self, level: StoredLevel, units: Number) -> None:
        if self._tickets.get(level.spread, 0) >= units:
            return
        if not tickets.take(self._db, level, units):
            self.ended.add(level.spread)
            raise reread([level])
        self._tickets[level.spread] = units
