"""The business: its types, and a pure decision for each command. Nothing here does any I/O."""

from earmark_service.domain import (  # noqa: F401 (for their decisions)
    configuration,
    locations,
    orders,
    pools,
    receiving,
    repairs,
    shipments,
    stock,
    transfers,
)
from earmark_service.domain.decisions import decide

__all__ = ["decide"]
