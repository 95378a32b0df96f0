"""Reading what has happened: a level's ledger, and a command's event."""

from earmark_service.api import queries
from earmark_service.api.answers import LedgerPage
from earmark_service.api.events import Transaction
from earmark_service.api.problems import InvalidRequest, NotFound
from earmark_service.api.queries import EVERYWHERE
from earmark_service.reporting import assembly, reports
from earmark_service.store import ledger_rows
from earmark_service.store.cursors import read_cursor, write_cursor
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.ledger_rows import EntryRow
from earmark_service.store.schema import LEDGER
from earmark_service.store.wire import from_image


def get_ledger(db: Dynamo, query: queries.GetLedger) -> LedgerPage:
    if query.location == EVERYWHERE:
        raise InvalidRequest("`location` cannot be `*`: each level has its own ledger")
    place = query.item_id, query.location
    now, scope = db.invocation.now(), (db.name(LEDGER), place)
    page = db.page(LEDGER, ledger_rows.history(place, query.limit), read_cursor(query.cursor, scope, now))
    entries = [from_image(image, EntryRow).answer for image in page.rows]
    return LedgerPage(entries, write_cursor(page.last_key, scope, now))


def get_transaction(db: Dynamo, query: queries.GetTransaction) -> Transaction:
    command = assembly.read_assembled(db, query.id.removesuffix(reports.READY_SUFFIX))
    found = {event.transaction_id: event for _, event in reports.transactions(command)} if command else {}
    if query.id not in found:
        raise NotFound("no whole transaction has this id; its stream records may still be on their way")
    return found[query.id]
