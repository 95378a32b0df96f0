"""A delivery's commands, and its read."""

from typing import Annotated

import typer

from earmark.cli import views
from earmark.cli.arguments import At, IntoPool, ItemLines, OptionalItemLines, Reference, Yes, parse_lines
from earmark.cli.context import Context
from earmark.cli.locations import confirm_journey
from earmark.cli.writing import VersionedWrite, Write
from earmark_service.api import commands
from earmark_service.api.fields import DEFAULT_LOCATION

DeliveryId = Annotated[str, typer.Argument(metavar="ID", help="The delivery's id.")]

_EXPECTED_AT = typer.Option(metavar="TIME", help="When it is due, as in 2027-01-31T09:00:00Z.")


def show(context: Context, id: DeliveryId) -> None:
    """Show a delivery."""
    views.show(context.client.delivery(id), context.as_json)


def expect(
    write: Write,
    id: DeliveryId,
    lines: ItemLines,
    expected_at: Annotated[str, _EXPECTED_AT],
    to: Annotated[str, typer.Option(metavar="NAME", help="The location that it goes to.")] = DEFAULT_LOCATION,
    source: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Your own location that the units leave.")
    ] = None,
    reference: Reference = None,
    at: At = None,
    yes: Yes = False,
) -> None:
    """Record stock that is on its way."""
    fields = {"id": id, "lines": parse_lines(lines), "expectedAt": expected_at, "reference": reference}
    command = write.command(commands.ExpectDelivery, **fields, **{"from": source, "to": to, "at": at})
    if not yes:
        confirm_journey(write, command)
    write.submit(command)


def revise(
    write: VersionedWrite,
    id: DeliveryId,
    lines: OptionalItemLines = None,
    expected_at: Annotated[str | None, _EXPECTED_AT] = None,
) -> None:
    """Change when a delivery is due, or replace all its lines."""
    write.send(commands.ReviseDelivery, id=id, lines=parse_lines(lines), expectedAt=expected_at)


def receive(
    write: VersionedWrite,
    id: DeliveryId,
    lines: OptionalItemLines = None,
    close: Annotated[bool, typer.Option("--close", help="The rest will not come.")] = False,
    pool: IntoPool = None,
    at: At = None,
) -> None:
    """Take in units that arrived; by default, all still due."""
    write.send(commands.ReceiveDelivery, id=id, lines=parse_lines(lines, pool=pool), close=close, at=at)


def close(
    write: VersionedWrite,
    id: DeliveryId,
    restock: Annotated[
        bool, typer.Option("--restock", help="Units in transit are back where they left, and not lost.")
    ] = False,
) -> None:
    """Say that the rest of a delivery will not come."""
    write.send(commands.CloseDelivery, id=id, restock=restock)
