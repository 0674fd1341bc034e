"""The private names that the `eights` command uses."""

from eights_agents.arena._report import wording
from eights_agents.arena._result import as_html, as_json
from eights_agents.arena._running import NotSaved
from eights_agents.arena._storage.export import as_csv
from eights_agents.arena._storage.folder import FOLDER_FILES, FORFEITS_FILE, RESULT_FILE

__all__ = [
    "FOLDER_FILES",
    "FORFEITS_FILE",
    "RESULT_FILE",
    "NotSaved",
    "as_csv",
    "as_html",
    "as_json",
    "wording",
]
