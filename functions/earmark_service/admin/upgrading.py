"""Building what this release needs from an earlier one's rows. It can be stopped after any write."""

from earmark_service.admin import directory, lists
from earmark_service.admin.reader import Progress, Reader
from earmark_service.admin.repairs import Send
from earmark_service.api.commands import Configure
from earmark_service.api.fields import Output
from earmark_service.store.dynamo import Dynamo

_REASON = "earmark upgrade"


class Upgraded(Output):
    locations: int
    levels: int
    items_mended: int


class UpgradeUnfinished(Exception):
    """Running the upgrade again will finish it, once the cause in the message has passed."""


def upgrade(db: Dynamo, send: Send, progress: Progress = lambda rows: None) -> Upgraded:
    reader = Reader(db, progress)
    lists.rebuild(reader)
    claims, is_done = directory.rebuild(reader)  # last, since it tells the reads that all is built
    for item_id in claims.untallied:
        # Any `configure` starts the item's tallies. One that names no rule can undo nobody's change.
        send(Configure(item_id=item_id, reason=_REASON), None)
    if reader.unreadable:
        cause = "The locations were not listed. Correct or delete these rows, then run `earmark upgrade`:"
        raise UpgradeUnfinished("\n  ".join([cause, *map(str, reader.unreadable.values())]))
    if not is_done:
        raise UpgradeUnfinished(
            f"The locations were not listed: levels were created or removed during all {directory.TRIES} "
            "tries. Run `earmark upgrade` again once any import of new stock has ended."
        )
    return Upgraded(len(claims.levels), claims.levels.total(), len(claims.untallied))
