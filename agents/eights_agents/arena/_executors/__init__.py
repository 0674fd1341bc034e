"""Where units are played: in this process, in workers or on Ray."""

from collections.abc import Iterator
from contextlib import closing

from eights_agents.arena._executors.cluster import checked_address, play_on_ray
from eights_agents.arena._executors.local import MAX_WORKERS, Plays, play_locally
from eights_agents.arena._play.roster import Roster
from eights_agents.arena._play.units import Unit
from eights_env._support import warn, whole_number


class Executor:
    """A checked choice of `workers` or a `ray` address."""

    def __init__(self, workers: int, ray: str | None = None) -> None:
        self._workers = whole_number("workers", workers, 0, MAX_WORKERS)
        self._ray = None if ray is None else checked_address(ray, self._workers)

    def play(self, units: Iterator[Unit], roster: Roster) -> Plays:
        """Yield the outcome of each unit, in order. Closing the generator stops all work."""
        workers, ray = self._workers, self._ray
        # A model's key, limits and transcript must stay in one place.
        if roster.models and (ray or workers != 1):
            warn("a run with a language model plays in one process; llm(concurrency=N) sets its pace")
            workers, ray = 1, None
        plays = play_on_ray(units, roster, ray) if ray else play_locally(units, roster, workers)
        with closing(plays):
            for played in plays:
                for agent, forfeit in played.tally.forfeits.items():
                    roster.warn_of_forfeit((played.unit.pair or roster.agents)[agent], forfeit.reason)
                yield played
