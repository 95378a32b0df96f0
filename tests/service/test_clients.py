import json
from types import SimpleNamespace

import botocore.session
import pytest
from botocore.awsrequest import AWSResponse

from earmark_service.runtime.clients import create_client
from tests.support.faults import Killed


def sent(client, operation, request):
    def stop(request, **_):
        signed = request.headers["Authorization"].partition(b", Signature=")[0]
        assert int(request.headers["Content-Length"]) == len(request.body)
        raise Killed((request.url, signed, request.headers["X-Amz-Target"], json.loads(request.body)))

    client.meta.events.register("before-send", stop)
    with pytest.raises(Killed) as stopped:
        getattr(client, operation)(**request)
    client.meta.events.unregister("before-send", stop)
    return stopped.value.args[0]


def test_the_functions_client_sends_what_botocore_would(shop):
    shop.count({"Crème €": 5, "JUG": 0})
    shop.reserve("r", {"Crème €": 1})
    shop.reserve("no", {"Crème €": 1, "JUG": 1})
    shop.get("/reservations/r", include="stock")
    shop.drain()
    shop.sweep()
    ours, plain = create_client("dynamodb"), botocore.session.get_session().create_client("dynamodb")
    calls = [call for call in shop.calls if hasattr(plain, call[0])]
    assert len({operation for operation, _ in calls}) >= 9
    for call in calls:
        assert sent(ours, *call) == sent(plain, *call)


def reply_read(client, operation, request, body):
    raw = SimpleNamespace(stream=lambda: [json.dumps(body).encode()])
    client.meta.events.register("before-send", lambda request, **_: AWSResponse(request.url, 200, {}, raw))
    return getattr(client, operation)(**request) | {"ResponseMetadata": None}


KEY = {"id": {"S": "Crème €"}}
ROW = KEY | {
    "figures": {"M": {"count": {"N": "1.5"}, "gated": {"BOOL": False}, "none": {"NULL": True}}},
    "bytes": {"L": [{"B": "AP8="}, {"BS": ["AQ=="]}]},
    "sets": {"L": [{"SS": ["a"]}, {"NS": ["1"]}]},
}
PAGE = {"Items": [ROW], "Count": 1, "ScannedCount": 2, "LastEvaluatedKey": KEY}
BATCH = {"Responses": {"Items": [ROW]}, "UnprocessedKeys": {"Items": {"Keys": [KEY], "ConsistentRead": True}}}


@pytest.mark.parametrize(
    ("operation", "asked", "body"),
    [
        ("batch_get_item", {"RequestItems": {"Items": {"Keys": [KEY]}}}, BATCH),
        ("query", {"TableName": "Items"}, PAGE),
        ("scan", {"TableName": "Items"}, PAGE | {"ConsumedCapacity": {"CapacityUnits": 0.5}}),
    ],
)
def test_the_functions_client_reads_what_botocore_would(operation, asked, body):
    ours, plain = create_client("dynamodb"), botocore.session.get_session().create_client("dynamodb")
    reply = reply_read(ours, operation, asked, body)
    assert reply.keys() > body.keys()
    assert reply == reply_read(plain, operation, asked, body)
