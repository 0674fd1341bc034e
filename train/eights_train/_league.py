"""Who the learner plays: fixed opponents, itself and its past, with more of those that it does worst against."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_agents._policy import PolicyAgent, Tensors
from eights_env._agent import BotFault, Player
from eights_train._recipe import Stage

SELF, PAST = "self", "past"

_MEMORY = 1000  # matches over which a result fades
_FLOOR = 0.25  # keeps a beaten opponent in the league, so that beating it is not forgotten


@dataclass
class Member:
    name: str
    agent: Any  # None for the learner itself
    weight: float
    reward: float = 0.0  # the learner's recent mean against it; 0 is a fair share
    win_rate: float = 0.0
    matches: int = 0

    @property
    def player(self) -> Player:
        """Its faults end the run, since wins by forfeit would teach nothing."""
        return Player(self.agent, f"the opponent {self.name}")

    def reset(self, seed: int) -> None:
        try:
            self.player.reset(seed)
        except BotFault:  # a bot may count on the arena's 32 bits, as `np.random.seed` does
            self.player.reset(seed % 2**32)


class League:
    def __init__(
        self, stage: Stage, find: Callable[[str], Any], tensors: Tensors, rng: np.random.Generator
    ) -> None:
        self._stage, self._rng = stage, rng
        self.members: list[Member] = []
        for name, weight in stage.opponents.items():
            if name.lower() == PAST:
                share = weight / stage.snapshots
                self.members += [Member(PAST, self._frozen(tensors), share) for _ in range(stage.snapshots)]
            elif name.lower() == SELF:
                self.members.append(Member(SELF, None, weight))
            else:
                self.members.append(Member(name, find(name), weight))
                self.members[-1].reset(int(rng.integers(2**63)))
        self.is_self = np.array([member.agent is None for member in self.members])

    def _frozen(self, tensors: Tensors) -> PolicyAgent:
        return PolicyAgent(self._stage.weights(tensors), int(self._rng.integers(2**63)))

    def _past(self) -> list[Member]:
        return [member for member in self.members if member.name == PAST]

    def add_snapshot(self, tensors: Tensors) -> None:
        """It takes the place of the past version that is now beaten most easily."""
        if past := self._past():
            weakest = max(past, key=lambda member: member.reward)
            weakest.agent, weakest.reward, weakest.matches = self._frozen(tensors), 0.0, 0

    def shares(self) -> NDArray[np.float64]:
        """(members,) the share of the matches that each should have."""
        given, rewards = np.array([(member.weight, member.reward) for member in self.members]).T
        weights = given * (_FLOOR + (1 - rewards) / 2) ** self._stage.focus
        shares: NDArray[np.float64] = weights / weights.sum()
        return shares

    def pick(self, count: int, seated: NDArray[np.int64]) -> NDArray[np.int64]:
        """Opponents for new matches, given those now seated. Long matches must not crowd out short ones."""
        wanted = self.shares() * (len(seated) + count)
        short = np.maximum(wanted - np.bincount(seated, minlength=len(wanted)), 0) + 1e-9 * wanted
        return self._rng.choice(len(wanted), count, p=short / short.sum())

    def note(self, opponents: NDArray[np.int64], rewards: NDArray[np.float64]) -> None:
        """Take in finished matches: who was played, and the learner's reward."""
        for index in np.unique(opponents[~self.is_self[opponents]]):
            member, results = self.members[index], rewards[opponents == index]
            member.matches += len(results)
            rate = len(results) / min(member.matches, max(_MEMORY, len(results)))
            member.reward += rate * (float(results.mean()) - member.reward)
            member.win_rate += rate * (float(results.clip(0).mean()) - member.win_rate)

    def win_rates(self) -> dict[str, float]:
        """The learner's recent rate against each; for its past, the worst."""
        best_first = sorted(self.members, key=lambda member: -member.win_rate)
        return {member.name: member.win_rate for member in best_first if member.matches}

    def state(self) -> tuple[list[Tensors], list[list[float]]]:
        snapshots = [member.agent.weights.networks[0].tensors for member in self._past()]
        return snapshots, [[member.reward, member.win_rate, member.matches] for member in self.members]

    def restore(self, snapshots: list[Tensors], standings: list[list[float]]) -> None:
        for member, tensors in zip(self._past(), snapshots, strict=True):
            member.agent = self._frozen(tensors)
        for member, (reward, win_rate, matches) in zip(self.members, standings, strict=True):
            member.reward, member.win_rate, member.matches = reward, win_rate, int(matches)
