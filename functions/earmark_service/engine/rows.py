"""The rows that one attempt has read, and those that it takes from a moment ago. Nothing here writes."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, TypeVar

from earmark_service.api.fields import Place
from earmark_service.domain.levels import Terms
from earmark_service.engine.retries import Depth, reread
from earmark_service.store import cart_rows, claim_rows, level_rows
from earmark_service.store.cart_rows import CartRow
from earmark_service.store.claim_rows import ClaimRow
from earmark_service.store.dynamo import Dynamo, RowId
from earmark_service.store.level_rows import LevelRow, StoredLevel, level_id
from earmark_service.store.schema import CART, CLAIMS, ITEMS
from earmark_service.store.wire import Image, R, from_image

K = TypeVar("K")


class Wanted(NamedTuple):
    """Some rows to read."""

    cart_ids: Collection[str] = ()
    places: Collection[Place] = ()
    claim_ids: Collection[str] = ()


class Rows:
    """`fetch` reads each row at most once. In the three mappings, `None` is one that was not there."""

    def __init__(self, db: Dynamo, depth: Depth) -> None:
        self.depth = depth
        self.cart_rows: dict[str, CartRow | None] = {}
        self.level_rows: dict[Place, StoredLevel | None] = {}
        self.claim_rows: dict[str, ClaimRow | None] = {}
        self.recent: dict[Place, StoredLevel] = {}
        """Levels that were read a moment ago, in a rush. They stand in for a read."""
        self.instant: dict[RowId, Image | None] = {}
        """The rows that this request's last proof read, at one instant."""
        self._db = db
        self._lacking_shares: set[Place] = set()
        self._must_read: set[Place] = set()

    def lacks_shares(self, places: Collection[object]) -> bool:
        """Whether any of these levels was given out with only the figures of its own row."""
        # At the greatest depth, a level lacks its shares only if it was read ahead and never asked for.
        return self.depth is not Depth.SHARES and not self._lacking_shares.isdisjoint(places)

    def require_fresh(self, levels: Iterable[StoredLevel]) -> None:
        """Decide again if any of these was only remembered. Every later attempt reads them too."""
        levels = list(levels)
        if any(each.place in self.recent or each.place not in self.level_rows for each in levels):
            self._must_read.update(each.place for each in levels)
            raise reread(levels)

    def check_recent(self, to_write: Iterable[StoredLevel]) -> None:
        """Only an open share vouches for all of a level's rules."""
        if not self.recent.keys().isdisjoint(self.level_rows):
            self.require_fresh(each for each in to_write if not each.is_spread and each.place in self.recent)

    def check_copies(self) -> None:
        """Each level has a copy of its item's rules. A decision may use one, and its write check another.

        Copies differ if they were read as a change reached them, and then it must decide again. Those that
        differ even at one instant were edited by hand.
        """
        levels = self._existing(self.level_rows)
        copies = Counter(item_id for item_id, *_ in {_copy(each) for each in levels.values()})
        for item_id in [item_id for item_id, number in copies.items() if number > 1]:
            read = [each for each in levels.values() if each.place[0] == item_id]
            self.require_fresh(read)
            images = self._db.get_at_once([(ITEMS, each.row.id) for each in read])
            now = [_row(image, LevelRow) for image in images]
            if [row and row.rules for row in now] != [each.row.rules for each in read]:
                raise reread(read)

    def used(self) -> Wanted:
        """The rows that another attempt will want too."""
        return Wanted(self.cart_rows, self.level_rows, self.claim_rows)

    def follow(self, last: "Rows", *, is_sale: bool) -> None:
        """Read what the last attempt used. For a sale, a group holds to the end, and is not read again."""
        self.instant, self._must_read = last.instant, last._must_read
        self.recent = {place: each for place, each in self.recent.items() if place not in self._must_read}
        if is_sale:
            self.claim_rows = {
                i: row for i, row in last.claim_rows.items() if row and claim_rows.is_sources(i)
            }
        wanted = last.used()
        places = [each for each in wanted.places if claim_rows.sources_id(each[1]) not in self.claim_rows]
        self.fetch(wanted._replace(places=places))

    def fetch(self, wanted: Wanted) -> None:
        """Read, in one call, those of the rows that have not been read."""
        for place in wanted.places if self.recent else ():
            if place in self.recent and place not in self.level_rows:
                self._keep(place, self.recent[place])
        subjects = [each for each in dict.fromkeys(wanted.cart_ids) if each not in self.cart_rows]
        levels = {level_id(place): place for place in wanted.places if place not in self.level_rows}
        claims = [each for each in wanted.claim_ids if each not in self.claim_rows]
        tables = (CART, subjects), (ITEMS, levels), (CLAIMS, claims)
        found = self._db.get_many([(table, row_id) for table, ids in tables for row_id in ids])
        for row_id in subjects:
            image = found.get((CART, row_id))
            self.cart_rows[row_id] = cart_rows.from_cart(image) if image else None
        self.claim_rows |= {i: _row(found.get((CLAIMS, i)), ClaimRow) for i in claims}
        for row_id, place in levels.items():
            self._keep_image(place, found.get((ITEMS, row_id)))

    def take_as_read(self, place: Place, level: StoredLevel | None) -> None:
        """For a level that this request has just read. It replaces one that was only remembered."""
        self.recent.pop(place, None)
        self._keep(place, level)

    def fetch_shares(self, places: Collection[Place]) -> None:
        if spread := self._existing(self._lacking_shares.intersection(places)):
            spread = dict(sorted(spread.items()))
            self.level_rows |= dict.fromkeys(spread) | level_rows.with_shares(self._db, spread)
            self._lacking_shares -= spread.keys()

    def read_at_one_instant(self, rows: list[RowId]) -> None:
        """Levels and claims, which replace those that were read before."""
        images = dict(zip(rows, self._db.get_at_once(rows), strict=True))
        self.claim_rows |= {i: _row(images[table, i], ClaimRow) for table, i in rows if table is CLAIMS}
        self._keep_levels(images)

    def note_proof(self, rows: list[RowId], images: list[Image | None]) -> None:
        """What a proof read at one instant. The levels among it replace those that were read before."""
        self.instant = dict(zip(rows, images, strict=True))
        self._keep_levels(self.instant)

    def _keep_levels(self, images: Mapping[RowId, Image | None]) -> None:
        for (table, row_id), image in images.items():
            if table is ITEMS and level_rows.is_level(row_id):
                self._keep_image(level_rows.place_of(row_id), image)

    def _keep_image(self, place: Place, image: Image | None) -> None:
        self.take_as_read(place, StoredLevel(place, from_image(image, LevelRow)) if image else None)

    def _keep(self, place: Place, level: StoredLevel | None) -> None:
        self.level_rows[place] = level
        if level and level.is_spread:
            self._lacking_shares.add(place)

    def _existing(self, places: Collection[Place]) -> dict[Place, StoredLevel]:
        return {place: each for place in places if (each := self.level_rows[place]) and not each.row.absent}

    def _claims(self, names: Mapping[str, K]) -> dict[K, ClaimRow]:
        self.fetch(Wanted(claim_ids=names))
        return {name: row for row_id, name in names.items() if (row := self.claim_rows[row_id])}


def _copy(level: StoredLevel) -> tuple[str, Terms, int | None]:
    return level.place[0], level.rules.terms, level.rules.decimals


def _row(image: Image | None, kind: type[R]) -> R | None:
    return from_image(image, kind) if image else None
