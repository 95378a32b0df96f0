"""Everything that happened on one day."""

from datetime import date, datetime, time, timedelta

from starlette.responses import Response

from earmark.console import stories, words
from earmark.console.visits import Routes, Visit
from earmark_service.api import queries
from earmark_service.api.problems import InvalidRequest

routes = Routes()

_TYPES = {
    "": "Everything",
    "reserve": "Orders placed",
    "record": "Orders from elsewhere",
    "fulfill": "Shipments",
    "cancel": "Cancellations",
    "return": "Returns",
    "receiveDelivery": "Deliveries received",
    "count": "Counts",
    "adjust": "Adjustments",
    "transfer": "Transfers",
    "configure": "Settings",
}
_DAY = timedelta(days=1)


@routes.page("activity")
def activity(visit: Visit) -> Response:
    today = words.now().date()
    try:
        day = date.fromisoformat(visit.get("day") or today.isoformat())
        since, until = (datetime.combine(each, time()).astimezone() for each in (day, day + _DAY))
    except (ValueError, OverflowError):
        raise InvalidRequest("that is not a date") from None
    page = visit.read_page(queries.ListTransactions, since=since, until=until, type=visit.get("type"))
    return visit.show(
        "activity.html",
        day=day,
        today=today,
        before=day - _DAY,
        after=day + _DAY if day < today else None,
        types=_TYPES,
        page=page,
        stories=list(map(stories.of_event, page.transactions)),
    )
