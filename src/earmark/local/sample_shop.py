"""A made-up shop that sells homeware: three weeks of its commands, ending with some things to attend to."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any, NamedTuple

from earmark_service.api import commands as c
from earmark_service.api.fields import MAX_HOLD_SECONDS
from earmark_service.api.numbers import Number
from earmark_service.api.rules import KitPart

WAREHOUSE, YORK, BATH = "Warehouse", "York shop", "Bath shop"
DAYS = 21

# What is at the warehouse, York and Bath when it opens, and how low the warehouse may run.
_OPENING: dict[str, tuple[int, int | None, int | None, int]] = {
    "APRON-LINEN": (40, 6, None, 8),
    "BOARD-OAK": (26, None, 4, 6),
    "BOWL-SAND": (70, 12, 10, 12),
    "CANDLE-FIG": (90, 15, 14, 20),
    "JUG-COBALT": (7, None, None, 4),
    "MUG-SAGE": (64, 14, None, 15),
    "PLATE-SAND": (120, 16, None, 24),
    "TEAPOT-MOSS": (3, None, None, 2),
    "THROW-WOOL": (9, None, None, 5),
    "VASE-TALL": (2, None, None, 2),
}
_BEST_SELLERS = ("APRON-LINEN", "BOARD-OAK", "BOWL-SAND", "CANDLE-FIG", "PLATE-SAND")
_CUSTOMERS = ("C-204", "C-318", "C-377", "C-452", "C-519", "C-603", "C-688")


class Act(NamedTuple):
    at: datetime
    who: str
    command: c.Command


def life(now: datetime) -> list[Act]:
    """In order of time, and all before `now`."""
    shop = _Shop(now)
    acts = [*shop.opening(), *shop.daily_trade(), *shop.supplies(), *shop.mishaps(), *shop.open_orders()]
    return sorted(acts, key=lambda act: act.at)


def _rules(item_id: str, **rules: Any) -> c.Configure:
    return c.Configure(item_id=item_id, **rules)


class _Shop:
    def __init__(self, now: datetime) -> None:
        self._now, self._random = now, Random(7)

    def opening(self) -> Iterator[Act]:
        counts = [
            c.CountLine(item_id, location, on_hand=units)
            for item_id, figures in _OPENING.items()
            for location, units in zip((WAREHOUSE, YORK, BATH), figures, strict=False)
            if units is not None
        ]
        setting_up: list[c.Command] = [
            _rules("RIBBON-RED", decimals=2),
            c.Count(
                lines=[*counts, c.CountLine("RIBBON-RED", WAREHOUSE, on_hand=50)], reason="Opening stocktake"
            ),
            c.GroupLocations(name="web", locations=[WAREHOUSE, YORK, BATH]),
            _rules("VOUCHER-25", tracked=False),
            _rules("MUG-SAGE", location=WAREHOUSE, safety_stock=4),
        ]
        for number, (item_id, (*_, low)) in enumerate(_OPENING.items()):
            barcode = f"20000000{number + 1:04}"  # shops keep the codes that start with 2 for their own use
            setting_up.append(_rules(item_id, location=WAREHOUSE, barcode=barcode, low_stock_at=low))
        parts = [KitPart("MUG-SAGE", 2), KitPart("CANDLE-FIG", 1), KitPart("RIBBON-RED", Decimal("0.75"))]
        setting_up.append(_rules("GIFT-SET", parts=parts))
        for minutes, command in enumerate(setting_up):
            yield Act(self._ago(DAYS, 8) + timedelta(minutes=minutes), "office", command)

    def daily_trade(self) -> Iterator[Act]:
        for days in range(DAYS - 1, 2, -1):
            number, pick = 1000 + 2 * (DAYS - days), self._random
            basket: dict[str, Number] = {
                "MUG-SAGE": pick.randint(2, 7),
                pick.choice(_BEST_SELLERS): pick.randint(1, 4),
            }
            yield from self._paid(number, self._ago(days, pick.uniform(9, 20)), basket)
            yield Act(self._ago(days - 1, pick.uniform(10, 16)), "stockroom", c.Fulfill(id=f"web-{number}"))
            if days % 3 == 0:
                at, sold = (
                    self._ago(days, 13),
                    [c.Line(pick.choice(("MUG-SAGE", "BOWL-SAND")), YORK, quantity=2)],
                )
                yield Act(at, "york-till", c.Record(id=f"till-{number}", lines=sold, fulfilled_at=at))

    def supplies(self) -> Iterator[Act]:
        yield self._expect(19, "PO-311", "Kiln Lane Pottery", 11, {"MUG-SAGE": 60, "BOWL-SAND": 24})
        yield Act(self._ago(11, 9.5), "stockroom", c.ReceiveDelivery(id="PO-311"))
        yield self._expect(12, "PO-314", "Dales Weavers", 2, {"THROW-WOOL": 20, "APRON-LINEN": 30})
        yield self._expect(9, "PO-315", "Kiln Lane Pottery", -2, {"MUG-SAGE": 48, "PLATE-SAND": 60})
        first_half = [c.ReceiptLine("PLATE-SAND", quantity=36)]
        yield Act(self._ago(3, 11), "stockroom", c.ReceiveDelivery(id="PO-315", lines=first_half))
        yield self._expect(6, "PO-317", "Glassworks Co", -6, {"VASE-TALL": 12})
        mugs, candles = [c.ItemLine("MUG-SAGE", quantity=6)], [c.ItemLine("CANDLE-FIG", quantity=12)]
        yield Act(
            self._ago(8, 15),
            "office",
            c.Transfer(source=WAREHOUSE, to=YORK, lines=mugs, reason="For the window"),
        )
        due = self._ago(-1, 17)
        yield Act(
            self._ago(1, 14),
            "office",
            c.ExpectDelivery(id="TR-42", source=WAREHOUSE, to=BATH, lines=candles, expected_at=due),
        )

    def mishaps(self) -> Iterator[Act]:
        dropped = [c.AdjustLine("MUG-SAGE", WAREHOUSE, delta=-3)]
        yield Act(self._ago(14, 16), "stockroom", c.Adjust(lines=dropped, reason="A box was dropped"))
        chipped = [c.ReturnLine("MUG-SAGE", quantity=2, pool="damaged")]
        yield Act(
            self._ago(4, 12), "office", c.Return(id="web-1016", lines=chipped, reason="Arrived chipped")
        )
        for number, days, basket in (1007, 17, {"JUG-COBALT": 7}), (1019, 11, {"THROW-WOOL": 6}):
            yield from self._paid(number, self._ago(days, 18), dict(basket))
            yield Act(self._ago(days - 1, 11), "stockroom", c.Fulfill(id=f"web-{number}"))
        yield from self._paid(1033, self._ago(5, 10), {"TEAPOT-MOSS": 3, "MUG-SAGE": 4})
        short = [c.CountLine("TEAPOT-MOSS", WAREHOUSE, on_hand=2)]
        yield Act(self._minutes_ago(140), "stockroom", c.Count(lines=short, reason="Spot check"))

    def open_orders(self) -> Iterator[Act]:
        yield from self._paid(1037, self._ago(3, 21), {"VASE-TALL": 5}, arriving_by=self._ago(-10, 12))
        yield from self._paid(1038, self._ago(2, 17), {"GIFT-SET": 2, "VOUCHER-25": 1, "BOARD-OAK": 1})
        yield from self._paid(1039, self._ago(1, 9), {"PLATE-SAND": 8, "BOWL-SAND": 8, "MUG-SAGE": 6})
        plates = [c.FulfillLine("PLATE-SAND", quantity=8)]
        yield Act(
            self._minutes_ago(95), "stockroom", c.Fulfill(id="web-1039", lines=plates, reason="First parcel")
        )
        yield from self._paid(1040, self._minutes_ago(190), {"CANDLE-FIG": 3, "RIBBON-RED": Decimal("2.5")})
        yield from self._paid(1041, self._minutes_ago(50), {"APRON-LINEN": 1})
        yield self._placed(1042, self._minutes_ago(6), {"MUG-SAGE": 2}, hold_seconds=86_400)

    def _placed(self, number: int, at: datetime, basket: dict[str, Number], **terms: Any) -> Act:
        order = c.Reserve(
            id=f"web-{number}",
            reference=f"#{number}",
            customer_id=_CUSTOMERS[number % len(_CUSTOMERS)],
            sources=["web"],
            lines=[c.Line(item_id, quantity=units) for item_id, units in basket.items()],
            **terms,
        )
        return Act(at, "web-shop", order)

    def _paid(self, number: int, at: datetime, basket: dict[str, Number], **terms: Any) -> Iterator[Act]:
        # A shorter hold would be overdue by the real clock, and the sweeper might end it before it is paid.
        yield self._placed(number, at, basket, hold_seconds=MAX_HOLD_SECONDS, **terms)
        yield Act(at + timedelta(minutes=2), "web-shop", c.Confirm(id=f"web-{number}"))

    def _expect(self, days: int, id: str, supplier: str, due_days_ago: int, units: dict[str, int]) -> Act:
        lines = [c.ItemLine(item_id, quantity=quantity) for item_id, quantity in units.items()]
        due = self._ago(due_days_ago, 17)
        delivery = c.ExpectDelivery(id=id, reference=supplier, to=WAREHOUSE, expected_at=due, lines=lines)
        return Act(self._ago(days, 10), "office", delivery)

    def _ago(self, days: int, hour: float) -> datetime:
        return self._now.replace(hour=0, minute=0, second=0) + timedelta(days=-days, hours=hour)

    def _minutes_ago(self, minutes: int) -> datetime:
        return self._now - timedelta(minutes=minutes)
