"""The folder in which `earmark serve` keeps its data. This is a stored format: later releases must open it.

It names tables and queues as Earmark does, and holds rows and stream records in DynamoDB's own JSON.
So nothing in it depends on the emulator, or on the names that one deployment happened to get.
"""

import fcntl
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from earmark.local import LocalError
from earmark_service.store.schema import TABLES

Json = dict[str, Any]

FORMAT = 1
QUEUES = {
    "jobs": "JobsQueueUrl",
    "ordered jobs": "OrderedJobsQueueUrl",
    "dead letters": "DeadLetterQueueUrl",
    "ordered dead letters": "OrderedDeadLetterQueueUrl",
}
"""Each queue's name in the folder, and the stack's output for it."""

_SCHEMA = f"""
BEGIN;
CREATE TABLE rows (table_name TEXT, key TEXT, item TEXT NOT NULL, PRIMARY KEY (table_name, key));
CREATE TABLE records (position INTEGER PRIMARY KEY, id TEXT UNIQUE, table_name TEXT, record TEXT);
CREATE TABLE jobs (position INTEGER PRIMARY KEY, id TEXT UNIQUE, queue TEXT, job TEXT);
CREATE TABLE last_save (at_seconds REAL NOT NULL, is_final INTEGER NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_LOCK_TRIES = 20  # two seconds, in which the emulator of a serve that was just killed makes its last save
_compact = json.JSONEncoder(separators=(",", ":")).encode


class Row(NamedTuple):
    table: str
    key: Json
    item: Json | None
    """`None` if it has been deleted."""


class Record(NamedTuple):
    """A stream record that the consumer has yet to take."""

    table: str
    record: Json
    """Its `eventName` and `dynamodb`."""


class Job(NamedTuple):
    queue: str
    job: Json
    """Its `body`, `attributes` and `group`, and `dueAt` in seconds."""


class Save(NamedTuple):
    at_seconds: float
    is_final: bool
    """Whether it was made as the serve stopped, so that nothing came after it."""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._file = self.path / "earmark.sqlite"

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Make the folder if need be. Other serves stay out while any process has the descriptor open."""
        with self._explained("use"):
            with suppress(FileExistsError):
                self.path.mkdir(parents=True)
                (self.path / ".gitignore").write_text("*\n")
            lock = (self.path / "earmark.lock").open("a")
        with lock:
            self._acquire(lock.fileno())
            self._prepare()
            yield lock.fileno()

    def last_save(self) -> Save | None:
        saves = [Save(at, bool(is_final)) for at, is_final in self._read("SELECT * FROM last_save")]
        return saves[0] if saves else None

    def items(self, table: str) -> list[Json]:
        with self._database("read") as database:
            rows = database.execute("SELECT item FROM rows WHERE table_name = ?", [table])
            return [json.loads(item) for (item,) in rows]

    def records(self) -> list[Record]:
        return [Record(*each) for each in self._in_order("records")]

    def jobs(self) -> list[Job]:
        return [Job(*each) for each in self._in_order("jobs")]

    def save(
        self, changed: Iterable[Row], records: Mapping[str, Record], jobs: Mapping[str, Job], save: Save
    ) -> None:
        """All or nothing. `records` and `jobs` are all that there are, in order, by lasting ids."""
        with self._database("save to") as database:
            for table, key, item in changed:
                place = table, _compact(dict(sorted(key.items())))
                if item is None:
                    database.execute("DELETE FROM rows WHERE table_name = ? AND key = ?", place)
                else:
                    database.execute("REPLACE INTO rows VALUES (?, ?, ?)", (*place, _compact(item)))
            _replace(database, "records", records)
            _replace(database, "jobs", jobs)
            database.execute("DELETE FROM last_save")
            database.execute("INSERT INTO last_save VALUES (?, ?)", save)

    def _acquire(self, descriptor: int) -> None:
        for _ in range(_LOCK_TRIES):
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(0.1)
        raise LocalError(
            f"Another `earmark serve` is using {self.path}. "
            "Stop it, or give this one --data DIR or --temporary."
        )

    def _prepare(self) -> None:
        with self._explained("use"), closing(sqlite3.connect(self._file)) as database:
            if not database.execute("SELECT name FROM sqlite_master").fetchall():
                database.executescript(_SCHEMA)
        [(version,)] = self._read("PRAGMA user_version")
        if version > FORMAT or self._has_unknown_table():
            raise LocalError(f"{self.path} was written by a later release of Earmark. Open it with that one.")

    def _has_unknown_table(self) -> bool:
        """Trading on without it would leave it behind the others. A table that is missing starts empty."""
        stored = {name for (name,) in self._read("SELECT DISTINCT table_name FROM rows")}
        return not stored <= {table.name for table in TABLES}

    def _in_order(self, name: str) -> list[tuple[str, Json]]:
        with self._database("read") as database:
            rows = database.execute(f"SELECT * FROM {name} ORDER BY position")
            return [(source, json.loads(text)) for _, _, source, text in rows]

    def _read(self, query: str) -> list[Any]:
        with self._database("read") as database:
            return database.execute(query).fetchall()

    @contextmanager
    def _database(self, verb: str) -> Iterator[sqlite3.Connection]:
        """One transaction. It fails if the file has gone, and does not begin an empty one."""
        address = f"{self._file.as_uri()}?mode=rw"
        with self._explained(verb), closing(sqlite3.connect(address, uri=True)) as database, database:
            yield database

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, json.JSONDecodeError) as error:
            cause = os.strerror(error.errno or 0).lower() if isinstance(error, OSError) else error
            raise LocalError(f"Cannot {verb} the data folder {self.path}: {cause}.") from None


def _replace(database: sqlite3.Connection, name: str, wanted: Mapping[str, tuple[str, Json]]) -> None:
    """Only what differs is written, so that a long queue is not written again each second."""
    stored = {each for (each,) in database.execute(f"SELECT id FROM {name}")}
    database.executemany(f"DELETE FROM {name} WHERE id = ?", zip(stored - wanted.keys()))
    new = ((each, source, _compact(body)) for each, (source, body) in wanted.items() if each not in stored)
    database.executemany(f"INSERT INTO {name} VALUES (NULL, ?, ?, ?)", new)
