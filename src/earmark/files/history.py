"""What has happened to levels since a file's time."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from time import monotonic, sleep

from earmark.client.errors import AccessDenied
from earmark.client.methods import Client
from earmark_service.api.answers import LedgerEntry, Level
from earmark_service.api.fields import Place
from earmark_service.api.problems import UpgradeNeeded

LAG_SECONDS = 20.0
"""How long an import waits for the ledger, which is written a moment after each change."""

_POLL_SECONDS = 0.25
_SURELY_LISTED = timedelta(days=29)  # transactions are listed for 30 days


def entries_since(client: Client, place: Place, time: datetime) -> Iterator[LedgerEntry]:
    return takewhile(lambda entry: entry.at > time, client.ledger(*place))


def caught_up(client: Client, level: Level, time: datetime, deadline: float) -> list[LedgerEntry] | None:
    """The entries from `time` until the level was as it is here. None if they have not come by `deadline`."""
    while True:
        entries = []
        for entry in client.ledger(level.item_id, level.location):
            entries.append(entry)
            if entry.at <= time:
                break
        for position, entry in enumerate(entries):
            after = entry.after or level  # a hot level's entries do not say
            if (after.on_hand, after.reserved, after.pools) == (level.on_hand, level.reserved, level.pools):
                return [each for each in entries[position:] if each.at > time]
        if monotonic() > deadline:
            return None if entries else []  # a level that has long been idle has outlived its entries
        sleep(_POLL_SECONDS)


def maybe_moved(client: Client, places: Collection[Place], time: datetime) -> set[Place]:
    """Those that anything but a count may have changed, so that only their ledgers need be read.

    The shop's transactions tell which, unless there are more of them than there are ledgers to read.
    """
    if not places or time < datetime.now(UTC) - _SURELY_LISTED:
        return set(places)
    try:
        events = list(islice(client.transactions(since=time), len(places) + 1))
    except (AccessDenied, UpgradeNeeded):
        return set(places)
    if len(events) > len(places) or any(event.truncated for event in events):
        return set(places)
    effects = (effect for event in events if event.type != "count" for effect in event.effects)
    return {(effect.item_id, effect.location) for effect in effects}.intersection(places)
