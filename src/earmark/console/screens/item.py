"""One item: why each figure is what it is, who holds its units, and how it got there."""

from collections.abc import Iterable

from starlette.responses import Response

from earmark.console import charts, stories, words
from earmark.console.visits import PAGE_ROWS, Routes, Visit
from earmark_service.api import queries
from earmark_service.api.answers import Figures, Item, LedgerEntry, Level
from earmark_service.api.fields import MAX_SOURCES
from earmark_service.api.problems import NotFound
from earmark_service.api.queries import EVERYWHERE

routes = Routes()

_CHART_ENTRIES = 200
_STORIES = 10
_HOLDERS = 10
_NOTHING = Figures(0, 0, 0)


@routes.page("item")
def item(visit: Visit) -> Response:
    found, location = find_item(visit), visit.get("location") or EVERYWHERE
    levels = list(visit.client.stock([found.item_id], location=location)) if found.locations else []
    holders = visit.read(queries.GetHolders, item_id=found.item_id, location=location, limit=_HOLDERS)
    if found.parts:
        sources = visit.client.locations().locations[:MAX_SOURCES]
        kits = visit.client.availability([found.item_id], sources=sources)[0] if sources else None
        return visit.show("kit.html", item=found, holders=holders, kits=kits)

    ledger = visit.read(queries.GetLedger, item_id=found.item_id, location=location, limit=_CHART_ENTRIES)
    now = {level.location: _figures(level) for level in levels}
    ledgered = _as_ledgered(ledger.entries, location)
    last = sum((now | ledgered).values(), _NOTHING)
    due = visit.read(queries.ListDeliveries, item_id=found.item_id, limit=PAGE_ROWS)
    return visit.show(
        "item.html",
        item=found,
        levels=[(level, charts.shelf_bar(level)) for level in levels],
        location_tabs={None: "Everywhere"} | {at: at for at in found.locations},
        total=sum(now.values(), _NOTHING),
        holders=holders,
        due=[
            (delivery, line.quantity - line.received)
            for delivery in due.deliveries
            for line in delivery.lines
            if line.item_id == found.item_id and line.received < line.quantity
            if location in (EVERYWHERE, delivery.to)
        ],
        chart=charts.history(ledger.entries, last, words.now()) if ledger.entries else None,
        stories=[stories.of_entry(entry) for entry in ledger.entries[:_STORIES]],
        has_more_stories=len(ledger.entries) > _STORIES or bool(ledger.cursor),
        is_catching_up=any(ledgered.get(at, figures) != figures for at, figures in now.items()),
    )


@routes.page("item/history")
def history(visit: Visit) -> Response:
    page = visit.read_page(queries.GetLedger, **_place(visit))
    return visit.show("item_history.html", page=page, stories=list(map(stories.of_entry, page.entries)))


@routes.page("item/orders")
def holders(visit: Visit) -> Response:
    return visit.show("item_orders.html", page=visit.read_page(queries.GetHolders, **_place(visit)))


def find_item(visit: Visit) -> Item:
    for found in visit.client.items([visit.need("id")]):
        return found
    raise NotFound("there is no such item")


def _place(visit: Visit) -> dict[str, str]:
    return {"item_id": visit.need("id"), "location": visit.get("location") or EVERYWHERE}


def _figures(level: Level) -> Figures:
    return Figures(level.on_hand, level.reserved, level.available, level.pools, level.waiting, level.incoming)


def _as_ledgered(entries: Iterable[LedgerEntry], location: str) -> dict[str, Figures]:
    """Each location's figures after its latest entry, if that gives them."""
    latest = {entry.location or location: entry.after for entry in reversed(list(entries))}
    return {at: figures for at, figures in latest.items() if figures}
