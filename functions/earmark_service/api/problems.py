"""Every way that a request can fail: an RFC 9457 document, and one exception type for each code."""

from collections.abc import Collection
from typing import ClassVar

from earmark_service.api.fields import Output, Place
from earmark_service.api.numbers import Number


class ProblemLine(Output, omit_defaults=True):
    """A line at fault, with those figures that bear on the code."""

    item_id: str
    location: str | None = None
    requested: Number | None = None
    available: Number | None = None
    expected: Number | None = None
    actual: Number | None = None


class Problem(Output, omit_defaults=True):
    type: str
    title: str
    status: int
    code: str
    detail: str
    lines: list[ProblemLine] | None = None


class EarmarkError(Exception):
    code: ClassVar[str]
    status: ClassVar[int]
    by_code: ClassVar[dict[str, type["EarmarkError"]]] = {}

    def __init_subclass__(cls) -> None:
        if "code" in vars(cls):
            cls.by_code[cls.code] = cls

    def __init__(self, detail: str, lines: list[ProblemLine] | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.lines = lines

    @property
    def problem(self) -> Problem:
        title = self.code.replace("_", " ").capitalize()
        return Problem(f"urn:earmark:{self.code}", title, self.status, self.code, self.detail, self.lines)


class InvalidRequest(EarmarkError):
    """The request is malformed. The detail names the field."""

    code, status = "invalid_request", 400


class TooLarge(EarmarkError):
    """The request is past a stated limit."""

    code, status = "too_large", 400


class UpgradeNeeded(EarmarkError):
    """The stage holds data from an earlier release, and this needs `earmark upgrade` to have run."""

    code, status = "upgrade_needed", 400


class NotFound(EarmarkError):
    """There is no such reservation, delivery, transaction or route."""

    code, status = "not_found", 404


class KeyReused(EarmarkError):
    """The idempotency key came before with another command."""

    code, status = "key_reused", 422


class InternalError(EarmarkError):
    """A fault in Earmark or its stack. The outcome is unknown: send the same key again."""

    code, status = "internal_error", 500


class Busy(EarmarkError):
    """No outcome is known yet. Send the same key again."""

    code, status = "busy", 503


class Refusal(EarmarkError):
    """An outcome: it is stored under the key, and repeated to whoever sends that key again."""

    status = 409
    also_rests_on: Collection[Place] = ()
    """The levels that it depends on, besides those that its lines name."""


class InsufficientStock(Refusal):
    """Some levels have too few units."""

    code = "insufficient_stock"


class UnknownItem(Refusal):
    """Some levels have never been counted."""

    code = "unknown_item"


class ReservationExists(Refusal):
    """The id belongs to another reservation."""

    code = "reservation_exists"


class DeliveryExists(Refusal):
    """The id belongs to another delivery."""

    code = "delivery_exists"


class WrongStatus(Refusal):
    """The status of the reservation or delivery does not allow the command."""

    code = "wrong_status"


class ExceedsReservation(Refusal):
    """Some lines go beyond what is reserved or returnable."""

    code = "exceeds_reservation"


class VersionMismatch(Refusal):
    """The reservation or delivery has changed since `expectedVersion`."""

    code = "version_mismatch"


class CountMismatch(Refusal):
    """Some levels are not as the command expected."""

    code = "count_mismatch"


class CustomerRequired(Refusal):
    """Some items have a limit or need an entitlement, and the reservation names no customer."""

    code = "customer_required"


class LimitExceeded(Refusal):
    """The customer would go past a limit."""

    code = "limit_exceeded"


class NotEntitled(Refusal):
    """The customer lacks an entitlement that some items require."""

    code = "not_entitled"


class BarcodeTaken(Refusal):
    """The barcode belongs to another item."""

    code = "barcode_taken"


class NotForSale(Refusal):
    """Some items have been taken off sale."""

    code = "not_for_sale"


class NotEmpty(Refusal):
    """Some levels still have units, or an item that must have no levels has some."""

    code = "not_empty"


class NameTaken(Refusal):
    """The name is a location's, so it cannot be a group's."""

    code = "name_taken"
