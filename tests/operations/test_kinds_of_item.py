"""The audit, its repairs and the export, with kits, untracked items, fractions and removed levels."""

import json

import pytest

from earmark.audit import audit
from earmark_service.admin import Reader, records
from earmark_service.api.numbers import to_json
from tests.operations.test_claims import drifts
from tests.operations.test_repair import backup, repaired
from tests.service.scenes import configure, group, remove
from tests.support.by_hand import delete, edit, restore, row
from tests.support.shop import lines

BASKET = {"SET": 3, "CLOTH": 1.25, "VOUCHER": 2, "MUG": 1}


@pytest.fixture
def stocked(shop):
    configure(shop, "CLOTH", decimals=2, limitPerCustomer=9.5)
    configure(shop, "VOUCHER", tracked=False, limitPerCustomer=9)
    shop.count({"MUG": 5, "CLOTH": 10.5, ("MUG", "leeds"): 4, ("CLOTH", "leeds"): 3, "OLD": 0})
    configure(shop, "SET", parts=lines({"MUG": 2, "CLOTH": 0.25, "VOUCHER": 1}), limitPerCustomer=4)
    configure(shop, "OLD", safetyStock=2, barcode="7")
    group(shop, "web", ["default", "leeds"])
    assert remove(shop, "OLD").code is None
    shop.drain()
    return shop


def buy(shop, id="r"):
    assert shop.reserve(id, BASKET, sources=["web"], customerId="ann").code is None


def levels(shop):
    return sorted(shop.get("/stock").body["levels"], key=lambda each: (each["itemId"], each["location"]))


def test_the_audit_is_clean_at_each_turn_of_an_order(stocked):
    one_mug = {"lines": [{"itemId": "MUG", "kit": "SET", "quantity": 1, "location": "default"}]}
    buy(stocked)
    for command, fields in [
        ("change", {"basket": BASKET | {"CLOTH": 0.1}}),
        ("cancel", {"basket": {"SET": 1, "VOUCHER": 1}}),
        ("fulfill", {}),
        ("return", one_mug),
        ("return", {"basket": {"CLOTH": 0.05}}),
    ]:
        assert stocked.act("r", command, **fields).code is None
        stocked.drain()
        assert drifts(stocked) == []


def test_a_removed_level_is_not_counted_and_can_come_back(stocked):
    assert (audit(stocked.db()).levels, drifts(stocked)) == (4, [])
    stocked.count({"OLD": 3})
    stocked.drain()
    assert (audit(stocked.db()).levels, drifts(stocked)) == (5, [])


def test_a_sale_that_only_its_reservation_shows_is_repaired_exactly(stocked):
    before = backup(stocked)
    buy(stocked)
    sold, tallies = levels(stocked), used_limits(stocked)
    restore(stocked, **before | {"Cart": stocked.rows("Cart")})
    assert "customer ann: the tally of CLOTH is 0, but the reservations make it 2" in drifts(stocked)
    assert repaired(stocked) == []
    assert (levels(stocked), used_limits(stocked)) == (sold, tallies)


def used_limits(shop):
    return {each["id"]["S"]: each["units"]["N"] for each in shop.rows("Claims") if "units" in each}


def test_what_a_lost_reservation_held_is_given_back_exactly(stocked):
    before = levels(stocked)
    buy(stocked)
    stocked.drain()
    delete(stocked, "Cart", "r")
    assert repaired(stocked) == []
    assert (levels(stocked), set(used_limits(stocked).values())) == (before, {"0"})


def test_lost_records_of_a_fraction_and_of_a_removal_are_written_off(stocked):
    stocked.count({"CLOTH": 10.25, ("MUG", "leeds"): 0})
    remove(stocked, ("MUG", "leeds"))
    stocked.streams.take()
    assert drifts(stocked) == [
        "CLOTH @ default: the ledger does not explain -0.25 on hand, +0 reserved, -0.25 available",
        "MUG @ leeds: the ledger does not explain -4 on hand, +0 reserved, -4 available",
        "the lists: 1 missing from removed; 2 left over in levels",
    ]
    assert repaired(stocked, write_off=True) == []


@pytest.mark.parametrize(("item", "wrong", "right"), [("VOUCHER", 0, 1), ("OLD", 2, 0)])
def test_a_wrong_count_of_kits_is_repaired(stocked, item, wrong, right):
    held = json.loads(row(stocked, "Claims", f"item#{item}")["held"]["S"])
    edit(stocked, "Claims", f"item#{item}", held=json.dumps(held | {"kits": wrong}))
    assert drifts(stocked) == [
        f"item {item}: its count of kits is {wrong}, but their recipes make it {right}"
    ]
    assert repaired(stocked) == []
    as_kit = configure(stocked, item, tracked=True, parts=lines({"MUG": 1}))
    assert as_kit.code == ("invalid_request" if right else None)


def test_the_export_has_the_groups_and_the_items_that_have_no_level(stocked):
    buy(stocked)
    stocked.drain()
    found = {}
    for record in json.loads(to_json(list(records(Reader(stocked.db()))))):
        found.setdefault(record.pop("kind"), []).append(record)
    assert found["group"] == [{"name": "web", "locations": ["default", "leeds"]}]
    assert found["level"] == stocked.get("/stock").body["levels"]
    assert found["reservation"] == [stocked.get("/reservations/r").body]
    items = {each["itemId"]: each for each in found["item"]}
    assert items.keys() == {"SET", "VOUCHER", "OLD"}
    assert items["SET"]["parts"] == lines({"MUG": 2, "CLOTH": 0.25, "VOUCHER": 1})
    assert (items["VOUCHER"]["tracked"], items["OLD"]["barcode"]) == (False, "7")
    assert [each["type"] for each in found["ledger"] if each["itemId"] == "OLD"][-1] == "remove"
