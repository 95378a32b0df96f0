"""Safety stock, backorders, limits, entitlements and barcodes."""

import pytest

from tests.service.scenes import adjust, configure, entitle, faulted, meanwhile, ship, transfer

YORK = ("MUG", "york")


@pytest.fixture(autouse=True)
def _stock(shop):
    shop.count({"MUG": 20, YORK: 20, "JUG": 20})


def buy(shop, basket, customer="ann"):
    """The refusal's code, if any."""
    return shop.reserve(f"r{shop.clock.now()}", basket, customerId=customer).code


def test_an_omitted_rule_stays_and_null_clears_it(shop):
    level = {"safetyStock": 2, "backorderLimit": 5, "lowStockAt": 3}
    item = {"limitPerCustomer": 4, "limitGroup": "drop", "requires": "club", "barcode": "501"}
    here = {"itemId": "MUG", "location": "default"}
    here |= {"parts": None, "tracked": True, "decimals": None, "onSale": True}
    configure(shop, "MUG", **level)
    assert configure(shop, "MUG", **item).body == here | level | item
    figures = {"onHand": 20, "reserved": 0, "available": 23, "pools": {}, "waiting": 0, "incoming": 0}
    assert shop.get("/stock", itemId="MUG").body["levels"] == [here | figures | level | item]
    nulls = dict.fromkeys(level | item)
    assert configure(shop, "MUG", **nulls).body == here | nulls | {"safetyStock": 0, "backorderLimit": 0}
    assert shop.figures("MUG") == (20, 0, 20)


def test_rules_need_stock_that_has_been_counted(shop):
    assert configure(shop, "NEW", limitPerCustomer=1).code == "unknown_item"
    assert configure(shop, "MUG", location="mars", safetyStock=1, barcode="501").code == "unknown_item"
    assert shop.get("/stock", barcode="501").body["levels"] == []


def test_an_item_needs_no_default_location_for_its_own_rules(shop):
    shop.count({("CUP", "york"): 5})
    assert configure(shop, "CUP", limitPerCustomer=1).body["safetyStock"] is None
    assert buy(shop, {("CUP", "york"): 2}) == "limit_exceeded"


def test_safety_stock_is_kept_back_at_its_own_location(shop):
    configure(shop, "MUG", safetyStock=18)
    assert [buy(shop, basket) for basket in ({"MUG": 3}, {"MUG": 2}, {YORK: 20})] == [
        "insufficient_stock",
        None,
        None,
    ]
    configure(shop, "MUG", safetyStock=19)
    assert shop.figures("MUG") == (20, 2, -1)


def test_a_backorder_is_sold_up_to_its_limit_and_ships_when_stock_arrives(shop):
    configure(shop, "MUG", backorderLimit=5)
    assert shop.reserve("r", {"MUG": 25}).status == 201
    assert buy(shop, {"MUG": 1}) == shop.act("r", "fulfill").code == "insufficient_stock"
    adjust(shop, {"MUG": 5})
    assert shop.act("r", "fulfill").status == 200
    assert shop.figures("MUG") == (0, 0, 5)


@pytest.mark.parametrize(
    ("earlier", "basket"),
    [
        ({}, {"MUG": 5, ("MUG", "default"): 5}),
        ({"MUG": 3}, {"MUG": 3}),
        ({}, {"MUG": 3, YORK: 3}),
        ({"MUG": 3}, {YORK: 3}),
    ],
)
def test_a_limit_cannot_be_dodged_by_splitting_an_order(shop, earlier, basket):
    configure(shop, "MUG", limitPerCustomer=5)
    assert not earlier or buy(shop, earlier) is None
    assert buy(shop, basket) == "limit_exceeded"
    assert shop.figures("MUG")[1] + shop.figures(*YORK)[1] == sum(earlier.values())
    assert buy(shop, {"MUG": 5}, "bob") is None


@pytest.mark.parametrize("rule", [{"limitPerCustomer": 5}, {"requires": "club"}])
def test_a_limit_or_entitlement_cannot_be_dodged_by_naming_no_customer(shop, rule):
    shop.reserve("earlier", {"JUG": 1})
    configure(shop, "MUG", **rule)
    basket = {"JUG": 1, "MUG": 1}
    assert faulted(shop.reserve("r", basket)) == ("customer_required", [("MUG", "default")])
    assert shop.act("earlier", "change", basket).code == "customer_required"


def test_a_limit_holds_for_one_customer_in_two_browsers(shop):
    configure(shop, "MUG", limitPerCustomer=5)
    buy(shop, {"MUG": 1})
    meanwhile(shop, lambda: buy(shop, {YORK: 3}))
    assert faulted(shop.reserve("r", {"MUG": 3}, customerId="ann")) == ("limit_exceeded", [("MUG", 3, 1)])


@pytest.mark.parametrize(
    ("steps", "room"),
    [
        ([("confirm", None), ("fulfill", None)], 0),
        ([("release", None)], 5),
        ([("release", None), ("confirm", None)], 0),
        ([("cancel", {"MUG": 2})], 2),
        ([("change", {"MUG": 4})], 1),
        ([("fulfill", None), ("return", {"MUG": 3})], 3),
    ],
)
def test_a_limit_counts_the_units_that_were_not_given_back(shop, steps, room):
    configure(shop, "MUG", limitPerCustomer=5)
    shop.reserve("r", {"MUG": 5}, customerId="ann")
    assert [shop.act("r", *step).status for step in steps] == [200] * len(steps)
    assert faulted(shop.reserve("more", {"MUG": 6}, customerId="ann"))[1] == [("MUG", 6, room)]


def test_a_late_payment_must_fit_the_limit_again(shop):
    configure(shop, "MUG", limitPerCustomer=5)
    shop.reserve("late", {"MUG": 5}, customerId="ann", holdSeconds=60)
    shop.pass_time(120)
    assert buy(shop, {"MUG": 1}) is None
    assert shop.act("late", "confirm").code == "limit_exceeded"


def test_units_reserved_before_a_limit_neither_count_nor_earn_room(shop):
    shop.reserve("before", {"MUG": 9}, customerId="ann")
    configure(shop, "MUG", limitPerCustomer=2)
    assert buy(shop, {"MUG": 2}) is None
    shop.act("before", "release")
    assert buy(shop, {"MUG": 1}) == "limit_exceeded"


def test_a_raised_limit_keeps_its_count_and_a_new_one_starts_afresh(shop):
    configure(shop, "MUG", limitPerCustomer=2)
    shop.reserve("first", {"MUG": 2}, customerId="ann")
    configure(shop, "MUG", limitPerCustomer=3)
    assert [buy(shop, {"MUG": 2}), buy(shop, {"MUG": 1})] == ["limit_exceeded", None]
    configure(shop, "MUG", limitPerCustomer=None)
    configure(shop, "MUG", limitPerCustomer=3)
    assert buy(shop, {"MUG": 3}) is None
    shop.act("first", "release")
    assert buy(shop, {"MUG": 1}) == "limit_exceeded"


def test_the_items_of_a_group_share_one_count(shop):
    for item in ("MUG", "JUG"):
        configure(shop, item, limitPerCustomer=3, limitGroup="drop")
    assert buy(shop, {"MUG": 2, "JUG": 2}) == "limit_exceeded"
    shop.reserve("r", {"MUG": 3}, customerId="ann")
    assert buy(shop, {"JUG": 1}) == "limit_exceeded"
    assert shop.act("r", "change", {"JUG": 3}).status == 200
    assert buy(shop, {YORK: 1}) == "limit_exceeded"


def test_an_entitlement_is_needed_to_reserve_but_not_to_finish_an_order(shop):
    configure(shop, "MUG", requires="club")
    entitle(shop, "grant", "ann", "another club")
    assert buy(shop, {"MUG": 1}) == "not_entitled"
    assert entitle(shop, "grant", "ann", "club").body == {
        "customerId": "ann",
        "name": "club",
        "granted": True,
    }
    assert buy(shop, {"MUG": 1}, "bob") == "not_entitled"
    shop.reserve("r", {"MUG": 2, YORK: 1}, customerId="ann")
    assert [entitle(shop, "revoke", "ann", "club").body["granted"] for _ in range(2)] == [False, False]
    assert shop.act("r", "change", {"MUG": 3}).code == "not_entitled"
    assert shop.act("r", "change", {"MUG": 1}).status == shop.act("r", "fulfill").status == 200


def test_a_refusal_names_every_item_that_needs_the_missing_entitlement(shop):
    for item in ("MUG", "JUG"):
        configure(shop, item, requires="club")
    refused = shop.reserve("r", {"MUG": 1, YORK: 1, "JUG": 1}, customerId="ann")
    assert faulted(refused) == ("not_entitled", [("MUG",), ("JUG",)])


def test_a_revocation_stops_a_sale_that_has_already_seen_the_grant(shop):
    configure(shop, "MUG", requires="club")
    entitle(shop, "grant", "ann", "club")
    buy(shop, {"MUG": 1})
    meanwhile(shop, lambda: entitle(shop, "revoke", "ann", "club"))
    assert buy(shop, {"MUG": 1}) == "not_entitled"


@pytest.mark.parametrize(
    ("remembered", "now", "code"),
    [
        ({}, {"limitPerCustomer": 1}, "limit_exceeded"),
        ({}, {"requires": "club"}, "not_entitled"),
        ({}, {"safetyStock": 18}, "insufficient_stock"),
        ({"limitPerCustomer": 9}, {"limitPerCustomer": 2}, "limit_exceeded"),
        ({"limitPerCustomer": 9}, {"requires": "club"}, "not_entitled"),
        ({"limitPerCustomer": 1}, {"limitPerCustomer": None}, None),
        ({"requires": "club"}, {"requires": None}, None),
        ({"safetyStock": 20}, {"backorderLimit": 2}, None),
    ],
)
def test_no_container_acts_on_rules_that_have_since_changed(shop, remembered, now, code):
    configure(shop, "MUG", **remembered)
    buy(shop, {"MUG": 1})
    stale = shop.api
    shop.restart()
    configure(shop, "MUG", **now)
    shop.api = stale
    assert buy(shop, {"MUG": 2}) == code


OPENINGS = {
    "count": lambda shop: shop.count({("MUG", "new"): 5}),
    "transfer": lambda shop: transfer(shop, "york", "new", {"MUG": 5}),
    "return": lambda shop: shop.act(
        "r", "return", lines=[{"itemId": "MUG", "quantity": 5, "restockAt": "new"}]
    ),
}


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize("order", ["rules first", "rules meanwhile", "location meanwhile"])
def test_a_new_location_obeys_its_items_rules_but_not_another_levels(shop, opening, order):
    ship(shop, "r", {"MUG": 5})
    steps = [
        lambda: configure(shop, "MUG", limitPerCustomer=2, safetyStock=3),
        lambda: OPENINGS[opening](shop),
    ]
    first, second = reversed(steps) if order == "location meanwhile" else steps
    if order == "rules first":
        first()
    else:
        meanwhile(shop, first)
    assert second().status == 200
    assert shop.figures("MUG", "new") == (5, 0, 5)
    assert buy(shop, {("MUG", "new"): 3}) == "limit_exceeded"


def test_two_changes_of_rules_at_once_both_hold(shop):
    meanwhile(shop, lambda: configure(shop, "MUG", requires="club"))
    configure(shop, "MUG", safetyStock=1)
    [level] = shop.get("/stock", itemId="MUG").body["levels"]
    assert (level["requires"], level["available"]) == ("club", 19)


def owners(shop, barcode, **query):
    levels = shop.get("/stock", barcode=barcode, **query).body["levels"]
    return [(level["itemId"], level["location"]) for level in levels]


def test_a_barcode_belongs_to_one_item_even_in_a_race(shop):
    meanwhile(shop, lambda: configure(shop, "MUG", barcode="0501"))
    assert faulted(configure(shop, "JUG", barcode="0501", safetyStock=5)) == ("barcode_taken", [("MUG",)])
    assert shop.figures("JUG") == (20, 0, 20)
    assert configure(shop, "MUG", barcode="0501").status == 200
    assert owners(shop, "0501") == [("MUG", "default"), YORK]
    assert (owners(shop, "0501", location="york"), owners(shop, "501")) == ([YORK], [])


@pytest.mark.parametrize("replacement", ["502", None])
def test_a_barcode_that_is_replaced_or_cleared_is_free(shop, replacement):
    configure(shop, "MUG", barcode="501")
    configure(shop, "MUG", barcode=replacement)
    assert owners(shop, "501") == []
    configure(shop, "JUG", barcode="501")
    assert owners(shop, "501") == [("JUG", "default")]


@pytest.mark.parametrize("item", ["MUG", "JUG"])
def test_an_item_brings_its_count_when_it_joins_a_group(shop, item):
    configure(shop, "JUG", limitPerCustomer=1, limitGroup="drop")
    configure(shop, "MUG", limitPerCustomer=1)
    shop.reserve("first", {"MUG": 1}, customerId="ann")
    configure(shop, "MUG", limitGroup="drop")
    assert buy(shop, {item: 1}) == "limit_exceeded"
    shop.act("first", "release")
    assert [buy(shop, {item: 1}), buy(shop, {item: 1})] == [None, "limit_exceeded"]


@pytest.mark.parametrize("group", [None, "another"])
def test_an_item_takes_its_count_along_when_it_leaves_a_group(shop, group):
    for item in ("MUG", "JUG"):
        configure(shop, item, limitPerCustomer=1, limitGroup="drop")
    buy(shop, {"MUG": 1})
    configure(shop, "MUG", limitGroup=group)
    assert [buy(shop, {"MUG": 1}), buy(shop, {"JUG": 1})] == ["limit_exceeded", None]


def test_a_groups_item_with_no_limit_is_counted_and_never_refused(shop):
    configure(shop, "MUG", limitPerCustomer=3, limitGroup="drop")
    configure(shop, "JUG", limitGroup="drop")
    assert [buy(shop, {"JUG": 3}), buy(shop, {"MUG": 1}), buy(shop, {"JUG": 3})] == [
        None,
        "limit_exceeded",
        None,
    ]
    assert buy(shop, {"JUG": 1, "MUG": 3}, "bob") == "limit_exceeded"
    assert shop.reserve("guest", {"JUG": 1}).status == 201


def test_clearing_a_limit_starts_its_count_afresh_in_a_group_too(shop):
    configure(shop, "MUG", limitPerCustomer=1, limitGroup="drop")
    buy(shop, {"MUG": 1})
    configure(shop, "MUG", limitPerCustomer=None)
    configure(shop, "MUG", limitPerCustomer=1)
    assert [buy(shop, {"MUG": 1}), buy(shop, {"MUG": 1})] == [None, "limit_exceeded"]


def test_a_groups_limit_holds_for_one_customer_in_two_browsers(shop):
    for item in ("MUG", "JUG"):
        configure(shop, item, limitPerCustomer=1, limitGroup="drop")
    buy(shop, {"MUG": 1}, "bob")
    meanwhile(shop, lambda: buy(shop, {"JUG": 1}))
    assert buy(shop, {"MUG": 1}) == "limit_exceeded"
