"""What has happened to levels since a file's time."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

from earmark.client.errors import AccessDenied
from earmark.client.methods import Client
from earmark_service.api.answers import LedgerEntry
from earmark_service.api.fields import Place
from earmark_service.api.problems import UpgradeNeeded

_SURELY_LISTED = timedelta(days=29)  # transactions are listed for 30 days


def entries_since(client: Client, place: Place, time: datetime) -> Iterator[LedgerEntry]:
    return takewhile(lambda entry: entry.at > time, client.ledger(*place))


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
