"""`earmark console`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from earmark.cli.context import Context
from earmark.cli.failures import Failure
from earmark.cli.output import note

_NEEDED = ("jinja2", "python_multipart", "starlette", "uvicorn")


def console(
    context: Context,
    port: Annotated[int, typer.Option(min=0, max=65_535, help="On 127.0.0.1. By default, any free one.")] = 0,
) -> None:
    """Run the web console for a stack, with your own credentials."""
    if not all(map(find_spec, _NEEDED)):
        raise Failure('The console needs the `console` extra. In a checkout: pip install ".[console]"')
    from earmark.console.running import run

    stack = context.stack
    name = "On this machine" if stack.is_local else context.stack_name or stack.event_bus_name
    run(context.client, name, port, _announce)


def _announce(link: str, can_write: bool) -> None:
    if not can_write:
        note("Your credentials lack the admin grant, so the console can look but not make changes.")
    note("Open this link, and keep it to yourself. Press Ctrl-C to stop.")
    print(link, flush=True)
