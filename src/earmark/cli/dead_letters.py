"""`earmark dead-letters`."""

from typing import Annotated

import typer

from earmark.cli import views
from earmark.cli.context import Context
from earmark.cli.failures import ExitCode, Failure
from earmark.cli.output import note, print_json, say
from earmark.cli.views import lists


def list_(context: Context) -> None:
    """List the jobs that failed for good. With --json, each has its body."""
    from earmark.admin.dead_letters import list_dead_letters

    listed = list_dead_letters(context.stack)
    views.show_all(listed.letters, lists.dead_letters_table, context.as_json)
    if listed.unseen:
        note(f"About {listed.unseen:,} more are not shown: SQS shows only the first ten of an ordered group.")


def discard(
    context: Context,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="From `dead-letters list`.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Discard every dead letter.")] = False,
) -> None:
    """Delete dead letters, so that they are never run."""
    from earmark.admin import dead_letters

    if bool(ids) == everything:
        raise Failure("Name the dead letters to discard, or give --all.", ExitCode.INVALID)
    unfound = set(ids or ())
    for letter in dead_letters.discard(context.stack, ids or None):
        unfound.discard(letter.id)
        if context.as_json:
            print_json(letter)
        else:
            say(f"Discarded {letter.id}: {letter.body[:200]}")
    if unfound:
        raise Failure(f"No dead letter has the id {' or '.join(sorted(unfound))}.")
