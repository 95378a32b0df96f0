"""A copy of the stock, kept by the one loop that the manual gives."""


class Mirror:
    def __init__(self, get, limit=100):
        """`get(path, **query)` gives a reply with a `status` and a `body`."""
        self.levels, self.cursor = {}, None
        self._get, self._limit = get, limit

    def turn_page(self):
        """Whether there may be more."""
        reply = self._get("/stock/changes", limit=self._limit, cursor=self.cursor or "")
        if reply is None or reply.status >= 500:
            return True
        assert reply.status == 200, reply
        page = reply.body
        assert len(page["levels"]) + len(page["removed"]) <= self._limit
        self.levels |= by_place(page["levels"])
        for place in by_place(page["removed"]):
            self.levels.pop(place, None)
        self.cursor = page["cursor"]
        return page["more"]

    def catch_up(self):
        for _ in range(10_000):
            if not self.turn_page():
                return self.levels
        raise AssertionError("the feed of changes never ends")


def by_place(levels):
    return {(level["itemId"], level["location"]): level for level in levels}
