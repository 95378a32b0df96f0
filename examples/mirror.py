"""Keep a SQLite copy of the stock. Stop it at any moment, and it goes on from where it was.

python examples/mirror.py stock.db
"""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing

from earmark import Client, InvalidRequest

SCHEMA = """
CREATE TABLE IF NOT EXISTS stock (item TEXT, location TEXT, available NUMERIC, PRIMARY KEY (item, location));
CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, cursor TEXT);
"""


def follow(earmark: Client, db: sqlite3.Connection) -> Iterator[None]:
    """Yields whenever the copy has caught up."""
    db.executescript(SCHEMA)
    [(cursor,)] = db.execute("SELECT max(cursor) FROM progress")
    try:
        yield from _apply_pages(earmark, db, cursor)
    except InvalidRequest:  # the cursor is too old or spoilt, so the copy may hold levels that are gone
        db.executescript("BEGIN; DELETE FROM stock; DELETE FROM progress; COMMIT")
        yield from _apply_pages(earmark, db, None)


def _apply_pages(earmark: Client, db: sqlite3.Connection, cursor: str | None) -> Iterator[None]:
    for page in earmark.watch(cursor):
        with db:  # a page and its cursor are stored together, or not at all
            for level in page.levels:
                row = level.item_id, level.location, str(level.available)
                db.execute("REPLACE INTO stock VALUES (?, ?, ?)", row)
            for gone in page.removed:
                db.execute("DELETE FROM stock WHERE item = ? AND location = ?", (gone.item_id, gone.location))
            db.execute("REPLACE INTO progress VALUES (1, ?)", [page.cursor])
        if not page.more:
            yield


if __name__ == "__main__":
    with Client() as client, closing(sqlite3.connect(sys.argv[1])) as connection:
        for _ in follow(client, connection):
            pass
