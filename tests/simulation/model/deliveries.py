"""Deliveries on paper. A command edits the delivery, and each level is then told what it is due."""

from tests.simulation.model.items import check_places
from tests.simulation.model.records import Delivery, summed, to_micros, to_text
from tests.simulation.model.stock import happened, move, open_level, send_away

_MOST_OPEN = 20


def answer(delivery_id, delivery):
    return {
        "id": delivery_id,
        "to": delivery.to,
        "from": delivery.source,
        "expectedAt": to_text(delivery.expected_at),
        "reference": delivery.reference,
        "status": delivery.status,
        "version": delivery.version,
        "lines": [{"itemId": i, "quantity": n, "received": got} for i, (n, got) in delivery.lines.items()],
        "createdAt": to_text(delivery.created_at),
        "updatedAt": to_text(delivery.updated_at),
    }


def _run(draft, job):
    old = draft["delivery", job["id"]]
    if job["type"] == "expectDelivery":
        if old:
            draft.refuse("delivery_exists")
        old = Delivery(
            job.get("to", "default"), job.get("from"), job.get("reference"), draft.choices.edited_at
        )
    if old is None:
        draft.refuse("not_found")
    if job.get("expectedVersion", old.version) != old.version:
        draft.refuse("version_mismatch")
    check_places(draft, job.get("lines", ()), "quantity")
    new = _EDITS[job["type"]](draft, old, job)
    if not _due(new):
        new = new._replace(status="closed")
    was, now = _due(old), _due(new)
    received = _quantities(job) if "lines" in job else was
    settled = (received if job["type"] == "receiveDelivery" else {}) | (was if new.status == "closed" else {})
    for item in settled:
        _end_doubt(draft, (item, new.to), was.get(item, 0), now.get(item, 0))
    for item in was | now:
        _expect(draft, (item, new.to), job["id"], (new.expected_at, now[item]) if item in now else None)
    if new != old:
        updated_at = max(draft.choices.edited_at, old.updated_at)
        draft["delivery", job["id"]] = new = new._replace(version=old.version + 1, updated_at=updated_at)
    return answer(job["id"], new)


def _announce(draft, delivery, job):
    quantities, at = _quantities(job), happened(draft, job)
    if delivery.source:
        send_away(draft, {(item, delivery.source): units for item, units in quantities.items()}, at)
    lines = {item: (units, 0) for item, units in quantities.items()}
    return delivery._replace(expected_at=to_micros(job["expectedAt"]), lines=lines)


def _revise(draft, delivery, job):
    if "lines" in job and delivery.source:
        draft.fault("invalid_request")
    if delivery.status == "closed":
        draft.refuse("wrong_status")
    if "lines" in job:
        received = {item: got for item, (_, got) in delivery.lines.items() if got}
        quantities = received | _quantities(job)
        delivery = delivery._replace(lines={i: (n, received.get(i, 0)) for i, n in quantities.items()})
    return delivery._replace(expected_at=to_micros(job["expectedAt"])) if "expectedAt" in job else delivery


def _receive(draft, delivery, job):
    lines, at = dict(delivery.lines), happened(draft, job)
    if "lines" not in job and delivery.status == "closed" and any(got < n for n, got in lines.values()):
        draft.refuse("wrong_status")
    for line in job.get("lines") or [{"itemId": i, "quantity": n} for i, n in _due(delivery).items()]:
        item, units = line["itemId"], line["quantity"]
        if draft["item", item] is None:
            draft.fault("unknown_item", item)
            continue
        move(draft, (item, delivery.to), units, at, line.get("pool"))
        quantity, received = lines.get(item, (0, 0))
        lines[item] = quantity, received + units
    return delivery._replace(lines=lines, status="closed" if job.get("close") else delivery.status)


def _close(draft, delivery, job):
    if job.get("restock") and not delivery.source:
        draft.refuse("invalid_request")
    for item, units in _due(delivery).items() if job.get("restock") else ():
        move(draft, (item, delivery.source), units)
    return delivery._replace(status="closed")


def _quantities(job):
    return {item: units for (item, _), units in summed(job["lines"]).items()}


def _due(delivery):
    return {i: n - got for i, (n, got) in delivery.lines.items() if n > got and delivery.status == "open"}


def _expect(draft, place, delivery_id, expected):
    level = open_level(draft, place)
    if level.due.get(delivery_id) != expected:
        due = {id: each for id, each in (level.due | {delivery_id: expected}).items() if each}
        level = level._replace(due=due)
        draft["level", place] = level._replace(in_doubt=min(level.in_doubt, level.incoming))
        if len(due) > _MOST_OPEN:
            draft.fault("too_large")


def _end_doubt(draft, place, was_due, now_due):
    """What is left of it can only be about the level's other deliveries."""
    if (level := draft["level", place]) and level.in_doubt:
        in_doubt = min(level.in_doubt - was_due + now_due, level.incoming - was_due)
        draft["level", place] = level._replace(in_doubt=max(in_doubt, 0))


_EDITS = {
    "expectDelivery": _announce,
    "reviseDelivery": _revise,
    "receiveDelivery": _receive,
    "closeDelivery": _close,
}
COMMANDS = dict.fromkeys(_EDITS, _run)
