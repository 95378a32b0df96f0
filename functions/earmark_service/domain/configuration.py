"""The decisions about who may reserve, and how much: rules, barcodes and entitlements."""

from collections.abc import Iterator
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from earmark_service.api import commands
from earmark_service.api.answers import Entitlement, RuleSet
from earmark_service.api.problems import BarcodeTaken, ProblemLine, TooLarge, UnknownItem
from earmark_service.api.rules import ITEM_RULES, LEVEL_RULES, RULES, Rule
from earmark_service.domain import kits
from earmark_service.domain.decisions import decision
from earmark_service.domain.fractions import require_decimals
from earmark_service.domain.guards import after_any_opening, require_known
from earmark_service.domain.levels import Item, RulesInForce
from earmark_service.domain.plan import (
    GRANTED,
    AtRevision,
    Claim,
    ItemUpdate,
    Membership,
    Move,
    Plan,
    Write,
    change_of,
)
from earmark_service.domain.reservations import TallyId
from earmark_service.domain.state import State

_CREATING = {"parts", "tracked", "decimals"}  # these must be set before an item has any stock
MAX_LATECOMERS = 1000  # every sale in the group reads the buyer's tally of each


@decision
def configure(command: commands.Configure, state: State) -> Plan:
    item_id, here = command.item_id, (command.item_id, command.location)
    item = state.items([item_id]).get(item_id)
    own, everywhere = _given(command, LEVEL_RULES), _given(command, ITEM_RULES)
    if (is_new := item is None) and not everywhere.keys() & _CREATING:
        raise UnknownItem("no stock has been counted for this item", [ProblemLine(item_id)])
    item = item or Item()
    shared = _item_rules(item.rules, everywhere, state.now)
    kits.require_possible(item_id, item, shared)
    for rule in RULES:
        require_decimals(state, [(item_id, getattr(command, rule.name))], rule.json_name, {item_id: shared})
    # Each level has a copy of its item's rules, so reserving never reads or contends for the item.
    elsewhere = [(item_id, location) for location in item.locations if everywhere or shared != item.rules]
    levels = state.levels(dict.fromkeys([here, *elsewhere]))
    if own:
        require_known([here], levels, state)

    writes: list[Write] = []
    after = {}
    for place, level in levels.items():
        kept = {rule.name: getattr(level.rules, rule.name) for rule in LEVEL_RULES}
        after[place] = rules = replace(shared, **(kept | own if place == here else kept))
        if rules != level.rules:
            change = change_of(available=rules.allowance - level.rules.allowance)
            writes.append(Move(place, change, (AtRevision(level.revision),), rules=rules))
        elif shared != item.rules:  # an earlier change may have reached the item's row but not yet this
            writes.append(Move(place, guards=(AtRevision(level.revision),)))
    if writes or is_new or shared != item.rules:
        # Written even if only the level changes: it proves that the copy is of the current rules.
        writes.append(ItemUpdate(item_id, replace(item, rules=shared)))
        if item.has_stock and not (is_new or replace(item, rules=shared).has_stock):
            writes.append(after_any_opening(state))
        writes += _barcode_claims(item_id, item.rules.barcode, shared.barcode, state)
        writes += kits.part_updates(item_id, item.rules, shared, state)
        writes += _memberships(item_id, item.rules, shared, state)

    answer = {rule.name: getattr(shared, rule.name) for rule in ITEM_RULES}
    answer |= {rule.name: getattr(after.get(here), rule.name, None) for rule in LEVEL_RULES}
    return Plan(RuleSet(*here, **answer), writes)


@decision
def grant(command: commands.Grant, state: State) -> Plan:
    return _entitle(command, state, GRANTED)


@decision
def revoke(command: commands.Revoke, state: State) -> Plan:
    return _entitle(command, state, None)


def _entitle(command: commands.EntitlementCommand, state: State, after: str | None) -> Plan:
    key = ("entitlement", command.customer_id, command.name)
    before = state.claims([key]).get(key)
    answer = Entitlement(command.customer_id, command.name, granted=after is not None)
    return Plan(answer, [] if before == after else [Claim(key, before, after)])


def _given(command: commands.Configure, rules: list[Rule]) -> dict[str, Any]:
    values = [(rule, getattr(command, rule.name)) for rule in rules]
    return {
        rule.name: rule.default if value is None else value for rule, value in values if value is not UNSET
    }


def _item_rules(before: RulesInForce, given: dict[str, Any], now: int) -> RulesInForce:
    """Clearing a limit starts every customer at zero. Changing it, or the item's group, does not."""
    rules = replace(before, **given)
    if rules.limit_per_customer is None and rules.limit_group is None:
        return replace(rules, limited_since=None)
    is_cleared = before.limit_per_customer is not None and rules.limit_per_customer is None
    return replace(rules, limited_since=now if is_cleared else before.limited_since or now)


def _memberships(item_id: str, old: RulesInForce, new: RulesInForce, state: State) -> Iterator[Membership]:
    tally, carries_on = TallyId(item_id, old.limited_since), old.limited_since == new.limited_since
    if old.limit_group == new.limit_group and carries_on:
        return
    if old.limit_group is not None:
        yield Membership(old.limit_group, tally, joins=False)
    if new.limit_group is not None and carries_on:
        if len(state.latecomers(new.limit_group)) >= MAX_LATECOMERS:
            raise TooLarge(
                f"a `limitGroup` takes {MAX_LATECOMERS:,} items that had a limit before they joined"
            )
        yield Membership(new.limit_group, tally, joins=True)


def _barcode_claims(item_id: str, old: str | None, new: str | None, state: State) -> Iterator[Claim]:
    if old == new:
        return
    owners = state.claims([("barcode", code) for code in (old, new) if code is not None])
    if new is not None:
        owner = owners.get(("barcode", new))
        if owner not in (None, item_id):
            raise BarcodeTaken("the barcode belongs to another item", [ProblemLine(owner or "")])
        yield Claim(("barcode", new), owner, item_id)
    # If it seems to be nobody's, the write checks that: its claim may only be a moment behind the item's row.
    if old is not None and (owner := owners.get(("barcode", old))) in (None, item_id):
        yield Claim(("barcode", old), owner, None)
