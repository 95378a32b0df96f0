"""Faults that the serial model found, each played out by hand so that it does not depend on a seed."""

import pytest

from earmark_service.api.batching import batches
from tests.service.scenes import (
    configure,
    expect,
    faulted,
    group,
    held,
    meanwhile,
    preorder,
    receive,
    remove,
    ship,
)
from tests.support.by_hand import edit, history, put, row
from tests.support.faults import FOR_EVER, after, inject
from tests.support.shop import Shop, lines


@pytest.fixture
def shop():
    shop = Shop()
    yield shop
    shop.close()


def test_a_refusal_names_both_a_group_and_an_item_that_are_past_their_limits(shop):
    shop.count({"MUG": 9, "JUG": 9})
    configure(shop, "MUG", limitPerCustomer=1, limitGroup="drop")
    configure(shop, "JUG", limitPerCustomer=2)
    refusal = shop.reserve("r", {"MUG": 3, "JUG": 3}, customerId="ada")
    assert faulted(refusal) == ("limit_exceeded", [("MUG", 3, 1), ("JUG", 3, 2)])


def test_a_sale_redone_by_hand_is_ledgered_in_order_though_the_sales_own_record_is_redriven_later(shop):
    shop.count({"MUG": 9})
    shop.drain()
    before = row(shop, "Items", "MUG#default")
    shop.reserve("r", {"MUG": 2})
    sold, of_the_sale = row(shop, "Items", "MUG#default"), shop.streams.take()
    late = [record for record in of_the_sale if record["dynamodb"]["Keys"]["id"]["S"] == "MUG#default"]
    put(shop, "Items", before)
    put(shop, "Items", sold)
    shop.consume([record for record in of_the_sale if record not in late] + shop.streams.take())
    for _ in range(2):
        shop.consume(late)
    assert history(shop, "MUG") == [("count", 9), ("reserve", -2), ("external", 2), ("external", -2)]


@pytest.mark.parametrize("steps_before", [1, 2])
@pytest.mark.parametrize(
    ("rival", "refusal"),
    [
        (lambda shop: group(shop, "annex", ["default"]), "name_taken"),
        (lambda shop: configure(shop, "A", tracked=False), "not_empty"),
    ],
)
def test_a_return_in_steps_opens_no_level_where_a_rival_rules_one_out(shop, steps_before, rival, refusal):
    basket = dict.fromkeys(["A", *(f"item-{n}" for n in range(100))], 1)
    for items in batches(basket, 30):
        shop.count(dict.fromkeys(items, 1))
    ship(shop, "r", basket)
    remove(shop, "A")
    codes = []

    def act(_):
        shop.restart()
        codes.append(rival(shop).code)

    inject(shop, [*[None] * steps_before, after(shop, act)])
    first, *rest = lines(basket)
    returned = shop.post("/reservations/r/return", {"lines": [first | {"restockAt": "annex"}, *rest]})
    rival_won = steps_before == 1
    assert (returned.code, *codes) == (("invalid_request", None) if rival_won else (None, refusal))
    assert len(shop.get("/stock", itemId="A", location="*").body["levels"]) == (not rival_won)


def test_a_change_keeps_a_single_basket_at_one_location(shop):
    shop.count({("MUG", "west"): 1, ("JUG", "east"): 2, ("JUG", "west"): 1})
    shop.reserve("r", {"MUG": 1}, sources=["east", "west"], routing="single")
    assert held(shop.act("r", "change", {"MUG": 1, "JUG": 1})) == {("MUG", "west"): 1, ("JUG", "west"): 1}
    refusal = shop.act("r", "change", {"MUG": 1, "JUG": 2})
    assert faulted(refusal) == ("insufficient_stock", [("JUG", "west", 1, 0)])


def test_of_two_commands_that_give_a_group_the_same_locations_one_changes_nothing(shop):
    group(shop, "web", ["east"])
    shop.drain()
    meanwhile(shop, lambda: group(shop, "web", ["west"]))
    group(shop, "web", ["west"])
    assert sorted(name for name, _ in shop.drain()) == ["CommandIgnored", "LocationsGrouped"]


def test_a_shipment_in_several_lines_does_not_jump_the_queue(shop):
    expect(shop, "PO", {"MUG": 9})
    preorder(shop, "first", {"MUG": 1})
    preorder(shop, "second", {"MUG": 2})
    receive(shop, "PO", {"MUG": 2})
    refusal = shop.post("/reservations/second/fulfill", {"lines": lines({"MUG": 1}) * 2})
    assert faulted(refusal) == ("insufficient_stock", [("MUG", "default", 2, 1)])


def test_the_effects_on_what_waits_add_up_though_a_basket_turns_back(shop):
    basket = dict.fromkeys(["A", *(f"item-{n}" for n in range(100)), "z"], 1)
    for items in batches(basket, 30):
        shop.count(dict.fromkeys(items, 1))
    configure(shop, "A", backorderLimit=1)

    def act(_):
        shop.restart()
        edit(shop, "Items", "A#default", onHand=0, count=-1)
        shop.count({"z": 0})

    inject(shop, [None, None, after(shop, act)])
    assert shop.reserve("large", basket).code == "insufficient_stock"
    effects = [effect for _, event in shop.drain() for effect in event.get("effects", ())]
    assert sorted(filter(None, (each["change"].get("waiting") for each in effects))) == [-1, 1]


def test_a_barcode_is_given_up_though_its_claim_was_read_before_it_arrived(shop):
    shop.count({"MUG": 1, "JUG": 1})
    configure(shop, "MUG", barcode="502")
    inject(shop, [lambda request, send: {} if "barcode#502" in str(request) else send()] * 3, "get_item")
    assert shop.post("/stock/rules", {"itemId": "MUG", "barcode": None}).status == 200
    inject(shop, [])
    assert shop.post("/stock/rules", {"itemId": "JUG", "barcode": "502"}).status == 200


def test_a_unit_transferred_to_default_joins_the_line_that_is_there(shop):
    shop.count({"MUG": 9, ("MUG", "leeds"): 9, ("MUG", "york"): 9})
    shop.reserve("r", {"MUG": 1, ("MUG", "leeds"): 2})
    for source, to, units in ("leeds", "default", 1), ("default", "york", 1):
        move = {"from": source, "to": to, "reservationId": "r", "lines": lines({"MUG": units})}
        assert shop.post("/stock/transfers", move).status == 200
    before = held(shop.get("/reservations/r"))
    assert held(shop.act("r", "change", {"MUG": 2, ("MUG", "leeds"): 1})) == before


def test_a_length_transferred_to_default_stays_a_length_of_its_own(shop):
    shop.count({"CLOTH": 9, ("CLOTH", "leeds"): 9, ("CLOTH", "york"): 9})
    configure(shop, "CLOTH", decimals=1)
    pinned = {"itemId": "CLOTH", "quantity": 4, "location": "leeds"}
    basket = [*lines({"CLOTH": 2}), *lines({"CLOTH": 3}), pinned]
    assert shop.post("/reservations", {"id": "r", "lines": basket}).status == 201
    for source, to, units in ("leeds", "default", 4), ("default", "york", 1):
        move = {"from": source, "to": to, "reservationId": "r", "lines": lines({"CLOTH": units})}
        assert shop.post("/stock/transfers", move).status == 200
    shop.act("r", "release")
    shop.count({"CLOTH": 5, ("CLOTH", "york"): 4})
    assert held(shop.act("r", "confirm")) == {("CLOTH", "default"): 5, ("CLOTH", "york"): 4}


def test_a_return_of_parts_gets_the_same_refusal_in_any_order(shop):
    shop.count({"CUP": 9, "LID": 9})
    configure(shop, "SET", parts=lines({"CUP": 1, "LID": 1}))
    shop.reserve("r", {"SET": 1})
    back = [{"itemId": part, "kit": "SET", "quantity": 1} for part in ("CUP", "LID")]
    first, second = (shop.post("/reservations/r/return", {"lines": each}) for each in (back, back[::-1]))
    assert faulted(first) == faulted(second) == ("exceeds_reservation", [("CUP", "default", 1, 0)])


def test_a_proof_holds_however_the_table_spells_a_number(shop):
    shop.count({"MUG": 1})
    configure(shop, "MUG", limitPerCustomer=1)
    shop.reserve("a", {"MUG": 1}, customerId="ada")
    shop.act("a", "confirm")

    def with_a_decimal_point(request, send):
        reply = send()
        for item in (each["Item"] for each in reply["Responses"] if "units" in each.get("Item", {})):
            item["units"] = {"N": item["units"]["N"] + ".0"}
        return reply

    inject(shop, [with_a_decimal_point] * FOR_EVER, "transact_get_items")
    assert shop.reserve("b", {"MUG": 1}, customerId="ada").code == "limit_exceeded"
