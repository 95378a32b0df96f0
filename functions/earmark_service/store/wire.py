"""Between Python values and DynamoDB's JSON: ids, rows and write actions."""

import re
from base64 import b64decode
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec

from earmark_service.api.numbers import plain

R = TypeVar("R", bound="Row")

Image = dict[str, dict[str, Any]]
"""A row, or its key, in DynamoDB's JSON."""
Action = dict[str, dict[str, Any]]
"""One member of `TransactItems`."""

_LATER = "later attributes"


class Row(msgspec.Struct, rename="camel", omit_defaults=True):
    pass


class ReplacedRow(Row, kw_only=True):
    """A row that is replaced whole, and so carries along the attributes that this release does not know."""

    later: Image = msgspec.field(default={}, name=_LATER)


class UnreadableRow(Exception):
    """A row is in no form that Earmark writes."""


def join_id(*names: str) -> str:
    row_id = "#".join(names)
    if "%" in row_id or row_id.count("#") >= len(names):
        return "#".join([name.replace("%", "%25").replace("#", "%23") for name in names])
    return row_id


def split_id(row_id: str) -> list[str]:
    return [unquote(name) for name in row_id.split("#")]


def key(row_id: str) -> Image:
    return {"id": {"S": row_id}}


def to_value(value: Any) -> dict[str, Any]:
    kind = type(value)
    if kind is int:
        return {"N": str(value)}
    if kind is str:
        return {"S": value}
    if kind is Decimal:
        return {"N": str(plain(value))}
    if kind is set:
        members = sorted(value)
        return {"SS" if type(members[0]) is str else "NS": [str(member) for member in members]}
    return {"BOOL": value} if kind is bool else {"B": value}


def to_values(values: dict[str, Any]) -> Image:
    return {name: to_value(value) for name, value in values.items()}


def to_image(row: Row) -> Image:
    fields = msgspec.to_builtins(row, builtin_types=(bytes, Decimal))
    later: Image = fields.pop(_LATER, {})
    return later | to_values(fields)


def from_image(image: Image, kind: type[R]) -> R:
    """Attributes that `kind` does not name are ignored, so an owner or a later release can add some."""
    try:
        row = msgspec.convert(
            {name: from_value(value) for name, value in image.items()}, kind, builtin_types=(Decimal,)
        )
    except ValueError as error:
        raise UnreadableRow(f"{image.get('id')}: {error}") from error
    if isinstance(row, ReplacedRow):
        row.later = {name: image[name] for name in image.keys() - kind.__struct_encode_fields__}
    return row


def action(
    kind: str, table: str, target: Image, condition: str, values: dict[str, Any], update: str = ""
) -> Action:
    """A `Put` of the row `target`, or an `Update`, `Delete` or `ConditionCheck` of the key `target`.

    Expressions hold no caller's text, only `:placeholders`. A reserved word is written `#word`.
    """
    body: dict[str, Any] = {"TableName": table, "Item" if kind == "Put" else "Key": target}
    if update:
        body["UpdateExpression"] = update
    if condition:
        body["ConditionExpression"] = condition
    if values:
        body["ExpressionAttributeValues"] = to_values(values)
    if names := _names(update, condition):
        body["ExpressionAttributeNames"] = names
    return {kind: body}


@lru_cache(maxsize=256)
def _names(update: str, condition: str) -> dict[str, str]:
    return {name: name[1:] for name in re.findall(r"#\w+", f"{update} {condition}")}


def from_value(value: dict[str, Any]) -> Any:
    if "S" in value:
        return value["S"]
    if "N" in value:
        try:
            return int(value["N"])
        except ValueError:
            return plain(Decimal(value["N"]))
    [(kind, content)] = value.items()
    if kind == "B" and type(content) is str:  # as a stream record has it
        return b64decode(content)
    return {int(member) for member in content if member.isdigit()} if kind == "NS" else content
