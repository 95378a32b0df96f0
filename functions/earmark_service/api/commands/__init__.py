"""Everything that a caller can ask Earmark to do. Both doors and the client share these types."""

# ruff: noqa: F403
from earmark_service.api.commands.base import Command as Command
from earmark_service.api.commands.deliveries import *
from earmark_service.api.commands.reservations import *
from earmark_service.api.commands.settings import *
from earmark_service.api.commands.stock import *
from earmark_service.api.lines import *
from earmark_service.api.rules import KitPart as KitPart
