import sqlite3
from contextlib import closing

from examples.mirror import follow
from tests.infrastructure.smoke import eventually


def test_the_copy_is_right_after_a_restart_and_after_its_cursor_is_spoilt(client, name, tmp_path):
    def after_restart(first="SELECT 1"):
        with closing(sqlite3.connect(tmp_path / "stock.db")) as db:
            db.executescript(first)
            next(follow(client, db))
            return dict(db.execute("SELECT item, available FROM stock WHERE item LIKE ?", [f"{name}%"]))

    kept, gone = f"{name}-kept", f"{name}-gone"
    client.count({kept: 5, gone: 0})
    assert after_restart() == {kept: 5, gone: 0}
    client.reserve(name, {kept: 2})
    client.remove([gone])
    assert eventually(lambda: after_restart() == {kept: 3})
    spoil = f"UPDATE progress SET cursor = 'old'; INSERT INTO stock VALUES ('{gone}', 'default', 1)"
    assert after_restart(spoil) == {kept: 3}
