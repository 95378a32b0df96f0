"""The calls to DynamoDB. Only this module knows tokens, cancellation reasons and unprocessed entries."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from botocore.exceptions import ClientError

from earmark_service.api.batching import batches
from earmark_service.runtime.invocation import Invocation
from earmark_service.store.schema import Table
from earmark_service.store.wire import Action, Image, key

MAX_ACTIONS = 100
"""In one transaction, whether it writes or reads."""

RowId = tuple[Table, str]

_PLAIN_WRITES = {"Put": "put_item", "Update": "update_item", "Delete": "delete_item"}
_PLAIN_REASONS = {
    "ConditionalCheckFailedException": "ConditionalCheckFailed",
    "TransactionConflictException": "TransactionConflict",
}
_CONTENTION = {"TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"}
_FAULTS = {"ValidationError", "ItemCollectionSizeLimitExceeded"}


class Reason(NamedTuple):
    code: str
    row: Image | None = None

    @property
    def condition_failed(self) -> bool:
        return self.code == "ConditionalCheckFailed"

    @property
    def contended(self) -> bool:
        return self.code in _CONTENTION


class Cancelled(Exception):
    """DynamoDB wrote nothing. `reasons` follows the actions' order, or is empty if none were given."""

    def __init__(self, reasons: list[Reason]) -> None:
        self.reasons = reasons


class Page(NamedTuple):
    rows: list[Image]
    last_key: Image | None


class Dynamo:
    def __init__(self, invocation: Invocation) -> None:
        self.invocation = invocation
        self._settings = invocation.runtime.settings

    def name(self, table: Table) -> str:
        return self._settings[table.variable]

    def write(self, actions: list[Action]) -> None:
        """All of the actions or none. A lone action goes as a plain write, at half the price."""
        if len(actions) == 1:
            self._write_one(actions[0])
        else:
            # A token is for one request. It outlives an unknown outcome, but not a cancellation.
            token = f"{self.invocation.runtime.random.getrandbits(128):032x}"
            request = {"TransactItems": actions, "ClientRequestToken": token}
            self._cancellable("transact_write_items", request, "WriteUnits")

    def try_write(self, actions: list[Action]) -> bool:
        """Whether they were written. It does not wait out a conflict."""
        try:
            self.write(actions)
        except Cancelled:
            return False
        return True

    def write_if(self, action: Action, *, returning: bool = False) -> Image | None:
        """Write, waiting out conflicts. `None` if the condition fails; else the new row, if `returning`."""
        while True:
            try:
                reply = self._write_one(action, {"ReturnValues": "ALL_NEW"} if returning else {})
            except Cancelled as cancelled:
                if cancelled.reasons[0].condition_failed:
                    return None
                self.invocation.back_off()
            else:
                row: Image = reply.get("Attributes", {})
                return row

    def put_all(self, table: Table, rows: Sequence[Image]) -> None:
        self._write_all(table, [{"PutRequest": {"Item": row}} for row in rows])

    def delete_all(self, table: Table, keys: Sequence[Image]) -> None:
        self._write_all(table, [{"DeleteRequest": {"Key": each}} for each in keys])

    def _write_all(self, table: Table, writes: Sequence[dict[str, Any]]) -> None:
        name = self.name(table)

        def send(requests: list[Any]) -> list[Any]:
            reply = self._call("batch_write_item", {"RequestItems": {name: requests}}, "WriteUnits")
            return list(reply.get("UnprocessedItems", {}).get(name, ()))

        for batch in batches(writes, 25):
            self.invocation.send_all(batch, send)
            self.invocation.made_progress()

    def get(self, table: Table, row_id: str) -> Image | None:
        return self.get_by_key(table, key(row_id))

    def get_by_key(self, table: Table, row_key: Image) -> Image | None:
        request = {"TableName": self.name(table), "Key": row_key, "ConsistentRead": True}
        return self._call("get_item", request, "ReadUnits").get("Item")

    def get_all(self, table: Table, row_ids: Sequence[str]) -> dict[str, Image]:
        """The rows that exist, by id."""
        found = self.get_many([(table, row_id) for row_id in row_ids])
        return {row_id: image for (_, row_id), image in found.items()}

    def get_many(self, wanted: Sequence[RowId]) -> dict[RowId, Image]:
        """The rows that exist. Each is read consistently, but not all at one instant."""
        if len(wanted) == 1:
            row = self.get(*wanted[0])
            return {wanted[0]: row} if row else {}
        found = self.get_by_keys([(table, key(row_id)) for table, row_id in wanted])
        return {(table, row["id"]["S"]): row for table, row in found}

    def get_by_keys(
        self, wanted: Sequence[tuple[Table, Image]], *, consistent: bool = True
    ) -> list[tuple[Table, Image]]:
        """The rows that exist, in any order."""
        tables = {self.name(table): table for table in dict(wanted)}
        found: list[tuple[Table, Image]] = []

        def send(keys: list[tuple[str, Image]]) -> list[tuple[str, Image]]:
            request: dict[str, Any] = {
                name: {"Keys": [], "ConsistentRead": consistent} for name in dict(keys)
            }
            for name, each in keys:
                request[name]["Keys"].append(each)
            reply = self._call("batch_get_item", {"RequestItems": request}, "ReadUnits")
            for name, rows in reply["Responses"].items():
                found.extend([(tables[name], row) for row in rows])
            left = reply.get("UnprocessedKeys", {})
            return [(name, each) for name in left for each in left[name]["Keys"]]

        for batch in batches(wanted, 100):
            self.invocation.send_all([(self.name(table), each) for table, each in batch], send)
        return found

    def get_at_once(self, wanted: Sequence[RowId]) -> list[Image | None]:
        """Each hundred rows as they were at one instant, with no transaction halfway through them.

        Any write to one of them cancels the read, which goes again.
        """
        return self.get_keys_at_once([(table, key(row_id)) for table, row_id in wanted])

    def get_keys_at_once(self, wanted: Sequence[tuple[Table, Image]]) -> list[Image | None]:
        rows = []
        for batch in batches(wanted, MAX_ACTIONS):
            while (found := self._transact_get(batch)) is None:
                self.invocation.back_off()
            rows += found
        return rows

    def try_get_at_once(self, wanted: Sequence[RowId]) -> list[Image | None] | None:
        """At most a hundred rows. `None` if a write cancels the read."""
        return self._transact_get([(table, key(row_id)) for table, row_id in wanted])

    def _transact_get(self, wanted: Sequence[tuple[Table, Image]]) -> list[Image | None] | None:
        gets = [{"Get": {"TableName": self.name(table), "Key": row_key}} for table, row_key in wanted]
        try:
            reply = self._cancellable("transact_get_items", {"TransactItems": gets}, "ReadUnits")
        except Cancelled:
            return None
        return [each.get("Item") for each in reply["Responses"]]

    def page(self, table: Table, request: dict[str, Any], start: Image | None = None) -> Page:
        """One page of a query, or of a scan if there is no key condition. Consistent unless on an index."""
        request = request | {"TableName": self.name(table), "ConsistentRead": "IndexName" not in request}
        if start:
            request["ExclusiveStartKey"] = start
        reply = self._call("query" if "KeyConditionExpression" in request else "scan", request, "ReadUnits")
        return Page(reply["Items"], reply.get("LastEvaluatedKey"))

    def rows(self, table: Table, request: dict[str, Any]) -> Iterator[Image]:
        page = self.page(table, request)
        yield from page.rows
        while page.last_key:
            page = self.page(table, request, page.last_key)
            yield from page.rows

    def _write_one(self, action: Action, options: dict[str, str] | None = None) -> dict[str, Any]:
        [(kind, request)] = action.items()
        return self._cancellable(_PLAIN_WRITES[kind], request | (options or {}), "WriteUnits")

    def _cancellable(self, operation: str, request: dict[str, Any], metric: str) -> dict[str, Any]:
        try:
            return self._call(operation, request, metric)
        except ClientError as error:
            reasons = _reasons(dict(error.response), len(request.get("TransactItems", ())))
            if reasons is None or any(reason.code in _FAULTS for reason in reasons):
                raise
        if any(reason.code == "TransactionConflict" for reason in reasons):
            self.invocation.counts["Conflicts"] += 1
        raise Cancelled(reasons)

    def _call(self, operation: str, request: dict[str, Any], metric: str) -> dict[str, Any]:
        reply = self.invocation.call("dynamodb", operation, request | {"ReturnConsumedCapacity": "TOTAL"})
        consumed = reply.get("ConsumedCapacity", [])
        for table in consumed if isinstance(consumed, list) else [consumed]:
            self.invocation.counts[metric] += table.get("CapacityUnits", 0)
        return reply


def _reasons(response: dict[str, Any], actions: int) -> list[Reason] | None:
    """Why nothing was written, or `None` if the error is no cancellation."""
    code = response.get("Error", {}).get("Code")
    if code in _PLAIN_REASONS:
        return [Reason(_PLAIN_REASONS[code], response.get("Item"))]
    if code != "TransactionCanceledException":
        return None
    given = response.get("CancellationReasons") or []
    # A list of another length cannot be read by position.
    return (
        [Reason(each.get("Code", "None"), each.get("Item")) for each in given]
        if len(given) == actions
        else []
    )
