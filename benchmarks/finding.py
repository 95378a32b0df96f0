"""What one page of each list costs, with 10,000 levels and with 100,000."""

from collections.abc import Iterator

from rich.table import Table

from tests.support.growing import GrowingShop

SIZES = (10_000, 100_000)


def tables() -> Iterator[Table]:
    shop, runs = GrowingShop(limit=100), []
    for size in SIZES:
        shop.grow_to(size)
        runs.append(shop.costs())
    shop.close()
    columns = [f"{figure}, {size:,} levels" for size in SIZES for figure in ("found", "calls", "read units")]
    table = Table("", *columns, title="A page of up to 100")
    for name in runs[0]:
        table.add_row(name, *(f"{figure:,g}" for run in runs for figure in run[name]))
    yield table
