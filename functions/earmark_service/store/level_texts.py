"""How a level's row stores its pools and its open deliveries, as two JSON texts. An empty one is left out.

The first is `{name: units}`. The second is `[{deliveryId: [expectedAt, units]}, inDoubt]`.
"""

from collections.abc import Mapping
from typing import TypeVar

import msgspec

from earmark_service.api.numbers import Number, to_json
from earmark_service.domain.levels import NOTHING_EXPECTED, Due, Expected
from earmark_service.store.wire import UnreadableRow

T = TypeVar("T")

_POOLS = msgspec.json.Decoder(dict[str, Number])
_EXPECTED = msgspec.json.Decoder(tuple[dict[str, Due], Number])


def encode_pools(pools: Mapping[str, Number]) -> str | None:
    return to_json(pools).decode() if pools else None


def decode_pools(text: str | None) -> dict[str, Number]:
    return _decode(_POOLS, text, "pools") if text else {}


def encode_expected(expected: Expected) -> str | None:
    return to_json((expected.deliveries, expected.in_doubt)).decode() if expected.deliveries else None


def decode_expected(text: str | None) -> Expected:
    return Expected(*_decode(_EXPECTED, text, "deliveries")) if text else NOTHING_EXPECTED


def _decode(decoder: msgspec.json.Decoder[T], text: str, what: str) -> T:
    try:
        return decoder.decode(text)
    except msgspec.DecodeError as error:
        raise UnreadableRow(f"a level's {what}: {error}") from error
