"""Rules on paper: setting them, and who may take how much under them."""

from collections import Counter, defaultdict

from tests.simulation.model import items
from tests.simulation.model.levels import Level
from tests.simulation.model.records import Item, place_of
from tests.simulation.model.stock import is_known

_LEVEL_RULES = {
    "safetyStock": "safety_stock",
    "backorderLimit": "backorder_limit",
    "lowStockAt": "low_stock_at",
}
_ITEM_RULES = {
    "limitPerCustomer": "limit",
    "limitGroup": "group",
    "requires": "requires",
    "barcode": "barcode",
    "tracked": "tracked",
    "decimals": "decimals",
    "onSale": "on_sale",
}


def rules_of(level, item):
    """As answers give them."""
    own = {name: level and getattr(level, field) for name, field in _LEVEL_RULES.items()}
    parts = [{"itemId": part, "quantity": quantity} for part, quantity in item.parts]
    return (
        own | {name: getattr(item, field) for name, field in _ITEM_RULES.items()} | {"parts": parts or None}
    )


def count_in(draft, customer, item_id, units):
    """Add units to a customer's count, if the item keeps one. Gives what a line must remember of that."""
    item = items.terms_of(draft, item_id)
    if customer is None or not (item.limit or item.group):
        return ()
    _add(draft, (customer, item_id, item.period), units)
    return ((item_id, item.period, units),)


def count_out(draft, customer, counted, contents):
    """Take the latest units of these items off a customer's count. Gives those that stay."""
    staying, going = split(counted, contents)
    for item_id, period, units in going:
        _add(draft, (customer, item_id, period), -units)
    return staying


def split(counted, contents):
    """What a line has counted, as all but the latest units of these items, and then those."""
    left, staying, going = Counter(contents), (), ()
    for item_id, period, units in reversed(counted):
        if freed := min(units, left[item_id]):
            left[item_id] -= freed
            going = ((item_id, period, freed), *going)
        if units > freed:
            staying = ((item_id, period, units - freed), *staying)
    return staying, going


def check_customer(draft, customer, taken):
    """May this customer have taken units of these items?"""
    limits = defaultdict(list)
    for item_id in taken:
        item = items.terms_of(draft, item_id)
        if customer is None:
            if item.limit or item.requires:
                draft.fault("customer_required", item_id)
            continue
        if item.requires and not draft["grant", (customer, item.requires)]:
            draft.fault("not_entitled", item_id)
        if item.limit:
            limits[item.group or (item_id,)].append((item.limit, item_id))
    for limit, item_id in map(min, limits.values()):
        item = items.terms_of(draft, item_id)
        members = ((item.group and draft["group", item.group]) or {}) | {item_id: item.period}
        tallies = [(customer, *member) for member in members.items()]
        had = sum(draft.before("tally", name) or 0 for name in tallies)
        has = sum(draft["tally", name] or 0 for name in tallies)
        if has > limit:
            draft.fault("limit_exceeded", item_id, requested=has - had, available=limit - had)


def _add(draft, name, units):
    draft["tally", name] = (draft["tally", name] or 0) + units


def _configure(draft, job):
    item_id, location = place = place_of(job)
    is_new, old = draft["item", item_id] is None, draft["item", item_id] or Item()
    if is_new and not job.keys() & {"parts", "tracked", "decimals"}:
        draft.fault("unknown_item", item_id)
        draft.stop_if_faulty()
    own = _given(job, _LEVEL_RULES, Level())
    if own and is_known(draft, place):
        _set(draft, ("level", place), draft["level", place]._replace(**own))
    new = old._replace(**_given(job, _ITEM_RULES, Item()))
    if "parts" in job:
        new = new._replace(parts=tuple((part["itemId"], part["quantity"]) for part in job["parts"] or ()))
    if (old.limit and not new.limit) or (old.group and not (new.group or new.limit)):
        new = new._replace(period=old.period + 1)
    if is_new or new != old:
        items.redefine(draft, item_id, old, new)
        draft["item", item_id] = new
        _regroup(draft, item_id, old, new)
        _relabel(draft, item_id, old.barcode, new.barcode)
    items.check_places(draft, [job], *_LEVEL_RULES, "limitPerCustomer")
    return {"itemId": item_id, "location": location} | rules_of(draft["level", place], new)


def _given(job, rules, unset):
    given = {field: job[name] for name, field in rules.items() if name in job}
    return {field: getattr(unset, field) if value is None else value for field, value in given.items()}


def _regroup(draft, item_id, old, new):
    if old.group:
        draft["group", old.group] = {id: n for id, n in draft["group", old.group].items() if id != item_id}
    if new.group:
        draft["group", new.group] = (draft["group", new.group] or {}) | {item_id: new.period}


def _relabel(draft, item_id, old, new):
    if old:
        draft["barcode", old] = None
    if new and (owner := draft["barcode", new]):
        draft.fault("barcode_taken", owner)
    elif new:
        draft["barcode", new] = item_id


def _entitle(draft, job):
    granted = job["type"] == "grant"
    _set(draft, ("grant", (job["customerId"], job["name"])), granted or None)
    return {"customerId": job["customerId"], "name": job["name"], "granted": granted}


def _set(draft, key, record):
    if draft[key] != record:
        draft[key] = record


COMMANDS = {"configure": _configure, "grant": _entitle, "revoke": _entitle}
