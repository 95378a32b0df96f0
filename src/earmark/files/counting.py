"""An import's writes. Each is a count as of one time, or sets a rule, so any of them may be sent again."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

from earmark.client import wire
from earmark.client.methods import Client
from earmark.files.history import entries_since
from earmark_service.api import commands
from earmark_service.api.answers import StockLine
from earmark_service.api.batching import batches
from earmark_service.api.commands import CountLine
from earmark_service.api.fields import MAX_CLOCK_LEAD, MAX_STOCK_LINES, Place
from earmark_service.api.numbers import MAX_UNITS, Number
from earmark_service.api.problems import EarmarkError, InvalidRequest, Refusal, TooLarge

REFUSALS = (InvalidRequest, TooLarge, Refusal)
"""These are about what was sent. Any other error would meet the next request too."""

_JUST_AFTER = timedelta(microseconds=1)


class Writer:
    def __init__(
        self, client: Client, as_of: datetime, reason: str, refused: Callable[[Place, str], None]
    ) -> None:
        self._client, self._as_of, self._reason, self._refused = client, as_of, reason, refused

    def count(self, lines: list[CountLine]) -> Iterator[StockLine]:
        """If a request is refused, its lines go one by one, so that the others are not lost with it."""
        for batch in batches(lines, MAX_STOCK_LINES):
            try:
                yield from self._client.count(batch, as_of=self._as_of, reason=self._reason).lines
            except REFUSALS as error:
                if len(batch) == 1:
                    self._refused(batch[0].place, _cause(error))
                else:
                    yield from (result for line in batch for result in self.count([line]))

    def add_beyond_a_count(self, place: Place, units: Number) -> None:
        """Add what one count cannot state, just after it. The ledger shows what an earlier run has added."""
        reason = f"the rest of the count as of {self._as_of.isoformat()}"
        history = entries_since(self._client, place, self._as_of - timedelta(microseconds=MAX_CLOCK_LEAD))
        due = units - sum(entry.change.on_hand for entry in history if entry.reason == reason)
        while due:
            line = {"itemId": place[0], "location": place[1], "delta": max(min(due, MAX_UNITS), -MAX_UNITS)}
            at = self._as_of + _JUST_AFTER
            self._client.send(wire.command(commands.Adjust, lines=[line], at=at, reason=reason))
            due -= max(min(due, MAX_UNITS), -MAX_UNITS)

    def configure(self, place: Place, rules: dict[str, Any]) -> bool:
        try:
            self._client.configure(*place, reason=self._reason, **rules)
        except REFUSALS as error:
            self._refused(place, f"the rule is not set: {_cause(error)}")
            return False
        return True


def _cause(error: EarmarkError) -> str:
    return f"{error.detail} ({error.code})"
