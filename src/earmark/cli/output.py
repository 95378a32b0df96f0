"""Results go to standard output; notes and progress go to standard error. Users' text stays text in both."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import islice

import typer

from earmark_service.api.numbers import Number, plain, to_json

# Control characters, and those that reorder or break a line, would let a name rewrite the screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ROWS_MEASURED = 1000  # a table of any length prints as it is read, in constant memory


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(line: str) -> None:
    """Print one line of a result."""
    _echo(printable(line))


def note(line: str) -> None:
    """Print one line that is no part of the result."""
    print(printable(line), file=sys.stderr)  # unlike `echo`, this stays above a progress bar


def print_json(value: object) -> None:
    typer.echo(printable(to_json(value).decode()).encode())  # the escapes are JSON's own


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], rare: Collection[str] = ()) -> int:
    """Print rows in columns, numbers to the right, with nothing cut short. Returns how many there were.

    A `rare` column is left out while it is all empty or zero. If it turns up late, the headings come again.
    """
    from rich.cells import cell_len

    rows = iter(rows)
    widths = {i: len(heading) for i, heading in enumerate(headings) if heading not in rare}
    printed = 0
    while block := list(islice(rows, _ROWS_MEASURED)):
        new = {i: len(x) for i, x in enumerate(headings) if i not in widths and any(row[i] for row in block)}
        cells = [[cell(value) for value in row] for row in block]
        widths = {i: max(x, *(cell_len(row[i]) for row in cells)) for i, x in sorted((widths | new).items())}
        numeric = {i for i in widths if any(isinstance(row[i], Number) for row in block)}
        if new or not printed:
            typer.secho(_aligned(headings, widths, numeric), bold=True)
        _echo("\n".join(_aligned(row, widths, numeric) for row in cells))
        printed += len(block)
    return printed


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A bar, if standard error is a terminal. Call what this yields, from any thread, with the work done."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.advance(task, done)


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%dT%H:%M:%SZ}"
    if isinstance(value, Number):
        return f"{plain(value):,}"
    return "" if value is None else printable(str(value))


def _echo(text: str) -> None:
    """A name that the terminal's encoding lacks is escaped, so a write that worked does not seem to fail."""
    typer.echo(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))


def _aligned(cells: Sequence[str], widths: dict[int, int], numeric: set[int]) -> str:
    """Those cells whose column has a width."""
    from rich.cells import cell_len

    gaps = {i: " " * (width - cell_len(cells[i])) for i, width in widths.items()}
    return "  ".join(gap + cells[i] if i in numeric else cells[i] + gap for i, gap in gaps.items()).rstrip()
