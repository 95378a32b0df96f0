"""What a complete command becomes: ledger entries, one event, and any stock alerts."""

from collections.abc import Iterator
from datetime import datetime

import msgspec
from msgspec.structs import replace

from earmark_service.api import events
from earmark_service.api.answers import Figures, LedgerEntry, StockReport
from earmark_service.api.commands import Count
from earmark_service.api.events import Effect, StockAlert, Transaction
from earmark_service.api.fields import Place, to_time
from earmark_service.api.numbers import to_json
from earmark_service.api.operations import COMMANDS
from earmark_service.api.problems import Problem
from earmark_service.reporting.assembly import Assembled
from earmark_service.store import hot_ledgers
from earmark_service.store.key_rows import APPLIED, IGNORED, answer_json
from earmark_service.store.ledger_rows import BY_COMMAND, BY_HAND, EntryRow, entry_order, history_id
from earmark_service.store.pieces import LevelChange, More, Triple


class _Versioned(msgspec.Struct):
    version: int = 0
    reservation: "_Versioned | None" = None
    """In the answer to a transfer."""


READY_SUFFIX = ".ready"
_VERSION = msgspec.json.Decoder(_Versioned)


def entries(command: Assembled, purge_at: int | None) -> Iterator[EntryRow]:
    """One for each write to a level. Its sort key depends on nothing but that write, so repeats overwrite."""
    outcome, transaction_id = command.outcome, command.transaction_id
    made_version = outcome.result == APPLIED and (outcome.reservation_id or outcome.delivery_id)
    answer = _VERSION.decode(answer_json(outcome.answer)) if made_version else None
    version = (answer.reservation or answer).version if answer else None
    about = outcome.reservation_id, outcome.reason, outcome.caller
    for number, change in enumerate(command.changes):
        if change.is_idle and outcome.type == Count.type:  # a nightly count would bury everything else
            continue
        entry = LedgerEntry(transaction_id, outcome.type, to_time(change.at), *_figures(change), *about)
        entry.happened_at, entry.delivery_id = _happened_at(command), outcome.delivery_id
        entry.rules = change.rules
        partition = history_id(change.place)
        if outcome.type == events.EXTERNAL:
            order = entry_order(change.version, BY_HAND, change.in_place_of + change.stream_order)
        else:
            rest = f"{change.at:016}#{transaction_id}#{number}"
            order = entry_order(change.spread_id or change.version, BY_COMMAND, rest)
            if change.share is not None and not command.is_format_1:
                partition = hot_ledgers.partition(change.place, transaction_id)
        row = EntryRow(partition, order, change.at, to_json(entry).decode())
        row.purge_at, row.reservation_version = purge_at, version
        row.share, row.share_version = change.share, change.share_version
        row.row_version = change.version if change.spread_id else None
        row.queued = change.queued or None
        if change.moved_before:
            row.moved_before, row.moved_before_at = change.moved_before
            began_at = min(command.changes[0].at, outcome.happened_at or change.at)
            row.began_at = began_at if began_at < change.at else None
        yield row


def transactions(command: Assembled) -> list[tuple[str, Transaction]]:
    """The command's event. One that ends a wait in passing has a second, with an id of its own."""
    name, event = _detail_type(command), _detail(command)
    if not command.cart.ends_wait:
        return [(name, event)]
    if name == events.PARTLY_READY:
        return [(events.READY, event)]
    ready = replace(event, transaction_id=event.transaction_id + READY_SUFFIX, effects=[])
    return [(name, event), (events.READY, ready)]


def _detail_type(command: Assembled) -> str:
    outcome = command.outcome
    if outcome.type == events.EXTERNAL:
        return events.EDITED
    if outcome.result == APPLIED:
        return COMMANDS[outcome.type].event
    return events.IGNORED if outcome.result == IGNORED else events.REFUSED


def _detail(command: Assembled) -> Transaction:
    outcome = command.outcome
    event = Transaction(
        command.transaction_id,
        outcome.key,
        outcome.type,
        to_time(outcome.at),
        # A refused basket gives back all that it took. But others come between, so `waiting` can differ.
        [each for each in _effects(command.changes) if outcome.result == APPLIED or each.change.waiting],
        outcome.reservation_id,
        delivery_id=outcome.delivery_id,
        happened_at=_happened_at(command),
        reason=outcome.reason,
        caller=outcome.caller,
    )
    answer, operation = answer_json(outcome.answer), COMMANDS.get(outcome.type)
    if outcome.result not in (APPLIED, IGNORED):
        event.problem = msgspec.json.decode(answer, type=Problem)
    elif operation and operation.subject:
        setattr(event, operation.subject, msgspec.json.decode(answer, type=operation.answer))
    elif outcome.reservation_id:
        event.reservation = msgspec.json.decode(answer, type=StockReport).reservation
    return event


def alerts(command: Assembled) -> Iterator[tuple[str, StockAlert]]:
    for change in command.changes:
        for name in change.alerts:
            level = *change.place, change.after[2] if change.after else 0, change.low_stock_at
            incoming = change.more_after.incoming if change.more_after else 0
            yield (
                name,
                StockAlert(command.transaction_id, to_time(change.at), *level, change.version, incoming),
            )


def _happened_at(command: Assembled) -> datetime | None:
    at = command.outcome.happened_at
    return None if at is None else to_time(min(at, command.outcome.at))


def _figures(change: LevelChange) -> tuple[Figures, Figures | None]:
    def figures(three: Triple, more: More | None) -> Figures:
        return Figures(*three, more.pools, more.waiting, more.incoming) if more else Figures(*three)

    after = None if change.after is None else figures(change.after, change.more_after)
    return figures(change.change, change.more_change), after


def _effects(changes: list[LevelChange]) -> list[Effect]:
    effects: dict[Place, Effect] = {}
    for each in changes:
        change, after = _figures(each)
        earlier = effects.get(each.place)
        effects[each.place] = Effect(*each.place, earlier.change + change if earlier else change, after)
    return list(effects.values())
