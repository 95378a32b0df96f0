"""A command as it enters the write path, and its outcome as it leaves."""

from datetime import datetime
from decimal import Decimal
from hashlib import blake2s
from typing import Any, NamedTuple

import msgspec

from earmark_service.api.commands import Command
from earmark_service.api.fields import to_micros
from earmark_service.api.keys import plain_key
from earmark_service.api.numbers import to_json
from earmark_service.api.operations import delivery_id, happened_at, reservation_id
from earmark_service.api.problems import EarmarkError
from earmark_service.store.key_rows import KeyRow, answer_json, key_id


class Request(NamedTuple):
    command: Command
    key: str
    """As the caller spelt it."""
    transaction_id: str
    caller: str | None = None

    @property
    def is_own(self) -> bool:
        return self.command.is_own

    def key_row(self) -> KeyRow:
        command, key, at = self.command, plain_key(self.key), happened_at(self.command)
        return KeyRow(
            key_id(key, own=self.is_own),
            fingerprint(command),
            self.transaction_id,
            command.type,
            reservation_id(command),
            command.reason,
            self.caller,
            None if key == self.key else self.key,
            delivery_id=delivery_id(command),
            happened_at=None if at is None else to_micros(at),
        )


class Outcome(NamedTuple):
    transaction_id: str
    result: str
    """`applied`, `ignored` or a problem's code."""
    body: bytes
    replayed: bool = False

    @classmethod
    def of_row(cls, row: KeyRow, request: Request) -> "Outcome":
        replayed = row.transaction_id != request.transaction_id
        return cls(row.transaction_id, row.result or "", answer_json(row.answer), replayed)

    @classmethod
    def of_error(cls, error: EarmarkError, transaction_id: str) -> "Outcome":
        return cls(transaction_id, error.code, to_json(error.problem))

    @property
    def error(self) -> type[EarmarkError] | None:
        return EarmarkError.by_code.get(self.result)


def fingerprint(command: Command) -> str:
    """The same for the same command, whatever its door, spelling, time zone or order of fields and lines.

    Defaults are left out, so a field added in a later release does not change it.
    """
    fields: dict[str, Any] = msgspec.to_builtins(command, builtin_types=(datetime, Decimal), order="sorted")
    if "lines" in fields:
        fields["lines"] = sorted(to_json(line) for line in fields["lines"])
    fields |= {name: to_micros(value) for name, value in fields.items() if isinstance(value, datetime)}
    return blake2s(to_json((command.type, fields)), digest_size=16).hexdigest()
