"""`earmark serve`."""

from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.failures import ExitCode, Failure, reported

_DEFAULT_FOLDER = Path(".earmark")


def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="Where the API answers, on 127.0.0.1.")] = 8080,
    outputs_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the stack's outputs here once all is ready.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the data in this folder. By default, ./.earmark.")
    ] = None,
    temporary: Annotated[bool, typer.Option("--temporary", help="Start empty, and keep nothing.")] = False,
    sample: Annotated[
        bool, typer.Option("--sample", help="Start with a made-up shop to look around, and keep nothing.")
    ] = False,
) -> None:
    """Run the whole stack on this machine, on an emulator."""
    with reported():
        from earmark.local.serve import serve

        if data and (temporary or sample):
            raise Failure(
                f"Give --data or {'--sample' if sample else '--temporary'}, not both.", ExitCode.INVALID
            )
        serve(port, outputs_file, None if temporary or sample else data or _DEFAULT_FOLDER, sample=sample)
