"""There must be one order of the commands, true to real time, in which the model gives every answer.

Each command is given a moment between its first send and its end, so the order cannot contradict real time.
One that was applied starts at its deciding commit. Any other changes nothing, and may take any moment that
suits it. If a command does not fit, it and its rivals are moved past each other, nearest first.
"""

from functools import partial
from heapq import heappop, heappush
from itertools import count, islice
from math import inf
from typing import NamedTuple

from tests.simulation import model
from tests.simulation.checker.books import require
from tests.simulation.checker.matching import choices_of, matches
from tests.simulation.checker.past import Past, each_reading
from tests.simulation.model.levels import without_zeros
from tests.simulation.model.records import DEFINITIONS, own_effects, to_micros

_MOST_TRIES = 300
"""Orders tried without getting any further, before a command is reported."""
_JUST = 1e-9


def check_order(checker):
    """Gives the model's past in that order."""
    return _Search(checker).run()


def _each_once(things):
    """Lazily, since a flash sale's misfit has thousands of rivals, and millions of moves."""
    seen = set()
    for thing in things:
        if thing not in seen:
            seen.add(thing)
            yield thing


class _Misfit(NamedTuple):
    command: object
    outcome: model.Outcome
    past: Past


class _Search:
    def __init__(self, checker):
        self._checker = checker
        self._commands = [each for each in (*checker.commands.values(), *checker.keyless) if each.result]
        self._first_guess = {
            each: each.decided_at if each.result == "applied" else each.ended_at for each in self._commands
        }
        due_times = {to_micros(each.job["expectedAt"]) for each in self._commands if "expectedAt" in each.job}
        self._choices = {each: choices_of(each, checker.skew_seconds, due_times) for each in self._commands}
        self._last_run, self._last_fitted_at = {}, {}
        self._past, self._last_moved, self._fits_until = Past(), {}, -inf

    def run(self):
        numbers, tries, furthest, reached = count(), 0, None, -inf
        waiting = [(0, 0, next(numbers), {})]
        while waiting and tries < _MOST_TRIES:
            moved = heappop(waiting)[-1]
            moments = self._first_guess | moved
            found = self._replay(moments, moved)
            if isinstance(found, Past):
                self._checker.reached["command placed by search"] += len(moved)
                return found
            tries, progress = tries + 1, min(self._first_guess[found.command], moments[found.command])
            if progress > reached:
                tries, furthest, reached = 0, (found, moments), progress
            for command, moment in islice(_each_once(self._moves(found, moments)), _MOST_TRIES):
                heappush(waiting, (-progress, len(moved), next(numbers), moved | {command: moment}))
        return self._report(*furthest)

    def _replay(self, moments, moved):
        """The model's past in this order, or the first command that does not fit.

        It starts where this order parts from the last one.
        """
        last, past = self._last_moved, self._past
        changed = [each for each in last | moved if last.get(each) != moved.get(each)]
        were = [last.get(each, self._first_guess[each]) for each in changed]
        start = min([self._fits_until, *were, *map(moments.get, changed)])
        self._last_moved = moved
        past.forget(start)
        for command in sorted((each for each in self._commands if moments[each] >= start), key=moments.get):
            if command.result == "applied":
                outcome, fits = self._try(command, moments[command], past)
                if fits:
                    past.write(moments[command], outcome.writes, command)
            else:
                outcome, fits = self._try_each_moment(command, past)
            if not fits:
                self._fits_until = moments[command]
                return _Misfit(command, outcome, past)
        return past

    def _try_each_moment(self, command, past):
        """It goes back in time, from one change of anything that the model read to the one before."""
        if (
            command in self._last_fitted_at
            and (tried := self._try(command, self._last_fitted_at[command], past))[1]
        ):
            return tried
        moment = command.ended_at
        while not (tried := self._try(command, moment, past))[1]:
            changed_at = max((past.version(key, moment)[0] for key in tried[0].reads), default=-inf)
            if changed_at <= command.sent_at:
                return tried
            moment = changed_at - _JUST / 2
        self._last_fitted_at[command] = moment
        return tried

    def _try(self, command, moment, past):
        """The model's outcome at that moment, and whether it is the service's."""
        outcome, fits = self._last_run.get(command, (None, False))
        if not outcome or any(past.version(key, moment)[1] != was for key, was in outcome.reads.items()):
            outcome = self._run(command, past, moment, {})
            outcome, fits = self._last_run[command] = outcome, self._fits(command, outcome)

        def versions(key):
            return past.between(key, command.sent_at, command.ended_at) if key[0] in DEFINITIONS else ()

        if not fits and any(versions(key)[1:] for key in outcome.reads):
            for other in each_reading(partial(self._run, command, past, moment), versions):
                if self._fits(command, other):
                    return other, True
        return outcome, fits

    def _run(self, command, past, moment, definitions):
        def look_up(key):
            return definitions[key] if key in definitions else past.version(key, moment)[1]

        first, *others = (model.run(command.job, choices, look_up) for choices in self._choices[command])
        return next((each for each in others if self._fits(command, each)), first)

    def _fits(self, command, outcome):
        return matches(command, outcome, self._checker.share_sales)

    def _rivals(self, misfit, moments):
        """The applied commands that overlap the misfit in time, and use something that it read."""
        command, rivals = misfit.command, []
        for other in self._commands:
            overlaps = other.sent_at <= command.ended_at and command.sent_at <= other.ended_at
            if overlaps and other.result == "applied" and other is not command:
                outcome, _ = self._last_run.get(other) or self._try(other, moments[other], misfit.past)
                if misfit.outcome.reads.keys() & (outcome.writes or outcome.reads).keys():
                    rivals.append(other)
        return sorted(rivals, key=lambda other: abs(moments[other] - moments[command]))

    def _moves(self, misfit, moments):
        """Each is a command and its new moment: just past another, or as near to that as it can go."""
        command, rivals = misfit.command, self._rivals(misfit, moments)
        if command.result == "applied":
            pairs = [
                pair for rival in rivals for pair in ((command, moments[rival]), (rival, moments[command]))
            ]
        else:
            ends = command.sent_at, command.ended_at
            pairs = ((rival, moment) for moment in (*ends, *map(moments.get, rivals)) for rival in rivals)
        for mover, landmark in pairs:
            if landmark > moments[mover]:
                yield mover, min(landmark + _JUST, mover.ended_at - _JUST)
            elif landmark < moments[mover]:
                yield mover, max(landmark - _JUST, mover.sent_at + _JUST)

    def _report(self, misfit, moments):
        command = misfit.command
        changed_stock = (
            f", and changed stock by {own_effects(command.changes)}" if command.result == "applied" else ""
        )
        require(
            False,
            f"no order of the commands explains this {command.result} {command.job['type']}",
            command,
            f"It was answered {command.answer}",
            f"It ended at {command.ended_at:.4f} s{changed_stock}",
            f"It changed the queues by {without_zeros(command.queue_changes)}",
            f"The model answers {misfit.outcome.answers}",
            f"The model changes stock by {misfit.outcome.effects}",
            f"The model changes the queues by {misfit.outcome.queue_changes}",
            *(f"Rival at {moments[rival]:.4f} s: {rival}" for rival in self._rivals(misfit, moments)[:8]),
        )
