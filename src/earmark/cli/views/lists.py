"""What a search of the shop finds."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from earmark.cli.output import cell, print_table, say
from earmark.cli.views.history import subject_text
from earmark.cli.views.settings import rules_text
from earmark.cli.views.texts import facts_text, units_text
from earmark_service.api.answers import Changes, Delivery, Holder, Item
from earmark_service.api.events import Transaction

if TYPE_CHECKING:
    from earmark.admin.dead_letters import DeadLetter


def items_table(items: Iterable[Item]) -> int:
    rows = ((x.item_id, ", ".join(x.locations), rules_text(x)) for x in items)
    return print_table(("Item", "Locations", "Rules"), rows)


def holders_table(holders: Iterable[Holder]) -> int:
    def row(x: Holder) -> Sequence[object]:
        return (
            x.reservation_id,
            x.status,
            x.location or "-",
            x.reserved,
            x.waiting,
            x.customer_id,
            x.reference,
        )

    headings = ("Reservation", "Status", "Location", "Reserved", "Waiting", "Customer", "Reference")
    return print_table(headings, map(row, holders), headings[4:])


def deliveries_table(deliveries: Iterable[Delivery]) -> int:
    def row(x: Delivery) -> Sequence[object]:
        units = sum(line.quantity for line in x.lines), sum(line.received for line in x.lines)
        return x.id, x.status, x.expected_at, x.source, x.to, len(x.lines), *units, x.reference

    headings = ("Id", "Status", "Expected", "From", "To", "Lines", "Units", "Received", "Reference")
    return print_table(headings, map(row, deliveries), ("From", "Reference"))


def transactions_table(events: Iterable[Transaction]) -> int:
    rows = ((x.at, subject_text(x), len(x.effects), x.transaction_id, x.reason) for x in events)
    return print_table(("At", "Command", "Levels", "Transaction", "Reason"), rows, ["Reason"])


def dead_letters_table(letters: Iterable["DeadLetter"]) -> int:
    rows = ((x.id, x.sent_at, x.group, x.type, x.key, x.cause) for x in letters)
    return print_table(("Id", "Sent", "Group", "Type", "Key", "Cause"), rows, ["Group"])


def show_changes(page: Changes) -> None:
    for x in page.levels:
        facts = facts_text(
            f"{cell(x.on_hand)} on hand, {cell(x.reserved)} reserved, {cell(x.available)} available",
            x.waiting and f"{cell(x.waiting)} waiting",
            x.incoming and f"{cell(x.incoming)} incoming",
            units_text(sorted(x.pools.items())),
            rules_text(x),
        )
        say(f"{x.item_id} @ {x.location}: {facts}")
    for gone in page.removed:
        say(f"{gone.item_id} @ {gone.location}: removed")
