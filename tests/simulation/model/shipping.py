"""A reservation's units on paper, as they are shipped, come back, or move to another location."""

from collections import Counter
from functools import partial

from tests.simulation.model import items
from tests.simulation.model.holding import Holding
from tests.simulation.model.levels import total
from tests.simulation.model.notices import match
from tests.simulation.model.queue import waiting
from tests.simulation.model.stock import happened, move, report_transfer

_LAPSED = ("released", "expired")


class Shipping(Holding):
    def __init__(self, draft, order_id, order):
        super().__init__(draft, order_id, order)
        self.status, self.deadline = order.status, order.deadline

    def fulfill(self, job):
        self._refuse_if("cancelled", *_LAPSED)
        at = happened(self._draft, job)
        if "lines" in job:
            items.check_places(self._draft, job["lines"], "quantity")
            named = [{"location": job.get("location")} | each for each in job["lines"]]
            if self.status == "fulfilled" and not self._match(named, _shipped_in_full, anywhere=True)[1]:
                return  # a notice that has come again
            shares = self._shares(named, reserved)
        else:
            here = {spot: line for spot, line in self.lines.items() if job.get("location") in (None, spot[1])}
            shares = [(spot, line.reserved, {}) for spot, line in here.items() if line.reserved]
            if here and not shares and not any(line.cancelled for line in here.values()):
                return
            if not shares:
                self._draft.refuse("exceeds_reservation")
        for spot, units, named in shares:
            self._ship(spot, units, named.get("shipFrom", spot[1]), at)
        if at is None:
            self._check_shipment()
        self.status = "confirmed"
        self._close_if_empty()

    def take_back(self, job):
        items.check_places(self._draft, job["lines"], "quantity")
        at, restock = happened(self._draft, job), job.get("restock", True)
        shares = partial(self._shares, anywhere=all("restockAt" in each for each in job["lines"]))
        reshipped = []
        for spot, units, named in shares([n for n in job["lines"] if "kit" not in n], _returnable):
            pool = named.get("pool", self.order.pool)
            for source, share in self._origins(spot, units):
                location = named.get("restockAt", source)
                if restock:
                    self._restock(spot, share, location, pool, at)
                if job.get("reship"):
                    shelf = location if restock and "pool" not in named else spot[1]
                    reshipped.append((self._reship(spot, share, source, shelf), share))
                else:
                    self._return(spot, share, source)
        for spot, units in sorted(reshipped, key=lambda take: take[0][0]):  # as they will stand in a queue
            self._take(spot, units)
        for item in sorted({each["itemId"] for each in job["lines"] if "kit" in each}):
            of_kits = [n | {"itemId": n["kit"]} for n in job["lines"] if "kit" in n and n["itemId"] == item]
            for spot, units, named in shares(of_kits, partial(_still_out, item), part=item):
                shelf = restock and named.get("restockAt", self._origins(spot, 1)[0][0])
                self._take_back_part(spot, item, units, shelf, named.get("pool", self.order.pool), at)
        if job.get("reship"):
            self.status = "confirmed"
            self._check_takes()

    def transfer(self, job):
        self._refuse_if("fulfilled", "cancelled", *_LAPSED)
        items.check_places(self._draft, job.get("lines", ()), "quantity")
        at, moved = happened(self._draft, job), {}
        if "lines" in job:
            named = [each | {"location": job["from"]} for each in job["lines"]]
            there = [line for spot, line in self.lines.items() if spot[1] == job["from"]]
            shares = self._shares(named, lambda line: line.reserved * any(line is each for each in there))
        else:
            ready = {spot: line.reserved - waiting(spot[0], line) for spot, line in self.lines.items()}
            shares = [(spot, units, {}) for spot, units in ready.items() if units and spot[1] == job["from"]]
            if not shares:
                self._draft.refuse("exceeds_reservation")
        for spot, units, _ in shares:
            moved |= items.stocked(spot[0], self.lines[spot].parts)
            self._send_off(spot, units, at)
            self._restock(spot, units, job["to"], None, at)
            self._take_ready(self._relocate(spot, units, job["to"]), units)
        sources = self.order.sources
        if any(line[1] is None for line in +self.order.basket) and (sources or job["from"] != "default"):
            others = [each for each in sources or ["default"] if each != job["to"]]
            self.order = self.order._replace(sources=(job["to"], *others))
        if at is None:
            self._check_shipment()
        return report_transfer(self._draft, job, moved, at)

    def _origins(self, spot, units):
        """Where the next units to come back were shipped from. The line's own location comes first."""
        line, origins = self.lines[spot], []
        out = Counter({spot[1]: 0} | line.shipped_from) - Counter(line.returned_to)
        for source, there in out.items():
            if share := min(there, units):
                origins.append((source, share))
                units -= share
        return origins or [(spot[1], units)]

    def _return(self, spot, units, source):
        self._add(spot, returned=units)
        self._set(spot, returned_to=total(self.lines[spot].returned_to, {source: units}))
        self._count_out(spot, self._contents(spot, units))

    def _reship(self, spot, units, source, location):
        """The units are owed again. Gives the spot of the line that owes them."""
        self._add(spot, fulfilled=-units)
        if source:
            self._set(spot, shipped_from=total(self.lines[spot].shipped_from, {source: -units}))
        spot = self._relocate(spot, units, location)
        self._add(spot, reshipped=units)
        return spot

    def _take_back_part(self, spot, item, units, shelf, pool, at):
        line = self.lines[spot]
        parts = (p._replace(returned=p.returned + units) if p.item == item else p for p in line.parts)
        self._set(spot, parts=tuple(parts))
        self._count_out(spot, {item: units})
        if shelf and item in items.stocked(spot[0], line.parts):
            move(self._draft, (item, shelf), units, at, pool)

    def _refuse_if(self, *statuses):
        if self.status in statuses:
            self._draft.refuse("wrong_status")

    def _close_if_empty(self):
        lines = self.lines.values()
        if not any(line.reserved for line in lines):
            self.status = "fulfilled" if any(line.fulfilled for line in lines) else "cancelled"

    def _match(self, named, has, **options):
        return match(self._draft, self.order._replace(lines=self.lines), named, has, **options)

    def _shares(self, named, has, part=None, **options):
        shares, beyond = self._match(named, has, **options)
        for item, location, wanted, there in beyond:
            self._draft.fault(
                "exceeds_reservation", part or item, location, requested=wanted, available=there
            )
        if beyond:
            self._draft.stop_if_faulty()
        return shares


def reserved(line):
    return line.reserved


def _shipped_in_full(line):
    return 0 if line.cancelled else line.fulfilled


def _still_out(item, line):
    """How much of one part the buyer of a kit has."""
    kits = line.fulfilled - line.returned
    return sum(kits * part.quantity - part.returned for part in line.parts if part.item == item)


def _returnable(line):
    whole = (int(_still_out(part.item, line) // part.quantity) for part in line.parts)
    return min(whole, default=line.fulfilled - line.returned)
