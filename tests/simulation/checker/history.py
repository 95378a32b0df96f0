"""What was asked, when, and what came of it: all that the search for an order has to explain."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import inf


@dataclass(eq=False)
class Command:
    """Times are the simulation's own seconds, except `clock_read`."""

    key: str | None
    job: dict
    sent_at: float
    result: str | None = None
    answer: dict | None = None
    """`None` with a result means that its lines are not known, as for a dead letter."""
    stored_at: float = inf
    heard_at: float = inf
    decided_at: float | None = None
    """The commit after which it could not turn back, which is the first guess at its place in the order."""
    clock_read: int | None = None
    """The time that the service gave its count or movement, in microseconds since 1970."""
    changes: dict = field(default_factory=lambda: defaultdict(dict))
    """By level: what its commits have done to its figures."""
    queue_changes: Counter = field(default_factory=Counter)
    """By level and entry: what its commits have added to the units that wait."""
    tallies: Counter = field(default_factory=Counter)
    """By customer, item and period: what its commits have added to the count under a limit."""
    taken_after: float | None = None
    """When the invocation began that last reserved units for it. Its place in a queue can be no earlier."""
    alerts: set = field(default_factory=set)
    transaction_id: str | None = None
    began_by: object = None
    """The invocation that made its first commit."""
    steps: int = 0
    has_taken: set = field(default_factory=set)
    """The kinds of thing that its steps have taken, and so might have to give back."""
    excused: bool = False
    """Its caller left, or was given a problem that is not stored, so it need have no outcome."""

    @property
    def ended_at(self):
        return min(self.heard_at, self.stored_at)

    def __str__(self):
        return f"{self.key}, from {self.sent_at:.4f} to {self.ended_at:.4f} s: {self.result} {self.job}"
