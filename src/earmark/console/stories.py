"""Ledger entries and events as plain sentences, which link to what they name."""

from datetime import datetime, timedelta
from string import Formatter
from typing import NamedTuple

from earmark.console import refusals, words
from earmark.console.links import Link
from earmark_service.api.answers import Figures, LedgerEntry
from earmark_service.api.events import Effect, Transaction
from earmark_service.api.numbers import Number, to_fields
from earmark_service.api.problems import EarmarkError

_EFFECTS_SHOWN = 4

_ENTRIES = {
    "reserve": "{reserved} held for order {order}",
    "confirm": "{reserved} taken again when order {order} was paid",
    "record": "{reserved} promised to order {order}",
    "record-": "{on_hand} sold in order {order}",
    "change": "Order {order} was changed",
    "release": "{reserved} freed when order {order} was released",
    "expire": "{reserved} freed when order {order} went unpaid",
    "cancel": "{reserved} freed by a cancellation in order {order}",
    "fulfill": "Order {order} was shipped",
    "fulfill-": "{on_hand} shipped in order {order}",
    "return": "Order {order} had a return",
    "return+": "{on_hand} came back from order {order}",
    "markReady": "Order {order} got its stock",
    "count": "Counted, with no difference",
    "count+": "A count added {on_hand}",
    "count-": "A count found {on_hand} fewer",
    "adjust": "Adjusted, but a later count already showed it",
    "adjust+": "{on_hand} added",
    "adjust-": "{on_hand} taken out",
    "transfer": "Moved, but a later count already showed it",
    "transfer+": "{on_hand} moved in",
    "transfer-": "{on_hand} moved out",
    "pool": "{pools}",
    "expectDelivery": "{incoming} expected on delivery {delivery}",
    "expectDelivery-": "{on_hand} sent off on transfer {delivery}",
    "reviseDelivery": "Delivery {delivery} was changed",
    "receiveDelivery": "Delivery {delivery} was booked in",
    "receiveDelivery+": "{on_hand} received from delivery {delivery}",
    "closeDelivery": "{incoming} will not come on delivery {delivery}",
    "closeDelivery+": "{on_hand} came back from transfer {delivery}",
    "configure": "{rules}",
    "remove": "Stopped being stocked",
    "repair": "Corrected by an audit",
    "external": "Edited directly in the database",
    "write-off": "Changes whose records were lost",
}
"""By type. One that ends in a sign is for an entry that raises or lowers what is on hand."""

_EVENTS = {
    "reserve": ("Order {order} was placed", "order"),
    "record": ("Order {order} came in from elsewhere", "order"),
    "change": ("Order {order} was changed", "order"),
    "confirm": ("Order {order} was paid", "check"),
    "release": ("Order {order} was released", "undo"),
    "expire": ("Order {order} went unpaid, and expired", "undo"),
    "cancel": ("Order {order} was cancelled{in_part}", "undo"),
    "fulfill": ("Order {order} was shipped{in_part}", "ship"),
    "return": ("Order {order} had a return", "undo"),
    "markReady": ("Stock came in for order {order}", "check"),
    "count": ("Stock was counted", "count"),
    "adjust": ("Stock was adjusted", "count"),
    "transfer": ("Stock was moved", "transfer"),
    "pool": ("Stock was set aside or put back", "stock"),
    "expectDelivery": ("Delivery {delivery} was entered", "delivery"),
    "reviseDelivery": ("Delivery {delivery} was changed", "delivery"),
    "receiveDelivery": ("Delivery {delivery} was received{in_part}", "delivery"),
    "closeDelivery": ("Delivery {delivery} was closed", "delivery"),
    "configure": ("The settings of {item} were changed", "settings"),
    "groupLocations": ("The group {group} was changed", "location"),
    "grant": ("{customer} was given access to {entitlement}", "settings"),
    "revoke": ("{customer} lost access to {entitlement}", "settings"),
    "remove": ("An item stopped being stocked", "stock"),
    "repair": ("Stock was corrected by an audit", "settings"),
    "external": ("Stock was edited directly in the database", "alert"),
}
"""By type, with an icon."""
_RULES = {"lowStockAt": "low threshold", "safetyStock": "safety stock", "backorderLimit": "backorder limit"}
_UNKNOWN = "Stock was changed", "stock"


class Story(NamedTuple):
    sentence: list[str | Link]
    icon: str
    at: datetime
    happened_at: datetime | None
    reason: str | None
    caller: str | None
    location: str | None = None
    change: Figures | None = None
    after: Figures | None = None
    effects: list[tuple[Effect, str]] | None = None
    more_effects: int = 0


def of_entry(entry: LedgerEntry) -> Story:
    change = entry.change
    sign = "+" if change.on_hand > 0 else "-" if change.on_hand < 0 else ""
    pattern = _ENTRIES.get(entry.type + sign) or _ENTRIES.get(entry.type, _UNKNOWN[0])
    if entry.type == "transfer" and entry.reservation_id:
        pattern += " for order {order}"
    sentence = _fill(
        pattern,
        **{name: words.unsigned(getattr(change, name)) for name in ("on_hand", "reserved", "incoming")},
        pools=_pool_moves(change.pools),
        rules=_rule_changes(to_fields(entry.rules) or {}),
        order=Link.to("order", entry.reservation_id or ""),
        delivery=Link.to("delivery", entry.delivery_id or ""),
    )
    icon = _EVENTS.get(entry.type, _UNKNOWN)[1]
    about = entry.at, entry.happened_at, entry.reason, entry.caller
    return Story(sentence, icon, *about, entry.location, change, entry.after)


def of_event(event: Transaction) -> Story:
    pattern, icon = _EVENTS.get(event.type, _UNKNOWN)
    if event.problem:
        subject = " on order {order}" if event.reservation_id else ""
        subject = " for a new order" if event.type in ("reserve", "record") else subject
        pattern, icon = f"A request{subject} was refused. {{why}}", "alert"
    elif event.type == "transfer" and event.reservation_id:
        pattern = "Order {order} was moved"
    elif event.type == "expectDelivery" and event.delivery and event.delivery.source:
        pattern, icon = "Transfer {delivery} was sent", "transfer"
    order, granted = event.reservation, event.entitlement
    sentence = _fill(
        pattern,
        order=Link.to("order", event.reservation_id or "", order.reference if order else None),
        delivery=Link.to("delivery", event.delivery_id or ""),
        item=Link.to("item", event.rules.item_id) if event.rules else "",
        group=event.group.name if event.group else "",
        customer=granted.customer_id if granted else "",
        entitlement=granted.name if granted else "",
        in_part=" in part" if _is_partial(event) else "",
        why=_why_refused(event),
    )
    effects = [(each, text) for each in event.effects if (text := _effect(each.change))]
    about = event.at, event.happened_at, event.reason, event.caller
    more = max(len(effects) - _EFFECTS_SHOWN, 0)
    return Story(sentence, icon, *about, effects=effects[:_EFFECTS_SHOWN], more_effects=more)


def lags(version: int, updated_at: datetime | None, versions_told: list[int]) -> bool:
    """Whether a record's latest change is yet to reach its story. An old one's events are gone for good."""
    is_recent = updated_at is not None and words.now() - updated_at < timedelta(days=1)
    return is_recent and version > max(versions_told, default=0)


def _fill(pattern: str, **values: str | Link) -> list[str | Link]:
    parts = Formatter().parse(pattern)
    return [part for text, name, _, _ in parts for part in (text, values[name] if name else "") if part]


def _is_partial(event: Transaction) -> bool:
    if event.delivery:
        return any(line.received < line.quantity for line in event.delivery.lines)
    whole = "cancelled" if event.type == "cancel" else "fulfilled"
    return event.reservation is not None and event.reservation.status != whole


def _why_refused(event: Transaction) -> str:
    if event.problem is None:
        return ""
    kind = EarmarkError.by_code.get(event.problem.code, EarmarkError)
    return refusals.in_hindsight(kind(event.problem.detail, event.problem.lines))


def _effect(change: Figures) -> str:
    """The figure that matters most, of those that changed."""
    if change.on_hand:
        return f"{words.signed(change.on_hand)} on hand"
    if change.reserved:
        return f"{words.unsigned(change.reserved)} {'held' if change.reserved > 0 else 'freed'}"
    if change.incoming:
        return f"{words.signed(change.incoming)} on the way"
    return _pool_moves(change.pools)


def _rule_changes(rules: dict[str, object]) -> str:
    changes = [
        f"{label} cleared" if rules[rule] is None else f"{label} set to {rules[rule]}"
        for rule, label in _RULES.items()
        if rule in rules
    ]
    return words.sentence(", ".join(changes) or "settings changed")


def _pool_moves(pools: dict[str, Number]) -> str:
    return ", ".join(
        f"{words.unsigned(units)} {'set aside as' if units > 0 else 'taken out of'} {name}"
        for name, units in pools.items()
    )
