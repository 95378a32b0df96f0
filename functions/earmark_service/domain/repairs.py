"""The decision that corrects a level which the audit found wrong."""

from earmark_service.api import commands
from earmark_service.api.commands import RepairLine
from earmark_service.domain.decisions import decision
from earmark_service.domain.guards import require_known
from earmark_service.domain.levels import Level
from earmark_service.domain.plan import InRange, Move, Plan, change_of
from earmark_service.domain.state import State
from earmark_service.domain.stock import (
    one_for_each_level,
    read_levels,
    reporting,
    require_expected,
    require_line_places,
)


@decision
def repair(command: commands.Repair, state: State) -> Plan:
    levels = read_levels(state, [line.place for line in command.lines])
    require_line_places(
        state, command.lines, levels, reserved="reserved", expected_reserved="expectedReserved", delta="delta"
    )
    lines = one_for_each_level(command.lines)
    require_known(lines, levels, state)
    require_expected(
        {place: (line.expected_reserved, levels[place].reserved) for place, line in lines.items()}, "reserved"
    )
    return reporting([_correction(line, levels[place]) for place, line in lines.items()], levels)


def _correction(line: RepairLine, level: Level) -> Move:
    if line.reserved is None:
        reserved, guard = max(level.reserved + (line.delta or 0), 0), InRange("reserved")
    else:
        reserved, guard = line.reserved, InRange("reserved", line.reserved, line.reserved)
    available = level.shelf - reserved + level.rules.allowance
    change = change_of(reserved=reserved - level.reserved, available=available - level.available)
    return Move(line.place, change, (guard,))
