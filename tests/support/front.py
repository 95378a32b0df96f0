"""The API of a `Shop` in process, for the real client to call."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.shop import Reply

FAULT = {"type": "", "title": "", "status": 500, "code": "internal_error", "detail": "a fault"}


class Front(ThreadingHTTPServer):
    """A shop's API on loopback, a request at a time, with its ledger always up to date."""

    request_queue_size = 64

    def __init__(self, shop):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.shop, self.lock = shop, threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.around = lambda path, body, send: send()
        """Replace this to act around a request. If it gives `None`, the caller hears of a fault."""


@pytest.fixture
def front(shop):
    """The API in process, which is several times quicker than `served`."""
    with Front(shop) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        shop, (path, _, query) = self.server.shop, self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        key = self.headers.get("Idempotency-Key")
        with self.server.lock:
            shop.drain()
            reply = self.server.around(path, body, lambda: shop.request(self.command, path, body, key, query))
        status, answer, headers = reply or Reply(500, FAULT, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass
