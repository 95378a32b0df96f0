"""One key, one outcome: every command, from either door, goes through `execute`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from earmark_service.api.commands import Reserve
from earmark_service.api.keys import plain_key
from earmark_service.api.problems import Busy, KeyReused, NotFound
from earmark_service.domain.reservations import QueueEntry
from earmark_service.engine import deciding, marks, steps
from earmark_service.engine.commit import Transaction, commit
from earmark_service.engine.guessing import Guess
from earmark_service.engine.hot_levels import HotLevels
from earmark_service.engine.memory import Memory
from earmark_service.engine.reading import Reading
from earmark_service.engine.request import Outcome, Request
from earmark_service.engine.retries import Again, Depth, MergeFirst, Unfinished, Waited, reread
from earmark_service.engine.turns import Turns
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.key_rows import KeyRow, key_id, read_key, unfound_id

Prepare = Callable[[Reading], Transaction | KeyRow]

_PROMPT_TRIES = 4  # enough to go from a guess to an exact read and through a merge without sleeping


def execute(db: Dynamo, request: Request, first_in_queue: QueueEntry | None = None) -> Outcome:
    """The outcome stored under the request's key. Raises the problems that are not stored."""
    writer, ours = Writer(db, first_in_queue, is_sale=type(request.command) is Reserve), request.key_row()
    # Format 1 stored a key with its outer spaces and quotes.
    key = read_key(db, key_id(ours.spelt, own=request.is_own)) if ours.spelt else None
    try:
        while key is None or key.step is not None:
            try:
                if key is None:
                    key = writer.commit_next(partial(deciding.next_transaction, db, request.command, ours))
                if key.fingerprint != ours.fingerprint:
                    break
                key = writer.take_steps(key)
            except Unfinished as unfinished:
                writer.finish_other(unfinished)
                key = key and read_key(db, key.id)
    finally:
        with suppress(Busy):  # they also end by themselves
            writer.turns.end_all()
    if key.fingerprint != ours.fingerprint:
        raise KeyReused("this idempotency key came before with another command")
    return Outcome.of_row(key, request)


def report_not_found(db: Dynamo, request: Request, error: NotFound) -> Outcome:
    """Give a job that has stopped waiting for its reservation an event, without using up its key."""
    key = request.key_row()
    key = replace(key, id=unfound_id(plain_key(request.key), key.fingerprint))
    transaction = Transaction(key.with_outcome(error.code, error.problem))
    return Outcome.of_row(Writer(db).commit_next(lambda _: transaction), request)


class Writer:
    """One request's writes."""

    def __init__(
        self, db: Dynamo, first_in_queue: QueueEntry | None = None, *, is_sale: bool = False
    ) -> None:
        """`first_in_queue` is an entry known to have none ahead of it, which saves reading the queue."""
        self._db, self._first_in_queue = db, first_in_queue
        self._memory = Memory(db.invocation.runtime)
        self.turns, self._is_sale = Turns(db), is_sale

    def commit_next(self, prepare: Prepare, key_in_steps: KeyRow | None = None) -> KeyRow:
        """The write loop. Gives the key's row once it has moved on, by this transaction or by another."""
        hot, tries = HotLevels(self._db, self.turns), 0
        reading = self._reading(Depth.ROWS if key_in_steps else Depth.GUESS, key_in_steps, hot)
        while True:
            try:
                transaction = self._prepared(prepare, reading)
                if isinstance(transaction, KeyRow):
                    return transaction
                return commit(self._db, transaction, reading, self._memory, hot)
            except Again as again:
                self._memory.outdate(reading.level_rows if again.stale is None else again.stale)
                tries += 1
                if again.back_off:
                    self._db.invocation.back_off()
                elif tries > _PROMPT_TRIES:
                    self._db.invocation.wait(0, 0.02)
                last, reading = reading, self._reading(again.depth, key_in_steps, hot)
                if isinstance(again, Waited):
                    reading.take_as_read(again.level.place, again.level)
                reading.follow(last, is_sale=self._is_sale and not key_in_steps)

    def _reading(self, depth: Depth, in_steps: KeyRow | None, hot: HotLevels) -> Reading:
        if depth is Depth.GUESS:
            reading: Reading = Guess(self._db, self._memory)
        else:
            reading = Reading(self._db, depth, self._memory.definitions, in_steps.id if in_steps else None)
        reading.first_in_queue = self._first_in_queue
        if self._is_sale and not in_steps and depth is not Depth.SHARES:
            reading.recent = self._memory.recent(reading.now)
            reading.most_of = partial(hot.most_at_once, reading)
        return reading

    def _prepared(self, prepare: Prepare, reading: Reading) -> Transaction | KeyRow:
        try:
            return prepare(reading)
        except MergeFirst as first:
            reading.require_fresh(first.levels)
            self.turns.take(first.levels, for_buyer=self._is_sale)
            raise reread(first.levels) from None
        finally:
            self._memory.learn(reading)

    def take_steps(self, key: KeyRow) -> KeyRow:
        """Take a command's remaining steps, if it has any, beside whoever else is taking them."""
        work = None
        while key.step is not None:
            if work is None or work.round != key.round:
                key, work = steps.read_work(self._db, key)
                continue
            if key.undoing and not key.applied and work.command:
                prepare = partial(deciding.next_transaction, self._db, work.command, key)
                key = self.commit_next(prepare, key)
            else:
                key = self.commit_next(partial(steps.next_step, self._db, work, key), key)
            self._db.invocation.made_progress()
        return key

    def finish_other(self, other: Unfinished) -> None:
        """Finish a command that is in the way or, if that one is held up too, the command at the front."""
        self.turns.end_all()
        while (
            (key := read_key(self._db, other.key_id))
            and key.step
            and other.mark in (None, key.transaction_id)
        ):
            try:
                self.take_steps(key)
                return
            except Unfinished as unfinished:
                other = unfinished
                self._db.invocation.wait(0, 0.02)
        if other.mark:
            marks.remove_if_orphaned(self._db, other.key_id, other.mark)
        self._db.invocation.back_off()  # its first or last commit may not have reached every row
