"""Every page and form, as the sample shop has it."""

MUGS = "id=MUG-SAGE&location=Warehouse"

LISTS = ["", "stock", "items", "orders", "deliveries", "transfers", "locations", "activity", "files"]
SEARCHES = ["search?q=bulk", "stock?q=bulk-0&location=Warehouse", "stock?state=low", "orders?q=C-519"]
PAGES = [
    *LISTS,
    "item?id=MUG-SAGE",
    "item?id=VASE-TALL",
    "item?id=GIFT-SET",
    "item?id=VOUCHER-25",
    f"item/history?{MUGS}",
    f"item/orders?{MUGS}",
    "order?id=web-1039",
    "order?id=web-1038",
    "delivery?id=PO-315",
]
FORMS = [
    *(f"stock/{form}?{MUGS}" for form in ("count", "adjust", "set-aside", "settings", "remove")),
    "stock/add",
    "item/settings?id=MUG-SAGE",
    "item/parts?id=GIFT-SET",
    *(f"order/{form}?id=web-1042" for form in ("pay", "release", "hold")),
    *(f"order/{form}?id=web-1039" for form in ("ship", "cancel", "return", "edit", "move")),
    "delivery/new",
    "delivery/edit?id=PO-315",
    "delivery/receive?id=PO-315",
    "delivery/close?id=TR-42",
    "transfer/new",
    "group?id=web",
    "group/remove?id=web",
    "import/new",
]
