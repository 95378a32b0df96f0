"""How each answer looks to a person."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from earmark.cli.output import note, print_json, say
from earmark.cli.views import history, reservations, settings, stock
from earmark.cli.views.history import ledger_table, show_event
from earmark.cli.views.reservations import reservation_with_times, reservations_table
from earmark.cli.views.settings import rule_name
from earmark.cli.views.stock import availability_table, levels_table
from earmark.cli.views.texts import value_text
from earmark_service.api import answers
from earmark_service.api.events import Transaction
from earmark_service.api.fields import Output
from earmark_service.api.numbers import to_fields

__all__ = [
    "availability_table", "ledger_table", "levels_table", "reservation_with_times", "reservations_table",
    "rule_name", "show", "show_all", "show_event",
]  # fmt: skip

T = TypeVar("T")


def show(answer: Output, as_json: bool) -> None:
    (print_json if as_json else _VIEWS.get(type(answer), _fields))(answer)


def show_all(rows: Iterable[T], table: Callable[[Iterable[T]], int], as_json: bool, hint: str = "") -> None:
    if as_json:
        for row in rows:
            print_json(row)
    elif not table(rows):
        note(f"Nothing found. {hint}".strip())


def _stock_report(report: answers.StockReport) -> None:
    stock.stock_lines_table(report.lines)
    _also(report.reservation)


def _transaction(event: Transaction) -> None:
    history.show_effects(event)
    _also(event.reservation, event.delivery, event.rules, event.entitlement, event.group)


def _also(*carried: Output | None) -> None:
    for answer in filter(None, carried):
        say("")
        show(answer, as_json=False)


def _fields(answer: Output) -> None:
    """For an answer that has no view of its own."""
    for name, value in to_fields(answer).items():
        say(f"{name}: {value_text(value)}")


_VIEWS: dict[type[Output], Callable[[Any], None]] = {
    answers.Reservation: reservations.show_reservation,
    answers.Delivery: stock.show_delivery,
    answers.StockReport: _stock_report,
    answers.RuleSet: settings.show_rule_set,
    answers.Entitlement: settings.show_entitlement,
    answers.LocationGroup: settings.show_group,
    answers.Locations: settings.show_locations,
    Transaction: _transaction,
}
