"""Leaving out the rows of a stock file that the stack shows to be wrong, before anything is written."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from time import monotonic

from earmark.client.methods import Client
from earmark.files.bulk import Progress, in_parallel, read_all_levels, read_items, read_levels
from earmark.files.cells import likeness, loosely, suspicion
from earmark.files.history import LAG_SECONDS, caught_up, maybe_moved
from earmark.files.remarks import Remark, quoted
from earmark.files.stock_file import Entry, StockFile
from earmark_service.api.answers import Item, LedgerEntry, Level, Locations
from earmark_service.api.fields import MAX_LOCATIONS, Place
from earmark_service.api.numbers import Number, decimal_places
from earmark_service.api.problems import UpgradeNeeded

MOVED = "the stock has moved since this file was made"

_IF_MEANT = "if it is meant, write it with a leading '"
_NET = "the file's figure leaves out open orders, and the level has or had units reserved or pooled"
_BEHIND = "the ledger has not caught up with the level; import the file again, or run `earmark audit`"
_MAX_READ_BY_ID = 2000  # a page of the whole stock holds five times the levels of a read by id


@dataclass
class Stock:
    """What the stack holds. `levels` are all of them, unless the file's items are few and none is new."""

    levels: dict[Place, Level]
    items: dict[str, Level | Item]
    """Something that has each known item's rules."""
    since: dict[Place, list[LedgerEntry]]
    """What has happened since the file's time, for the levels where the import needs to know."""


def read_stock(client: Client, file: StockFile, as_of: datetime, whole: bool, progress: Progress) -> Stock:
    item_ids = dict.fromkeys(item_id for item_id, _ in file.entries)
    levels = {} if whole or len(item_ids) > _MAX_READ_BY_ID else read_levels(client, item_ids, progress)
    if whole or len({item_id for item_id, _ in levels}) < len(item_ids):
        levels = read_all_levels(client, progress)  # a new item may be an old one's SKU, mangled
    items: dict[str, Level | Item] = {level.item_id: level for level in levels.values()}
    without_levels = [item_id for item_id in item_ids if item_id not in items]
    items |= {item.item_id: item for item in _read_items(client, without_levels, len(items), progress)}
    return Stock(levels, items, _read_histories(client, file, levels, as_of))


def _read_histories(
    client: Client, file: StockFile, levels: Mapping[Place, Level], as_of: datetime
) -> dict[Place, list[LedgerEntry]]:
    """A level whose ledger is needed, but is behind, is left out of the file."""
    needed, if_moved = set(), []
    for place in file.entries.keys() & levels.keys():
        entry, level = file.entries[place], levels[place]
        # Lowering a pool puts units on sale, so it must not overlook even the last moment's movements.
        pools = pools_to_set(entry, file, level)
        lowers_a_pool = any(units < level.pools.get(name, 0) for name, units in pools.items())
        if lowers_a_pool or not _is_expected(entry, level.on_hand):
            needed.add(place)
        elif (file.pools and (entry.pools or level.pools)) or (file.is_net and not _has_held(level)):
            if_moved.append(place)
    places = list(needed | maybe_moved(client, if_moved, as_of))
    deadline = monotonic() + LAG_SECONDS
    found = in_parallel(lambda place: caught_up(client, levels[place], as_of, deadline), places)
    histories = {}
    for place, entries in zip(places, found, strict=True):
        if entries is None:
            file.leave_out(file.entries[place], _BEHIND)
        else:
            histories[place] = entries
    return histories


def _read_items(client: Client, item_ids: list[str], others: int, progress: Progress) -> list[Item]:
    """When a large shop moves in, its items are nearly all new, and the stack's own are the shorter list."""
    if len(item_ids) > max(others, _MAX_READ_BY_ID):
        with suppress(UpgradeNeeded):
            return list(client.items())
    return read_items(client, item_ids, progress)


def check(file: StockFile, stock: Stock, known: Locations) -> None:
    """The service would refuse some of these too, but only once other rows were in."""
    _check_new_items(file, stock.items)
    _check_new_locations(file, {*known.locations, *(location for _, location in stock.levels)})
    locations = Counter(item_id for item_id, _ in stock.levels)
    for entry in list(file.entries.values()):
        item, level = stock.items.get(entry.item_id), stock.levels.get(entry.place)
        if item and item.parts:
            file.leave_out(entry, "a kit has no stock; count its parts instead")
        elif item and not item.tracked:
            file.leave_out(entry, "an untracked item has no stock; leave its quantity blank")
        elif entry.location in known.groups:
            file.leave_out(entry, "the location is a group; name one of its locations")
        elif item and (places := places_needed(entry)) > (item.decimals or 0):
            advice = f"`earmark stock configure ITEM --decimals {places}`"
            cause = f"more decimal places than the item has; if it is sold so, give it {advice}"
            file.leave_out(entry, cause, f" is {entry.on_hand:,}")
        elif level is None:
            locations[entry.item_id] += 1
            if locations[entry.item_id] > MAX_LOCATIONS:
                file.leave_out(entry, f"the item would be at more than {MAX_LOCATIONS} locations")
        elif file.is_net and _has_held(level, stock.since.get(entry.place, ())):
            file.leave_out(entry, _NET)
        elif not _is_expected(entry, level.on_hand):
            then = level.on_hand - sum(each.change.on_hand for each in stock.since[entry.place])
            if not _is_expected(entry, then):
                file.leave_out(entry, MOVED, f" has {level.on_hand:,} on hand, not {entry.expected:,}")
    _check_barcodes(file, stock.items)


def absent_levels(file: StockFile, stock: Stock, locations: Collection[str]) -> Iterator[Entry]:
    """A count of nothing for each level at these locations that has units but no row."""
    if file.has_unknown_item:
        cause = "--full sets nothing to 0, since a row that was left out could be any item's"
        file.left_out.append(Remark(None, ", ".join(map(quoted, sorted(locations))), cause))
        return
    spared = {(likeness(item_id), location and loosely(location)) for item_id, location in file.uncounted}
    for place, level in stock.levels.items():
        if level.location in locations and place not in file.entries and (level.on_hand or level.pools):
            like, entry = likeness(level.item_id), Entry(0, *place, 0)
            if spared & {(like, loosely(level.location)), (like, None)}:
                continue
            if file.is_net and _has_held(level):
                file.leave_out(entry, _NET)
            else:
                yield entry


def pools_to_set(
    entry: Entry, file: StockFile, level: Level | None, history: Sequence[LedgerEntry] = ()
) -> dict[str, Number]:
    """The file's pools, with what has happened to them since its time, where they differ from the level's."""
    current, pools = level.pools if level else {}, {}
    for name in file.pools if entry.pools or current else ():
        units = (entry.pools or {}).get(name, 0)
        has_orders = name == file.pool_with_reserved
        if has_orders and level:  # what has been reserved since cannot be in the file's figure
            units = max(units - _reserved_before(level, history), 0)
        units += sum(_change_to_pool(each, name, has_orders) for each in history if each.type != "count")
        if max(units, 0) != current.get(name, 0):
            pools[name] = max(units, 0)
    return pools


def _change_to_pool(entry: LedgerEntry, name: str, has_orders: bool) -> Number:
    """An order that was recorded before the pool was filled would have taken its units from it."""
    if has_orders and entry.type == "record" and entry.after and name not in entry.after.pools:
        return -entry.change.reserved
    return entry.change.pools.get(name, 0)


def _reserved_before(level: Level, history: Sequence[LedgerEntry]) -> Number:
    return level.reserved - sum(each.change.reserved for each in history)


def _has_held(level: Level, history: Sequence[LedgerEntry] = ()) -> bool:
    """Whether it has units reserved or pooled, or had before `history`."""
    pooled_since = sum(sum(each.change.pools.values()) for each in history)
    return bool(level.reserved or level.pools or _reserved_before(level, history) or pooled_since)


def places_needed(entry: Entry) -> int:
    if not (entry.pools or entry.rules):
        return decimal_places(entry.on_hand)
    figures = entry.on_hand, *(entry.pools or {}).values(), *(entry.rules or {}).values()
    return max(decimal_places(figure) for figure in figures if not isinstance(figure, str))


def _is_expected(entry: Entry, on_hand: Number) -> bool:
    return entry.expected is None or on_hand in (entry.expected, entry.on_hand)


def _check_new_items(file: StockFile, items: Mapping[str, object]) -> None:
    new = [each for each in file.entries.values() if each.item_id not in items and not each.sku_is_marked]
    if not new:
        return
    in_file = {item_id for item_id, _ in (*file.entries, *file.uncounted)}
    lookalikes = {likeness(item_id): item_id for item_id in items if item_id not in in_file}
    for entry in new:
        if lookalikes and (other := lookalikes.get(likeness(entry.item_id))):
            cause = f"the SKU is new, but differs from an item's only in case, zeros or commas; {_IF_MEANT}"
            file.leave_out(entry, cause, f", beside {quoted(other)}")
        elif looks := suspicion(entry.item_id):
            file.leave_out(entry, f"the SKU is new, and looks like {looks}; {_IF_MEANT}")
            file.has_unknown_item = True


def _check_new_locations(file: StockFile, existing: set[str]) -> None:
    """`Leeds` beside `leeds` would be a second location, with the same units counted at both.

    One that differs from an existing location only by case is left for the user to be asked about.
    """
    meant = existing | {each.location for each in file.entries.values() if each.location_is_marked}
    asked = {location.casefold() for location in existing}
    spellings = {loosely(location): location for location in sorted(meant)}
    others = {
        location: spellings.setdefault(loosely(location), location)
        for location in dict.fromkeys(location for _, location in file.entries)
        if location not in meant and location.casefold() not in asked
    }
    for entry in [
        each for each in file.entries.values() if others.get(each.location) not in (None, each.location)
    ]:
        cause = f"the location is new, but differs from another only in case or punctuation; {_IF_MEANT}"
        file.leave_out(entry, cause, f", beside {quoted(others[entry.location])}")


def _check_barcodes(file: StockFile, items: Mapping[str, Level | Item]) -> None:
    owners: dict[object, str] = {item.barcode: item_id for item_id, item in items.items() if item.barcode}
    codes: dict[str, object] = {}
    for entry in file.entries.values():
        if entry.rules and (code := entry.rules.get("barcode")):
            if codes.setdefault(entry.item_id, code) != code:
                cause = "an earlier row gives the item another barcode"
            elif owners.setdefault(code, entry.item_id) != entry.item_id:
                cause = "the barcode belongs to another item"
            else:
                continue
            del entry.rules["barcode"]
            file.left_out.append(entry.remark(f"the rule is not set: {cause}", f" has {quoted(str(code))}"))
