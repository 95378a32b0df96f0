"""`earmark export`."""

import sys

from earmark.cli.context import Context
from earmark.cli.failures import Failure
from earmark.cli.files import with_progress
from earmark.cli.output import print_json


def export(context: Context) -> None:
    """Write everything as JSON Lines.

    That is each level with its rules, reservation, delivery, entitlement and ledger entry.
    """
    from earmark.audit import dynamo_for
    from earmark_service.admin import Reader, records

    reader = Reader(dynamo_for(context.stack))
    # A bar would garble records that go to the same screen.
    for record in records(reader) if sys.stdout.isatty() else with_progress("Exporting", records(reader)):
        print_json(record)
    if reader.unreadable:
        raise Failure(
            "\n  ".join(["The export leaves out these rows:", *map(str, reader.unreadable.values())])
        )
