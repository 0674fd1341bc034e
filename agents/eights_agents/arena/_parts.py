"""The private names that the benchmark and the trainer use."""

from eights_agents._outside.command import MOVE_SECONDS
from eights_agents.arena._executors.local import MAX_WORKERS as MAX_WORKERS
from eights_agents.arena._play.fingerprints import Dependencies as Dependencies
from eights_agents.arena._play.fingerprints import Fingerprint
from eights_agents.arena._play.roster import Given as Given
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.roster import entrants_for as entrants_for
from eights_agents.arena._play.roster import gains_from_batches as gains_from_batches
from eights_agents.arena._report.wording import Rows as Rows
from eights_agents.arena._running import NotSaved as NotSaved
from eights_agents.arena._running import run_in_units as run_in_units
from eights_agents.arena._running import stopped as stopped
from eights_agents.arena._statistics.figures import wins_by_block as wins_by_block
from eights_agents.arena._storage import json_files as json_files
from eights_agents.arena._storage.export import csv_text as csv_text
from eights_agents.arena._storage.export import usage_cells as usage_cells
from eights_env import Rules


def fingerprint(agent: Given, rules: Rules, allow_pickle: bool) -> str:
    """Return a digest that changes with an agent's arguments, code or data. An object is refused."""
    with Roster(entrants_for([agent], None, allow_pickle), rules, MOVE_SECONDS, False) as roster:
        return Fingerprint(roster, 0, None).value
