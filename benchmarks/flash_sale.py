"""Flash sales on the simulation's model of AWS, beside the plain recipe. Every figure is modelled."""

import argparse
import gc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from rich import box
from rich.console import Console
from rich.table import Table

from benchmarks.flash_chart import chart
from tests.simulation.cloud.limits import Limits
from tests.simulation.plain_recipe import Backoff, hold_plainly
from tests.simulation.sales.answers import Answers
from tests.simulation.sales.holding import SALES, Result, Sale, hold
from tests.simulation.sales.shop import SETTLING_SECONDS

CHART = Path(__file__).parents[1] / "docs" / "flash-sale.svg"
SEEDS = range(301, 306)
"""Nothing is tuned on these. Use seeds under 100 for that."""

_LOCKS = (0.008, 0.02)
_TARGET_SECONDS, _TARGET_BUSY = 0.25, 0.001
_PLAIN_RATES, _PLAIN_REQUESTS = range(10, 200, 10), 1000
_BACKOFFS = (Backoff(0.002, 0.02), Backoff(0.005, 0.02), Backoff(0.01, 0.05))
_SWAMPED_BACKOFFS = (Backoff(0.02, 1), Backoff(0.2, 4), Backoff(0.02, 0.2))

Runs = Sequence[Result]


def tables(seeds: range = SEEDS, scale: float = 1, chart_path: Path | None = CHART) -> Iterator[Table]:
    """`scale` multiplies each sale's rate."""
    sales = {name: sale._replace(rate=round(scale * sale.rate)) for name, sale in SALES.items()}
    drop, hot = sales["drop"], sales["hot"]
    # Each run gets a new process, since one leaves much memory behind. The CDK's Node forbids a fork.
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:

        def start(sale: Sale) -> list[Future[Result]]:
            return [pool.submit(_hold, sale._replace(seed=seed), sale.limits()) for seed in seeds]

        plain_drop = pool.submit(_best_plain_drop, drop._replace(seed=seeds[0]), drop.limits())
        drops = {lock: start(drop._replace(lock_seconds=lock)) for lock in _LOCKS}
        plain_rate = pool.submit(_best_plain_rate, hot._replace(seed=seeds[0]), hot.limits())
        steady = {name: start(sales[name]) for name in ("hot", "pre-orders", "releases", "expiries")}
        dropped = {lock: [each.result() for each in runs] for lock, runs in drops.items()}
        yield _drop(drop, dropped, plain_drop.result())
        done = {name: [each.result() for each in runs] for name, runs in steady.items()}
        yield _one_item(sales, done, *plain_rate.result())
        yield _giving_back(sales, done)
    if chart_path:
        lines = {f"Earmark, {_ms(lock)} locks": _typical(runs) for lock, runs in dropped.items()}
        chart_path.write_text(chart(drop, lines | {"Plain recipe, 8 ms locks": plain_drop.result()}))


def _hold(sale: Sale, limits: Limits) -> Result:
    result = hold(sale, limits)
    gc.freeze()  # the process is about to end, and need not look through all that the run made
    return result


def _best_plain_drop(sale: Sale, limits: Limits) -> Answers:
    return min((hold_plainly(sale, limits, each) for each in _SWAMPED_BACKOFFS), key=Answers.busy_share)


def _best_plain_rate(sale: Sale, limits: Limits) -> tuple[int, Answers]:
    """It climbs until no backoff meets the target."""
    best = 0, Answers()
    for rate in _PLAIN_RATES:
        steady = sale._replace(rate=rate, seconds=_PLAIN_REQUESTS / rate)
        tries = (hold_plainly(steady, limits, backoff) for backoff in _BACKOFFS)
        good = (n for n in tries if n.seconds() <= _TARGET_SECONDS and n.busy_share() <= _TARGET_BUSY)
        if not (answers := next(good, None)):
            break
        best = rate, answers
    return best


def _drop(sale: Sale, by_lock: dict[float, list[Result]], plain: Answers) -> Table:
    title = f"The drop: from idle to {sale.rate:,} buyers a second"
    table = _table(title, "", *(f"{_ms(lock)} locks" for lock in by_lock), "plain recipe, 8 ms")

    def row(name: str, figure: Callable[[Result], float], form: Callable[[float], str], other: str) -> None:
        table.add_row(name, *(_spread(runs, figure, form) for runs in by_lock.values()), other)

    def service(name: str, kinds: Sequence[str], others: tuple[str, str] = ("", "")) -> None:
        row(f"{name}, p99", lambda run: run.answers.of(*kinds).seconds(), _ms, others[0])
        row(f"{name}, busy", lambda run: run.answers.of(*kinds).busy_share(), _share, others[1])

    service("reserves in the rush", ["reserve"], (_ms(plain.seconds()), _share(plain.busy_share())))
    service("reserves of units that came back", ["late reserve"])
    service("confirms", ["confirm"])
    service("releases", ["release"])
    service("shipments", ["fulfill"])
    row("expiries late, at most", lambda run: run.answers.of("expire").seconds(1), _ms, "")
    row("the recount", lambda run: _span(run.answers.of("count")), _ms, "")
    row("units left unsold", lambda run: run.unsold or 0, _whole, "")
    row("events behind, at most", _events_behind, _ms, "")
    row("functions running at once, at most", lambda run: run.most_running, _whole, "")
    return table


def _one_item(
    sales: dict[str, Sale], done: dict[str, list[Result]], plain_rate: int, plain: Answers
) -> Table:
    columns = (
        "asked a second",
        "p99",
        "busy",
        "events behind, at most",
        "the same, in the first half",
        "busiest partition",
    )
    table = _table("One item at a steady rate, with 8 ms locks", "", *columns)

    def row(name: str, rate: str, runs: Runs, answers: Callable[[Result], Answers], *events: str) -> None:
        p99 = _spread(runs, lambda run: answers(run).seconds(), _ms)
        table.add_row(name, rate, p99, _spread(runs, lambda run: answers(run).busy_share(), _share), *events)

    def rush(name: str, sale: Sale) -> None:
        runs = done[sale.name]
        early = _spread(runs, lambda run: run.answers.of("event").asked(0, sale.seconds / 2).seconds(1), _ms)
        events = _spread(runs, _events_behind, _ms), early, _spread(runs, _busiest, "{:.0%}".format)
        row(name, _whole(sale.rate), runs, lambda n: n.answers.of("reserve").asked(SETTLING_SECONDS), *events)

    rush("a hot item", sales["hot"])
    row("its first second", "", done["hot"], lambda n: n.answers.of("reserve").asked(0, SETTLING_SECONDS))
    row("other items beside it", "", done["hot"], lambda run: run.answers.of("other reserve").asked(0))
    row("other items with no rush", "", done["hot"], lambda n: n.answers.of("other reserve").asked(-60, 0))
    rush("pre-orders", sales["pre-orders"])
    table.add_row(
        "plain recipe, at its best", _whole(plain_rate), _ms(plain.seconds()), _share(plain.busy_share())
    )
    return table


def _giving_back(sales: dict[str, Sale], done: dict[str, list[Result]]) -> Table:
    columns = "asked a second", "done a second", "p99", "busy", "events behind, at most"
    table = _table("Giving back the units of one item, with 8 ms locks", "", *columns)

    def row(name: str, kind: str) -> None:
        runs = done[name]
        table.add_row(
            name,
            _whole(sales[name].rate),
            _spread(runs, lambda run: run.answers.of(kind).rate(), _whole, worst=min),
            _spread(runs, lambda run: run.answers.of(kind).seconds(), _ms),
            _spread(runs, lambda run: run.answers.of(kind).busy_share(), _share) if kind == "release" else "",
            _spread(runs, _events_behind, _ms),
        )

    row("releases", "release")
    row("expiries", "expire")
    return table


def _events_behind(run: Result) -> float:
    return float(run.answers.of("event").seconds(1))


def _busiest(run: Result) -> float:
    return max(run.busiest.values())


def _span(tries: Answers) -> float:
    return float(tries[-1].answered_at - tries[0].asked_at)


def _typical(runs: Runs) -> Answers:
    """The run with the median p99."""
    return sorted((run.answers for run in runs), key=lambda each: each.of("reserve").seconds())[
        len(runs) // 2
    ]


def _spread(
    runs: Runs,
    figure: Callable[[Result], float],
    form: Callable[[float], str],
    worst: Callable[[list[float]], float] = max,
) -> str:
    figures = [figure(run) for run in runs]
    return f"{form(median(figures))} ({form(worst(figures))})"


def _table(title: str, *columns: str) -> Table:
    return Table(*columns, title=f"{title}. Modelled: the median seed (the worst)", box=box.MARKDOWN)


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def _share(share: float) -> str:
    return f"{share:.2%}" if share else "0"


def _whole(number: float) -> str:
    return f"{number:,.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.flash_sale", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed at a tenth of the rates, and no chart")
    for each in tables(range(1), 0.1, None) if parser.parse_args().quick else tables():
        Console(width=160).print(each)
