"""Each command has one decision: a pure function from it and the state to a plan, or to a refusal."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

from earmark_service.api.commands import Command
from earmark_service.domain.guards import check_guards
from earmark_service.domain.plan import Plan
from earmark_service.domain.state import State

C = TypeVar("C", bound=Command)

_MODULES = "configuration", "locations", "pools", "receiving", "repairs", "shipments", "stock", "transfers"
_DECISIONS: dict[type[Command], Callable[[Any, State], Plan]] = {}


def decision(function: Callable[[C, State], Plan]) -> Callable[[C, State], Plan]:
    """Make a function the decision for the type of its `command`."""
    _DECISIONS[function.__annotations__["command"]] = function
    return function


def decide(command: Command, state: State) -> Plan:
    if type(command) not in _DECISIONS:  # a cold container that is asked to reserve need not wait for these
        for module in _MODULES:
            import_module(f"earmark_service.domain.{module}")
    plan = _DECISIONS[type(command)](command, state)
    check_guards(plan.writes, state)
    return plan
