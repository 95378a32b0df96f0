"""From a command to the transaction that comes next: its whole plan, its first step, or its refusal."""

from earmark_service.api.commands import Command
from earmark_service.api.operations import COMMANDS
from earmark_service.api.problems import Busy, EarmarkError, InternalError, Refusal, TooLarge
from earmark_service.domain import orders  # noqa: F401 (a container's first command is usually one of these)
from earmark_service.domain.decisions import decide
from earmark_service.domain.opening import with_new_levels
from earmark_service.domain.plan import Claim, Plan, Queued
from earmark_service.engine import marks, sizes, steps
from earmark_service.engine.commit import Transaction
from earmark_service.engine.proof import Proof
from earmark_service.engine.reading import Reading
from earmark_service.engine.retries import Again, Depth, LedgerBehind
from earmark_service.store import cart_rows, work_rows
from earmark_service.store.dynamo import MAX_ACTIONS, Dynamo
from earmark_service.store.key_rows import APPLIED, IGNORED, KeyRow, read_key
from earmark_service.store.schema import CLAIMS, IDEMPOTENCY
from earmark_service.store.wire import from_image


def next_transaction(db: Dynamo, command: Command, key: KeyRow, reading: Reading) -> Transaction | KeyRow:
    """A key's row is the outcome itself: there is nothing to write."""
    try:
        plan = _plan(command, reading)
        if not plan.changes_nothing:
            return _applying(db, command, key, plan, reading)
    except LedgerBehind:
        return _while_ledger_is_behind(db, key, reading)
    except (Busy, InternalError):
        raise
    except EarmarkError as error:
        return _answering(db, command, key, error, reading)
    return _answering(db, command, key, plan, reading)


def _plan(command: Command, reading: Reading) -> Plan:
    """In a rush, a basket is first routed among the units that it can have without waiting for a turn."""
    try:
        plan = decide(command, reading)
        if not (reading.has_understated and any(type(write) is Queued for write in plan.writes)):
            return plan
    except EarmarkError:
        if not reading.has_understated:
            raise
    finally:
        reading.most_of = None
    return decide(command, reading)


def _applying(db: Dynamo, command: Command, key: KeyRow, plan: Plan, reading: Reading) -> Transaction:
    writes = with_new_levels(plan.writes, reading)
    transaction = Transaction(key.with_outcome(APPLIED, plan.answer), key.step or 0, writes)
    if key.step:
        transaction.also = [work_rows.delete(db.name(CLAIMS), key.transaction_id)]
    if plan.subject:
        before = reading.cart_rows.get(cart_rows.row_id(plan.subject))
        transaction.subject = after = cart_rows.row_for(db, plan.subject, before)
        sizes.require_storable(max(after.stored_bytes, len(transaction.key.answer or b"")), writes)
    room = sizes.most_writes(2 + len(transaction.also)) if plan.subject else MAX_ACTIONS - 1
    if len(writes) <= room:
        transaction.markings = marks.clearing(db, writes, reading, key.transaction_id)
        return transaction
    if transaction.subject is None or COMMANDS[command.type].subject is None:
        raise TooLarge(f"the command would write more than {MAX_ACTIONS} rows; send fewer `lines` at a time")
    reading.check_guessed_ids()
    if reading.has_guessed or reading.lacks_shares(reading.level_rows):
        raise Again(Depth.SHARES)  # read first, so that a doomed command changes nothing
    first = steps.first_step(db, command, key, plan.writes, transaction.subject, reading)
    # A stage's first levels say that it needs no upgrade. After the first pass's marks, they could not tell.
    first.writes = [write for write in writes if type(write) is Claim]
    return first


def _answering(
    db: Dynamo, command: Command, key: KeyRow, decided: Plan | EarmarkError, reading: Reading
) -> Transaction | KeyRow:
    """For a command that changes nothing. Its answer is stored once it is proved."""
    if reading.has_guessed:
        raise Again(Depth.ROWS, stale=())
    if command.is_own and not key.step:  # such as an expiry that came too late, which is no news to anyone
        return _with_outcome(key, decided)
    error = decided if isinstance(decided, EarmarkError) else None
    proof = Proof(db, reading, command, error, key.transaction_id)
    outcome = _with_outcome(key, decided)  # only now, since a proof may drop some of a refusal's lines
    if key.step:
        proof.check_now()
        return steps.last_step(db, outcome, key.step, reading)
    if error is not None and not isinstance(error, Refusal):
        # This is not stored, but the key may have an outcome from a time when the state was different.
        if earlier := proof.check_now((IDEMPOTENCY, key.id))[0]:
            return from_image(earlier, KeyRow)
        raise error
    if not proof.suits_conditions:
        proof.seal_if_crowded()
        proof.check_now()
        return Transaction(outcome)
    if reading.depth is not Depth.GUESS:  # the last try's conditions may have failed on a live mark
        proof.check_marks()
    return Transaction(outcome, also=proof.conditions())


def _with_outcome(key: KeyRow, decided: Plan | EarmarkError) -> KeyRow:
    if isinstance(decided, Plan):
        return key.with_outcome(IGNORED, decided.answer)
    return key.with_outcome(decided.code, decided.problem)


def _while_ledger_is_behind(db: Dynamo, key: KeyRow, reading: Reading) -> KeyRow:
    """A replay need not wait. And a command in steps is not ledgered until somebody finishes it."""
    if earlier := read_key(db, key.id):
        return earlier
    found = [stored.row.mark for stored in reading.level_rows.values() if stored]
    marks.require_finished(db, found, key.transaction_id)
    raise Again(Depth.ROWS, back_off=True)
