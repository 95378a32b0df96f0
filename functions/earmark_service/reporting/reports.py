"""What a complete command becomes: ledger entries, one event, and any stock alerts."""

from collections.abc import Iterator

import msgspec

from earmark_service.api import events
from earmark_service.api.answers import Figures, LedgerEntry
from earmark_service.api.events import Effect, StockAlert, Transaction
from earmark_service.api.fields import Place, to_time
from earmark_service.api.numbers import to_json
from earmark_service.api.operations import COMMANDS
from earmark_service.api.problems import Problem
from earmark_service.reporting.assembly import Assembled
from earmark_service.store.assembly_rows import LevelChange
from earmark_service.store.key_rows import APPLIED, IGNORED, answer_json
from earmark_service.store.ledger_rows import BY_COMMAND, BY_HAND, EntryRow, entry_order, history_id


class _Versioned(msgspec.Struct):
    version: int


_VERSION = msgspec.json.Decoder(_Versioned)


def entries(command: Assembled, purge_at: int | None) -> Iterator[EntryRow]:
    """One for each write to a level. Its key depends on nothing but that write, so repeats overwrite."""
    outcome, transaction_id = command.outcome, command.transaction_id
    made_version = outcome.result == APPLIED and outcome.reservation_id is not None
    version = _VERSION.decode(answer_json(outcome.answer)).version if made_version else None
    about = outcome.reservation_id, outcome.reason, outcome.caller
    for number, change in enumerate(command.changes):
        entry = LedgerEntry(transaction_id, outcome.type, to_time(change.at), *_figures(change), *about)
        if outcome.type == events.EXTERNAL:
            order = entry_order(change.version, BY_HAND, change.in_place_of + change.stream_order)
        else:
            rest = f"{change.at:016}#{transaction_id}#{number}"
            order = entry_order(change.spread_id or change.version, BY_COMMAND, rest)
        row = EntryRow(history_id(change.place), order, change.at, to_json(entry).decode())
        row.purge_at, row.reservation_version = purge_at, version
        row.share, row.share_version = change.share, change.share_version
        row.row_version = change.version if change.spread_id else None
        if change.moved_before:
            row.moved_before, row.moved_before_at = change.moved_before
            row.began_at = began_at if (began_at := command.changes[0].at) < change.at else None
        yield row


def detail_type(command: Assembled) -> str:
    outcome = command.outcome
    if outcome.type == events.EXTERNAL:
        return events.EDITED
    if outcome.result == APPLIED:
        return COMMANDS[outcome.type].event
    return events.IGNORED if outcome.result == IGNORED else events.REFUSED


def detail(command: Assembled) -> Transaction:
    outcome = command.outcome
    event = Transaction(
        command.transaction_id,
        outcome.key,
        outcome.type,
        to_time(outcome.at),
        # A refused basket may have taken stock and given it back. The ledger shows both; its effect is none.
        _effects(command.changes) if outcome.result == APPLIED else [],
        outcome.reservation_id,
        reason=outcome.reason,
        caller=outcome.caller,
    )
    answer, operation = answer_json(outcome.answer), COMMANDS.get(outcome.type)
    if outcome.result not in (APPLIED, IGNORED):
        event.problem = msgspec.json.decode(answer, type=Problem)
    elif operation and operation.subject:
        setattr(event, operation.subject, msgspec.json.decode(answer, type=operation.answer))
    return event


def alerts(command: Assembled) -> Iterator[tuple[str, StockAlert]]:
    for change in command.changes:
        for name in change.alerts:
            level = *change.place, change.after[2] if change.after else 0, change.low_stock_at
            yield name, StockAlert(command.transaction_id, to_time(change.at), *level, change.version)


def _figures(change: LevelChange) -> tuple[Figures, Figures | None]:
    return Figures(*change.change), None if change.after is None else Figures(*change.after)


def _effects(changes: list[LevelChange]) -> list[Effect]:
    effects: dict[Place, Effect] = {}
    for each in changes:
        change, after = _figures(each)
        if earlier := effects.get(each.place):
            was = earlier.change
            change = Figures(
                was.on_hand + change.on_hand, was.reserved + change.reserved, was.available + change.available
            )
        effects[each.place] = Effect(*each.place, change, after)
    return list(effects.values())
