"""Checking what each level says is due against the open deliveries.

The scans only suggest where to look. A delivery and its levels are then read at one instant, so any
difference is real, however busy they are.
"""

from collections import defaultdict
from collections.abc import Iterator

from earmark_service.admin.levels import Pin
from earmark_service.admin.reader import Reader
from earmark_service.admin.report import Drift
from earmark_service.admin.window import Window
from earmark_service.api.batching import batches
from earmark_service.api.fields import Place, to_time
from earmark_service.domain.levels import Due
from earmark_service.store import delivery_rows
from earmark_service.store.delivery_rows import DeliveryRow
from earmark_service.store.dynamo import MAX_ACTIONS
from earmark_service.store.level_rows import LevelRow, level_id
from earmark_service.store.level_texts import decode_expected
from earmark_service.store.schema import CART, ITEMS
from earmark_service.store.wire import Image, from_image


def incoming_drifts(reader: Reader, window: Window) -> Iterator[Drift]:
    suspects: dict[str, list[Place]] = defaultdict(list)
    for place in sorted(filter(window.is_readable, {*window.pins, *window.holdings.due})):
        listed, due = (window.pins.get(place) or Pin()).deliveries, window.holdings.due.get(place, {})
        for delivery_id in {**listed, **due}:
            if listed.get(delivery_id) != due.get(delivery_id):
                suspects[delivery_id].append(place)
    for delivery_id, places in suspects.items():
        with reader.skipping_unreadable(CART, delivery_rows.row_id(delivery_id)):
            for batch in batches(places, MAX_ACTIONS - 1):
                yield from _confirmed(reader, delivery_id, batch)


def _confirmed(reader: Reader, delivery_id: str, places: list[Place]) -> Iterator[Drift]:
    reader.db.invocation.made_progress()
    wanted = [(CART, delivery_rows.row_id(delivery_id)), *((ITEMS, level_id(place)) for place in places)]
    image, *levels = reader.db.get_at_once(wanted)
    row = from_image(image, DeliveryRow) if image else None
    if row and row.pending:  # a command in steps has reached only some of the levels
        return
    dues = delivery.dues() if row and (delivery := row.delivery) else {}
    for place, level in zip(places, levels, strict=True):
        with reader.skipping_unreadable(ITEMS, level_id(place)):
            yield from _difference(delivery_id, place, level, dues.get(place))


def _difference(delivery_id: str, place: Place, image: Image | None, due: Due | None) -> Iterator[Drift]:
    row = from_image(image, LevelRow) if image else None
    if row is None or row.absent:
        if due:
            detail = f"there is no such level, but delivery {delivery_id} has {due.units:,} due"
            yield Drift("missing", detail, *place, due.units, delivery_id=delivery_id)
    elif (listed := decode_expected(row.expected).deliveries.get(delivery_id)) != due:
        detail = f"it expects {_text(listed)} from delivery {delivery_id}, which has {_text(due)} due"
        expected, actual = (each.units if each else 0 for each in (due, listed))
        yield Drift("incoming", detail, *place, expected, actual, delivery_id=delivery_id)


def _text(due: Due | None) -> str:
    return f"{due.units:,} at {to_time(due.expected_at):%Y-%m-%dT%H:%M:%SZ}" if due else "nothing"
