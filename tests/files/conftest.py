"""The real command line and client, against the real functions in process."""

import json
import logging
import os
import time

import pytest
from typer.testing import CliRunner

from earmark import Stack
from earmark.cli.app import app
from earmark_service.runtime.container import SystemClock
from tests.support.front import front
from tests.support.shop import Shop

__all__ = ["front"]


@pytest.fixture
def shop(monkeypatch):
    # The functions log to standard output, which the command under test shares with them.
    monkeypatch.setenv("POWERTOOLS_METRICS_DISABLED", "true")
    logging.disable()
    shop = Shop()
    shop.clock = SystemClock()  # an import tells the service when its file was saved
    shop.restart()
    yield shop
    shop.close()
    logging.disable(logging.NOTSET)


@pytest.fixture
def earmark(front, tmp_path, monkeypatch):
    """Runs a command, and checks its exit code."""
    names = [field for field in Stack.__struct_encode_fields__ if field != "RetentionDays"]
    outputs = dict.fromkeys(names, "unused") | {"ApiUrl": front.url, "AwsEndpointUrl": front.url}
    (tmp_path / "outputs.json").write_text(json.dumps({"Earmark": outputs}))
    monkeypatch.setenv("EARMARK_OUTPUTS", str(tmp_path / "outputs.json"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))

    def run(*arguments, code=0, input=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8", name="file.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        os.utime(path, ns=(time.time_ns(),) * 2)  # the kernel's own stamp can be some milliseconds early
        return path

    return save


@pytest.fixture
def on_hand(shop):
    def read():
        levels = shop.get("/stock", limit=500).body["levels"]
        return {(level["itemId"], level["location"]): level["onHand"] for level in levels}

    return read


@pytest.fixture
def ship(shop):
    def reserve_and_fulfill(basket, id="order"):
        assert shop.reserve(id, basket).status == 201
        assert shop.act(id, "fulfill").status == 200
        shop.drain()

    return reserve_and_fulfill
