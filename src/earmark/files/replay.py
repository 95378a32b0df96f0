"""Sending a file's orders through the API at once, and checking the stock that they leave."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping

from earmark.client import wire
from earmark.client.methods import Client
from earmark.files.bulk import Progress, by_item, in_parallel, read_items, read_levels
from earmark.files.orders_file import Basket
from earmark.files.remarks import BadFile, WrongStock, quoted
from earmark_service.api.commands import CountLine, Line
from earmark_service.api.fields import DEFAULT_LOCATION, Output
from earmark_service.api.numbers import MAX_UNITS, Number
from earmark_service.api.problems import InsufficientStock, Refusal, TooLarge

FULFILLED = "fulfilled"

_REASON = "earmark replay"
_ITEMS_NAMED = 5


class Replay(Output):
    outcomes: dict[str, int]
    """How many orders were fulfilled, and how many met each problem."""
    seconds: float
    items: int
    stocked: int
    shipped: int
    left: Number
    faults: list[str]


def demand_of(baskets: Iterable[Basket]) -> Counter[str]:
    demand: Counter[str] = Counter()
    for basket in baskets:
        for item_id, units in basket:
            demand[item_id] += units
    return demand


def replay(
    client: Client, sales: Mapping[str, Basket], share: float, buyers: int, progress: Progress
) -> Replay:
    """Stock `share` of each item's demand, then reserve, confirm and fulfill every sale."""
    opening = {item_id: round(units * share) for item_id, units in demand_of(sales.values()).items()}
    _stock(client, opening, progress)
    run, began = wire.new_key()[:8], time.monotonic()
    with progress("Ordering", len(sales)) as advance:

        def order(numbered: tuple[int, Basket]) -> str:
            outcome = _buy(client, f"replay-{run}-{numbered[0]}", numbered[1])
            advance(1)
            return outcome

        outcomes = dict(zip(sales, in_parallel(order, enumerate(sales.values(), 1), buyers), strict=True))
    seconds = round(time.monotonic() - began, 1)
    shipped = demand_of(sales[order] for order, outcome in outcomes.items() if outcome == FULFILLED)
    closing = read_levels(client, opening, progress)
    faults = []
    for item_id, units in opening.items():
        level, left = closing.get((item_id, DEFAULT_LOCATION)), units - shipped[item_id]
        found = level and (level.on_hand, level.reserved, level.available)
        if left < 0 or found != (left, 0, left):
            faults.append(f"{item_id}: on hand, reserved and available are {found}, not {(left, 0, left)}")
    if share >= 1:
        short = (order for order, outcome in outcomes.items() if outcome == InsufficientStock.code)
        faults += [f"order {order} was refused, though there was stock for every order" for order in short]
    on_hand = sum(level.on_hand for level in closing.values())
    tally = dict(Counter(outcomes.values()).most_common())
    return Replay(tally, seconds, len(opening), sum(opening.values()), shipped.total(), on_hand, faults)


def _stock(client: Client, opening: Mapping[str, int], progress: Progress) -> None:
    for item_id, units in opening.items():
        if units > MAX_UNITS:
            raise BadFile(f"{quoted(item_id)} would need {units:,} units; a count takes {MAX_UNITS:,}.")
    items = read_items(client, opening, progress)
    if known := sorted(item.item_id for item in items if item.locations or item.parts or not item.tracked):
        raise WrongStock(
            f"The stack already holds {len(known):,} of the file's items, such as "
            f"{', '.join(map(quoted, known[:_ITEMS_NAMED]))}. A replay would overwrite their stock: "
            "use an empty stack, such as `earmark serve --temporary`."
        )
    # Expecting 0 spares an item that someone has stocked since that read.
    lines = (CountLine(item_id, on_hand=units, expected_on_hand=0) for item_id, units in opening.items())
    with progress("Stocking", len(opening)) as advance:
        in_parallel(lambda group: advance(len(client.count(group, reason=_REASON).lines)), by_item(lines))


def _buy(client: Client, reservation_id: str, basket: Basket) -> str:
    try:
        client.reserve(reservation_id, [Line(item, quantity=units) for item, units in basket], reason=_REASON)
    except (Refusal, TooLarge) as error:
        return error.code
    client.confirm(reservation_id, reason=_REASON)
    client.fulfill(reservation_id, reason=_REASON)
    return FULFILLED
