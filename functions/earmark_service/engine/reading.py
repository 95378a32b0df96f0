"""The state that a decision asks about, answered from the rows that one attempt reads."""

from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec.structs import replace

from earmark_service.api.fields import DAY, Place
from earmark_service.api.numbers import Number
from earmark_service.api.problems import InvalidRequest
from earmark_service.domain.deliveries import Delivery
from earmark_service.domain.levels import DirectoryPage, Item, Level
from earmark_service.domain.plan import DIRECTORY_IS_WHOLE, ClaimKey
from earmark_service.domain.reservations import QueueEntry, Reservation, TallyId
from earmark_service.domain.state import GroupTallies
from earmark_service.engine.retries import Depth, LedgerBehind, Unfinished
from earmark_service.engine.rows import Rows, Wanted
from earmark_service.store import claim_rows, delivery_rows, ledger_rows, queue_rows
from earmark_service.store.cart_rows import CartRow
from earmark_service.store.claim_rows import ClaimRow
from earmark_service.store.delivery_rows import DeliveryRow
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.level_rows import StoredLevel, level_id
from earmark_service.store.reservation_rows import ReservationRow
from earmark_service.store.schema import CLAIMS, ITEMS
from earmark_service.store.wire import join_id


class Reading(Rows):
    def __init__(
        self, db: Dynamo, depth: Depth, definitions: Mapping[str, ClaimRow] = {}, own_key: str | None = None
    ) -> None:
        """`definitions` are those last seen. The lock of the command under `own_key` is no obstacle."""
        super().__init__(db, depth)
        self.now = db.invocation.now()
        self.default_hold_seconds = db.invocation.runtime.default_hold_seconds
        self.first_in_queue: QueueEntry | None = None
        self.most_of: Callable[[StoredLevel], Number | None] | None = None
        """While this is set, `likely_levels` shows no more available at a level than it allows."""
        self.has_understated = False
        self._definitions, self._own_key = definitions, own_key
        self._listed: set[Place] = set()
        self._ahead: dict[QueueEntry, Number] = {}

    @property
    def has_guessed(self) -> bool:
        return False

    def check_guessed_ids(self) -> None:
        """Become exact, if all that is wanting is to see that a new reservation's id is free."""

    def reservation(self, reservation_id: str) -> Reservation | None:
        row = self._unlocked(reservation_id)
        return row.reservation if isinstance(row, ReservationRow) else None

    def delivery(self, delivery_id: str) -> Delivery | None:
        row = self._unlocked(delivery_rows.row_id(delivery_id))
        return row.delivery if isinstance(row, DeliveryRow) else None

    def levels(self, places: Collection[Place]) -> Mapping[Place, Level]:
        self.fetch(Wanted(places=places))
        # A new level may have reached its item's row first. A read at one instant waits that out.
        late = [place for place in places if place in self._listed and place not in self._existing([place])]
        self.read_at_one_instant([(ITEMS, level_id(place)) for place in late])
        self._listed -= set(late)
        self.fetch_shares(places)
        return {place: stored.level for place, stored in self._existing(places).items()}

    def items(self, item_ids: Collection[str]) -> Mapping[str, Item]:
        rows = self._claims({claim_rows.item_id(each): each for each in item_ids})
        items = {item_id: row.item for item_id, row in rows.items()}
        self._listed |= {(item_id, at) for item_id, item in items.items() for at in item.locations}
        return items

    def claims(self, keys: Collection[ClaimKey]) -> Mapping[ClaimKey, str]:
        return {
            key: row.held or "" for key, row in self._claims({join_id(*key): key for key in keys}).items()
        }

    def groups(self, names: Collection[str]) -> Mapping[str, Sequence[str]]:
        rows = self._claims({claim_rows.sources_id(name): name for name in names})
        return {name: row.locations for name, row in rows.items()}

    def directory(self, numbers: Collection[int]) -> Mapping[int, DirectoryPage]:
        self.read_ahead(pages=numbers)
        rows = self._claims({claim_rows.page_id(number): number for number in numbers})
        return {number: rows[number].page if number in rows else DirectoryPage() for number in numbers}

    def has_levels(self) -> bool:
        return bool(self._db.page(ITEMS, {"Limit": 1}).rows)

    def last_counted(self, place: Place) -> int:
        stored = self.level_rows[place]
        return stored.row.counted_at if stored else 0

    def queued_ahead(self, entry: QueueEntry, most: Number, harmless: Number) -> Number:
        if entry not in self._ahead and entry != self.first_in_queue:
            self._ahead[entry] = queue_rows.units_ahead(self._db, entry, most, harmless)
        return self._ahead.get(entry, 0)

    def latecomers(self, group: str) -> Collection[TallyId]:
        row = self._claims({claim_rows.group_id(group): group}).get(group)
        return row.tallies if row else ()

    def group_tallies(self, customer_id: str, group: str, also: Collection[TallyId]) -> GroupTallies:
        """These are read at one instant, or the revision could show a sale that a tally does not show yet."""
        whole_group = TallyId(group=group)
        own_id, group_id = claim_rows.tally_id(customer_id, whole_group), claim_rows.group_id(group)
        ids = {claim_rows.tally_id(customer_id, tally): tally for tally in (whole_group, *also)}
        self.read_at_one_instant([(CLAIMS, row_id) for row_id in (group_id, *ids)])
        own, joined = self.claim_rows[own_id], self.claim_rows[group_id]
        others = [tally for row in (own, joined) if row for tally in row.tallies if tally not in also]
        more = {claim_rows.tally_id(customer_id, tally): tally for tally in others}
        self.read_at_one_instant([(CLAIMS, row_id) for row_id in more])
        units = {tally: row.units or 0 for tally, row in self._claims(ids | more).items()}
        return GroupTallies((own and own.revision) or 0, units)

    def moved_since(self, place: Place, time: int) -> Number:
        stored = self.level_rows[place]
        if stored is None or stored.row.moved_at <= time:
            return 0
        days = self._db.invocation.runtime.retention_days
        if days is not None and time < self.now - days * DAY:
            raise InvalidRequest(f"`asOf` is older than the ledger, which is kept for {days} days")
        if (moved := ledger_rows.moved_since(self._db, stored.row, time)) is None:
            raise LedgerBehind
        return moved

    def last_seen(
        self, names: Collection[str], item_ids: Collection[str]
    ) -> tuple[Mapping[str, Sequence[str]], Mapping[str, Item]]:
        if not (seen := self._definitions):
            return {}, {}
        groups = {name: row.locations for name in names if (row := seen.get(claim_rows.sources_id(name)))}
        items = {each: row.item for each in item_ids if (row := seen.get(claim_rows.item_id(each)))}
        parts = [part.item_id for item in items.values() for part in item.rules.parts or ()]
        return groups, items | {
            each: row.item for each in parts if (row := seen.get(claim_rows.item_id(each)))
        }

    def read_ahead(
        self,
        places: Collection[Place] = (),
        item_ids: Collection[str] = (),
        groups: Collection[str] = (),
        pages: Collection[int] = (),
    ) -> None:
        claim_ids = [*map(claim_rows.item_id, item_ids), *map(claim_rows.sources_id, groups)]
        claim_ids += [*map(claim_rows.page_id, pages), join_id(*DIRECTORY_IS_WHOLE)] if pages else []
        self.fetch(Wanted((), places, dict.fromkeys(claim_ids)))

    def likely_groups(self, names: Collection[str]) -> Mapping[str, Sequence[str]]:
        return self.groups(names)

    def likely_taken(self, reservation_id: str) -> bool:
        return self.reservation(reservation_id) is not None

    def likely_levels(self, places: Collection[Place]) -> Mapping[Place, Level]:
        if self.depth is Depth.SHARES:
            return self.levels(places)
        self.fetch(Wanted(places=places))
        return {place: self._as_it_seems(stored) for place, stored in self._existing(places).items()}

    def likely_granted(self, keys: Collection[ClaimKey]) -> Collection[ClaimKey]:
        return self.claims(keys)

    def likely_tallies(self, customer_id: str, ids: Collection[TallyId]) -> Mapping[TallyId, Number]:
        rows = self._claims({claim_rows.tally_id(customer_id, tally): tally for tally in ids})
        return {tally: row.units or 0 for tally, row in rows.items()}

    def _as_it_seems(self, stored: StoredLevel) -> Level:
        level, most = stored.level, self.most_of(stored) if self.most_of else None
        if most is None or most >= level.available:
            return level
        self.has_understated = True
        return replace(level, available=most)

    def _unlocked(self, row_id: str) -> CartRow | None:
        self.fetch(Wanted(cart_ids=[row_id]))
        row = self.cart_rows[row_id]
        if row and row.pending and row.pending != self._own_key:
            raise Unfinished(row.pending)
        return row
