"""Stop `earmark serve` under traffic, again and again, and check what it opens with: `make restarts`."""

import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from itertools import cycle, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from botocore.config import Config
from botocore.exceptions import BotoCoreError

from earmark import Client, OutcomeUnknown, Stack, commands
from earmark.audit import audit, dynamo_for
from earmark.local.emulator import SAFE_ENVIRONMENT
from earmark.local.folder import Folder
from earmark_service.api.batching import batches
from earmark_service.api.parsing import encode_job
from tests.infrastructure.smoke import eventually
from tests.support.serving import serving

_ITEMS = [f"item-{number}" for number in range(120)]  # too many for one transaction
_MOST_ORDERS = 500
_NO_RETRIES = Config(retries={"max_attempts": 0})
_AUDIT_SECONDS = 30  # less than the sweeper would need, so that opening must finish what was under way


def ctrl_c(process):
    process.send_signal(signal.SIGINT)


def sigterm(process):
    process.terminate()


def kill(process):
    """The emulator too. If only the command is killed, the emulator still makes its last save."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid="], text=True)
    [emulator] = [pid for pid, parent in map(str.split, listing.splitlines()) if int(parent) == process.pid]
    os.killpg(int(emulator), signal.SIGKILL)
    process.kill()


class Answered(NamedTuple):
    at_seconds: float
    key: str
    command: commands.Command
    answer: object
    """`None` for a job, of which the queue said only that it had it."""


class Traffic:
    """Small orders, baskets that take steps, and jobs on both queues, until the stack stops answering."""

    def __init__(self, stack, name):
        self.answered = []
        self._stack, self._name = stack, name
        self._shop = Client.from_stack(stack, patience_seconds=0)
        self._sqs = stack.session.client("sqs", endpoint_url=stack.aws_endpoint_url, config=_NO_RETRIES)

    def run_until(self, stop, seconds):
        with self._shop, ThreadPoolExecutor() as pool:
            callers = [pool.submit(self._repeat, order) for order in (self._small, self._large, self._job)]
            try:
                eventually(lambda: len({each.key.split("-")[0] for each in self.answered}) == len(callers))
                time.sleep(seconds)
            finally:
                stop()
            for caller in callers:
                caller.result()

    def _repeat(self, order):
        with suppress(OutcomeUnknown, BotoCoreError):
            for number in range(_MOST_ORDERS):
                order(f"{self._name}-{number}", number)

    def _small(self, name, number):
        self._send(f"small-{name}", _reserve(f"small-{name}", _ITEMS[number % 5 :][:2]))
        self._send(f"small-{name}-paid", commands.Confirm(id=f"small-{name}"))
        self._send(f"small-{name}-sent", commands.Fulfill(id=f"small-{name}"))

    def _large(self, name, number):
        self._send(f"large-{name}", _reserve(f"large-{name}", _ITEMS))

    def _job(self, name, number):
        key, command = f"job-{name}", _reserve(f"job-{name}", _ITEMS[:1])
        ordered = {"QueueUrl": self._stack.ordered_jobs_queue_url, "MessageGroupId": "one"}
        delayed = {"QueueUrl": self._stack.jobs_queue_url, "DelaySeconds": 1}
        self._sqs.send_message(MessageBody=encode_job(command, key), **(ordered if number % 2 else delayed))
        self.answered.append(Answered(time.time(), key, command, None))
        time.sleep(0.1)

    def _send(self, key, command):
        answer = self._shop.send(command, key).answer
        self.answered.append(Answered(time.time(), key, command, answer))


def _reserve(name, items):
    return commands.Reserve(id=name, lines=[commands.Line(item_id=item, quantity=1) for item in items])


def restart(folder, stops, traffic_seconds):
    """Gives a line about each stop, once the start after it has been checked."""
    random, answered, last_stop, summary = Random(0), [], None, ""
    for number, stop in enumerate([*stops, None]):
        with serving(folder, TMPDIR=str(folder)) as serve:
            stack = Stack.find(serve.outputs)
            if last_stop is None:
                with Client.from_stack(stack) as shop:
                    for items in batches(_ITEMS, 30):
                        shop.count(dict.fromkeys(items, 1_000_000))
            else:
                found = _check(serve, stack, answered, last_stop)
                yield f"{number:2} {last_stop.__name__:8}{summary}; {found}"
            if stop is None:
                return
            traffic = Traffic(stack, number)
            traffic.run_until(lambda: stop(serve.process), random.uniform(*traffic_seconds))  # noqa: B023
            assert serve.process.wait() == 0 or stop is kill
        kept = Folder(folder / ".earmark")
        in_steps = sum("step" in key for key in kept.items("Idempotency"))
        summary = f"left {len(kept.records())} records, {len(kept.jobs())} jobs, {in_steps} in steps"
        answered, last_stop = traffic.answered, stop


def _check(serve, stack, answered, stop):
    said = re.search(r"as it was at (\S+ \S+)", serve.banner)
    assert bool(said) == (stop is kill), serve.banner
    opened_at = datetime.fromisoformat(said[1]).timestamp() if said else time.time()
    promised = [each for each in answered if each.at_seconds < opened_at]
    report = audit(dynamo_for(stack), wait_seconds=_AUDIT_SECONDS)
    assert report.clean, report.drifts
    with Client.from_stack(stack) as shop:
        for _, key, command, answer in promised:
            if answer is None:
                eventually(lambda: shop.reservation(command.id))  # noqa: B023
            outcome = shop.send(command, key)
            assert outcome.replayed and answer in (None, outcome.answer), f"{key} was lost"
    found = f"audit clean; {len(promised)} of {len(answered)} answered commands checked"
    if not said:
        return found
    behind_seconds = answered[-1].at_seconds - opened_at
    assert behind_seconds < 10
    return f"{found}; the time given is {behind_seconds:.1f} s before the last answer"


if __name__ == "__main__":
    os.environ.update(SAFE_ENVIRONMENT, no_proxy="*")
    with TemporaryDirectory() as name:
        for line in restart(Path(name), islice(cycle([ctrl_c, sigterm, kill]), 20), (1, 4)):
            print(line, flush=True)
