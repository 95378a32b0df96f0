"""The audit: read everything once, then look again at whatever does not yet agree."""

from collections.abc import Collection, Iterator
from typing import get_args

from msgspec.structs import replace

from earmark_service.admin.amounts import Amounts
from earmark_service.admin.barcodes import barcode_drifts
from earmark_service.admin.claims import read_claims
from earmark_service.admin.directory import directory_drifts
from earmark_service.admin.incoming import incoming_drifts
from earmark_service.admin.kits import kit_drifts
from earmark_service.admin.ledger import Ledger, read_ledger
from earmark_service.admin.levels import Pin, pin_levels
from earmark_service.admin.lists import Sources, list_drifts
from earmark_service.admin.queue_entries import entry_drifts, read_entries
from earmark_service.admin.reader import Progress, Reader, Scope
from earmark_service.admin.repair_keys import unused_keys
from earmark_service.admin.report import WAIT_SECONDS, Drift, Kind, Report
from earmark_service.admin.steps import commands_in_steps
from earmark_service.admin.tallies import tally_drifts
from earmark_service.admin.unserved import unserved_drifts
from earmark_service.admin.window import Finding, Window
from earmark_service.api.fields import Place
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.schema import CLAIMS

_ABOUT_A_QUEUE = ("reserved", "available", "pool", "waiting", "queue")


def audit(
    db: Dynamo, *, wait_seconds: float = WAIT_SECONDS, progress: Progress = lambda rows: None
) -> Report:
    """Find every drift, writing nothing. What the streams may yet bring gets `wait_seconds` to arrive."""
    reader, sources = Reader(db, progress), Sources(db)
    reader.onlooker = sources.see
    first = _Round(reader, None, wait_seconds)
    drifts = first.drifts()
    # A scan can catch one transaction's rows half committed. It will not do so twice.
    if doubtful := {drift.place for drift in drifts if _rests_on_scan(drift)}:
        keys = unused_keys(db, doubtful)
        again = filter(_rests_on_scan, _Round(reader, doubtful, wait_seconds, first.table_rows).drifts())
        drifts = [drift for drift in drifts if not _rests_on_scan(drift)]
        drifts += [replace(drift, repair_key=keys[drift.place]) for drift in again]
    claims = read_claims(reader)
    if claims.directory_is_whole:  # until then, nothing is answered from the lists
        drifts += list_drifts(reader, sources, wait_seconds)
    drifts += barcode_drifts(reader, claims)
    if not reader.has_unreadable(CLAIMS):  # an unreadable item would be missing from both counts
        drifts += [*directory_drifts(reader, claims), *kit_drifts(reader, claims)]
    window = first.window
    if not any(drift.reservation_id for drift in drifts):  # a stuck command may be halfway through tallies
        drifts += tally_drifts(reader, window.holdings, claims)
    drifts += incoming_drifts(reader, window)
    drifts += entry_drifts(reader, window.holdings, read_entries(reader))
    # Where a level or its queue is wrong, there is no telling what the shelf covers.
    unsound = {drift.place for drift in drifts if drift.kind in _ABOUT_A_QUEUE} | first.stalled
    covered = [place for place, pin in window.pins.items() if pin and pin.for_the_queue]
    drifts += unserved_drifts(reader, set(covered) - unsound, wait_seconds)
    drifts += reader.unreadable.values()
    drifts.sort(key=lambda drift: (get_args(Kind).index(drift.kind), drift.subject))
    return Report(
        sum(pin is None or pin.exists for pin in window.pins.values()),
        len(window.holdings.versions),
        sum(first.entries.values()),
        drifts,
        claims.needs_upgrade,
    )


def _rests_on_scan(drift: Drift) -> bool:
    return drift.kind in ("reserved", "waiting", "missing")


class _Round:
    """One check of all levels, or of the reservations' hold on some."""

    def __init__(
        self, reader: Reader, only: Collection[Place] | None, wait_seconds: float, table_rows: int = 0
    ) -> None:
        self._reader, self._only = reader, only
        self.window = window = Window(reader, only)
        ledger = read_ledger(reader, None if only is None else Scope(only), table_rows)
        self.table_rows = max(table_rows, ledger.rows)
        places = only or {*window.pins, *window.holdings.held, *ledger.entries}
        self.entries: dict[Place, int] = {}
        """How many each level's ledger had when it was last read."""
        self._findings: dict[Place, Finding] = {}
        self._open = {place for place in places if window.is_readable(place)}
        self._incomplete = window.holdings.in_steps | (ledger.waiting if only is None else set())
        self._latest = window.pins
        self.stalled: set[Place] = set()
        """The levels of commands that stayed in steps throughout. `drifts` finds them."""
        self._settle(ledger, wait_seconds)

    def drifts(self) -> list[Drift]:
        drifts = list(self._command_drifts())
        for place, finding in self._findings.items():
            found = self.window.drifts(place, finding)
            # Neither the reservation nor the ledger shows what a command has done until its last step.
            drifts += [drift for drift in found if place not in self.stalled or drift.kind == "available"]
        return drifts

    def _settle(self, ledger: Ledger, wait_seconds: float) -> None:
        self._judge(ledger)
        for _ in self._reader.pauses(wait_seconds, lambda: bool(self._open or self._incomplete)):
            self._judge(read_ledger(self._reader, Scope(self._open, self._incomplete), self.table_rows))

    def _judge(self, ledger: Ledger) -> None:
        self.entries |= {place: len(entries) for place, entries in ledger.entries.items()}
        self._incomplete -= ledger.begun - ledger.waiting
        for place, finding in self._examine(ledger).items():
            # Two entries that are yet to arrive can cancel out, so a busy level must look the same twice.
            steady = not self.window.moved(place) or finding == self._findings.get(place)
            gap_matters = self._only is None or self.window.holdings.in_steps
            if (
                steady
                and None not in (finding.held, finding.waiting)
                and not (any(finding.gap) and gap_matters)
            ):
                self._open.remove(place)
            self._findings[place] = finding

    def _examine(self, ledger: Ledger) -> dict[Place, Finding]:
        window, entries = self.window, ledger.entries
        found = {place: window.examine(place, entries[place]) for place in self._open}
        unclear = [each for each in found if any(found[each].gap) or found[each].entries < len(entries[each])]
        earlier, self._latest = self._latest, pin_levels(self._reader, unclear)
        for place in unclear:
            latest = self._latest.get(place, Pin())
            found[place] = window.examine(place, entries[place], latest)
            # An edit by hand steps no version, so one after the pin looks like a gap. At rest it adds up.
            at_rest = latest == earlier.get(place, Pin())
            if latest and at_rest and window.gap(latest, entries[place]) == Amounts():
                found[place] = found[place]._replace(gap=Amounts())
        return found

    def _command_drifts(self) -> Iterator[Drift]:
        incomplete = set(self._incomplete)
        if self._only is not None and not incomplete:
            return
        for steps in commands_in_steps(self._reader, self.window.holdings.locks):
            if steps.is_torn:
                detail = "a command in steps has lost some of its rows, and cannot end"
                yield steps.drift("torn", detail, row_id=steps.key_id)
            elif steps.key and (transaction_id := steps.key.transaction_id) in incomplete:
                incomplete.remove(transaction_id)
                self.stalled |= steps.places
                detail = f"transaction {transaction_id} is still in steps, so its levels were not checked"
                yield steps.drift("incomplete", detail, transaction_id=transaction_id)
        for transaction_id in incomplete:
            detail = "not yet ledgered and published; a stream record may be missing"
            yield Drift("incomplete", detail, transaction_id=transaction_id)
