"""What has happened: the ledger, transactions and events."""

from collections.abc import Iterable, Sequence

from earmark.cli.output import cell, print_table, say
from earmark.cli.views.settings import rule_changes_text
from earmark.cli.views.stock import FIGURES, RARE_FIGURES
from earmark.cli.views.texts import facts_text
from earmark_service.api.answers import Figures, LedgerEntry
from earmark_service.api.events import Effect, StockAlert, Transaction
from earmark_service.api.numbers import Number


def ledger_table(entries: Iterable[LedgerEntry]) -> int:
    def row(x: LedgerEntry) -> Sequence[object]:
        caller = x.caller and x.caller.split(":", 5)[-1]  # of an ARN, the part that names somebody
        causes = x.reservation_id, x.delivery_id, x.transaction_id, caller, x.reason
        return x.at, x.happened_at, x.location, x.type, *_moves(x), rule_changes_text(x.rules), *causes

    causes = "Reservation", "Delivery", "Transaction", "By", "Reason"
    headings = ("At", "Happened", "Location", "Type", *FIGURES, "Rules", *causes)
    rare = (*RARE_FIGURES, "Happened", "Location", "Rules", "Delivery", "By")
    return print_table(headings, map(row, entries), rare)


def show_event(detail_type: str, detail: Transaction | StockAlert) -> None:
    """One line for the event, and one for each level that it changed."""
    head = f"{cell(detail.at)}  {detail_type:<23} "
    if isinstance(detail, StockAlert):
        stock = facts_text(
            f"{detail.available:,} available", detail.incoming and f"{detail.incoming:,} incoming"
        )
        say(f"{head}{detail.item_id} @ {detail.location}: {stock}")
        return
    say(f"{head}{subject_text(detail)}  [{detail.transaction_id}]")
    for effect in detail.effects:
        moves = (
            move and f"{name.lower()} {move}" for name, move in zip(FIGURES, _moves(effect), strict=True)
        )
        say(f"  {effect.item_id} @ {effect.location}: {facts_text(*moves) or 'no change'}")


def show_effects(event: Transaction) -> None:
    """Who sent a command and why, and what it did to each level."""
    say(f"{event.transaction_id}: {subject_text(event)} at {cell(event.at)}")
    facts = {
        "Happened": cell(event.happened_at),
        "Key": event.idempotency_key,
        "Caller": event.caller,
        "Reason": event.reason,
        "Refused": event.problem and event.problem.detail,
    }
    for name, fact in facts.items():
        if fact:
            say(f"{name}: {fact}")
    rows = ((x.item_id, x.location, *_moves(x)) for x in event.effects)
    print_table(("Item", "Location", *FIGURES), rows, RARE_FIGURES)


def subject_text(event: Transaction) -> str:
    words = (
        event.type,
        event.reservation_id,
        event.delivery_id,
        event.rules and event.rules.item_id,
        event.entitlement and f"{event.entitlement.name} for {event.entitlement.customer_id}",
        event.group and event.group.name,
        event.problem and f"({event.problem.code})",
        event.truncated and "(truncated)",
    )
    return " ".join(word for word in words if word)


def _moves(entry: LedgerEntry | Effect) -> list[str]:
    """Each of `FIGURES`, if it changed, as `+2 = 7`; only as `+2` while a hot level has no known total."""

    def move(by: Number, total: Number) -> str:
        return f"{by:+,}{f' = {total:,}' if entry.after else ''}" if by else ""

    change, after = entry.change, entry.after or Figures(0, 0, 0)
    pools = (f"{name} {move(by, after.pools.get(name, 0))}" for name, by in sorted(change.pools.items()))
    return [*map(move, _numbers(change), _numbers(after)), ", ".join(pools)]


def _numbers(x: Figures) -> Sequence[Number]:
    return x.on_hand, x.reserved, x.available, x.waiting, x.incoming
