"""The contract on paper: a shop that takes one command at a time. It shares no code with the service.

A command changes a copy of the shop as it says, and is refused if the copy then breaks a promise.
"""

from collections import Counter
from typing import NamedTuple

from tests.simulation.model import deliveries, locations, orders, rules, stock
from tests.simulation.model.levels import without_zeros
from tests.simulation.model.records import Draft, Refused

_COMMANDS = orders.COMMANDS | stock.COMMANDS | rules.COMMANDS | locations.COMMANDS | deliveries.COMMANDS


class Outcome(NamedTuple):
    answers: dict
    """By result: `applied` or `ignored` with its body, or else each code that is true, with its lines.

    The contract does not say which of several true refusals is given.
    """
    reads: dict
    writes: dict
    effects: dict
    """By level: the change to its figures."""
    tallies: Counter
    """The change to each of the customer's counts."""
    queue_changes: dict
    """By level and entry: the change to the units that wait."""


def run(job, choices, look_up):
    """What the job does to the shop whose records `look_up` gives."""
    draft = Draft(look_up, choices)
    try:
        answer = _COMMANDS["transferOrder" if "reservationId" in job else job["type"]](draft, job)
    except Refused:
        answer = None
    if draft.faults:
        return Outcome(draft.faults, draft.reads, {}, {}, Counter(), {})
    result = "applied" if draft.writes else "ignored"
    changes = draft.effects(), draft.tallies(), without_zeros(draft.queue_changes)
    return Outcome({result: answer}, draft.reads, draft.writes, *changes)


def comparable(result, body):
    """An answer of the service's as the model would give it, since the order of lines means nothing."""
    if result == "customer_required":  # its lines name wherever the units would have been routed
        return sorted({line["itemId"] for line in body["lines"]})
    if result not in ("applied", "ignored"):
        return sorted(body.get("lines", ()), key=_names)
    if "reservation" in body:
        body = body | {"reservation": comparable(result, body["reservation"])}
    return body | {"lines": sorted(body["lines"], key=_names)} if "lines" in body else body


def agrees(outcome, result, body):
    expected = outcome.answers.get(result)
    if isinstance(expected, list):
        expected = {"lines": expected}
    return expected is not None and comparable(result, expected) == comparable(result, body)


def _names(line):
    return line["itemId"], line.get("location") or "", line.get("requested", 0)
