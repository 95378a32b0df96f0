from earmark import commands
from tests.console.addresses import LISTS, SEARCHES
from tests.console.costs import cost, grow
from tests.console.reading import Page


def test_no_page_makes_more_calls_in_a_larger_shop(empty, web):
    empty.client.count([commands.CountLine("MUG", "Warehouse", on_hand=5)])
    addresses = [*LISTS, *SEARCHES, "item?id=MUG", "stock/count?id=MUG&location=Warehouse"]
    grow(empty, range(6))
    small = {address: cost(empty, web, address).calls for address in addresses}
    grow(empty, range(6, 240))
    assert {address: cost(empty, web, address).calls for address in addresses} == small

    assert "50+ Sold out" in Page.at(web, "").text
    first = Page.at(web, "stock?state=out")
    [onward] = [href for href in first.links if "cursor=" in href]
    assert "BULK-000001" in first.text
    assert "BULK-000001" not in (second := Page.at(web, onward.removeprefix("/console/")).text)
    assert "BULK-000151" in second
