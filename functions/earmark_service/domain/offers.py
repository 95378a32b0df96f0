"""What some sources have to offer of some items. Reserving and `GET /availability` both start from here."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from earmark_service.api.fields import MAX_LEVELS_CONSIDERED, MAX_SOURCES, Place
from earmark_service.api.numbers import Number
from earmark_service.api.problems import TooLarge
from earmark_service.domain.levels import NO_RULES, Item, Level, RulesInForce
from earmark_service.domain.packing import Demand
from earmark_service.domain.reservations import Part
from earmark_service.domain.state import State

Wanted = Mapping[str, Sequence[str]]
"""Each item with the locations at which it is wanted."""
Recipes = Mapping[str, tuple[Part, ...]]


class Reach(NamedTuple):
    """Which of a level's units an order may take."""

    pool: str | None = None
    now: int = 0
    arriving_by: int | None = None
    is_promised: bool = False
    """It was promised elsewhere, so it takes all that is on the shelf or in its pool."""

    def most(self, level: Level) -> Number:
        if self.is_promised:
            return level.free + level.pools.get(self.pool or "", 0)
        if self.pool is not None:
            return max(level.pools.get(self.pool, 0) + min(level.spare, 0), 0)
        return level.available + (level.expected.due(self.now, self.arriving_by) if self.arriving_by else 0)


class Freed(NamedTuple):
    """What a reservation gives back to each level or, if negative, takes from it."""

    units: Mapping[Place, Number] = {}
    ready: Mapping[Place, Number] = {}


class Offer(Struct):
    locations: list[str]
    """The sources, with each group spelt out."""
    levels: Mapping[Place, Level]
    rules: Mapping[str, RulesInForce]
    """Of each item and part that is known."""
    recipes: Recipes
    reach: Reach

    @property
    def has_special_items(self) -> bool:
        """Whether any is a kit or untracked."""
        return bool(self.recipes) or False in [rules.tracked for rules in self.rules.values()]

    def is_untracked(self, item_id: str) -> bool:
        return item_id not in self.recipes and not self.rules.get(item_id, NO_RULES).tracked

    def is_cut_to_length(self, item_id: str) -> bool:
        return self.rules.get(item_id, NO_RULES).decimals is not None

    def stocked_items(self, item_id: str) -> list[tuple[str, Number]]:
        """What one of the item takes from levels."""
        parts = self.recipes.get(item_id)
        return [(part.item_id, part.quantity) for part in parts if part.tracked] if parts else [(item_id, 1)]

    def demand(self, item_id: str, quantity: Number) -> Demand:
        if item_id not in self.recipes and self.is_cut_to_length(item_id):
            return Demand(1, ((item_id, quantity),))
        return Demand(int(quantity), tuple(self.stocked_items(item_id)), loose=item_id not in self.recipes)

    def stock(self, item_ids: Iterable[str], freed: Freed, *, ready: bool = False) -> dict[str, list[Number]]:
        """What each source can supply, with what the reservation frees. If `ready`, with no waiting."""
        stock: dict[str, list[Number]] = {}
        reach = self.reach
        ready = ready and reach.pool is None
        for item_id in item_ids:
            offers = stock[item_id] = []
            for location in self.locations:
                if (level := self.levels.get(place := (item_id, location))) is None:
                    offers.append(0)
                    continue
                own = freed.units.get(place, 0)
                most = max(reach.most(level), 0) + own
                offers.append(
                    max(min(most, max(level.free + own, freed.ready.get(place, 0))) if ready else most, 0)
                )
        return stock


def look_up(
    state: State,
    sources: Sequence[str],
    routed: Collection[str],
    pinned: Collection[Place],
    recipes: Recipes,
    reach: Reach,
    *,
    may_guess: bool = False,
) -> Offer:
    """`recipes` are those that the reservation already has. An empty one says that the item is no kit."""
    item_ids = dict.fromkeys([*routed, *(item_id for item_id, _ in pinned)])
    sources = sources if routed else ()
    _require_few(sources)
    groups, unstocked = state.last_seen(sources, item_ids)
    if not may_guess or len(sources) > 1 or groups or unstocked:
        # What the container last saw only says which rows to read. It lets one call read them all.
        expected = _wanted(_spelt_out(sources, groups), routed, pinned)
        places = _places(expected, unstocked, _recipes(unstocked, {}) | dict(recipes))
        state.read_ahead(places if len(places) <= MAX_LEVELS_CONSIDERED else (), unstocked, sources)

    locations = _spelt_out(sources, state.likely_groups(sources))
    _require_few(locations)
    wanted = _wanted(locations, routed, pinned)
    items, known = dict(state.items(unstocked)) if unstocked else {}, set(unstocked)
    while True:  # for a new kit, its own levels are missed first, and then those of any untracked part
        found = {
            item_id: parts for item_id, parts in (_recipes(items, items) | dict(recipes)).items() if parts
        }
        places = _places(wanted, items, found)
        if len(places) > MAX_LEVELS_CONSIDERED:
            raise TooLarge(
                f"{len(places):,} levels would be considered; the limit is {MAX_LEVELS_CONSIDERED:,}"
            )
        levels = state.likely_levels(places)
        rules = {place[0]: level.rules for place, level in levels.items()}
        needed = [*item_ids, *(part.item_id for parts in found.values() for part in parts)]
        if not (unknown := [each for each in needed if each not in rules and each not in known]):
            return Offer(
                locations, levels, {i: each.rules for i, each in items.items()} | rules, found, reach
            )
        items |= state.items(unknown)
        known.update(unknown)


def _require_few(sources: Sequence[str]) -> None:
    if len(sources) > MAX_SOURCES:
        raise TooLarge(f"`sources` names {len(sources):,} locations; the limit is {MAX_SOURCES}")


def _spelt_out(sources: Sequence[str], groups: Mapping[str, Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(location for name in sources for location in groups.get(name, (name,))))


def _wanted(locations: list[str], routed: Collection[str], pinned: Collection[Place]) -> Wanted:
    wanted = dict.fromkeys(routed, locations)
    for item_id, location in pinned:
        wanted[item_id] = [*wanted.get(item_id, ()), location]
    return wanted


def _recipes(items: Mapping[str, Item], parts: Mapping[str, Item]) -> dict[str, tuple[Part, ...]]:
    def is_tracked(item_id: str) -> bool:
        return item_id not in parts or parts[item_id].rules.tracked

    return {
        item_id: tuple(
            Part(part.item_id, part.quantity, is_tracked(part.item_id)) for part in item.rules.parts
        )
        for item_id, item in items.items()
        if item.rules.parts
    }


def _places(wanted: Wanted, items: Mapping[str, Item], recipes: Recipes) -> list[Place]:
    places: dict[Place, None] = {}
    for item_id, locations in wanted.items():
        if parts := recipes.get(item_id):
            places |= {(part.item_id, at): None for part in parts if part.tracked for at in locations}
        elif item_id not in items or items[item_id].rules.tracked:
            for location in locations:
                places[item_id, location] = None
    return list(places)
