"""What stands before every page: whose requests are answered, and what a browser may do with the answers."""

from collections.abc import Collection
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earmark.console.links import ROOT, url

LOOPBACK = ("127.0.0.1", "localhost")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with `no-referrer`, a browser would send our own forms from `null`
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class Gate:
    """Refuses other sites' requests and, if there is a `secret`, browsers that have not shown it."""

    def __init__(self, app: ASGIApp, hosts: Collection[str], secret: str | None) -> None:
        self._app, self._hosts, self._secret = app, hosts, secret

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        answer = self._refuse_other_sites(request) or self._ask_for_secret(request) or self._app
        await answer(scope, receive, send_with_headers)

    def _refuse_other_sites(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host.partition(":")[0] not in self._hosts:
            return _refusal("The Host header names another site. The console answers only its own address.")
        own = f"{request.scope['scheme']}://{host}"
        if request.headers.get("origin", own) != own:
            return _refusal("The Origin header names another site. The console answers only its own pages.")
        return None

    def _ask_for_secret(self, request: Request) -> Response | None:
        if self._secret is None:
            return None
        # A browser shares cookies among a host's ports, and two stages may be open side by side.
        cookie = f"earmark-{request.headers['host'].partition(':')[2]}"
        if compare_digest(request.query_params.get("secret", "").encode(), self._secret.encode()):
            welcome = RedirectResponse(url(), 303)  # which takes the secret out of the address bar
            welcome.set_cookie(cookie, self._secret, path=ROOT, httponly=True, samesite="strict")
            return welcome
        if compare_digest(request.cookies.get(cookie, "").encode(), self._secret.encode()):
            return None
        return _refusal("Open the link that `earmark console` printed. Each run prints a new one.")


def _refusal(text: str) -> Response:
    return PlainTextResponse(text, 403)
