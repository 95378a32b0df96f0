"""The functions' AWS clients."""

from typing import Any, TypedDict

import botocore.session
import msgspec
from botocore.config import Config

CONNECT_TIMEOUT_SECONDS = 1.0
READ_TIMEOUT_SECONDS = 2.5  # DynamoDB wants at least 1 s for a transaction; the largest take a few hundred ms

CLIENT_CONFIG = Config(
    connect_timeout=CONNECT_TIMEOUT_SECONDS,
    read_timeout=READ_TIMEOUT_SECONDS,
    retries={"mode": "standard", "total_max_attempts": 1},  # an invocation retries: it knows its deadline
    parameter_validation=False,
    tcp_keepalive=True,
    user_agent="earmark",  # or botocore composes its own, twice for each call
)


class _Value(TypedDict, total=False):
    S: str
    N: str
    B: bytes
    BOOL: bool
    NULL: bool
    SS: list[str]
    NS: list[str]
    BS: list[bytes]
    L: list["_Value"]
    M: dict[str, "_Value"]


class _Rows(TypedDict, total=False):
    """The reply to a `BatchGetItem`, a `Query` or a `Scan`."""

    Responses: dict[str, list[dict[str, _Value]]]
    UnprocessedKeys: Any
    Items: list[dict[str, _Value]]
    LastEvaluatedKey: dict[str, _Value]
    Count: int
    ScannedCount: int
    ConsumedCapacity: Any


def create_client(service: str) -> Any:
    if service == "dynamodb":
        return _dynamodb_client()
    return botocore.session.get_session().create_client(service, config=CLIENT_CONFIG)


def _dynamodb_client() -> Any:
    """DynamoDB's rows have the shape of their JSON, so msgspec writes and reads many in one pass.

    botocore would walk them value by value, which is half the cost of a large reservation or read. It still
    finds the endpoint, signs, sends, and parses errors.
    """
    # The built-in handlers are for other services' quirks, and setting them up is a twelfth of a cold start.
    session = botocore.session.Session(include_builtin_handlers=False)
    client: Any = session.create_client("dynamodb", config=CLIENT_CONFIG)
    for operation in ("TransactWriteItems", "BatchWriteItem", "UpdateItem"):
        client.meta.events.register(f"provide-client-params.dynamodb.{operation}", _set_request_aside)
        client.meta.events.register(f"before-call.dynamodb.{operation}", _write_body)
    for operation in ("BatchGetItem", "Query", "Scan"):
        client.meta.events.register(f"before-parse.dynamodb.{operation}", _read_body)
    return client


def _set_request_aside(params: dict[str, Any], context: dict[str, Any], **_: Any) -> dict[str, Any]:
    context["earmark_request"] = params
    return {"RequestItems": {}} if "RequestItems" in params else {}  # the endpoint's rules look inside that


def _write_body(params: dict[str, Any], context: dict[str, Any], **_: Any) -> None:
    params["body"] = msgspec.json.encode(context["earmark_request"])


def _read_body(response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: Any) -> None:
    if response_dict["status_code"] == 200:
        customized_response_dict.update(msgspec.json.decode(response_dict["body"], type=_Rows))
        response_dict["body"] = b"{}"
