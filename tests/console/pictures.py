"""`python -m tests.console.pictures FOLDER`: a screenshot of each screen, wide and narrow, full and empty."""

import re
import sys
from pathlib import Path

from tests.console.addresses import FORMS, LISTS, PAGES
from tests.console.stage import NARROW, WIDE, chromium, console, open_form, stage


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with chromium() as browser:
        for shop, addresses in ("full", PAGES + FORMS), ("empty", [*LISTS, "item?id=NONE"]):
            with stage(with_sample=shop == "full") as it, console(it.client) as root:
                if shop == "full":
                    page = browser.new_page(viewport={"width": 1360, "height": 1040})
                    page.goto(f"{root}item?id=MUG-SAGE")
                    page.screenshot(path=folder / "console.png")
                for size, viewport, scheme in ("wide", WIDE, "light"), ("narrow", NARROW, "dark"):
                    page = browser.new_page(viewport=viewport, color_scheme=scheme)
                    for address in addresses:
                        name = re.sub(r"\W+", "-", address) or "today"
                        _take(page, root, address, folder / f"{shop}-{size}-{name}.png")


def _take(page, root, address, path):
    page.goto(root + ("files" if address in FORMS else address))
    if address in FORMS:
        open_form(page, address)
        page.locator("dialog .sheet").screenshot(path=path)
    else:
        page.screenshot(path=path, full_page=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
