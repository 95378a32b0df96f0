"""Filling a local stack with the sample shop.

The API stamps a command with the time at which it comes, so it cannot give a shop a past. This runs the
service's own engine on the stack's tables, with a clock that is set back. The stack's functions do the rest.
"""

import time
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import Any

from earmark.client.methods import Client
from earmark.client.stack import Stack
from earmark.local import LocalError
from earmark.local.sample_shop import life
from earmark_service.api.fields import to_micros
from earmark_service.engine.execute import execute
from earmark_service.engine.request import Request
from earmark_service.runtime.container import Runtime, SystemClock
from earmark_service.runtime.invocation import Invocation
from earmark_service.store.dynamo import Dynamo

_COMMAND_SECONDS = 30
_POLL_SECONDS = 0.5
_MAX_POLLS = 240  # two minutes, for what takes a few seconds


class _PastClock(SystemClock):
    behind = 0

    def now(self) -> int:
        return super().now() - self.behind


def fill(stack: Stack) -> None:
    """It returns once the streams have caught up, so that the console's first page is whole."""
    function = stack.aws("lambda").get_function_configuration(FunctionName=stack.api_function_name)
    last_key = play(function["Environment"]["Variables"], cache(stack.aws))
    with Client.from_stack(stack) as client:
        for _ in range(_MAX_POLLS):
            if any(client.transactions(key=last_key)):
                return
            time.sleep(_POLL_SECONDS)
    raise LocalError("The sample shop's history was not ready in time.")


def play(settings: Mapping[str, str], aws: Callable[[str], Any]) -> str:
    """Apply each of the shop's commands at its time. Gives the key of the last."""
    clock = _PastClock()
    runtime = Runtime(settings, aws, clock)
    for number, act in enumerate(life(datetime.now().astimezone())):
        clock.behind += clock.now() - to_micros(act.at)
        invocation, key = Invocation(runtime, _COMMAND_SECONDS), f"sample-{number}"
        caller = f"arn:aws:iam::000000000000:user/{act.who}"
        outcome = execute(Dynamo(invocation), Request(act.command, key, invocation.new_id(), caller))
        if outcome.error:
            raise LocalError(f"The sample shop's `{act.command.type}` failed: {outcome.body.decode()}")
    return key
