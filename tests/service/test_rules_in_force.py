"""A command obeys an item's present rules, whatever its container guessed or read a moment before."""

import pytest

from earmark_service.api.batching import batches
from earmark_service.doors.http import HttpDoor
from tests.service.scenes import configure, meanwhile, pool, remove
from tests.support.by_hand import table
from tests.support.faults import FOR_EVER, conflict, inject
from tests.support.shop import lines

each_rule = pytest.mark.parametrize(
    ("rules", "refusal"),
    [
        ({"onSale": False}, "not_for_sale"),
        ({"limitPerCustomer": 1}, "limit_exceeded"),
        ({"requires": "club"}, "not_entitled"),
    ],
)


@each_rule
def test_a_kit_that_is_swapped_for_its_parts_meets_their_rules(shop, rules, refusal):
    shop.count({"MUG": 9})
    configure(shop, "PAIR", parts=[{"itemId": "MUG", "quantity": 2}])
    shop.reserve("r", {"PAIR": 1}, customerId="ada")
    configure(shop, "MUG", **rules)
    shop.restart()
    assert shop.act("r", "change", {"MUG": 2}).code == refusal


@each_rule
def test_a_container_that_knew_an_item_as_untracked_obeys_its_new_rules(shop, rules, refusal):
    configure(shop, "MUG", tracked=False)
    shop.reserve("earlier", {"MUG": 1})
    other = HttpDoor(shop.runtime())
    counts = lines({("MUG", "leeds"): 9, ("MUG", "york"): 9}, "onHand")
    shop.post("/stock/rules", {"itemId": "MUG", "tracked": True}, api=other)
    shop.post("/stock/counts", {"lines": counts}, api=other)
    shop.post("/stock/rules", {"itemId": "MUG"} | rules, api=other)
    shop.count({("MUG", "leeds"): 8})
    assert shop.reserve("r", {"MUG": 2}, sources=["leeds", "york"], customerId="ada").code == refusal


@pytest.mark.parametrize("other_lines", [0, 100])
def test_a_guest_who_signs_in_meets_a_limit_that_has_just_fallen(shop, other_lines):
    basket = dict.fromkeys(["MUG", *(f"item-{n}" for n in range(other_lines))], 2)
    for items in batches(basket, 30):
        shop.count(dict.fromkeys(items, 9))
    shop.reserve("guest", basket)
    configure(shop, "MUG", limitPerCustomer=5)

    def use_up_a_lower_limit():
        configure(shop, "MUG", limitPerCustomer=2)
        assert shop.reserve("other", {"MUG": 2}, customerId="ada").status == 201

    meanwhile(shop, use_up_a_lower_limit)
    assert shop.act("guest", "change", basket, customerId="ada").code == "limit_exceeded"


def test_a_guest_who_signs_in_brings_units_from_a_level_that_is_gone(shop):
    shop.count({("MUG", "leeds"): 2, "MUG": 9, "JUG": 9})
    basket = {("MUG", "leeds"): 2, "JUG": 1}
    shop.reserve("guest", basket)
    shop.act("guest", "fulfill", {("MUG", "leeds"): 2})
    assert remove(shop, ("MUG", "leeds")).status == 200
    configure(shop, "MUG", limitPerCustomer=2)
    version = shop.get("/reservations/guest").body["version"]
    assert shop.act("guest", "change", basket, customerId="ada", expectedVersion=version).status == 200
    assert shop.reserve("more", {"MUG": 1}, customerId="ada").code == "limit_exceeded"


@pytest.mark.parametrize("units", [1, 3])
def test_a_guest_who_signs_in_is_not_judged_by_a_limit_that_is_only_remembered(shop, units):
    shop.count({"MUG": 9})
    pool(shop, "MUG", 5, toPool="market")
    shop.reserve("guest", {"MUG": 2}, pool="market")
    configure(shop, "MUG", limitPerCustomer=5)
    shop.reserve("other", {"MUG": 1}, customerId="bo")
    shop.post("/stock/rules", {"itemId": "MUG", "requires": "club"}, api=HttpDoor(shop.runtime()))
    assert shop.act("guest", "change", {"MUG": units}, customerId="ada").code == "not_entitled"


def test_a_guest_signs_in_though_the_level_of_an_item_with_no_terms_is_contended(shop):
    shop.count({"MUG": 9})
    shop.reserve("guest", {"MUG": 2})

    def conflict_on_any_level(request, send):
        tables = [body["TableName"] for action in request["TransactItems"] for body in action.values()]
        return conflict(request, send) if table(shop, "Items") in tables else send()

    inject(shop, [conflict_on_any_level] * FOR_EVER)
    assert shop.act("guest", "change", {"MUG": 2}, customerId="ada").status == 200
