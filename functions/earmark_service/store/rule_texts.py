"""How rules are stored: as a JSON object of those that are set, on an item's row and on each level's."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

from earmark_service.api.numbers import from_json, to_json
from earmark_service.api.rules import RULES
from earmark_service.domain.levels import NO_RULES, RulesInForce
from earmark_service.store.wire import UnreadableRow

BACKORDER_RULE = "backorderLimit"
_NAMES = {rule.json_name: rule.name for rule in RULES} | {"limitedSince": "limited_since"}


def rule_fields(rules: RulesInForce, stored: Mapping[str, Any]) -> dict[str, Any]:
    """`stored` is what the row had. Any rule in it that a later release wrote is kept."""
    later = {name: value for name, value in stored.items() if name not in _NAMES}
    values = {name: getattr(rules, attribute) for name, attribute in _NAMES.items()}
    return {name: value for name, value in values.items() if value != getattr(NO_RULES, _NAMES[name])} | later


def encode_rules(rules: RulesInForce, stored: str) -> str:
    return to_json(rule_fields(rules, from_json(stored))).decode()


@lru_cache(maxsize=1024)
def decode_rules(text: str) -> RulesInForce:
    try:
        return NO_RULES if text == "{}" else msgspec.json.decode(text, type=RulesInForce)
    except msgspec.DecodeError as error:
        raise UnreadableRow(f"a level's rules: {error}") from error
