"""Where units are played: in this process, in workers or on Ray."""

from collections.abc import Iterator

from eights_agents.arena._executors.cluster import checked_address
from eights_agents.arena._executors.local import MAX_WORKERS, play_all
from eights_agents.arena._executors.ray_executor import play_on_ray
from eights_agents.arena._executors.tasks import Plays
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Unit
from eights_env._support import whole_number


class Executor:
    """A checked choice of `workers` or a `ray` address."""

    def __init__(self, workers: int, ray: str | None = None) -> None:
        self._workers = whole_number("workers", workers, 0, MAX_WORKERS)
        self._address = None if ray is None else checked_address(ray, self._workers)

    def play(self, units: Iterator[Unit], roster: Roster) -> Plays:
        """Yield the outcome of each unit, in order. Closing the generator stops all work."""
        if self._address:
            return play_on_ray(units, roster, self._address)
        return play_all(units, roster, self._workers)
