"""What a caller hears is the stored outcome, `busy`, or a problem that the model must explain too."""

from tests.simulation.checker.books import require
from tests.simulation.model.levels import figures_of
from tests.simulation.model.records import place_of

_NOT_STORED = ("not_found", "invalid_request", "too_large")


def check_answer(checker, key, job, reply, asked_at):
    command = checker.commands[f"caller#{key}"]
    if reply.code == "busy":
        checker.reached["busy"] += 1
    elif job is not command.job:
        require(reply.code == "key_reused", "a key took a second command", job, reply)
        checker.reached["key_reused"] += 1
    elif reply.code in _NOT_STORED and reply.code != command.result:
        require(asked_at <= command.ended_at, "a stored outcome was forgotten", command, reply)
        checker.not_stored(command, reply.code, reply.body, asked_at)
    else:
        told = reply.transaction_id, reply.body
        require(
            told == (command.transaction_id, command.answer), "an answer is not the key's outcome", job, reply
        )
        require((reply.status < 300) == (command.result in ("applied", "ignored")), "a wrong status", reply)
        command.heard_at = min(command.heard_at, checker.time.now)
        checker.reached["replay"] += reply.replayed


def check_dead_letter(checker, job, received_at):
    """A job that the function gives up at once either reused a key or was invalid."""
    command = checker.commands[f"caller#{job['idempotencyKey']}"]
    if job["type"] == command.job["type"]:
        checker.not_stored(command, "dead letter", None, received_at)


def check_read(checker, reply, asked_at):
    """A level is read as it was at some moment. A spread one never seems to have less than it had."""
    require(reply.status == 200 or reply.code in ("busy", "not_found", "too_large"), "a read failed", reply)
    for told in reply.body.get("levels") or reply.body.get("stock") or ():
        states = [level for level in checker.books.levels[place_of(told)].since(asked_at) if level]
        exact = any(level.figures == figures_of(told) for level in states)
        hopeful = any(n.spread and n.available - n.unseen <= told["available"] for n in states)
        require(exact or hopeful, "a read showed a level as it never was", told, states)
        checker.reached["read of a spread level"] += any(level.spread for level in states)
