"""Who is answered, what stays text, and what is said when Earmark will not answer."""

import json
import signal
import subprocess
import sys
from datetime import UTC, datetime
from urllib.parse import urlencode

import httpx

from earmark import Client, Stack, commands
from tests.console.addresses import LISTS
from tests.console.reading import Page
from tests.support.shop import Reply


def test_other_sites_are_refused(web, client):
    client.count({"MUG": 10})
    form = Page.at(web, "stock/count?id=MUG&location=default")
    strangers = {"Origin": "http://shop.example"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}
    for headers in *strangers, {"Host": "shop.example"}:
        assert web.post(form.action, data=form.fields | {"units": "0"}, headers=headers).status_code == 403
        assert web.get("stock", headers=headers).status_code == 403
    assert client.level("MUG").on_hand == 10


def test_a_form_leads_only_to_the_console(web, client):
    client.count({"MUG": 10})
    for back in "https://shop.example/", "//shop.example/console/stock", "http://[":
        after = Page.at(web, "stock/count?id=MUG&location=default").send(units="9", back=back)
        assert after.url.startswith(str(web.base_url))


def test_names_and_reasons_stay_text(web, client):
    name = "../<script>\"x'&{a}/+ é"
    client.count([commands.CountLine(name, name, on_hand=5)], reason=name)
    client.pool([commands.PoolLine(name, name, quantity=1, to_pool=name)])
    client.reserve("o", {name: 1}, sources=[name], reference=name, customer_id=name)
    client.expect_delivery("d", {name: 1}, to=name, reference=name, expected_at=datetime.now(UTC))
    client.confirm("o")
    place = urlencode({"id": name, "location": name})
    for address in (
        *LISTS[:4],
        "activity",
        f"item?{place}",
        f"stock/adjust?{place}",
        "order?id=o",
        "delivery?id=d",
    ):
        page = Page.at(web, address)
        assert name in page.text and "<script>" not in page.html, address
    assert name in Page.at(web, "order/ship?id=o").send().text
    assert client.level(name, name).on_hand == 4
    policy = web.get("").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_an_empty_shop_and_a_wrong_address_are_explained(web):
    assert {Page.at(web, address).status for address in LISTS} == {200}
    assert "There is no stock here yet" in Page.at(web, "").text
    for address in "item?id=NONE", "order?id=none", "import?id=none", "nowhere":
        assert "There is nothing by that name" in Page.at(web, address).text
    for address in (
        "item",
        "order?id=a b",
        "stock?state=x",
        "stock?cursor=x",
        "stock?q=a%00",
        "activity?day=x",
    ):
        assert "This cannot be shown" in Page.at(web, address).text, address


def test_a_failure_is_never_shown_as_an_empty_list(web, empty):
    empty.front.around = lambda path, body, send: None
    page = Page.at(web, "stock")
    assert (page.status, "Earmark is not answering" in page.text) == (503, True)


def test_a_history_that_lags_says_so(web, client, empty):
    client.count({"MUG": 10})
    assert "still on its way" not in Page.at(web, "item?id=MUG").text
    empty.front.shop.drain = lambda: None
    client.reserve("o", {"MUG": 1})
    assert "still on its way" in Page.at(web, "item?id=MUG").text
    assert "still on its way" in Page.at(web, "order?id=o").text


def test_earmark_console_needs_its_link_and_says_why_it_cannot_write(empty, client, tmp_path):
    client.count({"MUG": 10})
    empty.front.around = lambda path, body, send: Reply(403, {"message": "Forbidden"}, {}) if body else send()
    names = [
        field for field in Stack.__struct_encode_fields__ if field not in ("RetentionDays", "AwsEndpointUrl")
    ]
    outputs = dict.fromkeys(names, "unused") | {"ApiUrl": empty.front.url, "Region": "eu-west-2"}
    (tmp_path / "outputs.json").write_text(json.dumps({"Earmark": outputs}))
    command = [sys.executable, "-m", "earmark", "console", "--outputs-file", tmp_path / "outputs.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().strip()
            root = link.partition("?")[0]
            assert root.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=root, follow_redirects=True) as web:
                assert {web.get(address).status_code for address in ("stock", "?secret=guess")} == {403}
                assert Page.at(web, link).url == root
                stock = Page.at(web, "stock")
                assert "MUG" in stock.text and "You can look, but not make changes" in stock.text
                assert not [href for href in stock.links if "stock/count" in href]
                denied = Page.at(web, "stock/count?id=MUG&location=default").send(units="1")
                assert "admin grant" in denied.errors[""]
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()


def test_earmark_serve_has_the_console(served):
    with httpx.Client(base_url=f"{served.api_url}/console/", follow_redirects=True) as web:
        assert "Today" in Page.at(web, f"{served.api_url}/console").text
        with Client.from_stack(served) as client:
            client.count({"console-mug": 1})
            Page.at(web, "stock/count?id=console-mug&location=default").send(units="4")
            assert client.level("console-mug").on_hand == 4
