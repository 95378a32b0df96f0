"""`earmark stock import`, and what all commands on files share."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import msgspec
import typer

from earmark.cli.arguments import AsOf, Yes
from earmark.cli.context import Context
from earmark.cli.failures import ExitCode, Failure
from earmark.cli.locations import ask, doubts, known_locations
from earmark.cli.output import cell, note, print_json, print_table, progress, say
from earmark.client.errors import AccessDenied, OutcomeUnknown
from earmark.files.table import DEFAULT_ENCODING, BadFile, Remark, WrongStock, quoted
from earmark_service.api.fields import DEFAULT_LOCATION, Time, clean_location
from earmark_service.api.problems import InvalidRequest

if TYPE_CHECKING:
    from earmark import Client
    from earmark.files.importing import Import
    from earmark.files.stock_file import StockFile

T = TypeVar("T")

Encoding = Annotated[str, typer.Option(metavar="NAME", help="The file's encoding, such as cp1252.")]
Heading = Annotated[str | None, typer.Option(metavar="HEADING", help="By default, found by its usual names.")]


def import_(
    context: Context,
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV file with a header.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")] = False,
    as_of: AsOf = None,
    location: Annotated[
        str, typer.Option(metavar="NAME", help="For each row that names none.")
    ] = DEFAULT_LOCATION,
    encoding: Encoding = DEFAULT_ENCODING,
    sku_column: Heading = None,
    quantity_column: Heading = None,
    location_column: Heading = None,
    yes: Yes = False,
) -> None:
    """Count stock from a CSV file.

    It may be a plain one, or Shopify's, Magento's or WooCommerce's.
    """
    from earmark.files.importing import Import
    from earmark.files.stock_file import read_stock_file

    with file_faults():
        file = read_stock_file(
            path,
            encoding=encoding,
            location=_location(location),
            sku_column=sku_column,
            quantity_column=quantity_column,
            location_column=location_column,
        )
        sources = (f"{role} from {quoted(heading)}" for role, heading in file.headings.items())
        where = "" if "location" in file.headings else f", all at {quoted(location)}"
        note(f"Read {', '.join(sources)}{where}.")
        note_skipped(file.skipped)
        reason = f"import of {quoted(path.name)}".encode(errors="replace").decode()
        time, known = _time(as_of), known_locations(context)
        job = Import(patient_client(context), context.stack, file, reason, time, known.groups, progress)
    if job.resumed:
        note(f"Taking up the unfinished import of these figures that began at {cell(job.plan.began)}.")
    # A location written as 'Leeds is meant as it stands, and an unfinished import has had its answer.
    meant = {each.location for each in file.entries.values() if each.location_is_marked}
    unsure = [location for _, location in file.entries if location not in meant]
    reasons = [] if yes or job.resumed else list(doubts(unsure, known, job.locations))
    if dry_run:
        for each in reasons:
            note(f"{each}, so the import will ask first.")
        _preview(job, file, context.as_json)
    else:
        ask(reasons)
        _apply(job, file, context.as_json)


def patient_client(context: Context) -> "Client":
    from earmark import Client
    from earmark.files.bulk import PATIENCE_SECONDS

    return Client.from_stack(context.stack, patience_seconds=PATIENCE_SECONDS)


@contextmanager
def file_faults() -> Iterator[None]:
    try:
        yield
    except BadFile as error:
        raise Failure(
            str(error), ExitCode.REFUSED if isinstance(error, WrongStock) else ExitCode.INVALID
        ) from None


def with_progress(description: str, rows: Iterable[T]) -> Iterator[T]:
    with progress(description) as advance:
        for row in rows:
            yield row
            advance(1)


def note_skipped(skipped: list[Remark]) -> None:
    for remark in skipped:
        note(f"Skipped {remark}")


def _preview(job: "Import", file: "StockFile", as_json: bool) -> None:
    plan = job.plan
    if as_json:
        print_json({"changes": plan.changes, "unchanged": plan.unchanged, "skipped": _listed(file.skipped)})
        return
    rows = ((x.item_id, x.location, "new" if x.before is None else x.before, x.counted) for x in plan.changes)
    print_table(("Item", "Location", "On hand", "Counted"), rows)
    if plan.as_of != plan.began or job.resumed:
        say(f"Whatever has moved since {cell(plan.as_of)} would be applied on top.")
    counted, skipped = len(plan.changes), len(file.skipped)
    say(f"Dry run: {counted:,} to count, {plan.unchanged:,} unchanged, {skipped:,} skipped.")


def _apply(job: "Import", file: "StockFile", as_json: bool) -> None:
    again = "The import is not finished. Run the same command again to finish it."
    try:
        lines = job.apply()
    except (KeyboardInterrupt, AccessDenied):  # credentials can lapse midway
        note(again)
        raise
    except OutcomeUnknown as error:
        raise Failure(f"{error.detail}\n{again}", ExitCode.UNKNOWN) from None
    results = Counter(line.result for line in lines)
    late = (file.entries[line.item_id, line.location] for line in lines if line.result == "stale")
    stale = sorted(Remark(entry.line, f"{entry.name} has a later count, which stands") for entry in late)
    note_skipped(stale)
    applied, unchanged = results["applied"], results["unchanged"] + job.plan.unchanged
    skipped = sorted([*file.skipped, *stale])
    if as_json:
        print_json({"applied": applied, "unchanged": unchanged, "skipped": _listed(skipped)})
    else:
        say(f"{applied:,} applied, {unchanged:,} unchanged, {len(skipped):,} skipped.")


def _listed(remarks: list[Remark]) -> list[dict[str, object]]:
    return [remark._asdict() for remark in remarks]


def _location(text: str) -> str:
    try:
        return clean_location(text, "--location")
    except ValueError as error:
        raise InvalidRequest(str(error)) from None


def _time(text: str | None) -> datetime | None:
    try:
        time: datetime | None = msgspec.convert(text, Time | None)
    except msgspec.ValidationError:
        raise InvalidRequest("--as-of takes a time with its zone, as in 2027-01-31T09:00:00Z") from None
    return time
