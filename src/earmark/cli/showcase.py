"""`earmark demo` and `earmark replay`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli import files
from earmark.cli.failures import Failure, reported
from earmark.cli.output import note, print_json, progress, say
from earmark.files.remarks import grouped
from earmark_service.api.problems import InvalidRequest

if TYPE_CHECKING:
    from earmark.cli.demo import Scene

_MAX_SHARE = 1000


def demo() -> None:
    """Start a local stack, and watch it keep its promises."""
    with reported():
        from earmark import Client
        from earmark.audit import dynamo_for
        from earmark.cli.demo import scenes
        from earmark.local.serve import running

        note("Deploying Earmark's CloudFormation template on a local AWS emulator...")
        with running() as stack, Client.from_stack(stack) as client:
            show_scenes(scenes(client, dynamo_for(stack)))


def show_scenes(scenes: Iterable["Scene"]) -> None:
    wrong = 0
    for scene in scenes:
        wrong += not scene.is_right
        label = typer.style("ok   ", fg="green") if scene.is_right else typer.style("WRONG", fg="red")
        typer.echo(f"{label} {typer.style(scene.title, bold=True)}")
        for line in scene.lines:
            say(f"        {line}")
    if wrong:
        raise Failure(f"{wrong} of these results should not have happened.")


@dataclass
class Replaying(files.Reading):
    order_column: files.Heading = None
    stock: Annotated[
        float, typer.Option(metavar="SHARE", help="How much of each item's demand to stock.")
    ] = 1.0
    buyers: Annotated[int, typer.Option(min=1, max=64, metavar="N", help="How many order at once.")] = 8


def replay(
    context: Replaying,
    path: Annotated[Path, typer.Argument(metavar="ORDERS", help="A file of order, sku and quantity.")],
) -> None:
    """Send a file of orders, and check the stock that is left.

    It stocks the file's items first, and sends several orders at once.
    """
    from earmark.files import replay as replaying
    from earmark.files.orders_file import OrdersReading, read_orders_file

    if not 0 <= context.stock <= _MAX_SHARE:
        raise InvalidRequest(f"--stock takes a share from 0 to {_MAX_SHARE:,}, such as 0.8")
    with context.faults("replay", path):
        file = read_orders_file(files.source(path), context.options(OrdersReading))
        sales = file.sales
        for line in grouped({"Skipped": file.skipped}):
            note(line)
        lines, demand = sum(map(len, sales.values())), replaying.demand_of(sales.values())
        note(f"Read {len(sales):,} sales: {lines:,} lines, {len(demand):,} items, {demand.total():,} units.")
        if others := sum(1 for order in file.orders.values() if order.lines) - len(sales):
            note(f"Left out {others:,} cancellations and adjustments.")
        client = files.patient_client(context)
        result = replaying.replay(client, sales, context.stock, context.buyers, progress)
    if context.as_json:
        print_json(result)
    else:
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in result.outcomes.items())
        say(f"Orders: {outcomes}, in {result.seconds} s")
        say(f"Units:  {result.stocked:,} stocked, {result.shipped:,} shipped, {result.left:,} left")
    if result.faults:
        raise Failure("\n  ".join(["The closing stock does not agree with the answers:", *result.faults]))
    if not context.as_json:
        say(f"The closing stock of all {result.items:,} items is exact.")
