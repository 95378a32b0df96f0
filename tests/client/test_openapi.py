import json
import re
from pathlib import Path

import httpx
import msgspec
import pytest
from jsonschema import Draft202012Validator

from earmark.openapi import documents as openapi
from earmark.openapi.examples import EXAMPLES
from earmark_service.api import commands, problems, queries
from earmark_service.api.operations import ROUTES
from tests.support.shop import Shop, lines

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("file_name", ["openapi.json", "events.schema.json"])
def test_the_committed_document_has_not_drifted(file_name):
    committed = json.loads((DOCS / file_name).read_text(encoding="utf-8"))
    assert committed == json.loads(openapi.files()[file_name]), "run: python -m earmark.openapi docs"


def test_every_problem_is_listed_under_its_status():
    document = openapi.document()
    answers = [*document["components"]["responses"].items()]
    answers += [
        x for path in document["paths"].values() for op in path.values() for x in op["responses"].items()
    ]
    listed = {
        (code, int(status))
        for status, answer in answers
        for code in answer.get("content", {}).get("application/problem+json", {}).get("examples", ())
    }
    kinds = [kind for kind in problems.EarmarkError.by_code.values() if kind.__module__ == problems.__name__]
    assert listed == {(kind.code, kind.status) for kind in kinds}


def test_real_requests_answers_and_events_with_fractions_kits_and_vouchers_fit_the_documents():
    document, shop = openapi.document(), Shop()

    def fits(schema, value):
        return Draft202012Validator(schema | {"components": document["components"]}).is_valid(value)

    def check(method, path, fields, status=200):
        operation, url = document["paths"][path][method.lower()], path.format(id="r")
        reply = shop.get(url, **fields) if method == "GET" else shop.post(url, fields)
        assert reply.status == status, reply
        [content] = operation["responses"][str(status)]["content"].values()
        assert fits(content["schema"], reply.body), reply
        if method == "GET":
            parameters = {each["name"]: each["schema"] for each in operation["parameters"]}
            assert all(fits(parameters[name], value) for name, value in fields.items())
            return None
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        assert fits(schema, fields)
        return schema

    check("POST", "/stock/rules", {"itemId": "CLOTH", "decimals": 2})
    check("POST", "/stock/rules", {"itemId": "CARD", "tracked": False})
    check("POST", "/stock/rules", {"itemId": "SET", "parts": lines({"CLOTH": 0.25, "CARD": 1})})
    check("POST", "/stock/counts", {"lines": lines({("CLOTH", "a"): 1.5, ("CLOTH", "b"): 0}, "onHand")})
    check("POST", "/stock/rules", {"itemId": "CLOTH", "location": "a", "lowStockAt": 1.25})
    check("POST", "/locations/groups", {"name": "web", "locations": ["a", "b"]})
    order = {"id": "r", "lines": lines({"SET": 1, "CARD": 1, "CLOTH": 0.1}), "sources": ["web"]}
    schema = check("POST", "/reservations", order, 201)
    assert not any(fits(schema, order | {"lines": lines({"CLOTH": bad})}) for bad in ("0.1", 0))
    check("POST", "/reservations", order | {"id": "more", "lines": lines({"CLOTH": 2.5})}, 409)
    check("GET", "/availability", {"itemId": ["SET", "CARD", "CLOTH"], "sources": ["a", "b"]})
    check("GET", "/items", {"itemId": ["SET", "CARD", "CLOTH"]})
    check("POST", "/reservations/{id}/fulfill", {"location": "a"})
    check("POST", "/stock/removals", {"lines": [{"itemId": "CLOTH", "location": "b"}]})
    events = [{"source": "earmark", "detail-type": name, "detail": detail} for name, detail in shop.drain()]
    for path in "/stock", "/locations", "/reservations", "/stock/changes", "/transactions", "/deliveries":
        check("GET", path, {})
    check("GET", "/holders", {"itemId": "CARD"})
    check("GET", "/ledger", {"itemId": "CLOTH", "location": "a"})
    shop.close()
    assert {"StockLow", "StockRemoved", "LocationsGrouped"} <= {event["detail-type"] for event in events}
    for event in events:
        Draft202012Validator(openapi.events_schema()).validate(event)


def test_every_route_has_an_example():
    assert {route.request for route in ROUTES} == EXAMPLES.keys()


def without_times(text):
    return json.loads(re.sub(r'At":"[^"]*"', 'At":"some time"', text))


def test_the_example_requests_get_the_example_answers(served, name):
    def own(value):
        return re.sub(
            "MUG|order-1|market-1|PO-1|customer-7", rf"{name}-\g<0>", msgspec.json.encode(value).decode()
        )

    # These wait on the stream, need a damaged level, or need a stack of their own.
    skipped = [queries.GetLedger, queries.GetTransaction, queries.GetHolders, commands.Repair]
    skipped += [queries.GetLocations, queries.GetChanges, queries.ListDeliveries, queries.ListTransactions]
    routes = {route.request: route for route in ROUTES}
    with httpx.Client(base_url=served.api_url) as http:
        for kind in [kind for kind in EXAMPLES if kind not in skipped]:
            route, fields = routes[kind], json.loads(own(EXAMPLES[kind].request))
            path = route.path.format(id=fields.pop("id")) if "{id}" in route.path else route.path
            key = {"Idempotency-Key": f"{name}-{kind.__name__}"}
            parts = {"params": fields} if route.method == "GET" else {"json": fields, "headers": key}
            answer = http.request(route.method, path, **parts)
            assert without_times(answer.text) == without_times(own(EXAMPLES[kind].answer))


def test_the_reference_page_finds_all_that_it_needs_on_this_machine(served):
    with httpx.Client(base_url=served.api_url) as http:
        addresses = re.findall(r'(?:href=|src=|url: )"((?!data:)[^"]+)"', http.get("/docs").text)
        assert [address[0] for address in addresses] == ["/"] * 3
        assert [http.get(address).status_code for address in addresses] == [200] * 3
        assert http.get("/openapi.json").json()["servers"] == [{"url": "/"}]
