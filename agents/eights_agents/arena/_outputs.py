"""The door for the `eights` command: a result as words and documents, and the files of an `--out` folder."""

from eights_agents.arena._report import wording
from eights_agents.arena._result import as_html, as_json
from eights_agents.arena._storage.export import PROGRESS_FILE, RESULT_FILE, as_csv
from eights_agents.arena._storage.ledger import FORFEITS_FILE, OTHER_FILES, made_folder

__all__ = [
    "FOLDER_FILES",
    "FORFEITS_FILE",
    "RESULT_FILE",
    "as_csv",
    "as_html",
    "as_json",
    "made_folder",
    "wording",
]

FOLDER_FILES = PROGRESS_FILE, *OTHER_FILES
