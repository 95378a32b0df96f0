"""The figures of a level that its ledger must add up to.

`waiting` is not among them. It follows from the others, and entries of format 1 do not have it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from earmark_service.api.answers import Figures
from earmark_service.api.numbers import Number, plain
from earmark_service.domain.levels import Level

_NO_POOLS: Mapping[str, Number] = {}


class Amounts(NamedTuple):
    """`any(amounts)` says whether there is anything in it."""

    on_hand: Number = 0
    reserved: Number = 0
    available: Number = 0
    incoming: Number = 0
    pools: Mapping[str, Number] = _NO_POOLS

    @classmethod
    def of(cls, source: Figures | Level) -> "Amounts":
        incoming = source.expected.incoming if isinstance(source, Level) else source.incoming
        return cls(source.on_hand, source.reserved, source.available, incoming, source.pools or _NO_POOLS)

    def less(self, others: Iterable["Amounts"]) -> "Amounts":
        on_hand, reserved, available, incoming = self.on_hand, self.reserved, self.available, self.incoming
        pools: dict[str, Number] = defaultdict(int, self.pools)
        for each in others:
            on_hand, reserved = on_hand - each.on_hand, reserved - each.reserved
            available, incoming = available - each.available, incoming - each.incoming
            for name, units in each.pools.items():
                pools[name] -= units
        left = {name: plain(units) for name, units in sorted(pools.items()) if units}
        return Amounts(plain(on_hand), plain(reserved), plain(available), plain(incoming), left)

    def plus(self, others: Iterable["Amounts"]) -> "Amounts":
        return self.less([Amounts().less(others)])

    def figures(self) -> Figures:
        return Figures(self.on_hand, self.reserved, self.available, dict(self.pools), incoming=self.incoming)

    def __str__(self) -> str:
        always = {"on hand": self.on_hand, "reserved": self.reserved, "available": self.available}
        rare = {"incoming": self.incoming} | {f"in {name}": units for name, units in self.pools.items()}
        shown = always | {name: units for name, units in rare.items() if units}
        return ", ".join(f"{units:+,} {name}" for name, units in shown.items())
