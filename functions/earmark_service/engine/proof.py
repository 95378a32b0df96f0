"""Proving that a refusal, or an answer that changes nothing, is true.

Its rows were read one by one, and a transaction reaches its rows one by one, so what was read may never have
been so at any one instant. And a marked row may hold units that an unfinished command will yet give back.
The proof is that the rows are still as they were read, and that the commands that marked them have ended.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from earmark_service.api import problems
from earmark_service.api.commands import Command, Reserve
from earmark_service.api.problems import EarmarkError, InsufficientStock, Refusal
from earmark_service.engine import marks
from earmark_service.engine.reading import Reading
from earmark_service.engine.retries import Again, Depth, MergeFirst, reread
from earmark_service.store import claim_rows, share_writes
from earmark_service.store.dynamo import MAX_ACTIONS, Dynamo, RowId
from earmark_service.store.level_rows import StoredLevel, level_id, place_of
from earmark_service.store.schema import CART, CLAIMS, ITEMS
from earmark_service.store.updates import Update
from earmark_service.store.wire import Action, Image, from_value
from earmark_service.store.work_rows import work_id

_ABOUT_STOCK = (InsufficientStock, problems.UnknownItem, problems.CountMismatch)
_ABOUT_TERMS = (problems.CustomerRequired, problems.LimitExceeded, problems.NotEntitled, problems.NotForSale)


class Fact(NamedTuple):
    row: RowId
    attributes: dict[str, Any]
    """The values that it was read with. `None` is an attribute that was missing."""
    open_for: int | None = None
    """For a share: the spread that it must not have been closed for."""

    def holds_in(self, images: Mapping[RowId, Image | None]) -> bool:
        if self.row not in images:
            return False
        image = images[self.row] or {}

        def found(name: str) -> Any:
            return from_value(image[name]) if name in image else None

        if self.open_for is not None:
            return bool((found("closed") or 0) < self.open_for)
        return all(found(name.lstrip("#")) == value for name, value in self.attributes.items())


def _keep_to_sealed_lines(refusal: InsufficientStock, reading: Reading) -> None:
    """One short line is reason enough. So if some have only sealed levels, the others need not be proved."""
    sources = defaultdict(list)
    for place in refusal.also_rests_on:
        sources[place[0]].append(place)
    lines, rests_on = [], []
    for line in refusal.lines or ():
        if line.location and sources:  # with `single` routing, another source might have served instead
            continue
        places = [(line.item_id, line.location)] if line.location else sources.get(line.item_id, [])
        levels = list(filter(None, map(reading.level_rows.get, places)))
        is_short = (line.requested or 0) > (line.available or 0)  # or it only competes with another line
        if is_short and levels and all(level.row.sealed for level in levels):
            lines.append(line)
            rests_on += places
    if lines:
        refusal.lines, refusal.also_rests_on = lines, rests_on


class Proof:
    def __init__(
        self, db: Dynamo, reading: Reading, command: Command, error: EarmarkError | None, own: str
    ) -> None:
        """`own` is the command's transaction id. The error may lose some lines that are hard to prove."""
        self._is_sold_out = False
        """A new basket finds too little on sale. That is the refusal which a crowd gets."""
        if type(command) is Reserve and command.pool is None and isinstance(error, InsufficientStock):
            self._is_sold_out = True
            _keep_to_sealed_lines(error, reading)
        self._levels: list[StoredLevel] = []
        self._db, self._own, self._reading = db, own, reading
        self._marks: list[str | None] = []
        facts = self._level_facts(reading, error)
        facts += self._claim_facts(reading, error, on_levels=bool(facts))
        ended = [
            Fact((CLAIMS, work_id(mark)), {"id": None})
            for mark in sorted(set(filter(None, self._marks)) - {own})
        ]
        subjects = [
            Fact((CART, row_id), {"stamp": row and row.stamp}) for row_id, row in reading.cart_rows.items()
        ]
        # The marks come first: their commands must have ended before the instant, if it takes several reads.
        self._facts = [*ended, *subjects, *facts]
        self.suits_conditions = (
            not (subjects and facts) and not self._is_sold_out and len(self._facts) < MAX_ACTIONS
        )
        """Conditions cost no call. But those of a crowd of buyers on one level would cancel each other."""

    def conditions(self) -> list[Action]:
        """For the transaction that stores the answer."""
        actions = []
        for (table, row_id), attributes, _ in self._facts:
            check = Update(row_id)
            for name, value in attributes.items():
                check.expect(name, value)
            actions.append(check.action(self._db.name(table)))
        return actions

    def check_marks(self) -> None:
        marks.require_finished(self._db, self._marks, self._own)

    def check_now(self, *also: RowId) -> Sequence[Image | None]:
        """Raises unless the facts hold. It reads the rows in `also` at the same instant, and gives them."""
        rows = [fact.row for fact in self._facts]
        if self._is_sold_out and self._held_before():
            return []
        images = self._read([*rows, *also])
        if failed := [fact for fact in self._facts if not fact.holds_in(self._reading.instant)]:
            self.check_marks()
            unsealed = {place_of(fact.row[1]) for fact in failed if fact.open_for}
            if unsealed:  # the caller that began to merge them may have died
                raise MergeFirst([level for level in self._levels if level.place in unsealed])
            raise Again(Depth.ROWS, back_off=len(rows) > MAX_ACTIONS, stale=())
        return images[len(rows) :]

    def seal_if_crowded(self) -> None:
        """A level's row serves about 1,000 proofs a second, and its shares far more."""
        now, has_retried = self._db.invocation.now(), self._db.invocation.retries > 1
        if self._is_sold_out and (has_retried or any(level.is_crowded(now) for level in self._levels)):
            writes = [share_writes.seal(self._db.name(ITEMS), level, now) for level in self._levels]
            if [write for write in writes if write and self._db.try_write([write])]:
                raise reread(self._levels)

    def _read(self, rows: list[RowId]) -> list[Image | None]:
        """A buyer does not insist, since by the next try the levels may be sealed."""
        insists = not self._is_sold_out or len(rows) > MAX_ACTIONS
        images = self._db.get_at_once(rows) if insists else self._db.try_get_at_once(rows)
        if images is None:
            unsealed = [level.place for level in self._levels if not level.row.sealed]
            raise Again(Depth.ROWS, back_off=True, stale=unsealed)
        self._reading.note_proof(rows, images)
        return images

    def _held_before(self) -> bool:
        """Whether the last attempt's read was at one instant, and shows the same unspread rows."""
        instant = self._reading.instant
        is_whole = 0 < len(instant) <= MAX_ACTIONS and not any(level.is_spread for level in self._levels)
        return is_whole and all(fact.holds_in(instant) for fact in self._facts)

    def _level_facts(self, reading: Reading, error: EarmarkError | None) -> list[Fact]:
        lines = (error and error.lines) or []
        if not isinstance(error, InsufficientStock | problems.LimitExceeded):
            reading.require_fresh(filter(None, reading.level_rows.values()))
        if isinstance(error, _ABOUT_TERMS):  # these levels may well be selling, so only their rules must hold
            named = {line.item_id for line in lines}
            rows = {
                place[0]: each.row
                for place, each in reading.level_rows.items()
                if each and not each.row.absent and place[0] in named
            }
            return [Fact((ITEMS, row.id), {"#rules": row.rules}) for row in rows.values()]
        places: Collection[object] = reading.level_rows
        if error is not None:
            others = error.also_rests_on if isinstance(error, Refusal) else ()
            places = {*((line.item_id, line.location) for line in lines), *others}
        read = {place: each for place, each in reading.level_rows.items() if place in places}
        self._levels = [each for each in read.values() if each]
        if taking_back := [each for each in self._levels if each.row.takes_back]:
            raise MergeFirst(taking_back)
        sealed = [each for each in self._levels if each.row.sealed and self._is_sold_out]
        for level in sealed:
            del read[level.place]
        if reading.lacks_shares(read):
            raise Again(Depth.SHARES)
        self._marks += [each.row.mark for each in self._levels]
        return [
            *(
                Fact((ITEMS, level_id(at)), {"version": (each and each.row.version) or None})
                for at, each in read.items()
            ),
            *map(self._is_still_sealed, sealed),
        ]

    def _is_still_sealed(self, level: StoredLevel) -> Fact:
        number = self._db.invocation.runtime.random.choice(level.selling_shares)
        return Fact((ITEMS, level.share_id(number)), {}, level.row.spread_id)

    def _claim_facts(self, reading: Reading, error: EarmarkError | None, on_levels: bool) -> list[Fact]:
        if isinstance(error, _ABOUT_STOCK) and on_levels:
            return []
        facts = []
        for row_id, row in reading.claim_rows.items():
            if claim_rows.is_sources(row_id):  # a group holds for the commands that are sent after its answer
                continue
            self._marks.append(row.mark if row else None)
            values = {name: getattr(row, name, None) for name in ("held", "units", "revision", "mark")}
            facts.append(Fact((CLAIMS, row_id), values))
        return facts
