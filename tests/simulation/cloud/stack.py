"""Earmark's four real functions, wired to the model as the CDK stack wires them to AWS."""

import gc
import logging
import sys
from contextlib import contextmanager, redirect_stdout, suppress
from os import devnull
from pathlib import Path
from random import Random
from unittest.mock import patch

from earmark_service.api.problems import Busy
from earmark_service.doors.http import HttpDoor
from earmark_service.doors.jobs import JobsDoor
from earmark_service.doors.stream import StreamDoor
from earmark_service.doors.sweeper import SweeperDoor
from earmark_service.runtime.jobs import JobRejected
from earmark_service.runtime.telemetry import logger
from earmark_service.store.schema import TABLES
from tests.simulation.cloud.dynamodb import DynamoDB
from tests.simulation.cloud.faults import Faults
from tests.simulation.cloud.functions import Function, Functions, Throttled
from tests.simulation.cloud.pollers import PolledQueue, PolledStreams
from tests.simulation.cloud.queues import Queues
from tests.simulation.cloud.scheduler import Scheduler
from tests.simulation.cloud.streams import Bus, FailureBucket, Streams
from tests.support.shop import QUEUES

_SHORT_SWEEP_SECONDS = 8, 19.05  # as a backlog would leave it: no time to merge, or time for a few pages
_YOUNG_GARBAGE_ONLY = 20_000, 10**9  # what outlives a request is mostly kept until the run ends


def in_steps(writes):
    """The key's row, if this commit leaves its command with more steps to take."""
    return next((each.new for each in writes if each.table == "Idempotency" and "step" in each.new), None)


class Cloud:
    def __init__(self, seed, lock_seconds=0.008, skew_seconds=0.005, limits=None):
        """Without `limits`, only rows have any, and streams and queues are as erratic as they may be."""
        self.limits, self.functions = limits, Functions(limits)
        self.time, self.random = Scheduler(), Random(seed)
        self.faults = Faults(self.random)
        self.skew_seconds = skew_seconds
        self.outage_until = 0
        names = {table.variable: table.name for table in TABLES}
        self.settings = (
            names | {"EVENT_BUS": "bus", "FAILURE_BUCKET": "failures"} | {name: name for name in QUEUES}
        )
        self.dynamodb = DynamoDB(self, lock_seconds)
        self.queues = PolledQueue(self) if limits else Queues(self)
        self.streams = PolledStreams(self) if limits else Streams(self)
        self.bus, self.failure_bucket = Bus(self), FailureBucket()
        self.services = {
            "dynamodb": self.dynamodb,
            "sqs": self.queues,
            "events": self.bus,
            "s3": self.failure_bucket,
        }
        self.api = Function(self, "api", HttpDoor, 29)
        self.jobs = Function(self, "jobs", JobsDoor, 30)
        self.stream = Function(self, "stream", StreamDoor, 60)
        self.sweeper = Function(self, "sweeper", SweeperDoor, 55)

    def run(self, main):
        """Run `main` in virtual time."""
        thresholds = gc.get_threshold()
        gc.set_threshold(*_YOUNG_GARBAGE_ONLY)
        try:
            with self._quiet():
                return self.time.run(main)
        finally:
            gc.set_threshold(*thresholds)

    def start_background(self, has_consumer=True):
        """The stream consumer, the sweeper, the outages and the deaths between steps."""
        self.dynamodb.on_commit += [self.streams.committed] * has_consumer + [self._maybe_kill]
        self.time.spawn(self._every, 60, self._sweep, delay=self.random.uniform(0, 60))
        self.time.spawn(self._every, 10, self._maybe_go_down)

    def _every(self, seconds, task):
        while True:
            self.time.spawn(task)
            self.time.sleep(seconds)

    def _sweep(self):
        if not self.faults.strikes("sweep missed"):
            is_short = self.faults.strikes("sweep short of time")
            with suppress(Busy, JobRejected, Throttled):
                self.sweeper.invoke({}, self.random.choice(_SHORT_SWEEP_SECONDS) if is_short else None)

    def _maybe_kill(self, caller, writes):
        if in_steps(writes) and self.faults.strikes("killed between steps"):
            caller.killed = True

    def _maybe_go_down(self):
        if self.faults.strikes("outage"):
            self.outage_until = self.time.now + self.random.uniform(2, 15)

    @contextmanager
    def _quiet(self):
        """Logs and metrics go nowhere. An error that a door would log and answer with 500 ends the run.

        `JobRejected` is the injected fault itself. The job that meets it must come back and do its work.
        """

        def fail(error):
            if not isinstance(error, JobRejected):
                raise error

        level = logger.log_level
        logger.setLevel(logging.CRITICAL)
        with (
            Path(devnull).open("w") as nowhere,
            redirect_stdout(nowhere),
            patch.object(logger, "exception", lambda *_, **__: self.time.after(0, fail, sys.exception())),
        ):
            try:
                yield
            finally:
                logger.setLevel(level)
