"""Lambda: containers that serve one invocation at a time, and the unreliable network that they call over."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from random import Random

from botocore.exceptions import ClientError, ReadTimeoutError

from earmark_service.runtime.clients import READ_TIMEOUT_SECONDS
from earmark_service.runtime.container import Runtime
from tests.simulation.cloud.dynamodb import aws_error
from tests.simulation.cloud.scheduler import EPOCH_SECONDS
from tests.support.payloads import context

# Each way. With an 8 ms lock, a transaction takes about 25 ms, a plain write 7 and a read 5.
_TRAVEL_SECONDS = {"transact_write_items": 0.008, "get_item": 0.0025, "batch_get_item": 0.0035}
_USUAL_TRAVEL_SECONDS = 0.0035

# A cold start: Earmark's own start-up, from docs/benchmarks.md, and an allowance for Lambda's.
_START_UP_SECONDS, _SANDBOX_SECONDS = 0.23, 0.25


class Throttled(Exception):
    """Lambda did not run the function."""


class Killed(BaseException):
    """It is raised again at every call and sleep, so a dead container's `finally` blocks reach nothing."""


@dataclass(eq=False)
class Run:
    """One invocation."""

    function: str
    started_at: float
    timeout_at: float
    killed: bool = False


class Functions:
    """What the functions of one account share."""

    def __init__(self, limits):
        self.concurrency = limits.concurrency if limits else inf
        self.warm_containers = limits.warm_containers if limits else inf
        self.running = self.most_running = 0
        self.started = Counter()
        """Containers, by function."""


class Function:
    def __init__(self, cloud, name, door, timeout_seconds):
        self._cloud, self._name, self._door, self._timeout_seconds = cloud, name, door, timeout_seconds
        self._idle = []

    def invoke(self, event, seconds=None):
        """What the handler returns, or `None` if its container was killed."""
        account = self._cloud.functions
        if account.running >= account.concurrency:
            raise Throttled
        account.running += 1
        account.most_running = max(account.most_running, account.running)
        try:
            container = self._idle.pop() if self._idle else self._new_container()
            return self._run(container, event, seconds or self._timeout_seconds)
        finally:
            account.running -= 1

    def _new_container(self):
        cloud, account = self._cloud, self._cloud.functions
        is_cold = account.started[self._name] >= account.warm_containers
        account.started[self._name] += 1
        if is_cold:
            cloud.time.sleep(_START_UP_SECONDS + _SANDBOX_SECONDS * cloud.random.lognormvariate(0, 0.3))
        return _Container(cloud, self._door)

    def _run(self, container, event, seconds):
        now = self._cloud.time.now
        run = container.run = Run(self._name, now, now + seconds)
        try:
            result = container.handler(event, context(seconds))
        except Killed:
            return None
        finally:
            if not run.killed:
                self._idle.append(container)
        return None if run.killed else result


class _Container:
    """It is its runtime's clock, too."""

    def __init__(self, cloud, door):
        self.run = None
        self._cloud, self._time, self._random, self._faults = cloud, cloud.time, cloud.random, cloud.faults
        self._skew = self._random.uniform(-cloud.skew_seconds, cloud.skew_seconds)
        clients = {name: _Client(self, service) for name, service in cloud.services.items()}
        self.handler = door(Runtime(cloud.settings, clients.get, self, Random(self._random.getrandbits(64))))

    def now(self):
        return EPOCH_SECONDS * 1_000_000 + int((self._time.now + self._skew) * 1_000_000)

    def sleep(self, seconds):
        if not self.run.killed:
            self._time.sleep(seconds)
        if self.run.killed or self._time.now > self.run.timeout_at:
            self._die()

    def call(self, service, operation, **request):
        strikes, uniform = self._faults.strikes, self._random.uniform
        serve = partial(getattr(service, operation), self.run, **request)
        if self.run.killed or strikes("killed before a call"):
            self._die()
        if strikes("container frozen"):
            self.sleep(uniform(0.1, 3))
        if strikes("killed during a call"):
            self._time.spawn(_unheard, serve, delay=self._travel(operation))
            self._die()
        if strikes("request arrives after its timeout"):
            self._time_out(serve, READ_TIMEOUT_SECONDS + uniform(0, 20))
        if strikes("reply lost"):
            self._time_out(serve, self._travel(operation))
        if operation == "transact_write_items" and strikes("transaction stalled"):
            self._time_out(partial(serve, stall_seconds=uniform(3, 6)), self._travel(operation))
        self.sleep(self._travel(operation))
        try:
            return self._answer(serve)
        finally:
            self.sleep(self._travel(operation))

    def _answer(self, serve):
        strikes = self._faults.strikes
        if self._time.now < self._cloud.outage_until or strikes("throttled"):
            raise aws_error("ThrottlingException")
        if strikes("500 before the commit"):
            raise aws_error("InternalServerError", 500)
        if strikes("500 after the commit"):
            _unheard(serve)
            raise aws_error("InternalServerError", 500)
        return serve()

    def _time_out(self, serve, arrives_after):
        self._time.spawn(_unheard, serve, delay=arrives_after)
        self.sleep(READ_TIMEOUT_SECONDS)
        raise ReadTimeoutError(endpoint_url="simulated")

    def _travel(self, operation):
        return _TRAVEL_SECONDS.get(operation, _USUAL_TRAVEL_SECONDS) * self._random.lognormvariate(0, 0.3)

    def _die(self):
        self.run.killed = True
        raise Killed


class _Client:
    def __init__(self, container, service):
        self._container, self._service = container, service

    def __getattr__(self, operation):
        call = vars(self)[operation] = partial(self._container.call, self._service, operation)
        return call


def _unheard(serve):
    with suppress(ClientError):
        serve()
