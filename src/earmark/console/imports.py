"""Imports that have been previewed. One may take minutes to apply, so it runs in a thread of its own."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import uuid4

from earmark.client.methods import Client
from earmark.console import refusals
from earmark.files.importing import Options, Result, StockImport
from earmark_service.api.problems import EarmarkError, NotFound

_KEPT = 5  # each holds its file's rows


class Import:
    def __init__(self, client: Client, file_name: str, data: bytes, options: Options) -> None:
        """It reads the file and the stock, and writes nothing."""
        self.file_name, self.done, self.total = file_name, 0, 0
        self.result: Result | None = None
        self.failure: str | None = None
        self._running = threading.Lock()
        self.job = StockImport(client, data, options, progress=self._progress)

    @property
    def is_running(self) -> bool:
        return self._running.locked()

    def start(self) -> None:
        """Asking twice starts it once. After a failure it may run again, since its counts keep their time."""
        if self.result is None and self._running.acquire(blocking=False):
            self.failure, self.done = None, 0
            threading.Thread(target=self._apply, daemon=True).start()

    def _apply(self) -> None:
        try:
            self.result = self.job.apply()
        except EarmarkError as error:
            self.failure = refusals.in_general(error)
        except Exception:
            logging.getLogger(__name__).exception("The import failed")
            self.failure = "The console has a fault. Its terminal has the details."
        finally:
            self._running.release()

    @contextmanager
    def _progress(self, description: str, total: int | None) -> Iterator[Callable[[int], None]]:
        def advance(more: int) -> None:
            self.done += more

        self.done, self.total = 0, total or 0
        yield advance


class Imports:
    """The latest few, by id."""

    def __init__(self) -> None:
        self._by_id: dict[str, Import] = {}
        self._lock = threading.Lock()

    def add(self, previewed: Import) -> str:
        id = uuid4().hex
        with self._lock:
            self._by_id[id] = previewed
            for old in [name for name, each in self._by_id.items() if not each.is_running][:-_KEPT]:
                del self._by_id[old]
        return id

    def find(self, id: str) -> Import:
        if (found := self._by_id.get(id)) is None:
            raise NotFound("there is no such import")
        return found
