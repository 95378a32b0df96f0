"""A mirror that follows the stock all day, and what the lists must say once the streams have drained."""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

from earmark_service.store import change_rows, list_rows
from tests.simulation.checker.books import plain, require
from tests.simulation.cloud.scheduler import EPOCH_SECONDS
from tests.simulation.model.levels import figures_of
from tests.support.mirror import Mirror, by_place

_PARTITIONS = (1, 1, 1, 2, 8)  # with few, a small shop's consumers meet as a large one's do


@contextmanager
def few_partitions(random):
    shards = random.choice(_PARTITIONS)
    with patch.object(change_rows, "SHARDS", shards), patch.object(list_rows, "SHARDS", shards):
        yield


class Follower:
    """A mirror that starts at a random moment. It reads after some writes, above all if one has stalled."""

    def __init__(self, day, checker):
        self._day, self._checker, self._streams = day, checker, day.cloud.streams
        self.mirror = Mirror(day.callers.get, limit=day.random.choice((10, 40, 500)))
        self._is_reading, self._stalls = True, 0
        day.cloud.dynamodb.on_commit.append(self._committed)
        day.spawn(self._read, delay=day.random.uniform(0, day.random.choice((2, 30))))

    def _committed(self, caller, writes):
        is_news = any(change_rows.is_change(write.key[0]) for write in writes if write.table == "Lists")
        stalls = self._day.cloud.faults.counts["write to Lists stalled"]
        if is_news and not self._is_reading and (stalls > self._stalls or self._day.chance(0.1)):
            self._is_reading, self._stalls = True, stalls
            self._day.spawn(self._read)

    def _read(self):
        """It must then have every level that has not changed since the oldest record still to be consumed."""
        left = [batch[0] for batch in (*self._streams.unread.values(), *self._streams.given_up) if batch]
        times = [record["dynamodb"]["ApproximateCreationDateTime"] - EPOCH_SECONDS for record in left]
        consumed_until = min([self._day.time.now, *times])
        copy = self.mirror.catch_up()
        for place, history in self._checker.books.levels.items():
            [level, *later] = history.since(consumed_until)
            told = figures_of(copy[place]) if place in copy else None
            require(later or told == (level and level.figures), "a mirror is wrong", place, told, level)
        self._checker.reached["mirror checked"] += 1
        self._is_reading = False


def check_mirror(callers, books, follower):
    stock = by_place(_all(callers, "levels", "/stock"))
    expected = {place: history.now.figures for place, history in books.levels.items() if history.now}
    listed = {place: figures_of(level) for place, level in stock.items()}
    require(listed == expected, "the list of levels is wrong", _differences(listed, expected))
    copy = follower.mirror.catch_up()
    require(copy == stock, "a mirror is wrong", _differences(copy, stock))


def check_lists(callers, checker, lists):
    levels = {place: history.now for place, history in checker.books.levels.items() if history.now}
    for state, holds in {
        "low": lambda level: level.is_low,
        "out": lambda level: level.available <= 0,
        "waiting": lambda level: level.figures.get("waiting"),
        "oversold": lambda level: level.available + level.figures.get("incoming", 0) < 0,
        "pooled": lambda level: level.on_paper.pools,
    }.items():
        listed = by_place(_all(callers, "levels", "/stock", state=state)).keys()
        expected = {place for place, level in levels.items() if holds(level)}
        require(listed == expected, f"the list of levels that are {state} is wrong", listed ^ expected)

    orders = _all(callers, "reservations", "/reservations")
    for status in "held", "confirmed":
        listed = [each["id"] for each in _all(callers, "reservations", "/reservations", status=status)]
        expected = [each["id"] for each in orders if each["status"] == status]
        require(sorted(listed) == sorted(expected), f"the list of {status} orders is wrong", listed, expected)
    _check_holders(callers, levels, orders)

    listed = {row["source"] for row in map(plain, lists.rows()) if row["id"].startswith("transactions#*")}
    ended = {each.transaction_id for each in (*checker.commands.values(), *checker.keyless)} - {None}
    require(listed == ended, "the list of transactions is wrong", listed ^ ended)


def _check_holders(callers, levels, orders):
    expected, listed, waiting = Counter(), Counter(), Counter()
    for order in orders:
        for line in (line for line in order["lines"] if line["reserved"]):
            for part in [{"itemId": line["itemId"], "quantity": 1}, *line.get("parts", ())]:
                is_anywhere = "parts" in line and part["itemId"] == line["itemId"]
                place = part["itemId"], line["location"]
                at = line["location"] if is_anywhere or place in levels else None
                expected[order["id"], part["itemId"], at] += line["reserved"] * part["quantity"]
    for item in sorted({item for _, item, _ in expected}):
        for holder in _all(callers, "holders", "/holders", itemId=item):
            listed[holder["reservationId"], item, holder["location"]] += holder["reserved"]
            waiting[item, holder["location"]] += holder["waiting"]
    require(listed == expected, "the holders are wrong", _differences(listed, expected))
    wrong = [place for place, level in levels.items() if waiting[place] != level.on_paper.queued]
    require(not wrong, "the holders' waiting units are not their level's", wrong)


def _all(callers, name, path, **query):
    found, cursor = [], ""
    while cursor is not None:
        page = callers.get(path, limit=100, cursor=cursor, **query).body
        found, cursor = found + page[name], page["cursor"]
    return found


def _differences(told, truth):
    return {
        key: (told.get(key), truth.get(key)) for key in {*told, *truth} if told.get(key) != truth.get(key)
    }
