"""The door through which the benchmark uses the arena's insides."""

from eights_agents.arena._executors.local import MAX_WORKERS
from eights_agents.arena._play.roster import Given, entrants_for, gains_from_batches
from eights_agents.arena._report.wording import Rows
from eights_agents.arena._running import run_in_units
from eights_agents.arena._storage.export import escape_formula

__all__ = [
    "MAX_WORKERS",
    "Given",
    "Rows",
    "entrants_for",
    "escape_formula",
    "gains_from_batches",
    "run_in_units",
]
