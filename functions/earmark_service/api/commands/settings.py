"""The commands that set a shop up: groups of locations, rules and entitlements."""

from typing import TYPE_CHECKING, Any

from earmark_service.api.commands.base import Command
from earmark_service.api.fields import DEFAULT_LOCATION, Name, clean_location, clean_locations, clean_name
from earmark_service.api.numbers import require_not_negative
from earmark_service.api.rules import RULES, with_rule_changes


class GroupLocations(Command, kw_only=True):
    """Name a list of locations, in order of preference, for use in `sources`. An empty list removes it."""

    type = "groupLocations"

    name: Name
    locations: list[Name]

    def __post_init__(self) -> None:
        self.name = clean_location(self.name, "name")
        self.locations = clean_locations(self.locations, "locations")


if TYPE_CHECKING:

    class _RuleChanges(Command, kw_only=True):
        def __init__(self, **fields: Any) -> None: ...
else:
    _RuleChanges = with_rule_changes(Command)


class Configure(_RuleChanges, kw_only=True):
    """Set the rules of a level, or of an item everywhere. An omitted rule stays; `null` clears it."""

    type = "configure"

    item_id: Name
    location: Name = DEFAULT_LOCATION

    def __post_init__(self) -> None:
        self.item_id = clean_name(self.item_id, "itemId")
        self.location = clean_location(self.location)
        for rule in RULES:
            if isinstance(value := getattr(self, rule.name), str):
                setattr(self, rule.name, clean_name(value, rule.json_name))
            require_not_negative(value, rule.json_name)


class EntitlementCommand(Command, kw_only=True):
    customer_id: Name
    name: Name

    def __post_init__(self) -> None:
        self.customer_id = clean_name(self.customer_id, "customerId")
        self.name = clean_name(self.name, "name")


class Grant(EntitlementCommand, kw_only=True):
    """Let a customer reserve the items that require this entitlement."""

    type = "grant"


class Revoke(EntitlementCommand, kw_only=True):
    """Take an entitlement away. Reservations already made stay."""

    type = "revoke"
