"""Flash sales on the simulation's model of DynamoDB, beside the plain recipe. Every figure is modelled."""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.flash_chart import chart
from tests.simulation.plain_recipe import Backoff
from tests.simulation.sales import Answers, Sale, hold

CHART = Path(__file__).parents[1] / "docs" / "flash-sale.svg"

_WARM_UP_SECONDS = 1
_BACKOFFS = [Backoff(*pair) for pair in product((0.002, 0.005, 0.01, 0.02), (0.02, 0.05, 0.2))]
_QUICK_BACKOFFS = [Backoff(0.002, 0.02), Backoff(0.01, 0.05)]
_SWAMPED_BACKOFFS = [Backoff(0.02, 1), Backoff(0.2, 4), Backoff(0.02, 0.2)]
_PLAIN_RATES = range(10, 1000, 10)
_RATES, _QUICK_RATES = (100, 500, 1000, 1500, 2000, 2500, 3000), (1500,)

Ladder = dict[int, tuple[Answers, Backoff | None]]


def tables(quick: bool = True, chart_path: Path | None = None) -> Iterator[Table]:
    """`quick` tries fewer rates and backoffs, on a sale a fifth of the size, with 8 ms locks alone."""
    locks = (0.008,) if quick else (0.008, 0.02)
    ladders = {
        lock: {
            "Plain recipe": _plain_ladder(lock, quick),
            "Earmark": _earmark_ladder(lock, quick),
            "Earmark, a pre-order drop": _earmark_ladder(lock, quick, is_pre_order=True),
        }
        for lock in locks
    }
    yield _sustained(ladders)
    sale = Sale(1000, 2, units=1000) if quick else Sale(1000, 8, units=5000)
    swamped = [hold(sale, backoff) for backoff in _SWAMPED_BACKOFFS[: 1 if quick else None]]
    steps = {"Plain recipe": max(swamped, key=lambda answers: len(answers.sales())), "Earmark": hold(sale)}
    yield _step(sale, steps)
    yield _variations(sale, locks)
    if chart_path:
        curves = [
            {rate: answers.p99_seconds() for rate, (answers, _) in ladders[locks[0]][shop].items()}
            for shop in steps
        ]
        chart_path.write_text(chart(curves, list(steps.values())))


def _steady(
    rate: int, lock: float, requests: int, backoff: Backoff | None = None, *, is_pre_order: bool = False
) -> Answers:
    sale = Sale(
        rate, _WARM_UP_SECONDS + max(requests / rate, 2), lock_seconds=lock, is_pre_order=is_pre_order
    )
    return hold(sale, backoff).asked_after(_WARM_UP_SECONDS)


def _plain_ladder(lock: float, quick: bool) -> Ladder:
    """At each rate, the backoff with the best p99. It ends at the first rate where none meets the target."""
    ladder: Ladder = {}
    for rate in _PLAIN_RATES[4 if quick else 0 :]:
        tries = [
            (_steady(rate, lock, 500 if quick else 2000, backoff), backoff)
            for backoff in (_QUICK_BACKOFFS if quick else _BACKOFFS)
        ]
        ladder[rate] = min(tries, key=lambda tried: tried[0].p99_seconds())
        if not ladder[rate][0].meet_the_target():
            break
    return ladder


def _earmark_ladder(lock: float, quick: bool, *, is_pre_order: bool = False) -> Ladder:
    ladder: Ladder = {}
    for rate in _QUICK_RATES if quick else _RATES:
        ladder[rate] = _steady(rate, lock, 2000 if quick else 6000, is_pre_order=is_pre_order), None
        if not ladder[rate][0].meet_the_target():
            break
    return ladder


def _best_rate(ladder: Ladder) -> int:
    return max(
        (rate for rate, (answers, _) in ladder.items() if answers.meet_the_target()), default=min(ladder)
    )


def _sustained(ladders: dict[float, dict[str, Ladder]]) -> Table:
    table = _table("One item, the best rate tried that keeps p99 within 250 ms", "Locks", "Shop", "A second")
    for lock, shops in ladders.items():
        for name, ladder in shops.items():
            answers, backoff = ladder[rate := _best_rate(ladder)]
            tuning = (
                f", backoff {_ms(backoff.first_seconds)} to {_ms(backoff.longest_seconds)}" if backoff else ""
            )
            table.add_row(_ms(lock), name + tuning, f"{rate:,}", *_service(answers))
    return table


def _step(sale: Sale, steps: dict[str, Answers]) -> Table:
    title = f"From idle to {sale.rate:,} requests a second, for {sale.units:,} units"
    table = _table(title, "Shop", "At 90% of the rate", "Sold", "Told sold out")
    for name, answers in steps.items():
        reached = answers.seconds_to_reach(0.9 * sale.rate)
        counts = [f"{answers.results()[result]:,}" for result in ("applied", "insufficient_stock")]
        table.add_row(name, f"{reached:.1f} s" if reached else "never", *counts, *_service(answers))
    return table


def _variations(sale: Sale, locks: tuple[float, ...]) -> Table:
    changes: dict[str, dict[str, Any]] = {
        "One unit each": {},
        "Mixed quantities, 1 to 5": {"quantities": (1, 1, 1, 2, 2, 3, 5), "units": 2 * sale.units},
        "5% released": {"released": 0.05},
        "Two hot items in every basket": {"items": ("HOT-1", "HOT-2")},
        "A recount in mid-sale": {"recount_at": sale.units / sale.rate / 2},
    }
    changes["All four at once"] = {name: value for each in changes.values() for name, value in each.items()}
    variations = {name: sale._replace(**change) for name, change in changes.items()}
    table = _table("Earmark in the same sale, varied", "Sale", "Locks")
    for (name, varied), lock in product(variations.items(), locks):
        table.add_row(name, _ms(lock), *_service(hold(varied._replace(lock_seconds=lock))))
    return table


def _table(title: str, *columns: str) -> Table:
    return Table(*columns, "p99", "Busy", title=f"{title} (modelled)", box=box.MARKDOWN)


def _service(answers: Answers) -> tuple[str, str]:
    return _ms(answers.p99_seconds()), f"{answers.busy_share():.2%}"


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.flash_sale", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smaller run, which leaves the chart as it is")
    is_quick = parser.parse_args().quick
    for each in tables(is_quick, None if is_quick else CHART):
        Console(width=120).print(each)
