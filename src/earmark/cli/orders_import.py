"""`earmark orders import`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli import files
from earmark.cli.failures import ExitCode, Failure
from earmark.cli.locations import known_locations
from earmark.cli.output import note, print_json, print_table, progress, say

if TYPE_CHECKING:
    from earmark.files.recording import Report


@dataclass
class OrdersImporting(files.Importing):
    order_column: files.Heading = None
    location: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A location or group, for each line that names none. Repeatable."),
    ] = None
    deducted: Annotated[
        bool, typer.Option("--deducted", help="The stock file had already taken these orders off.")
    ] = False
    prefix: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What each reservation's id starts with.")
    ] = None


def import_(given: OrdersImporting, path: files.File) -> None:
    """Record the open orders of a file, as confirmed reservations.

    Their units come from the pool `committed`. An order that is already recorded is left alone.
    """
    from earmark.files.recording import Options, OrdersImport

    locations = [files.location_option(name) for name in given.location or ()]
    options = given.options(Options, location=locations, reason=given.reason_for(path))
    with given.faults("orders import", path):
        source, client = files.source(path), files.patient_client(given)
        job = OrdersImport(client, source, options, known=known_locations(given), progress=progress)
    note(f"Read {job.description}.")
    report, is_refused = job.preview, given.strict and bool(job.preview.left_out)
    if not (given.dry_run or is_refused):
        with files.resumable():
            report = job.apply()
    given.note_remarks({"Skipped": report.skipped, "Check": report.to_check, "Left out": report.left_out})
    if given.as_json:
        print_json(report)
    if is_refused:
        raise Failure("Nothing was recorded. Without --strict, the other orders would be.", ExitCode.INVALID)
    if not given.as_json:
        if given.dry_run:
            print_table(("Order", "Reservation"), ((each.reference, each.id) for each in report.recorded))
        say(_summary(report, given.dry_run))
    if report.left_out:
        raise typer.Exit(ExitCode.LEFT_OUT)


def _summary(report: "Report", dry_run: bool) -> str:
    done = f"{len(report.recorded):,} {'to record' if dry_run else 'recorded'}"
    if waiting := sum(each.waiting for each in report.recorded):
        done += f" ({waiting:,} waiting for stock)"
    others = f"{len(report.skipped):,} skipped, {len(report.left_out):,} left out"
    return f"{'Dry run: ' if dry_run else ''}{done}, {report.already_recorded:,} already recorded, {others}."
