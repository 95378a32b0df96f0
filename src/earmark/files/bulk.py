"""Reading and counting any number of levels, a few small requests at a time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from earmark.client import wire
from earmark.client.methods import Client
from earmark_service.api.answers import Item, Level
from earmark_service.api.batching import batches
from earmark_service.api.commands import CountLine
from earmark_service.api.fields import MAX_ITEMS_READ, MAX_STOCK_LINES, Place
from earmark_service.api.queries import EVERYWHERE, GetStock

T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]
"""Given a description and a total, something to call with the work done."""

WORKERS = 4  # few enough that sales keep most of a new table's capacity
_PAGE = 500
PATIENCE_SECONDS = 60.0  # no buyer is waiting, and a throttled table takes a while to grow


def no_progress(description: str, total: int | None) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda done: None)


def in_parallel(work: Callable[[T], R], tasks: Iterable[T], workers: int = WORKERS) -> list[R]:
    """Each task's result. After a failure or Ctrl-C, those under way end and no more begin."""
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(work, tasks))
    finally:
        pool.shutdown(cancel_futures=True)


def read_levels(client: Client, item_ids: Collection[str], progress: Progress) -> dict[Place, Level]:
    """Every level of these items, wherever it is."""
    levels = _read(lambda ids: client.stock(ids, location=EVERYWHERE), item_ids, "Reading stock", progress)
    return {(level.item_id, level.location): level for level in levels}


def read_all_levels(client: Client, progress: Progress) -> dict[Place, Level]:
    levels = {}
    with progress("Reading stock", None) as advance:
        for page in client.pages(wire.query(GetStock, limit=_PAGE)):
            levels.update({(level.item_id, level.location): level for level in page.levels})
            advance(len(page.levels))
    return levels


def read_items(client: Client, item_ids: Collection[str], progress: Progress) -> list[Item]:
    return _read(client.items, item_ids, "Reading items", progress)


def by_item(lines: Iterable[CountLine]) -> list[list[CountLine]]:
    """Groups that share no item, so that they never contend. Each fits one count, unless it is one item."""
    items = defaultdict(list)
    for line in lines:
        items[line.item_id].append(line)
    groups: list[list[CountLine]] = []
    for item in items.values():
        if groups and len(groups[-1]) + len(item) <= MAX_STOCK_LINES:
            groups[-1] += item
        else:
            groups.append(item)
    return groups


def _read(
    read: Callable[[list[str]], Iterable[R]], item_ids: Collection[str], description: str, progress: Progress
) -> list[R]:
    with progress(description, len(item_ids)) as advance:

        def page(batch: list[str]) -> list[R]:
            found = list(read(batch))
            advance(len(batch))
            return found

        return [each for found in in_parallel(page, batches(item_ids, MAX_ITEMS_READ)) for each in found]
