"""Starting and stopping `earmark serve`."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from earmark import Client, Stack, StackNotFound
from earmark.local import LocalError
from earmark.local.emulator import emulator
from earmark.local.serve import serve
from tests.infrastructure.smoke import eventually
from tests.support.serving import heed_hangups, serving

needs_proc = pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="finds processes in /proc")


def _working_in(folder):
    """Every process that a serve starts works somewhere in its temporary folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append(process)
        except OSError:
            continue
    return found


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "tmp").mkdir()
    return tmp_path / "tmp"


@needs_proc
def test_serve_ignores_the_users_account_is_found_by_default_and_leaves_nothing(
    tmp_path, scratch, monkeypatch
):
    users = {"AWS_PROFILE": "production", "AWS_SECRET_ACCESS_KEY": "users-secret", "AWS_REGION": "eu-west-1"}
    with serving(tmp_path, "--temporary", TMPDIR=str(scratch), **users) as started:
        for name, value in (users | {"XDG_STATE_HOME": str(started.state)}).items():
            monkeypatch.setenv(name, value)
        stack = Stack.find()
        assert stack == Stack.find(started.outputs)
        assert stack.api_url in started.banner and "lives in memory" in started.banner
        with Client.from_stack(stack) as shop:
            shop.count({"mug": 3})
        assert stack.items_table_name in stack.aws("dynamodb").list_tables()["TableNames"]
        processes = _working_in(scratch)
        assert len(processes) >= 2
        assert not any(b"users-secret" in (it / "environ").read_bytes() for it in processes)

        started.process.terminate()
        assert started.process.wait() == 0

    eventually(lambda: not _working_in(scratch))
    assert not list(scratch.iterdir())
    assert not started.outputs.exists() and not (tmp_path / ".earmark").exists()
    with pytest.raises(StackNotFound):
        Stack.find()


@needs_proc
@pytest.mark.parametrize(
    ("how", "status"), [(signal.SIGINT, 0), (signal.SIGHUP, 0), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_stopping_serve_while_it_starts_leaves_no_process(tmp_path, scratch, how, status):
    command = [sys.executable, "-m", "earmark", "serve", "--port", "0"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, cwd=tmp_path, preexec_fn=heed_hangups) as process:
        eventually(lambda: len(_working_in(scratch)) >= 2)
        process.send_signal(how)
        assert process.wait() == status
    eventually(lambda: not _working_in(scratch))


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(LocalError, match=f"port {port}: address already in use.*--port"):
            serve(port, None, None)


def test_a_real_stacks_outputs_file_is_not_overwritten(tmp_path):
    outputs = tmp_path / "outputs.json"
    outputs.write_text('{"Earmark-prod": {}}')
    with pytest.raises(LocalError, match="was not written by `earmark serve`"):
        serve(0, outputs, None)
    assert outputs.read_text() == '{"Earmark-prod": {}}'


def test_two_emulators_share_nothing():
    with emulator() as first, emulator() as second:
        first.aws("sqs").create_queue(QueueName="only-here")
        assert len(first.aws("sqs").list_queues()["QueueUrls"]) == 1
        assert not second.aws("sqs").list_queues().get("QueueUrls")
