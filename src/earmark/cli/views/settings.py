"""Rules, groups, locations and entitlements."""

from msgspec import UNSET

from earmark.cli.output import note, print_table, say
from earmark.cli.views.texts import value_text
from earmark_service.api.answers import Entitlement, Item, Level, LocationGroup, Locations, RuleSet
from earmark_service.api.rules import RULES, Rule, RuleChanges


def rule_name(rule: Rule) -> str:
    """As an option spells it."""
    return rule.name.replace("_", "-")


def rules_text(holder: Level | RuleSet | Item) -> str:
    values = [(rule, getattr(holder, rule.name, None)) for rule in RULES]
    return ", ".join(
        f"{rule_name(rule)} {value_text(value)}"
        for rule, value in values
        if value not in (None, rule.default)
    )


def rule_changes_text(changes: RuleChanges | None) -> str:
    values = [(rule, getattr(changes, rule.name)) for rule in RULES] if changes else []
    return ", ".join(
        f"{rule_name(rule)} {'cleared' if value is None else value_text(value)}"
        for rule, value in values
        if value is not UNSET
    )


def show_rule_set(rules: RuleSet) -> None:
    place = "" if rules.safety_stock is None else f" @ {rules.location}"  # it is null where there is no level
    say(f"{rules.item_id}{place}: {rules_text(rules) or 'no rules'}")


def show_group(group: LocationGroup) -> None:
    say(
        f"{group.name}: {', '.join(group.locations)}"
        if group.locations
        else f"The group {group.name} is gone."
    )


def show_locations(known: Locations) -> None:
    if not print_table(("Location",), zip(known.locations)):
        note("No location has a level.")
    if known.groups:
        say("")
        print_table(("Group", "Locations"), ((name, ", ".join(each)) for name, each in known.groups.items()))


def show_entitlement(entitlement: Entitlement) -> None:
    say(f"{entitlement.customer_id} {'has' if entitlement.granted else 'does not have'} {entitlement.name}")
