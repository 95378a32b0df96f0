"""Each screen's main job, in Chromium, on the sample shop. No two tests change the same stock."""

import os
import re
import time
from datetime import date, timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.console.addresses import FORMS, PAGES
from tests.console.stage import BROWSER, NARROW, NO_BROWSER, WIDE, chromium, console, open_form, stage

pytestmark = [
    pytest.mark.xdist_group("console"),
    pytest.mark.skipif(not BROWSER and not os.environ.get("CI"), reason=NO_BROWSER),
]
expect.set_options(timeout=30_000)  # the machine may be busy

WAREHOUSE, YORK, BATH = "Warehouse", "York shop", "Bath shop"
_SHOW = """async address => {
    const response = await fetch(address);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of ["title", "#places", "main"])
        document.querySelector(part).replaceWith(page.querySelector(part));
    return {status: response.status, width: document.documentElement.scrollWidth};
}"""
_VIOLATIONS = """async selector => {
    const {violations} = await axe.run(selector ?? document, {resultTypes: ["violations"]});
    return violations.map(each => `${each.impact} ${each.id}: ${each.nodes[0].html}`);
}"""


@pytest.fixture(scope="module")
def shop():
    with stage(with_sample=True) as it:
        yield it


@pytest.fixture(scope="module")
def client(shop):
    return shop.client


@pytest.fixture(scope="module")
def tab(client):
    with console(client) as root, chromium() as browser:
        yield browser.new_page(base_url=root)


@pytest.fixture
def page(tab):
    """A script's error fails the test, and so does anything that the content security policy blocks."""
    faults = []

    def note(fault):
        if not re.search(r"the server responded with a status of (4\d\d|503)", str(fault)):
            faults.append(str(fault))

    tab.set_viewport_size(WIDE)
    tab.emulate_media(color_scheme="light")
    for event in "console", "pageerror":
        tab.on(event, note)
    yield tab
    for event in "console", "pageerror":
        tab.remove_listener(event, note)
    assert faults == []


def follow(page, name):
    page.locator("main").get_by_role("link", name=name, exact=True).first.click()


def save(page, button, notice):
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("status")).to_contain_text(notice)


@pytest.mark.parametrize(("viewport", "scheme"), [(WIDE, "light"), (NARROW, "dark")], ids=["wide", "phone"])
def test_every_screen_fits_and_passes_axe(page, viewport, scheme):
    """Axe is slow. So it is loaded once, and scans each page and form in one of the two looks."""
    page.set_viewport_size(viewport)
    page.emulate_media(color_scheme=scheme)
    page.goto("files")
    page.evaluate(Axe().axe_script)
    turn = int(viewport is NARROW)
    for address in PAGES if turn else PAGES[::2]:
        assert page.evaluate(_SHOW, address or "./") == {"status": 200, "width": viewport["width"]}, address
        if address in PAGES[turn::2]:
            assert page.evaluate(_VIOLATIONS) == [], address
    for address in FORMS[turn::2]:
        open_form(page, address)
        assert page.evaluate(_VIOLATIONS, "dialog") == [], address
        page.keyboard.press("Escape")


def test_today_leads_to_what_is_sold_out_and_ships_an_order(page, client):
    page.goto("./")
    follow(page, "Ship: #1041")
    save(page, "Mark as shipped", "Order #1041 is shipped.")
    assert client.level("APRON-LINEN", WAREHOUSE).reserved == 0
    follow(page, "3 Sold out")
    expect(page.get_by_role("rowheader")).to_have_text(["JUG-COBALT", "TEAPOT-MOSS", "VASE-TALL"])
    expect(page.locator("main")).to_contain_text("even if it is oversold")


def test_stock_is_scanned_and_counted_in_place_by_keyboard_alone(page, client):
    page.goto("stock")
    page.keyboard.type("200000000005\n")
    expect(page.get_by_role("rowheader")).to_have_text(["JUG-COBALT"])
    page.wait_for_load_state()
    count = page.get_by_role("link", name="Count: JUG-COBALT")
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.text") == "Count":
            break
    page.keyboard.press("Enter")
    expect(page.get_by_label("How many are there?")).to_be_focused()
    page.keyboard.type("12\n")
    expect(page.locator("[data-label=Available]")).to_have_text("12")
    expect(count).to_be_focused()
    assert client.level("JUG-COBALT", WAREHOUSE).on_hand == 12


def test_a_form_keeps_what_was_typed_while_earmark_is_down(page, shop, monkeypatch):
    page.goto("files")
    open_form(page, "stock/count?id=BOARD-OAK&location=Warehouse")
    with monkeypatch.context() as patched:
        patched.setattr(shop.front, "around", lambda path, body, send: None)
        page.keyboard.type("30\n")
        expect(page.get_by_role("alert")).to_contain_text("Earmark is not answering.")
    save(page, "Save the count", "Counted 30 of BOARD-OAK")


def test_a_double_click_a_reload_and_back_apply_once(page, client):
    page.goto("stock/adjust?id=PLATE-SAND&location=York+shop")
    page.get_by_label("How many?").fill("3")
    page.get_by_role("button", name="Save the adjustment").dblclick()
    page.wait_for_url("**/item?*")
    page.reload()
    page.go_back()
    page.get_by_label("How many?").fill("3")
    save(page, "Save the adjustment", "Already saved")
    assert client.level("PLATE-SAND", YORK).on_hand == 13


def test_an_item_explains_its_figure_and_sets_units_aside(page, client):
    page.goto("item?id=THROW-WOOL")
    follow(page, "Set aside: THROW-WOOL at Warehouse")
    page.get_by_label("How many?").fill("9")
    page.get_by_role("button", name="Set aside").click()
    expect(page.get_by_label("How many?")).to_have_accessible_description(
        "Not enough THROW-WOOL at Warehouse: this needs 9, and can have 3."
    )
    page.evaluate(Axe().axe_script)
    assert page.evaluate(_VIOLATIONS, "dialog") == []
    page.get_by_label("How many?").fill("1")
    save(page, "Set aside", "Set 1 of THROW-WOOL at Warehouse aside as damaged.")
    expect(page.locator(".sum dd")).to_have_text(["3", "0", "\N{MINUS SIGN}1", "2"])
    expect(page.locator(".stories")).to_contain_text("6 shipped in order web-1019")
    assert client.level("THROW-WOOL", WAREHOUSE).pools == {"damaged": 1}
    follow(page, "web-1019")
    expect(page.get_by_role("heading", level=1)).to_have_text("Order #1019")


def test_an_order_is_found_shipped_in_part_and_returned_on_a_phone(page, client):
    page.set_viewport_size(NARROW)
    before = client.level("RIBBON-RED", WAREHOUSE).on_hand
    page.goto("orders?q=C-519")
    follow(page, "#1040")
    follow(page, "Ship")
    page.get_by_label("CANDLE-FIG").fill("0")
    save(page, "Mark as shipped", "shipped in part")
    follow(page, "Take a return")
    page.get_by_label("RIBBON-RED").fill("0.5")
    save(page, "Save the return", "has its return")
    expect(page.locator(".stories > li").first).to_contain_text("Order #1040 had a return")
    assert client.level("RIBBON-RED", WAREHOUSE).on_hand == before - 2
    page.get_by_role("search").get_by_role("searchbox").fill("1037")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Order #1037")


def test_a_scan_finds_its_item_from_a_list_that_takes_no_barcode(page):
    page.goto("items")
    page.keyboard.type("200000000005\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("JUG-COBALT")


def test_a_delivery_is_entered_by_barcode_and_received_in_part(page, client):
    page.goto("deliveries")
    follow(page, "Expect a delivery")
    page.get_by_label("Number").fill("PO-400")
    page.get_by_label("Coming to").fill(BATH)
    page.get_by_label("Due").fill(str(date.today() + timedelta(days=3)))  # noqa: DTZ011
    page.get_by_label("Item 3").fill("200000000003")
    page.keyboard.press("Enter")
    page.keyboard.type("20")
    expect(page.get_by_label("Item 3")).to_have_value("BOWL-SAND")
    expect(page.get_by_label("Item 4")).to_be_empty()
    save(page, "Save the delivery", "Delivery PO-400 is expected")
    follow(page, "Receive")
    page.get_by_label("BOWL-SAND").fill("15")
    save(page, "Receive these", "The rest is still expected.")
    level = client.level("BOWL-SAND", BATH)
    assert (level.on_hand, level.incoming) == (25, 5)
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("Deliveries")


def test_a_transfer_is_sent_and_shows_in_the_days_activity(page, client):
    page.set_viewport_size(NARROW)
    page.goto("transfers")
    follow(page, "Transfer stock")
    page.get_by_label("From").select_option(BATH)
    page.get_by_label("To", exact=True).fill(YORK)
    page.get_by_label("Item 1").fill("BOARD-OAK")
    page.get_by_label("Quantity 1").fill("3")
    page.get_by_label("Later").check()
    page.get_by_label("Transfer number").fill("TR-50")
    page.get_by_label("Due").fill("2040-01-01")
    save(page, "Transfer", "Sent 3 units from Bath shop to York shop.")
    assert (client.level("BOARD-OAK", BATH).on_hand, client.level("BOARD-OAK", YORK).incoming) == (1, 3)
    page.get_by_role("button", name="More").click()
    page.get_by_role("link", name="Activity").click()
    expect(page.locator(".stories > li").first).to_contain_text("BOARD-OAK at York shop: +3 on the way")


def test_a_group_is_made(page, client):
    page.goto("locations")
    follow(page, "New group")
    page.get_by_label("Name").fill("shops")
    page.get_by_label("Choice 1").select_option(YORK)
    page.get_by_label("Choice 2").select_option(BATH)
    save(page, "Save", "Saved the group shops.")
    assert client.locations().groups["shops"] == [YORK, BATH]


def test_a_file_is_previewed_imported_as_of_when_it_was_saved_and_exported(page, client, tmp_path):
    file = tmp_path / "stocktake.csv"
    file.write_text("code name,quantity,location\nAPRON-LINEN,20,York shop\nSPOON,lots,York shop\n")
    os.utime(file, (time.time() - 60,) * 2)
    client.adjust([{"itemId": "APRON-LINEN", "location": YORK, "delta": -1}])
    page.goto("files")
    follow(page, "Choose a file")
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_role("button", name="Preview the changes").click()
    expect(page.locator("#file-error")).to_contain_text("SKU column")
    page.get_by_label("SKU column").fill("code name")
    page.get_by_role("button", name="Preview the changes").click()
    expect(page.locator("main")).to_contain_text("1 row left out")
    assert client.level("APRON-LINEN", YORK).on_hand == 5
    page.evaluate(Axe().axe_script)
    assert page.evaluate(_VIOLATIONS) == []
    follow(page, "Import")
    page.get_by_role("button", name="Import it").click()
    expect(page.locator("main")).to_contain_text("The import is finished.")
    assert client.level("APRON-LINEN", YORK).on_hand == 19

    page.goto("files")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert '"APRON-LINEN","York shop",19' in download.value.path().read_text()


def test_the_camera_finds_an_item(page):
    """This Chromium has no camera and cannot read barcodes, so both are stand-ins."""
    phone = page.context.browser.new_page()
    phone.add_init_script("""
        window.BarcodeDetector = class { detect = async () => [{rawValue: "200000000006"}] };
        navigator.mediaDevices.getUserMedia = async () => {
            const canvas = document.createElement("canvas");
            setInterval(() => canvas.getContext("2d").fillRect(0, 0, 9, 9), 50);
            return canvas.captureStream();
        };
    """)
    page.goto("locations")
    phone.goto(page.url)
    phone.get_by_role("button", name="Scan with the camera").click()
    expect(phone.locator("main h1")).to_have_text("MUG-SAGE")
    phone.close()
