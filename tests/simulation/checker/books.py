"""What the tables hold, and every state that each level has been in, read from the writes as they commit."""

import zlib
from base64 import b64decode
from bisect import bisect_left, bisect_right
from collections import defaultdict
from math import inf
from typing import NamedTuple

from tests.simulation.model import levels
from tests.simulation.model.queue import Entry
from tests.simulation.model.records import from_json


class Violation(AssertionError):
    pass


def require(truth, promise, *evidence):
    if not truth:
        raise Violation("\n  ".join([promise, *(str(each)[:1500] for each in evidence)]))


class Level(NamedTuple):
    on_hand: int = 0
    reserved: int = 0
    available: int = 0
    rules: dict = {}  # noqa: RUF012
    spread: int | None = None
    """While it is spread over rows, a number that tells that spell from any other."""
    unseen: int = 0
    """Units whose return is certain, but has not reached its row yet, nor been acknowledged to anyone."""
    on_paper: levels.Level = levels.Level()
    """The same level as the model would hold it, which has its pools, its deliveries and its queue's size."""
    figures: dict = {}  # noqa: RUF012

    @property
    def is_low(self):
        return self.available <= self.rules.get("lowStockAt", -inf)


class History:
    """`None` stands for a level that does not exist."""

    def __init__(self):
        self._states, self._readable_until, self._written_at = [None], [], []

    @property
    def now(self):
        return self._states[-1]

    def record(self, time, visible_at, state):
        self._written_at.append(time)
        self._states.append(state)
        self._readable_until.append(max([visible_at, *self._readable_until[-1:]]))

    def since(self, time, until=inf):
        return self._states[
            bisect_left(self._readable_until, time) : bisect_right(self._written_at, until) + 1
        ]


class Books:
    def __init__(self):
        self.levels = defaultdict(History)
        self.rows = {"Cart": {}, "Claims": {}}
        self.queues = defaultdict(dict)
        """By level and entry, the units of each row of the Queue table."""
        self._first_rows, self._shares = {}, defaultdict(dict)
        self._returning = defaultdict(list)
        self._limited_since = defaultdict(list)

    def tally_of(self, row_id):
        """The model's name for a tally. It numbers the periods of an item's limit, and a row dates them."""
        _, customer, name = row_id.split("#")
        _, since, item = name.split()
        return customer, item, self._limited_since[item].index(int(since))

    def record(self, time, write, row):
        if write.table != "Items":
            self.rows[write.table][write.key[0]] = row
            if write.key[0].startswith("item#"):
                periods = self._limited_since[write.key[0].removeprefix("item#")]
                since = from_json(row["held"])["rules"].get("limitedSince")
                periods += [since] if since and since not in periods else []
            return
        item, location, *share = write.key[0].split("#")
        if share:
            self._shares[item, location][write.key[0]] = row
        else:
            self._first_rows[item, location] = row
        if "count" in (self._first_rows[item, location] or ()):
            self._record_level((item, location), time, write.visible_at)
        elif self.levels[item, location].now:  # it was removed. Any other such row only holds a mark
            self.levels[item, location].record(time, write.visible_at, None)

    def record_wait(self, write):
        """Gives the level and entry of a row of the Queue table, and the rise in its units."""
        place, (taken_at, order, item) = tuple(write.key[0].split("#")[:2]), write.key[1].split("#")
        queue, entry = self.queues[place], Entry(int(taken_at), order, item)
        before = queue.pop(entry, 0)
        if write.new:
            queue[entry] = plain(write.new)["units"]
        return place, entry, queue.get(entry, 0) - before

    def _record_level(self, place, time, visible_at):
        history = self.levels[place]
        returning = self._returning[place] = [each for each in self._returning[place] if each[0] > time]
        level = self._level(place, unseen=sum(units for _, units in returning))
        if history.now and level.available > history.now.available:
            returning.append((visible_at, level.available - history.now.available))
        history.record(time, visible_at, level)

    def _level(self, place, unseen):
        first = self._first_rows[place]
        epoch = first.get("epoch")
        sold = sum(
            share["taken"] + (share["takenAtClose"] if share.get("closed", 0) == epoch else 0)
            for share in self._shares[place].values()
        )
        available = first["count"] + first.get("dealt", 0) - sold
        rules = from_json(first.get("rules", "{}"))
        due, in_doubt = from_json(first.get("expected", "[{}, 0]"))
        paper = levels.Level(
            first["onHand"],
            first["reserved"] + sold,
            rules.get("safetyStock", 0),
            rules.get("backorderLimit", 0),
            pools=from_json(first.get("pools", "{}")),
            due={id: tuple(each) for id, each in due.items()},
            in_doubt=in_doubt,
            queued=first.get("queued", 0) + (sold if first.get("waits") else 0),
        )
        paper = paper._replace(error=available - paper.available)
        return Level(paper.on_hand, paper.reserved, available, rules, epoch, unseen, paper, paper.figures)


def plain(image):
    """A row of strings, numbers and base64, without DynamoDB's types."""
    return image and {
        name: from_json(value["N"]) if "N" in value else next(iter(value.values()))
        for name, value in image.items()
    }


def stored_answer(key_row):
    return from_json(zlib.decompress(b64decode(key_row["answer"])))
