"""An operator's way into the tables: the audit, its repairs, the export and the upgrade.

They run on the operator's machine, and no function imports them. Other packages use only the names here.
"""

from earmark_service.admin.checks import audit
from earmark_service.admin.export import records
from earmark_service.admin.past import levels_at
from earmark_service.admin.reader import Reader, connect
from earmark_service.admin.repairs import repair
from earmark_service.admin.report import WAIT_SECONDS, Drift, Report
from earmark_service.admin.unfinished import finish_commands
from earmark_service.admin.upgrading import UpgradeUnfinished, upgrade
from earmark_service.store.change_rows import begin_new_history
from earmark_service.store.dynamo import Dynamo

__all__ = [
    "WAIT_SECONDS",
    "Drift",
    "Dynamo",
    "Reader",
    "Report",
    "UpgradeUnfinished",
    "audit",
    "begin_new_history",
    "connect",
    "finish_commands",
    "levels_at",
    "records",
    "repair",
    "upgrade",
]
