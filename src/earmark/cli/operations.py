"""`earmark audit`, `earmark redrive` and `earmark upgrade`."""

from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli.context import Context
from earmark.cli.failures import ExitCode, Failure
from earmark.cli.output import note, print_json, progress, say

if TYPE_CHECKING:
    from earmark.audit import Drift, Report

_LEVELS_ADVICE = "`earmark audit --repair` sets the levels right, from the reservations."
_QUEUE_ADVICE = "`earmark audit --repair` sets the queues right, from the reservations."
_STREAM_ADVICE = (
    "If the stream is behind, wait; then try `earmark redrive`. "
    "If its records are lost, as after a restore, use `earmark audit --repair --write-off`."
)
_ADVICE = {
    "unreadable": "Correct or delete each unreadable row by hand.",
    "torn": _LEVELS_ADVICE,
    "missing": "Count each missing level, then run `earmark audit --repair`.",
    "reserved": _LEVELS_ADVICE,
    "available": _LEVELS_ADVICE,
    "pool": "`earmark audit --repair` empties a pool that is below zero. Then count the level's pools.",
    "incoming": "`earmark audit --repair` sets what is incoming right, from the deliveries.",
    "queue": _QUEUE_ADVICE,
    "waiting": _QUEUE_ADVICE,
    "unserved": "If the jobs are behind, wait. Otherwise `earmark audit --repair` has the queues served.",
    "incomplete": _STREAM_ADVICE,
    "ledger": _STREAM_ADVICE,
    "tally": "`earmark audit --repair` sets the tallies right, from the reservations.",
    "barcode": "If two items have one barcode, clear it from one. Then run `earmark audit --repair`.",
    "directory": "`earmark upgrade` or `earmark audit --repair` rebuilds the directory, from the items.",
    "lists": "Run `earmark redrive`. Then `earmark upgrade` or `earmark audit --repair` rebuilds the lists.",
    "kits": "`earmark audit --repair` sets the counts of kits right, from their recipes.",
}


def audit(
    context: Context,
    repair: Annotated[
        bool, typer.Option("--repair", help="Set the rest right, from the reservations and deliveries.")
    ] = False,
    write_off: Annotated[
        bool, typer.Option("--write-off", help="With --repair: balance the ledger for lost stream records.")
    ] = False,
    wait: Annotated[
        int | None,
        typer.Option(min=0, metavar="SECONDS", help="How long to wait for the streams. By default, 90."),
    ] = None,
) -> None:
    """Check that levels, orders, queues and the ledger agree."""
    from earmark import audit as auditing

    if write_off:
        _require_lost(context, repair)
    db, wait_seconds = auditing.dynamo_for(context.stack), auditing.WAIT_SECONDS if wait is None else wait

    def check() -> "Report":
        with progress("Auditing rows") as advance:
            return auditing.audit(db, wait_seconds=wait_seconds, progress=advance)

    def repaired(drift: "Drift") -> None:
        note(f"Repaired {drift}")

    report = (
        auditing.repair(db, context.client.send, check, repaired, write_off=write_off) if repair else check()
    )
    _show(report, context.as_json)
    if not report.clean:
        raise typer.Exit(ExitCode.FAILED)


def redrive(context: Context) -> None:
    """Send failed stream batches and dead letters again."""
    from earmark.admin import redrive as redriving

    with progress("Redriving") as advance:
        outcomes = list(redriving.redrive(context.stack, advance))
    for outcome in outcomes:
        if context.as_json:
            print_json(outcome)
        else:
            say(f"{outcome.source.capitalize()}: {outcome.sent:,} sent again, {len(outcome.left):,} left")
            for line in outcome.left:
                say(f"  {line}")
    if any(outcome.left for outcome in outcomes):
        raise typer.Exit(ExitCode.FAILED)


def upgrade(context: Context) -> None:
    """Build what new features need from older data.

    It is safe under traffic, and can be stopped or run again.
    """
    from earmark.audit import dynamo_for
    from earmark_service import admin

    try:
        with progress("Upgrading rows") as advance:
            done = admin.upgrade(dynamo_for(context.stack), context.client.send, advance)
    except admin.UpgradeUnfinished as error:
        raise Failure(str(error)) from None
    if context.as_json:
        print_json(done)
    else:
        counts = f"Locations: {done.locations:,}. Levels: {done.levels:,}."
        say(f"Up to date. {counts} Items mended: {done.items_mended:,}.")


def _require_lost(context: Context, repair: bool) -> None:
    from earmark.admin.redrive import failed_batches

    if not repair:
        raise Failure("--write-off needs --repair.", ExitCode.INVALID)
    if failed_batches(context.stack):
        raise Failure(
            f"s3://{context.stack.failure_bucket_name} still holds stream records, so they are not lost.\n"
            "Run `earmark redrive`, and remove whatever it cannot send."
        )


def _show(report: "Report", as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    for drift in report.drifts:
        say(str(drift))
    summary = "Clean" if report.clean else f"Drifts: {len(report.drifts):,}"
    say(
        f"{summary}. Levels: {report.levels:,}. Reservations: {report.reservations:,}. "
        f"Ledger entries: {report.entries:,}."
    )
    for advice in dict.fromkeys(_ADVICE[drift.kind] for drift in report.drifts):
        note(advice)
    if report.needs_upgrade:
        note("This stage has data from an earlier release: run `earmark upgrade`.")
