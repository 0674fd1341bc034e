"""The door for the `eights` command: a result as words and documents, and the files of an `--out` folder."""

from eights_agents.arena._report import wording
from eights_agents.arena._result import as_html, as_json
from eights_agents.arena._running import NotSaved
from eights_agents.arena._storage.export import RESULT_FILE, as_csv
from eights_agents.arena._storage.ledger import FOLDER_FILES, FORFEITS_FILE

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
