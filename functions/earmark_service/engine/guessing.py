"""The state for a first attempt, which hopes for the best wherever the write's conditions can check it."""

from collections.abc import Collection, Mapping, Sequence

from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.domain.levels import PLENTY, Level
from earmark_service.domain.plan import ClaimKey
from earmark_service.domain.reservations import TallyId
from earmark_service.engine.memory import Memory
from earmark_service.engine.reading import Reading
from earmark_service.engine.retries import Depth
from earmark_service.engine.rows import Wanted
from earmark_service.store import claim_rows
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.wire import join_id


class Guess(Reading):
    """Only the `likely_` methods guess. A guess is never kept among the rows that were read."""

    def __init__(self, db: Dynamo, memory: Memory) -> None:
        super().__init__(db, Depth.GUESS, memory.definitions)
        self._memory = memory
        self._reservation_ids: list[str] = []
        self._levels: dict[Place, Level] = {}
        self._claim_ids: list[str] = []

    @property
    def has_guessed(self) -> bool:
        return bool(self._reservation_ids or self._levels or self._claim_ids)

    @property
    def _has_read(self) -> bool:
        """Groups and levels stop being guessed together, since each guess relies on the other."""
        return bool(self.level_rows or self.claim_rows)

    def check_guessed_ids(self) -> None:
        if not (self._levels or self._claim_ids):
            self.fetch(Wanted(cart_ids=self._reservation_ids))
            self._reservation_ids = [each for each in self._reservation_ids if self.cart_rows[each]]

    def used(self) -> Wanted:
        groups = [claim_rows.sources_id(location) for _, location in self._levels]
        return Wanted(
            self.cart_rows | dict.fromkeys(self._reservation_ids),
            self.level_rows | dict.fromkeys(self._levels),
            self.claim_rows | dict.fromkeys([*self._claim_ids, *groups]),
        )

    def likely_groups(self, names: Collection[str]) -> Mapping[str, Sequence[str]]:
        """A name that is a group has no levels, so the guess fails with those of the levels."""
        return super().likely_groups(names) if self._has_read else {}

    def likely_taken(self, reservation_id: str) -> bool:
        self._reservation_ids.append(reservation_id)
        return False

    def likely_levels(self, places: Collection[Place]) -> Mapping[Place, Level]:
        if self._has_read and not self._levels:
            return super().likely_levels(places)
        if list(places) == list(self._levels):  # a basket asks several times
            return dict(self._levels)
        for place in places:
            if place not in self._levels:
                remembered = self._memory.recall(place)
                self._levels[place] = remembered.level if remembered else PLENTY
        return {place: self._levels[place] for place in places}

    def likely_granted(self, keys: Collection[ClaimKey]) -> Collection[ClaimKey]:
        self._claim_ids += [join_id(*key) for key in keys]
        return keys

    def likely_tallies(self, customer_id: str, ids: Collection[TallyId]) -> Mapping[TallyId, Number]:
        levels = map(self._memory.recall, {**self._levels, **self.level_rows})
        if any(each and each.is_spread for each in levels):  # a wrong guess would waste a ticket
            return super().likely_tallies(customer_id, ids)
        self._claim_ids += [claim_rows.tally_id(customer_id, tally) for tally in ids]
        return {}
