"""What all the visitors share: the shop's levels, the dice, and the commands that are left to send."""

from itertools import count

from tests.simulation.cloud.scheduler import EPOCH_SECONDS
from tests.simulation.model.records import SECOND, to_text

HOT = [("HOT-1", "default"), ("HOT-2", "default")]
SCARCE = [("MUG", "default"), ("MUG", "leeds"), ("JUG", "default"), ("HOT-1", "leeds")]
LIMITED = [("LIMITED", "default"), ("LIMITED", "leeds"), ("DROP-1", "default"), ("DROP-2", "default")]
GATED = [*LIMITED, ("CLUB", "default")]
SHOP = HOT + SCARCE + GATED
EVERYWHERE = "EVERYWHERE"  # an item at as many locations as it may have
CUSTOMERS = ["ada", "bo", "cy", "di"]
POOLS = ("outlet", "damaged")
LONGEST_HOLD_SECONDS = 90


def line(place, **fields):
    return {"itemId": place[0], "location": place[1], **fields}


class Day:
    def __init__(self, cloud, callers, commands, transaction_size, theme):
        self.cloud, self.callers, self.left = cloud, callers, commands
        self.time, self.random = cloud.time, cloud.random
        self.theme, self.has_left_default = theme, False
        self.running = 0
        self.numbers = count()
        self.transaction_size = transaction_size
        self.fillers = [(f"F{n:03}", "default") for n in range(2 * transaction_size)]
        """Levels with plenty, to make a basket too large for one transaction."""
        self.orders = {}
        """By id: the reservation's latest basket, and its customer."""

    def spawn(self, task, *args, delay=0.0, **fields):
        def run():
            task(*args, **fields)
            self.running -= 1

        self.running += 1
        self.time.spawn(run, delay=delay)

    def send(self, kind, **fields):
        """The answer, or `None` if the caller did not wait for it or the day is over."""
        if self.left <= 0:
            return None
        self.left -= 1
        return self.callers.send({"type": kind, **fields}, self.spawn)

    def count(self, on_hand, **fields):
        return self.send("count", lines=[line(place, onHand=n) for place, n in on_hand.items()], **fields)

    def chance(self, probability):
        return self.random.random() < probability

    def sometimes(self, probability, **fields):
        return fields if self.chance(probability) else {}

    def time_as_text(self, seconds_ago=0):
        return to_text(EPOCH_SECONDS * SECOND + int((self.time.now - seconds_ago) * SECOND))

    def late(self, probability=0.25, field="at"):
        """Perhaps when a movement happened: just now, a while ago, or by a clock that is fast."""
        ago = self.random.uniform(0, self.random.choice((0.1, 2, 40, 40, -30)))
        return self.sometimes(probability, **{field: self.time_as_text(ago)})

    def patient(self, probability=0.25):
        """Perhaps how long a buyer will wait."""
        seconds = self.random.choice((10, 600, 600, 6000))
        return self.sometimes(probability, arrivingBy=self.time_as_text(-seconds))

    def in_a_pool(self, probability=0.12):
        return self.sometimes(probability, pool=self.random.choice(POOLS))

    def reshipping(self, probability=0.3):
        return self.sometimes(probability, reship=True, restock=self.chance(0.5))

    def hold_seconds(self):
        return self.random.randint(1, self.random.choice((5, LONGEST_HOLD_SECONDS)))
