import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from earmark import Client
from tests.support.front import front
from tests.support.shop import Shop

__all__ = ["front"]


@pytest.fixture
def client(served):
    with Client.from_stack(served) as client:
        yield client


@pytest.fixture
def shop():
    shop = Shop(DEFAULT_HOLD_SECONDS="600")
    yield shop
    shop.close()


@pytest.fixture
def name():
    """An item or reservation id that no other test uses."""
    return f"client-{uuid.uuid4().hex}"


class Gateway(ThreadingHTTPServer):
    """Passes requests on to `upstream`, once it has acted out each entry of `script` on one of them.

    An entry is `(status, headers, body)`, or "lose" to pass the request on and hang up on its answer.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream, self.script, self.seen = None, [], []


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        act = self.server.script.pop(0) if self.server.script else None
        status, headers, body = act if isinstance(act, tuple) else self._pass_on()
        if act != "lose":
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET

    def _pass_on(self):
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        answer = httpx.request(
            self.command, self.server.upstream + self.path, headers=headers, content=self.body
        )
        return answer.status_code, answer.headers, answer.content

    def log_message(self, *_):
        pass


@pytest.fixture
def gateway():
    with Gateway() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
