"""The emulator runs any code that it is sent. This stands before its ports, and keeps web pages out."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from earmark.client.stack import LOCAL_KEY, LOCAL_REGION
from earmark.console.links import ROOT as CONSOLE

Scope = dict[str, Any]
Send = Callable[[dict[str, Any]], Awaitable[None]]
App = Callable[[Scope, Any, Send], Awaitable[None]]
Pages = Callable[[str], tuple[bytes, str] | None]

# The emulator starts a process for each request in flight, however many. The rest wait their turn.
_MAX_IN_FLIGHT = 8

# The gateway reads who is calling from this header, and verifies no signature.
_OWNER = (
    f"AWS4-HMAC-SHA256 Credential={LOCAL_KEY}/20000101/{LOCAL_REGION}/execute-api/aws4_request, "
    "SignedHeaders=host, Signature=0"
).encode()


class Guard:
    """An ASGI app that passes this machine's own requests on to the emulator, and refuses the rest."""

    def __init__(self, emulator: App, api_port: int, pages: Pages, console: App) -> None:
        self._emulator, self._api_port, self._pages, self._console = emulator, api_port, pages, console
        self._turns = asyncio.Semaphore(_MAX_IN_FLIGHT)
        self._api_prefix = ""
        self._exposed = asyncio.Event()

    def expose(self, api_id: str) -> None:
        """Answer on the API's port with this HTTP API. Requests that came sooner have been waiting."""
        self._api_prefix = f"/_aws/execute-api/{api_id}/$default"
        self._exposed.set()

    async def __call__(self, scope: Scope, receive: Any, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._emulator(scope, receive, send)
        elif scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif header := self._foreign_header(scope):
            await _refuse(send, header)
        elif scope["server"][1] == self._api_port:
            await self._serve_api(scope, receive, send)
        else:
            # Loopback stands in for TLS, which the queues' and the bucket's policies demand.
            await self._emulator(_with_header(scope, b"x-forwarded-proto", b"https"), receive, send)

    def _foreign_header(self, scope: Scope) -> str | None:
        port = scope["server"][1]
        hosts = [name + (b"" if port == 80 else b":%d" % port) for name in (b"127.0.0.1", b"localhost")]
        allowed = {b"host": hosts, b"origin": [b"http://" + host for host in hosts]}
        if port != self._api_port:
            # An image or a link sends no Origin, and some AWS services take orders by GET.
            allowed[b"sec-fetch-site"] = [b"none"]
        for name, value in scope["headers"]:
            if name in allowed and value.lower() not in allowed[name]:
                return str(name.decode().title())
        return None

    async def _serve_api(self, scope: Scope, receive: Any, send: Send) -> None:
        if scope["method"] == "GET" and (page := self._pages(scope["path"])):
            await _answer(send, 200, *page)
            return
        if f"{scope['path']}/".startswith(f"{CONSOLE}/"):
            await self._console(scope, receive, send)  # it takes no turn, since its own calls need one
            return
        await self._exposed.wait()
        scope = _with_header(scope, b"authorization", _OWNER) | {
            "path": self._api_prefix + scope["path"],
            "raw_path": self._api_prefix.encode() + scope["raw_path"],
        }
        async with self._turns:
            await self._emulator(scope, receive, send)


def _with_header(scope: Scope, name: bytes, value: bytes) -> Scope:
    return scope | {"headers": [*(pair for pair in scope["headers"] if pair[0] != name), (name, value)]}


async def _refuse(send: Send, header: str) -> None:
    detail = f"The {header} header names another site. `earmark serve` answers only its own address."
    problem = {"title": "Forbidden", "status": 403, "code": "forbidden", "detail": detail}
    await _answer(send, 403, msgspec.json.encode(problem), "application/problem+json")


async def _answer(send: Send, status: int, body: bytes, content_type: str) -> None:
    headers = [(b"content-type", content_type.encode()), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
