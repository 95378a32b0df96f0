"""`earmark stock export`."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.arguments import parse_time
from earmark.cli.context import Context
from earmark.cli.failures import Failure
from earmark.cli.files import patient_client, with_progress
from earmark.cli.output import note, progress
from earmark_service.api.answers import Level
from earmark_service.api.fields import clean_optional
from earmark_service.api.problems import InvalidRequest
from earmark_service.api.queries import EVERYWHERE


def export(
    context: Context,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    location: Annotated[str | None, typer.Option(metavar="NAME", help="By default, everywhere.")] = None,
    rules: Annotated[
        bool, typer.Option("--rules", help="Add safety stock, low-stock lines and barcodes.")
    ] = False,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The stock at this past time, as in 2027-01-31T09:00:00Z."),
    ] = None,
) -> None:
    """Write what is on hand as CSV that imports back."""
    from earmark.files.exporting import export_stock

    if context.as_json:
        raise InvalidRequest("`stock export` writes CSV; for JSON use `stock show --json` or `export`")
    # All is read first: a read that fails midway must not leave half a file to be imported.
    if (time := parse_time(as_of, "--as-of")) is None:
        levels = list(with_progress("Reading stock", patient_client(context).stock(location=location)))
    elif rules:
        raise InvalidRequest("--as-of gives past figures, but not past rules: leave out --rules")
    else:
        levels = _past_levels(context, time, location)
    text = export_stock(levels, rules=rules)
    if output is None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    else:
        output.write_text(text, encoding="utf-8-sig")  # Excel needs the mark to read UTF-8
        note(f"Wrote {len(levels):,} levels to {output}.")


def _past_levels(context: Context, time: datetime, location: str | None) -> list[Level]:
    from earmark.audit import dynamo_for
    from earmark_service.admin import Reader, levels_at

    try:
        location = clean_optional(location, "--location")
    except ValueError as error:
        raise InvalidRequest(str(error)) from None
    with progress("Reading the ledger") as advance:
        reader = Reader(dynamo_for(context.stack), advance)
        levels = levels_at(reader, time)
    if reader.unreadable:
        raise Failure("\n  ".join(["These rows are in the way:", *map(str, reader.unreadable.values())]))
    return [level for level in levels if location in (None, EVERYWHERE, level.location)]
