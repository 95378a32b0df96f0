"""What `earmark serve` keeps from one run to the next."""

import json
import signal
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest
from typer.testing import CliRunner

from earmark import Client, Stack
from earmark.admin.redrive import failed_batches
from earmark.audit import audit, dynamo_for
from earmark.cli.app import app
from earmark.local import LocalError
from earmark.local.folder import Folder, Job, Record, Row, Save
from earmark.local.serve import serve
from tests.infrastructure.smoke import eventually
from tests.local.restarts import kill, restart
from tests.support.serving import serving

FORMAT_1 = Path(__file__).with_name("folder-format-1.sql").read_text()


def run_sql(folder, script):
    folder.mkdir(exist_ok=True)
    with closing(sqlite3.connect(folder / "earmark.sqlite")) as database:
        database.executescript(script)


def figures(shop, item):
    level = shop.level(item)
    return level.on_hand, level.reserved


def test_a_folder_of_format_1_opens_its_work_is_finished_and_a_closed_terminal_loses_nothing(tmp_path):
    """It has no Queue table. It has an adjustment that is not ledgered, a basket in steps, and jobs."""
    run_sql(tmp_path / "shop", FORMAT_1)
    with serving(tmp_path, "--data", "shop") as started:
        assert f"as it was at {datetime.fromtimestamp(1_700_000_001):%F %T}" in started.banner  # noqa: DTZ006
        stack = Stack.find(started.outputs)
        sqs, dynamodb = stack.aws("sqs"), stack.aws("dynamodb")
        with Client.from_stack(stack) as shop:
            assert len(shop.reservation("large").lines) == 7
            eventually(lambda: shop.reservation("lapsed").status == "expired")
            eventually(lambda: (figures(shop, "MUG"), figures(shop, "I0")[0]) == ((14, 0), 7))
            assert "MUG" in [level.item_id for level in shop.stock(prefix="mu")]  # it needs an upgrade
            assert shop.reserve("paid", {"MUG": 2}, key="paid").status == "held"  # its first answer
            assert audit(dynamo_for(stack), wait_seconds=20).drifts == []
            assert [entry.change.on_hand for entry in shop.ledger("MUG")].count(5) == 1

            with pytest.raises(LocalError, match=r"Another `earmark serve` is using .*shop\. .*--temporary"):
                serve(0, None, tmp_path / "shop")

            key = {"id": {"S": "unreadable"}}
            dynamodb.put_item(TableName=stack.cart_table_name, Item=key | {"version": {"S": "plenty"}})
            dynamodb.delete_item(TableName=stack.cart_table_name, Key=key)
            eventually(lambda: failed_batches(stack))
            sqs.send_message(QueueUrl=stack.jobs_queue_url, MessageBody="later", DelaySeconds=600)
            shop.reserve("last", {"MUG": 1})
        for _ in range(2):
            started.process.send_signal(signal.SIGHUP)
        assert started.process.wait() == 0

    kept = Folder(tmp_path / "shop")
    save, jobs = kept.last_save(), {job["body"]: (queue, job) for queue, job in kept.jobs()}
    assert save.is_final
    assert {row["id"]["S"] for row in kept.items("Cart")} == {"lapsed", "paid", "large", "last"}
    assert ("Cart", key) in [(table, record["dynamodb"]["Keys"]) for table, record in kept.records()]
    assert jobs["later"][1]["dueAt"] > save.at_seconds + 500
    for body, queue, group in [
        ("nonsense", "dead letters", None),
        ("ordered nonsense", "ordered dead letters", "paid"),
    ]:
        assert (jobs[body][0], jobs[body][1]["group"]) == (queue, group)
        assert jobs[body][1]["attributes"]["cause"]["StringValue"] == "not JSON"


def test_after_a_kill_under_traffic_it_opens_at_the_time_that_it_gives_and_passes_the_audit(tmp_path):
    [line] = restart(tmp_path, [kill], traffic_seconds=(1, 1))
    assert "audit clean" in line


def test_a_save_writes_format_1(tmp_path):
    run_sql(tmp_path / "pinned", FORMAT_1)
    pinned, written = Folder(tmp_path / "pinned"), Folder(tmp_path / "written")
    with closing(sqlite3.connect(pinned.path / "earmark.sqlite")) as database:
        rows = [Row(table, *map(json.loads, rest)) for table, *rest in database.execute("SELECT * FROM rows")]
    records = {each.record["dynamodb"]["SequenceNumber"]: each for each in pinned.records()}
    jobs = {f"{each.queue} {number}": each for number, each in enumerate(pinned.jobs())}
    with written.locked():
        written.save(rows, records, jobs, pinned.last_save())
    with closing(sqlite3.connect(written.path / "earmark.sqlite")) as database:
        [(version,)] = database.execute("PRAGMA user_version")
        assert [f"PRAGMA user_version = {version};", *database.iterdump()] == FORMAT_1.splitlines()[1:]


def test_a_save_that_fails_leaves_the_one_before_it(tmp_path):
    key, folder = {"id": {"S": "a"}}, Folder(tmp_path)

    def failing():
        yield Row("Cart", key, None)
        raise OSError(28, "")

    with folder.locked():
        folder.save(
            [Row("Cart", key, key)], {"1": Record("Cart", {})}, {"1": Job("jobs", {})}, Save(1, False)
        )
        with pytest.raises(LocalError, match=r"Cannot save to .*: no space left on device"):
            folder.save(failing(), {}, {}, Save(2, True))
    assert (folder.items("Cart"), len(folder.records()), len(folder.jobs())) == ([key], 1, 1)
    assert folder.last_save() == (1, False)


def test_a_folder_that_is_removed_while_in_use_is_not_begun_again(tmp_path):
    folder = Folder(tmp_path / "shop")
    with folder.locked():
        assert (folder.path / ".gitignore").read_text() == "*\n"
        (folder.path / "earmark.sqlite").unlink()
        with pytest.raises(LocalError, match="Cannot save to"):
            folder.save([], {}, {}, Save(1, False))


@pytest.mark.parametrize(
    "change", ["PRAGMA user_version = 2", "INSERT INTO rows VALUES ('Later', '{}', '{}')"]
)
def test_a_folder_from_a_later_release_is_refused_and_left_alone(tmp_path, change):
    run_sql(tmp_path, FORMAT_1 + change)
    before = (tmp_path / "earmark.sqlite").read_bytes()
    with pytest.raises(LocalError, match="written by a later release"):
        serve(0, None, tmp_path)
    assert (tmp_path / "earmark.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    ("file", "cause"), [("shop", "not a directory"), ("shop/earmark.sqlite", "not a database")]
)
def test_a_folder_that_cannot_be_used_is_explained(tmp_path, file, cause):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("something else")
    with pytest.raises(LocalError, match=f"Cannot use the data folder .*shop: .*{cause}"):
        serve(0, None, tmp_path / "shop")
    assert (tmp_path / file).read_text() == "something else"


@pytest.mark.parametrize("option", ["--temporary", "--sample"])
def test_data_excludes_the_options_that_keep_nothing(tmp_path, option):
    result = CliRunner().invoke(app, ["serve", "--data", str(tmp_path), option])
    assert (result.exit_code, "not both" in result.stderr) == (2, True)
