"""What the commands on files share."""

import dataclasses
import io
import os
import shlex
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from earmark.cli.context import Context
from earmark.cli.failures import ExitCode, Failure
from earmark.cli.output import note, progress
from earmark.client.errors import AccessDenied, OutcomeUnknown
from earmark.files.remarks import BadFile, NeedsOptions, Remark, WrongStock, grouped, quoted
from earmark_service.api.fields import clean_location
from earmark_service.api.problems import InvalidRequest

if TYPE_CHECKING:
    from earmark import Client

T = TypeVar("T")

_STANDARD_INPUT = Path("-")
_MAX_REASON_CHARS = 500
_FLAGS = {"stack_name": "--stack", "as_json": "--json"}

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, .xlsx or .ods, with a header; - is standard input.")
]
Heading = Annotated[str | None, typer.Option(metavar="HEADING", help="By default, found by its usual names.")]


@dataclass
class Reading(Context):
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as cp1252. By default, UTF-8.")
    ] = None
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Which of a workbook's sheets.")] = None
    sku_column: Annotated[
        list[str] | None, typer.Option(metavar="HEADING", help="Repeat it to make ids from several columns.")
    ] = None
    quantity_column: Heading = None

    def options(self, kind: type[T], **given: Any) -> T:
        """Make `kind`, a dataclass, from the options that have the names of its fields."""
        values = {each.name: getattr(self, each.name, None) for each in dataclasses.fields(kind)}  # type: ignore[arg-type]
        return kind(**{name: value for name, value in (values | given).items() if value is not None})

    @contextmanager
    def faults(self, command: str, path: Path) -> Iterator[None]:
        try:
            yield
        except NeedsOptions as error:
            again = shlex.join(
                [*command.split(), str(path), *_flags(dataclasses.asdict(self) | error.options)]
            )
            raise Failure(f"{error}, run: earmark {again}", ExitCode.INVALID) from None
        except BadFile as error:
            code = ExitCode.REFUSED if isinstance(error, WrongStock) else ExitCode.INVALID
            raise Failure(str(error), code) from None


@dataclass
class Importing(Reading):
    location_column: Heading = None
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the changes, and make none.")] = False
    strict: Annotated[bool, typer.Option("--strict", help="Write nothing if any row would be left out.")] = (
        False
    )
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the ledger.")] = None

    def reason_for(self, path: Path) -> str:
        if self.reason is None:
            name = "standard input" if path == _STANDARD_INPUT else quoted(path.name)
            return f"import of {name}".encode(errors="replace").decode()
        if len(self.reason) > _MAX_REASON_CHARS:
            raise InvalidRequest(f"--reason takes at most {_MAX_REASON_CHARS} characters")
        return self.reason

    def note_remarks(self, kinds: dict[str, Sequence[Remark]]) -> None:
        lines = list(grouped(kinds))
        for line in lines:
            note(line)
        if sum(line.startswith(" ") for line in lines) < sum(map(len, kinds.values())) and not self.as_json:
            note("--json lists them all.")


def source(path: Path) -> Path | bytes:
    return sys.stdin.buffer.read() if path == _STANDARD_INPUT else path


def saved_at(path: Path) -> datetime | None:
    """None for a pipe, which has no such time."""
    try:
        status = os.fstat(sys.stdin.fileno()) if path == _STANDARD_INPUT else path.stat()
    except io.UnsupportedOperation:
        return None
    return datetime.fromtimestamp(status.st_mtime, UTC) if stat.S_ISREG(status.st_mode) else None


def location_option(text: str) -> str:
    try:
        return clean_location(text, "--location")
    except ValueError as error:
        raise InvalidRequest(str(error)) from None


@contextmanager
def resumable(advice: str = "Run the same command again to finish it.") -> Iterator[None]:
    again = f"The import is not finished. {advice}"
    try:
        yield
    except (KeyboardInterrupt, AccessDenied):  # credentials can lapse midway
        note(again)
        raise
    except OutcomeUnknown as error:
        raise Failure(f"{error.detail}\n{again}", ExitCode.UNKNOWN) from None


def patient_client(context: Context) -> "Client":
    from earmark import Client
    from earmark.files.bulk import PATIENCE_SECONDS

    return Client.from_stack(context.stack, patience_seconds=PATIENCE_SECONDS)


def with_progress(description: str, rows: Iterable[T]) -> Iterator[T]:
    with progress(description) as advance:
        for row in rows:
            yield row
            advance(1)


def _flags(options: dict[str, Any]) -> Iterator[str]:
    for name, given in options.items():
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        if given is True:
            yield flag
        elif given:
            for value in given if isinstance(given, list) else [given]:
                yield from (flag, str(value))
