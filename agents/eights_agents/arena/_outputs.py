"""The private names that the `eights` command uses."""

from eights_agents.arena._report import wording as wording
from eights_agents.arena._result import FORMS as FORMS
from eights_agents.arena._running import NotSaved as NotSaved
from eights_agents.arena._storage import folder as folder
