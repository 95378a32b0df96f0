"""How Claims stores items, barcodes, entitlements, tallies, and groups of limits and of locations.

| id | holds |
|---|---|
| `item#MUG` | `held`: JSON of its locations and rules |
| `barcode#501`, `entitlement#ann#club` | `held`: the item that has it, or `granted` |
| `tally#ann#item 1800000000000011 MUG` | `units` of the item since its limit began |
| `tally#ann#group drop` | `members`: the tallies that the customer has added to in this group |
| `group#drop` | `members`: the tallies that were already running when their items joined |
| `sources#web` | `held`: JSON of the locations in a group |
| `directory#7` | `held`: JSON of a page of the directory of locations. `revision` rises with each write |
| `built#directory` | `held`: there once the directory counts every level |
| `built#changes` | `held`: changes whenever the feed of changes must be read again from its start |
| `opening#levels` | the mark of a command in steps that may create levels |
"""

from collections.abc import Collection
from typing import assert_never

import msgspec

from earmark_service.api.numbers import Number, from_json, to_json
from earmark_service.api.problems import TooLarge
from earmark_service.domain.levels import DirectoryPage, Item, RulesInForce
from earmark_service.domain.plan import (
    OPENING,
    Claim,
    ClaimKey,
    DirectoryUpdate,
    Entitled,
    GroupSale,
    GroupUpdate,
    ItemUpdate,
    Membership,
    Opening,
    Tally,
)
from earmark_service.domain.reservations import TallyId
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.rule_texts import rule_fields
from earmark_service.store.schema import CLAIMS
from earmark_service.store.updates import Marking, Update
from earmark_service.store.wire import Action, Row, action, from_image, join_id, key, split_id

ClaimWrite = (
    Tally | GroupSale | Entitled | Claim | ItemUpdate | Membership | GroupUpdate | DirectoryUpdate | Opening
)
_MOST_PAGE_BYTES = 390_000


class _StoredItem(msgspec.Struct):
    locations: tuple[str, ...] = ()
    rules: RulesInForce = msgspec.field(default_factory=RulesInForce)
    kits: int = 0


class _StoredPage(msgspec.Struct):
    levels: dict[str, int] = {}
    groups: frozenset[str] = frozenset()


class ClaimRow(Row):
    id: str
    held: str | None = None
    units: Number | None = None
    members: frozenset[str] = frozenset()
    revision: int | None = None
    mark: str | None = None

    @property
    def item(self) -> Item:
        stored = msgspec.json.decode(self.held or "", type=_StoredItem)
        return Item(stored.locations, stored.rules, stored.kits)

    @property
    def locations(self) -> list[str]:
        return msgspec.json.decode(self.held or "", type=list[str])

    @property
    def page(self) -> DirectoryPage:
        stored = msgspec.json.decode(self.held or "", type=_StoredPage)
        return DirectoryPage(stored.levels, stored.groups)

    @property
    def tallies(self) -> list[TallyId]:
        return [read_tally_name(name) for name in sorted(self.members)]


def tally_name(tally: TallyId) -> str:
    return f"group {tally.group}" if tally.group else f"item {tally.since or 0} {tally.item_id}"


def read_tally_name(name: str) -> TallyId:
    kind, _, rest = name.partition(" ")
    if kind == "group":
        return TallyId(group=rest)
    since, _, item_id = rest.partition(" ")
    return TallyId(item_id, int(since) if since.isdigit() else None)


def tally_id(customer_id: str, tally: TallyId) -> str:
    return join_id("tally", customer_id, tally_name(tally))


def item_id(name: str) -> str:
    return join_id("item", name)


def barcode_id(code: str) -> str:
    return join_id("barcode", code)


def group_id(name: str) -> str:
    return join_id("group", name)


def sources_id(name: str) -> str:
    return join_id("sources", name)


def page_id(number: int) -> str:
    return join_id("directory", str(number))


def is_item(row_id: str) -> bool:
    return row_id.startswith("item#")


def is_sources(row_id: str) -> bool:
    return row_id.startswith("sources#")


def row_id(write: ClaimWrite) -> str:
    match write:
        case Tally():
            return tally_id(write.customer_id, write.id)
        case GroupSale():
            return tally_id(write.customer_id, TallyId(group=write.group))
        case Entitled() | Claim():
            return join_id(*write.key)
        case ItemUpdate():
            return item_id(write.item_id)
        case Membership():
            return group_id(write.group)
        case GroupUpdate():
            return sources_id(write.name)
        case DirectoryUpdate():
            return page_id(write.number)
        case Opening():
            return join_id(*OPENING)


def claim_key(row_id: str) -> ClaimKey:
    return tuple(split_id(row_id))


def read_claims(db: Dynamo, keys: Collection[ClaimKey]) -> dict[ClaimKey, ClaimRow]:
    ids = {join_id(*each): each for each in keys}
    return {ids[found]: from_image(image, ClaimRow) for found, image in db.get_all(CLAIMS, list(ids)).items()}


def read_items(db: Dynamo, item_ids: Collection[str]) -> dict[str, Item]:
    return {
        name: row.item for (_, name), row in read_claims(db, [("item", each) for each in item_ids]).items()
    }


def apply_write(table: str, write: ClaimWrite, seen: ClaimRow | None, marking: Marking | None) -> Action:
    """`seen` is the row, if it was read and found."""
    update = Update(row_id(write))
    match write:
        case Membership(joins=False):
            members = {":members": {tally_name(write.tally)}}
            return action("Update", table, key(row_id(write)), "", members, "DELETE members :members")
        case Membership():
            update.add("members", {tally_name(write.tally)})
        case Tally():
            update.add("units", write.units)
            if write.limit is not None:  # one customer in two browsers
                update.compare("units", "<=", write.limit - write.units, or_missing=True)
        case GroupSale():
            _sell_in_group(update, write)
        case Entitled():  # a sale racing a revocation
            update.require("attribute_exists(id)")
        case Claim(after=None):
            update.expect("held", write.before)
            update.expect("mark", marking and marking.before)
            return update.action(table, "Delete")
        case Claim():
            update.expect("held", write.before)
            update.set("held", write.after)
        case ItemUpdate():
            update.expect("held", seen and seen.held)
            update.set("held", _item_text(write.after, seen))
        case DirectoryUpdate():
            update.expect("held", seen and seen.held)
            _set_page(update, write.after, seen)
        case GroupUpdate(locations=()):  # every page of the directory is written with it, and guards it
            return update.action(table, "Delete")
        case GroupUpdate():
            update.expect("held", seen and seen.held)
            update.set("held", to_json(write.locations).decode())
        case Opening():
            update.add("revision", 1)
        case _:
            assert_never(write)
    update.mark(marking)
    return update.action(table)


def correct_tally(table: str, row_id: str, units: Number, revision: int | None) -> Action:
    """Sales leave a tally's revision alone, so this is right beside them, and a second try fails."""
    update = Update(row_id)
    update.expect("revision", revision)
    update.add("revision", 1)
    update.add("units", units)
    return update.action(table)


def replace_page(table: str, number: int, page: DirectoryPage, seen: ClaimRow | None) -> Action:
    """It fails after any write since `seen`, even after two that leave the counts as they were."""
    update = Update(page_id(number))
    update.expect("revision", seen and seen.revision)
    _set_page(update, page, seen)
    return update.action(table)


def _set_page(update: Update, page: DirectoryPage, seen: ClaimRow | None) -> None:
    update.set("held", _page_text(page, seen))
    update.add("revision", 1)


def _sell_in_group(update: Update, sale: GroupSale) -> None:
    if sale.revision is not None:  # one customer taking two of the group's items at once
        update.expect("revision", sale.revision or None)
    update.add("revision", 1)
    if sale.tallies:
        update.add("members", {tally_name(tally) for tally in sale.tallies})


def _item_text(item: Item, seen: ClaimRow | None) -> str:
    """It keeps any field that a later release wrote."""
    stored = from_json(seen.held) if seen and seen.held else {}
    fields = stored | {"locations": item.locations, "rules": rule_fields(item.rules, stored.get("rules", {}))}
    fields.pop("kits", None)
    return to_json(fields | ({"kits": item.kits} if item.kits else {})).decode()


def _page_text(page: DirectoryPage, seen: ClaimRow | None) -> str:
    stored = from_json(seen.held) if seen and seen.held else {}
    text = to_json(stored | {"levels": dict(sorted(page.levels.items())), "groups": sorted(page.groups)})
    if len(text) > _MOST_PAGE_BYTES:
        raise TooLarge(f"the names of all locations and groups may take {_MOST_PAGE_BYTES:,} bytes")
    return text.decode()
