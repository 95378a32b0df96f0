"""`earmark stock export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.context import Context
from earmark.cli.files import patient_client, with_progress
from earmark.cli.output import note
from earmark_service.api.problems import InvalidRequest


def export(
    context: Context,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    location: Annotated[str | None, typer.Option(metavar="NAME", help="By default, everywhere.")] = None,
    rules: Annotated[
        bool, typer.Option("--rules", help="Add safety stock, low-stock lines and barcodes.")
    ] = False,
) -> None:
    """Write what is on hand as CSV that imports back."""
    from earmark.files.exporting import export_stock

    if context.as_json:
        raise InvalidRequest("`stock export` writes CSV; for JSON use `stock show --json` or `export`")
    # All is read first: a read that fails midway must not leave half a file to be imported.
    levels = list(with_progress("Reading stock", patient_client(context).stock(location=location)))
    text = export_stock(levels, rules=rules)
    if output is None:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    else:
        output.write_text(text, encoding="utf-8-sig")  # Excel needs the mark to read UTF-8
        note(f"Wrote {len(levels):,} levels to {output}.")
