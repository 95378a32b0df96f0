"""The commands that search the whole shop, and the one that follows its stock."""

from itertools import islice
from typing import Annotated, Literal

import typer

from earmark.cli import views
from earmark.cli.arguments import Item, Limit, Prefix, parse_time
from earmark.cli.context import Context
from earmark.cli.output import note, print_json
from earmark.cli.views import lists
from earmark.local.stopping import signals_interrupt
from earmark_service.api.problems import InvalidRequest


def items(
    context: Context,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ITEM", help="By default, all.")] = None,
    prefix: Prefix = None,
    limit: Limit = None,
) -> None:
    """List items with their rules, kits and vouchers too."""
    found = context.client.items(ids or None, prefix=prefix)
    views.show_all(islice(found, limit), lists.items_table, context.as_json)


def holders(
    context: Context,
    item: Item,
    location: Annotated[str | None, typer.Option(metavar="NAME", help="By default, everywhere.")] = None,
    limit: Limit = None,
) -> None:
    """List the reservations that hold an item's units now."""
    found = context.client.holders(item, location)
    views.show_all(islice(found, limit), lists.holders_table, context.as_json)


def deliveries(
    context: Context,
    status: Annotated[Literal["open", "closed"] | None, typer.Option(help="By default, both.")] = None,
    item: Annotated[str | None, typer.Option(metavar="ID", help="Only where this item is still due.")] = None,
    limit: Limit = None,
) -> None:
    """List deliveries, soonest first."""
    found = context.client.deliveries(status=status, item_id=item)
    views.show_all(islice(found, limit), lists.deliveries_table, context.as_json)


def transactions(
    context: Context,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="The earliest time, as in 2027-01-31T09:00:00Z.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Only those before this time.")] = None,
    type: Annotated[str | None, typer.Option(metavar="NAME", help="Such as count or fulfill.")] = None,
    reservation: Annotated[str | None, typer.Option(metavar="ID", help="Only those about it.")] = None,
    delivery: Annotated[str | None, typer.Option(metavar="ID", help="Only those about it.")] = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY", help="Find the outcome of this command or job.")
    ] = None,
    limit: Limit = None,
) -> None:
    """List the last 30 days' commands, newest first."""
    found = context.client.transactions(
        since=parse_time(since, "--since"),
        until=parse_time(until, "--until"),
        type=type,
        key=key,
        reservation_id=reservation,
        delivery_id=delivery,
    )
    hint = "A job that is still queued has no outcome, nor has one in `earmark dead-letters list`."
    views.show_all(islice(found, limit), lists.transactions_table, context.as_json, hint if key else "")


def watch(
    context: Context,
    cursor: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Go on from where an earlier watch stopped.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Stop when nothing more is known.")] = False,
) -> None:
    """Show every level, and then each change, until Ctrl-C.

    With --json, each line is a page: its levels, its removed levels, and the cursor that follows them.
    """
    try:
        with signals_interrupt():
            for page in context.client.watch(cursor):
                is_last = once and not page.more
                if page.levels or page.removed or is_last:
                    (print_json if context.as_json else lists.show_changes)(page)
                cursor = page.cursor
                if is_last:
                    return
    except InvalidRequest:
        cursor = None  # it has been refused, so it is no place to go on from
        raise
    finally:
        if cursor and not context.as_json:
            note(f"To go on from here: --cursor={cursor}")
