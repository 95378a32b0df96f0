"""What must hold once the faults have stopped: nothing is stranded, and the tables are as on paper."""

from collections import Counter

from tests.simulation.checker.books import require
from tests.simulation.model.levels import Level
from tests.simulation.model.records import Item, from_json
from tests.simulation.model.rules import rules_of

_UNSET = rules_of(Level(), Item())


def stranded(checker):
    """The holds, steps, spread levels and lines whose turn has come that Earmark has yet to see to."""
    rows = checker.books.rows
    return [
        *(
            id
            for id, row in rows["Cart"].items()
            if row and (row.get("status") == "held" or "pending" in row)
        ),
        *(id for id, row in rows["Claims"].items() if row and id.startswith(("steps#", "sweep"))),
        *checker.in_steps,
        *(place for place, history in checker.books.levels.items() if history.now and history.now.spread),
        *(
            f"a line waits for {place}, though the shelf covers it"
            for place, queue in checker.books.queues.items()
            if queue and checker.books.levels[place].now.on_paper.for_the_queue > 0
        ),
    ]


def check_tables(books, records):
    """The tables hold what the model has after the last command."""
    stored, expected, directory = {}, {}, Counter()
    for (kind, name), record in records.items():
        if kind == "level" and record:
            rules = rules_of(record, records["item", name[0]])
            expected[kind, name] = _level(record), _set_rules(rules, rules)
            if level := books.levels[name].now:
                stored[kind, name] = _level(level.on_paper), _set_rules(level.rules, rules)
        elif kind == "queue" and record:
            expected[kind, name] = dict(record)
        elif kind == "delivery":
            expected[kind, name] = record.status, record.version
        elif kind == "order":
            lines = {place: line[:5] for place, line in record.lines.items()}
            expected[kind, name] = *record[:4], lines
        elif kind == "item":
            expected[kind, name] = record.locations, _set_rules(*[rules_of(Level(), record)] * 2)
        elif kind == "name" and record.levels:
            expected[kind, name] = record.levels
        elif kind in ("grant", "barcode", "sources") and record:
            expected[kind, name] = record
        elif kind == "tally" and record:
            expected.setdefault((kind, name[:2]), []).append(record)
    for place, history in books.levels.items():
        if history.now:
            stored.setdefault(("level", place), history.now)
    stored |= {("queue", place): queue for place, queue in books.queues.items() if queue}
    stored |= dict(_order_or_delivery(id, row) for id, row in books.rows["Cart"].items() if row)
    for id, row in books.rows["Claims"].items():
        kind, *names = id.split("#")
        if kind == "entitlement" and row and row.get("held"):
            stored["grant", tuple(names)] = True
        elif kind == "item":
            item = from_json(row["held"])
            stored[kind, names[0]] = set(item["locations"]), _set_rules(item["rules"], _UNSET)
        elif kind == "sources" and row:
            stored[kind, names[0]] = tuple(from_json(row["held"]))
        elif kind == "directory":
            directory.update(from_json(row["held"])["levels"])
        elif kind == "barcode" and row:
            stored[kind, names[0]] = row["held"]
        elif kind == "tally" and names[1].startswith("item ") and row and row.get("units"):
            stored.setdefault((kind, (names[0], names[1].split()[-1])), []).append(row["units"])
    stored |= {("name", name): levels for name, levels in directory.items() if levels}
    for key in stored | expected:
        found, wanted = (
            sorted(each.get(key, ())) if key[0] == "tally" else each.get(key) for each in (stored, expected)
        )
        require(found == wanted, f"a {key[0]} is not as the model has it at the end", key[1], found, wanted)


def _set_rules(rules, names):
    return {name: rules[name] for name in names if rules.get(name, _UNSET[name]) != _UNSET[name]}


def _level(level):
    return level.figures, level.due, level.in_doubt, level.queued


def _order_or_delivery(id, row):
    if id.startswith("delivery#"):
        return ("delivery", id.removeprefix("delivery#")), (row["deliveryStatus"], row["version"])
    lines = {(line[0], line[1]): tuple(line[2:7]) for line in from_json(row["lines"])}
    return ("order", id), (row.get("customerId"), row["status"], row.get("expiresAt"), row["version"], lines)


def check_every_command_ended(checker, given_up):
    dead = {f"caller#{from_json(body)['idempotencyKey']}" for body in given_up}
    for key, command in checker.commands.items():
        require(command.result or command.excused or key in dead, "a command was lost", command)
