"""What all commands have in common."""

from typing import ClassVar

from msgspec import Meta

from earmark_service.api.fields import MAX_BASKET_LINES, Input, Reason

NOT_EMPTY = Meta(min_length=1)


class Command(Input, kw_only=True):
    type: ClassVar[str]
    max_lines: ClassVar[int] = MAX_BASKET_LINES
    is_own: ClassVar[bool] = False
    """Earmark sends it to itself. It has keys of its own, and leaves no trace if it changes nothing."""

    reason: Reason | None = None
