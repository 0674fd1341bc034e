"""When to stop asking a bot that always fails. It forfeits its other matches unasked, and the run goes on.

Each forfeit uses up some patience, and a match that is played to its end restores it. This is reckoned after
each unit, in the order of the deals, so workers do not change it.
"""

from collections.abc import Iterable, Sequence

from eights_agents.arena._statistics.tally import FORFEITS, Tally
from eights_env._agent import CAUSES, Cause
from eights_env._support import warn

AT_FIRST = 32
ONCE_PROVED = 128  # so that bad luck does not dismiss a bot which only fails now and then


class Notices:
    """Tells the user of each agent's first forfeit, and of its dismissal, while the run goes on."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._forfeited, self._dismissed = names, set[int](), set[int]()

    def forfeit(self, agent: int, reason: str) -> None:
        if agent not in self._forfeited:
            self._forfeited.add(agent)
            warn(f"{self._names[agent]} forfeits a game: it {reason}")

    def dismissal(self, agents: Iterable[int]) -> None:
        for agent in sorted(set(agents) - self._dismissed):
            self._dismissed.add(agent)
            self._forfeited.add(agent)
            warn(f"{self._names[agent]} keeps failing, so it forfeits its other games without being asked")


def cost_of(cause: Cause) -> int:
    """A timeout is by far the slowest way to fail."""
    return 8 if cause == "timeout" else 1


def patience_after(before: Sequence[int], unit: Tally, finishers: frozenset[int]) -> tuple[int, ...]:
    """For each agent. `finishers` saw a match of the unit to its end."""
    return tuple(
        ONCE_PROVED if agent in finishers and left > 0 else max(0, left - _spent(unit, agent))
        for agent, left in enumerate(before)
    )


def dismissed(patience: Sequence[int], tally: Tally) -> dict[int, Cause]:
    """The agents that are no longer asked, with the cause that most of their forfeits have."""
    return {
        agent: max(CAUSES, key=lambda cause: tally.counts[FORFEITS + cause][agent])
        for agent, left in enumerate(patience)
        if not left
    }


def _spent(unit: Tally, agent: int) -> int:
    if agent not in unit.forfeits:
        return 0
    return sum(cost_of(cause) * int(unit.counts[FORFEITS + cause][agent]) for cause in CAUSES)
