"""`earmark console`: the console of any stack, on this machine's loopback."""

import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

import uvicorn
from starlette.types import ASGIApp

from earmark.client.errors import AccessDenied
from earmark.client.methods import Client
from earmark.console.app import create_app
from earmark.console.links import url
from earmark.console.visits import Shop
from earmark_service.api.problems import NotFound
from earmark_service.api.queries import GetStock


def run(client: Client, name: str, port: int, announce: Callable[[str, bool], None]) -> None:
    """Until Ctrl-C or SIGTERM. `announce` is given the link, and whether the console can make changes."""
    client.read(GetStock(limit=1))  # credentials that cannot even read are best reported in the terminal
    shop, secret = Shop(client, name, may_write(client)), secrets.token_urlsafe(24)
    listener = socket.create_server(("127.0.0.1", port))
    announce(f"http://127.0.0.1:{listener.getsockname()[1]}{url(secret=secret)}", shop.can_write)
    with suppress(KeyboardInterrupt):
        server(create_app(shop, secret=secret)).run([listener])


def server(app: ASGIApp) -> uvicorn.Server:
    """It keeps no log of requests, one of which holds the secret."""
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, proxy_headers=False))


def may_write(client: Client) -> bool:
    """It asks to close a delivery that does not exist, which changes and stores nothing."""
    try:
        client.close_delivery(f"console-probe-{uuid4()}")
    except AccessDenied:
        return False
    except NotFound:
        pass
    return True
