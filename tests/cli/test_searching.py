from datetime import UTC, datetime

from tests.cli.test_commands import DUE, _default_exists, earmark, name, rows, values
from tests.infrastructure.smoke import eventually

__all__ = ["_default_exists", "earmark", "name"]


def test_the_shop_can_be_searched_followed_and_seen_as_it_was(earmark, name):
    earmark("stock count NAME-a=2 NAME-a=5@leeds NAME-b=3 --yes")
    counted = datetime.now(UTC).isoformat()
    cursor = values(earmark("stock watch --once --json"))[-1]["cursor"]
    earmark("stock configure NAME-a --low-stock-at 1")
    earmark("reserve NAME NAME-a=2 --reference NAME")
    earmark(f"delivery expect NAME NAME-b=4 --expected-at {DUE}")
    earmark("stock adjust NAME-b=-1 --job --key NAME")
    [job] = eventually(lambda: values(earmark("transactions --key NAME --json")))
    assert job["effects"][0]["after"]["onHand"] == 2
    assert eventually(lambda: len(values(earmark(f"transactions --since {counted} --json"))) >= 4)

    a, b = f"{name}-a", f"{name}-b"
    out = rows(earmark(f"stock show --prefix {name.upper()} --state out"))
    assert [row[:2] for row in out[1:]] == [[a, "default"]]
    assert rows(earmark("items --prefix NAME"))[1:] == [[a, "default,", "leeds"], [b, "default"]]
    assert rows(earmark("holders NAME-a"))[1:] == [[name, "held", "default", "2", name]]
    assert rows(earmark("reservations --reference NAME"))[1][:2] == [name, "held"]
    due = rows(earmark("delivery list --status open --item NAME-b"))
    assert due[1:] == [[name, "open", DUE, "default", "1", "4", "0"]]
    assert rows(earmark("transactions --reservation NAME"))[1][1:4] == ["reserve", name, "1"]
    ledger = earmark("ledger NAME-a --everywhere").stdout
    assert all(word in ledger for word in ("leeds", "low-stock-at 1", "root"))
    changes = earmark(f"stock watch --once --cursor={cursor}")
    assert f"{b} @ default: 2 on hand, 0 reserved, 2 available, 4 incoming" in changes.stdout
    assert "--cursor=" in changes.stderr
    past = earmark(f"stock export --as-of {counted} --location default").stdout.splitlines()
    assert [line.split(",")[:3] for line in past if name in line] == [
        [f'"{a}"', '"default"', "2"],
        [f'"{b}"', '"default"', "3"],
    ]


def test_bad_options_are_named(earmark):
    for line, named in (
        ("transactions --since yesterday", "--since takes a time"),
        ("stock watch --cursor stale", "start again without it"),
        (f"stock export --as-of {DUE}", "in the future"),
        (f"stock export --as-of {DUE} --rules", "leave out --rules"),
        ("ledger MUG --everywhere --location leeds", "not both"),
        ("dead-letters discard", "--all"),
    ):
        result = earmark(line, code=None)
        assert (result.exit_code, named in result.stderr) == (2, True), result.output
        assert "To go on" not in result.stderr
