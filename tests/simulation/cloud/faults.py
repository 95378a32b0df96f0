"""What goes wrong, and how often."""

from collections import Counter

TYPICAL_RATES = {
    # for each call to AWS
    "throttled": 0.01,
    "500 before the commit": 0.005,
    "500 after the commit": 0.005,
    "reply lost": 0.004,
    "request arrives after its timeout": 0.003,
    "container frozen": 0.003,
    "killed before a call": 0.004,
    "killed during a call": 0.004,
    # for each transaction
    "transaction stalled": 0.003,
    "transaction cancelled by a throttle": 0.01,
    "commit reaches its rows slowly": 0.03,
    # for each step of a large command
    "killed between steps": 0.1,
    # for each cancellation, or each token that comes again
    "no cancellation reasons": 0.1,
    "only one cancellation reason": 0.1,
    "token forgotten": 0.3,
    # for each entry of a batch
    "batch item unprocessed": 0.03,
    "PutEvents entry failed": 0.05,
    "SendMessageBatch entry failed": 0.05,
    "entry rejected": 0.003,
    # for each batch
    "write to Lists stalled": 0.1,
    # for each query
    "page cut short": 0.05,
    # for each delivery
    "job repeated": 0.1,
    "job delayed": 0.1,
    "stream records repeated": 0.1,
    "stream records delayed": 0.05,
    "stream batch out of retries or too old": 0.005,
    "index far behind": 0.05,
    "HTTP answer lost": 0.03,
    "sweep missed": 0.1,
    "sweep short of time": 0.2,
    # for each ten seconds
    "outage": 0.02,
}


class Faults:
    def __init__(self, random):
        self.rates = {}
        self.counts = Counter()
        self._random = random

    def start(self):
        """Each run leaves some faults out and turns others up, since one fault can hide another."""
        self.rates = {
            name: rate * self._random.choice((0, 0.5, 1, 1, 3)) for name, rate in TYPICAL_RATES.items()
        }

    def stop(self):
        self.rates = {}

    def strikes(self, name):
        if (rate := self.rates.get(name)) and self._random.random() < rate:
            self.counts[name] += 1
            return True
        return False
