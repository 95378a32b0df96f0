"""Levels as a CSV file that imports back."""

import csv
import io
from collections import Counter
from collections.abc import Iterable

from earmark.files.cells import TEXT_MARK, loosely, marked
from earmark.files.figures import written
from earmark_service.api.answers import Level
from earmark_service.api.numbers import Number


def export_stock(levels: Iterable[Level], *, rules: bool = False) -> str:
    """What is on hand, by item and location, with a column for each pool that any of the levels has."""
    ordered = sorted(levels, key=lambda level: (level.item_id, level.location))
    pools = sorted({name for level in ordered for name in level.pools})
    spellings = Counter(loosely(location) for location in {level.location for level in ordered})
    text = io.StringIO()
    # Text is quoted, so that a spreadsheet that splits at semicolons finds no formula inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    text.write("sku,location,quantity" + (",safety_stock,low_stock_at,barcode" if rules else ""))
    text.write("," if pools else "")
    writer.writerow(f"pool:{name}" for name in pools)
    for level in ordered:
        has_lookalike = spellings[loosely(level.location)] > 1  # unmarked, an import would take it for a slip
        location = TEXT_MARK + level.location if has_lookalike else marked(level.location)
        row = [marked(level.item_id), location, written(level.on_hand)]
        if rules:
            row += [written(level.safety_stock), _optional(level.low_stock_at), marked(level.barcode or "")]
        writer.writerow(row + [written(level.pools.get(name, 0)) for name in pools])
    return text.getvalue()


def _optional(number: Number | None) -> Number | str:
    return "" if number is None else written(number)
