"""The business: its types, and a pure decision for each command. Nothing here does any I/O."""

from earmark_service.domain import orders  # noqa: F401 (a container's first command is usually one of these)
from earmark_service.domain.decisions import decide

__all__ = ["decide"]
