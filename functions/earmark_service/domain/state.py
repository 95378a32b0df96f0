"""All that a decision may know about the shop."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.domain.deliveries import Delivery
from earmark_service.domain.levels import DirectoryPage, Item, Level
from earmark_service.domain.plan import ClaimKey
from earmark_service.domain.reservations import QueueEntry, Reservation, TallyId


class GroupTallies(NamedTuple):
    revision: int
    """Rises each time that the customer takes any of the group."""
    units: Mapping[TallyId, Number]


class State(Protocol):
    """Each mapping holds those of the things asked for that exist.

    The `likely_` methods may answer with a guess, which saves a read. They are for facts that the plan's
    guards will check as it is written. A refusal that rests on a guess is never sent.
    """

    now: int
    default_hold_seconds: int
    first_in_queue: QueueEntry | None
    """The entry whose level's queue is being served. None is ahead of it."""

    def reservation(self, reservation_id: str) -> Reservation | None: ...

    def delivery(self, delivery_id: str) -> Delivery | None: ...

    def levels(self, places: Collection[Place]) -> Mapping[Place, Level]: ...

    def items(self, item_ids: Collection[str]) -> Mapping[str, Item]: ...

    def claims(self, keys: Collection[ClaimKey]) -> Mapping[ClaimKey, str]:
        """Who holds each."""

    def groups(self, names: Collection[str]) -> Mapping[str, Sequence[str]]:
        """The locations of each."""

    def directory(self, numbers: Collection[int]) -> Mapping[int, DirectoryPage]:
        """All of these pages. One that was never written is empty."""

    def has_levels(self) -> bool: ...

    def last_counted(self, place: Place) -> int:
        """When a level that has been read was last counted, even if it has been removed since."""

    def queued_ahead(self, entry: QueueEntry, most: Number, harmless: Number) -> Number:
        """The units ahead of it, or at least `most` of them. A sum up to `harmless` may be too high."""

    def latecomers(self, group: str) -> Collection[TallyId]:
        """The tallies that were already running when their items joined a limit group."""

    def group_tallies(self, customer_id: str, group: str, also: Collection[TallyId]) -> GroupTallies:
        """A customer's tallies of these items, and of any other that may count towards the group."""

    def moved_since(self, place: Place, time: int) -> Number:
        """By how much shipments, returns, adjustments and transfers have changed `onHand` since then."""

    def last_seen(
        self, names: Collection[str], item_ids: Collection[str]
    ) -> tuple[Mapping[str, Sequence[str]], Mapping[str, Item]]:
        """Those that were groups, and those that were kits or untracked. Only for choosing what to read."""

    def read_ahead(
        self,
        places: Collection[Place] = (),
        item_ids: Collection[str] = (),
        groups: Collection[str] = (),
        pages: Collection[int] = (),
    ) -> None:
        """Read these together, since they are about to be asked for. No guess is made after this."""

    def likely_groups(self, names: Collection[str]) -> Mapping[str, Sequence[str]]: ...

    def likely_taken(self, reservation_id: str) -> bool: ...

    def likely_levels(self, places: Collection[Place]) -> Mapping[Place, Level]: ...

    def likely_granted(self, keys: Collection[ClaimKey]) -> Collection[ClaimKey]: ...

    def likely_tallies(self, customer_id: str, ids: Collection[TallyId]) -> Mapping[TallyId, Number]: ...
