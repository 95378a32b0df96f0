"""The rules that a shop can set on a level or an item.

Each is declared once, as a field of `Rules`. The `configure` command, its answer, a level's answer, the
stored form and the command line's options all come from that declaration.
"""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from msgspec import UNSET, Meta, UnsetType, defstruct
from msgspec.structs import fields

from earmark_service.api.fields import MAX_KIT_PARTS, Input, Name, Output, clean_name
from earmark_service.api.numbers import MAX_DECIMALS, Quantity, Units, require_not_negative


class OfLevel(NamedTuple):
    """The rule applies to an item at one location."""

    help: str
    metavar: str | None = None
    """What the command line calls the value, if not N or NAME."""


class OfItem(NamedTuple):
    """The rule applies to an item everywhere."""

    help: str
    metavar: str | None = None


class KitPart(Input):
    """How much of an item one kit holds."""

    item_id: Name
    quantity: Quantity

    def __post_init__(self) -> None:
        self.item_id = clean_name(self.item_id, "itemId")
        require_not_negative(self.quantity, "quantity")


Parts = Annotated[list[KitPart], Meta(min_length=1, max_length=MAX_KIT_PARTS)]
Decimals = Annotated[int, Meta(ge=1, le=MAX_DECIMALS)]


class Rules(Output, kw_only=True):
    """A field's default is what holds while the rule is not set."""

    safety_stock: Annotated[Units, OfLevel("Units of the level never sold.")] = 0
    backorder_limit: Annotated[Units, OfLevel("Units that the level may sell beyond its stock.")] = 0
    low_stock_at: Annotated[Units | None, OfLevel("Where the level raises StockLow.")] = None
    limit_per_customer: Annotated[Quantity | None, OfItem("The most of the item that one customer gets.")] = (
        None
    )
    limit_group: Annotated[Name | None, OfItem("Items that share a limit.")] = None
    requires: Annotated[Name | None, OfItem("An entitlement that buyers need.")] = None
    barcode: Annotated[Name | None, OfItem("The item's barcode.", "CODE")] = None
    parts: Annotated[Parts | None, OfItem("A part of the kit. Repeatable.", "ITEM=UNITS")] = None
    tracked: Annotated[bool, OfItem("Whether the item has stock. A voucher has none.")] = True
    decimals: Annotated[Decimals | None, OfItem("The decimal places that its quantities may have.")] = None
    on_sale: Annotated[bool, OfItem("Whether more of the item can be reserved.")] = True


class Rule(NamedTuple):
    name: str
    json_name: str
    type: Any
    default: Any
    of_item: bool
    help: str
    metavar: str | None


def _declared() -> list[Rule]:
    scoped = [(each, each.type.__metadata__[-1]) for each in fields(Rules)]
    return [
        Rule(each.name, each.encode_name, each.type, each.default, isinstance(scope, OfItem), *scope)
        for each, scope in scoped
    ]


RULES = _declared()
LEVEL_RULES = [rule for rule in RULES if not rule.of_item]
ITEM_RULES = [rule for rule in RULES if rule.of_item]


def with_rule_changes(base: type[Input]) -> type[Input]:
    """`base` with a field for each rule, which may be left out to keep the rule or null to clear it."""
    changes = [(rule.name, rule.type | UnsetType | None, UNSET) for rule in RULES]
    return defstruct(f"{base.__name__}WithRules", changes, bases=(base,), kw_only=True)  # type: ignore[return-value]


if TYPE_CHECKING:
    ItemRules = Rules
    RulesOrNull = Rules
    RuleChanges = Rules
else:
    ItemRules = defstruct(
        "ItemRules",
        [(rule.name, rule.type, rule.default) for rule in ITEM_RULES],
        bases=(Output,),
        kw_only=True,
    )
    RulesOrNull = defstruct(
        "RulesOrNull",
        [(rule.name, rule.type if rule.of_item else rule.type | None, rule.default) for rule in RULES],
        bases=(Output,),
        kw_only=True,
    )
    RuleChanges = defstruct(
        "RuleChanges", [(rule.name, rule.type | UnsetType, UNSET) for rule in RULES], bases=(Output,)
    )
